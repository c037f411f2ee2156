"""The Home Assistant add-on's start-up, against a mock of the Supervisor and a real broker."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from rig import numbers, readings
from rig.supervisor import TOKEN, Supervisor

from edge_agent import __version__

BUILD = Path(__file__).parents[2] / "packaging/addon/build.sh"
LOGIN = {"username": "addons", "password": 'a "long" one'}


@pytest.fixture(scope="module")
def addon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("addon")
    subprocess.run([BUILD, folder], check=True)
    return folder


@pytest.fixture
def supervisor():
    with closing(Supervisor()) as supervisor:
        yield supervisor


@pytest.fixture
def start(rig, addon, supervisor):
    def start(**changes):
        manifest = (addon / "config.yaml").read_text()
        block = manifest.partition("\noptions:\n")[2].partition("schema:")[0]
        defaults = {key: json.loads(value) for key, value in re.findall(r"(\w+): (.*)", block)}
        (options := rig.folder / "options.json").write_text(json.dumps(defaults | changes))
        flags = ["--options", options, "--supervisor", supervisor.url, "--uid", os.getuid()]
        env = {"SUPERVISOR_TOKEN": TOKEN, "STATE_DIRECTORY": rig.folder / "state"}
        return rig.process(*flags, command=[sys.executable, addon / "start.py"], env=env)

    return start


def test_its_version_is_the_agents(addon):
    assert f'\nversion: "{__version__}"\n' in (addon / "config.yaml").read_text()


def test_it_waits_for_the_supervisors_login_and_then_only_observes(rig, supervisor, start):
    broker = rig.broker(users={LOGIN["username"]: LOGIN["password"]})
    out = rig.subscriber(broker)
    daemon = start().logged("waiting for the Mosquitto broker add-on")
    supervisor.provide(broker, **LOGIN)
    daemon.connected(3)

    out.publish("zigbee2mqtt/bridge/state", {"n": -1})
    false = readings(10, 11, temperature=-127)
    out.publish("zigbee2mqtt/shed", *readings(0, 10), *false, *readings(11, 20))

    bodies = out.until(n=19)
    assert numbers(bodies) == list(range(20))
    assert bodies[10]["temperature"] == -127
    assert list(bodies[10]["qc"]["would_repair"]) == ["temperature"]
    assert daemon.stop() == 0
    assert "long" not in daemon.log + (rig.folder / "state/config.toml").read_text()


def test_each_option_reaches_the_daemon(rig, broker, supervisor, start):
    out, announced = rig.subscriber(broker), rig.subscriber(broker, "homeassistant/#")
    supervisor.provide(broker)
    port = rig.port()
    serial = {"serial_port": str(port.path), "baud": 4800}
    start(observe=False, discovery=True, max_hold=0, topics=['café/"🌡"'], **serial).connected(3)

    port.write(*readings(0, 10), *readings(10, 11, temperature=-127))
    assert out.until(n=10)[10]["qc"]["modified"] == 1
    out.publish('café/"🌡"', *readings(11, 12))
    out.until(n=11)

    assert {message.topic for message in out.messages} == {"clean/serial", 'clean/café/"🌡"'}
    assert announced.wait(1)
    assert "max_hold = 0\n" in (rig.folder / "state/config.toml").read_text()
