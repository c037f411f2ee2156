"""The trial behind try_on_arm.sh: serial and MQTT in, TLS out, through an outage and a kill."""

import importlib.util
import random
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from rig import Rig, numbers, once, stored, wait_for  # noqa: E402

COUNT, SPIKES = 1000, [200, 450, 700, 950]


def series():
    chance = random.Random(1)
    return [
        {
            "n": n,
            "time": 1_700_000_000 + 10 * n,
            "temperature": 45.0 if n in SPIKES else round(20 + chance.gauss(0, 0.05), 1),
        }
        for n in range(COUNT)
    ]


def trial(rig, python):
    (library := rig.folder / "library").mkdir()
    for name in ("edge_agent", "paho", "serial"):  # All pure Python.
        (library / name).symlink_to(importlib.util.find_spec(name).submodule_search_locations[0])
    env = {"PYTHONPATH": library, "PYTHONPYCACHEPREFIX": rig.folder / "compiled"}
    code = "import platform as p; print(p.machine(), p.architecture()[0], p.python_version())"
    about = rig.process("-c", code, command=python, env=env)
    assert about.wait() == 0, about.log

    authority, port, near = rig.authority(), rig.port(), rig.broker()
    far = rig.broker(*authority.listener())
    outputs = [rig.subscriber(far, topic) for topic in ("clean/sensor", "clean/raw/a")]
    config = rig.config(
        f'[[input]]\nfrom = "{port.path}"\n[[input]]\nfrom = "{near.url}/raw/#"\n'
        f'[output]\nto = "{far.url}/clean"\nca_file = "{authority.certificate}"\n'
    )
    options = {"command": [*python, "-m", "edge_agent"], "env": env}

    far.stop()
    daemon = rig.daemon("-c", config, **options).connected(2)
    port.write(*series())
    rig.subscriber(near).publish("raw/a", *series())
    wait_for(lambda: stored(rig.state_dir) == 2 * COUNT, lambda: daemon.log, seconds=300)
    daemon.kill()
    far.start()
    daemon = rig.daemon("-c", config, **options)

    for out in outputs:
        bodies = once(out.until(n=COUNT - 1))
        assert numbers(bodies) == list(range(COUNT))
        assert numbers(body for body in bodies if body["qc"]["modified"]) == SPIKES
    assert daemon.stop() == 0, daemon.log
    print(f"{about.lines[0]}: {2 * COUNT} readings arrived in order, with only the spikes repaired")


if __name__ == "__main__":
    qemu, root = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
        trial(rig, [qemu, "-L", root, f"{root}/usr/bin/python3"])
