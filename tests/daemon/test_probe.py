"""`check --probe` tries what the service will do, and disturbs nobody."""

import fcntl
import os
import shutil
import termios
import time

import pytest
from rig import edge_agent, numbers, readings


@pytest.fixture
def probe(rig):
    def probe(config, seconds=5):
        args = ("check", "-c", config, "--state-dir", rig.state_dir, "--probe", seconds)
        return edge_agent(*args, input='{"n": 1}\n')

    return probe


def test_it_shows_the_first_readings_and_publishes_one_empty_message(rig, configure, broker, port):
    sender = rig.subscriber(broker)
    for n in range(3):
        sender.publish(f"raw/{n}", {"humidity": 40}, retain=True)
    status = rig.status(broker)
    config = configure(port.path, broker.url, tables=f'[[input]]\nfrom = "{broker.url}/raw/#"\n')

    check = rig.process("check", "-c", config, "--state-dir", rig.state_dir, "--probe", 30)
    while check.process.poll() is None:
        port.write("temp:20.5")
        time.sleep(0.05)

    shown = "\n".join(check.lines)
    assert check.wait() == 0
    assert shown.count("\nok  ") == 3
    assert shown.count("sensor: {'temp': 20.5}") == shown.count("{'humidity': 40}") == 3
    assert (sender.wait(1), sender.messages[0].topic, status.messages) == ([b""], "clean/probe", [])
    assert not rig.state_dir.exists()


def test_it_names_each_cause_of_failure(rig, probe, configure, port):
    broker = rig.broker(users={"pi": "secret"})
    config = configure(port.path, broker.url, tables=f'[[input]]\nfrom = "{rig.folder}/absent"\n')

    done = probe(config, 2)

    assert done.returncode == 69
    assert done.stdout.count("\nFAIL") == 3
    for cause in ("connected, but nothing came in 2 s", "no such device", "check username"):
        assert cause in done.stdout


@pytest.mark.parametrize(
    ("acl", "status"),
    [("topic write claen/#", 69), ("topic write clean/stdin", 0), ("pattern write %c/#", 0)],
)
def test_it_publishes_under_the_stated_client_id(rig, probe, configure, acl, status):
    done = probe(configure("-", rig.broker(acl=acl).url, client_id="clean"))

    assert done.returncode == status
    assert ("refuses clean/stdin (Not authorized)" in done.stdout) == bool(status)


def test_it_tries_the_will(rig, probe, configure):
    broker = rig.mock(on_connect=lambda _, has_will: 135 * has_will)

    done = probe(configure("-", broker.url, top='name = "van"'))

    assert "it refuses a will on edge-agent/van/status" in done.stdout


def test_it_leaves_a_running_service_its_port_its_ids_and_its_will(
    rig, probe, configure, broker, port, status
):
    status.publish("raw/a", {"humidity": 40}, retain=True)
    second = f'[[input]]\nfrom = "{broker.url}/raw/#"\nclient_id = "in"\n'
    config = configure(port.path, broker.url, client_id="out", tables=second)
    daemon = rig.daemon("-c", config).connected(3)

    done = probe(config, 1)

    assert done.returncode == 0
    assert "left to the running service" in done.stdout
    assert "retrying" not in daemon.log
    assert all(body["online"] for body in status.wait(1))


def test_it_leaves_a_stopped_service_its_queued_messages(rig, probe, configure, broker, out):
    config = configure(f"{broker.url}/raw/#", broker.url, reading={"client_id": "in"})
    rig.daemon("-c", config).connected(2).stop()
    out.publish("raw/a", *readings(0, 5))

    assert probe(config).returncode == 0

    rig.daemon("-c", config)
    assert numbers(out.wait(6)[1:]) == list(range(5))


@pytest.mark.parametrize("owner", ["gpsd", "another program"])
def test_it_does_not_touch_a_port_that_another_program_has(rig, probe, port, owner):
    device = os.open(port.path, os.O_RDWR | os.O_NOCTTY)
    rig.callback(os.close, device)
    if owner == "gpsd":  # It claims no pseudo-terminal, so only its name gives it away.
        rig.process(
            60, command=[shutil.copy(shutil.which("sleep"), rig.folder / "gpsd")], stdin=device
        )
    else:
        fcntl.ioctl(device, termios.TIOCEXCL)
    settings = termios.tcgetattr(device)

    done = probe(rig.config(f'[[input]]\nfrom = "{port.path}"\nbaud = 4800\n'), 1)

    assert (done.returncode, termios.tcgetattr(device)) == (69, settings)
    assert f"{owner} has it" in done.stdout
