"""A Pi has no clock battery: its wall clock is wrong until the network sets it."""

import sys
import time

import pytest
from rig import numbers, readings, stored, wait_for

MONTH_S = 30 * 24 * 3600
# The real command, in a process whose wall clock is off by the number in a file.
WITH_A_WRONG_CLOCK = """
import pathlib, sys, time
offset, true = pathlib.Path(sys.argv.pop(1)), time.time
time.time = lambda: true() + float(offset.read_text())
from edge_agent.cli import main
sys.exit(main())
"""


class WallClock:
    def __init__(self, rig):
        self._path = rig.folder / "offset"
        self.command = [sys.executable, "-c", WITH_A_WRONG_CLOCK, self._path]
        self.set(0)

    def set(self, offset_s):
        draft = self._path.with_suffix(".new")
        draft.write_text(str(offset_s))
        draft.replace(self._path)


@pytest.fixture
def wall(rig):
    return WallClock(rig)


def flags(body):
    return body["qc"].get("flags", [])


@pytest.mark.parametrize("step_s", [MONTH_S, -MONTH_S])
def test_a_step_causes_no_repair_and_no_lateness(rig, configure, broker, port, out, wall, step_s):
    tables = '[[field]]\nmatch = "level"\nkind = "smooth"\nspeed = [0, 1e9]\nmax_delay = 0.1\n'
    config = configure(port.path, broker.url, tables=tables)
    rig.daemon("-c", config, command=wall.command).connected(2)
    port.write(*({"n": n, "level": n} for n in range(50)))
    out.wait(50)

    wall.set(step_s)
    port.write(*({"n": n, "level": n} for n in range(50, 100)))

    bodies = out.wait(100)
    assert [body["level"] for body in bodies] == list(range(100))
    assert not any(body["qc"]["modified"] or "late" in flags(body) for body in bodies)
    assert bodies[50]["qc"]["time"] - bodies[49]["qc"]["time"] == pytest.approx(step_s, abs=60)


@pytest.mark.parametrize("restart", [False, True])
def test_unsent_readings_are_restamped_once_the_clock_is_set(
    rig, configure, port, link, out, wall, restart
):
    link.cut()
    wall.set(-MONTH_S)
    config = configure(port.path, link.url)
    daemon = rig.daemon("-c", config, command=wall.command).connected(1)
    start_s = time.time()
    port.write(*readings(0, 100), {"n": 100, "id": "own", "time": 1_700_000_000})
    if restart:
        daemon.stop()
    wait_for(lambda: stored(rig.state_dir) == 101, "the commit")

    wall.set(0)
    if restart:
        rig.daemon("-c", config, command=wall.command).connected(1)
    port.write(*readings(101, 110))
    link.mend()

    bodies = out.wait(110)
    assert numbers(bodies) == list(range(110))
    assert numbers(body for body in bodies if "restamped" in flags(body)) == list(range(100))
    assert bodies.pop(100)["qc"]["time"] == 1_700_000_000
    assert all(start_s - 2 < body["qc"]["time"] < time.time() for body in bodies)


def test_a_device_with_a_wild_clock_does_not_stall_its_channel(agent, broker, out):
    agent(f"{broker.url}/raw/#", broker.url).connected(2)
    now_s = round(time.time())
    times = [*range(now_s - 10, now_s), 4_000_000_000, *range(now_s, now_s + 10), *range(10)]

    out.publish("raw/a", *({"n": n, "temperature": 20.5, "time": t} for n, t in enumerate(times)))

    bodies = out.wait(31)
    assert numbers(bodies) == list(range(31))
    assert all(abs(body["qc"]["time"] - now_s) < 60 for body in bodies)
