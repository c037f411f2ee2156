"""The real process, reading instruments over TCP and UDP, and asking those that must be asked."""

import json
import os
import pty
import select
import socket
import termios
import tty

import pytest
from files.command import run
from rig import Rig, wait_for

from edge_agent.config import load_config
from edge_agent.errors import Failure


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


def start(rig, source, keys="", *flags):
    return rig.daemon("-c", rig.config(f'[[input]]\nfrom = "{source}"\n{keys}'), *flags)


def values(daemon, name, count):
    wait_for(lambda: len(daemon.lines) >= count, lambda: daemon.log)
    return [json.loads(line)[name] for line in daemon.lines]


def test_a_serial_probe_is_polled_and_its_capture_replays_by_the_pattern(rig):
    wire, device = pty.openpty()
    rig.callback(os.close, wire)
    rig.callback(os.close, device)
    tty.setraw(device)
    keys = 'poll = "R\\r"\npoll_interval = 0.05\nframing = "8N2"\npattern = \'pH (?P<ph>.+)\''
    daemon = start(rig, os.ttyname(device), keys, "--record", rig.folder / "capture")

    for _ in range(3):
        assert select.select([wire], [], [], 20)[0] and os.read(wire, 2) == b"R\r"
        os.write(wire, b"pH 7.01\r")

    assert values(daemon, "ph", 3) == [7.01] * 3
    assert termios.tcgetattr(device)[2] & termios.CSTOPB
    assert daemon.stop() == 0
    assert [each["ph"] for each in run("clean", rig.folder / "capture").messages] == [7.01] * 3


def test_a_tcp_instrument_is_polled_and_connected_to_again(rig):
    server = rig.enter_context(socket.create_server(("127.0.0.1", 0)))
    server.settimeout(20)
    keys = 'poll = "?\\n"\npoll_interval = 0.05'
    daemon = start(rig, f"tcp://127.0.0.1:{server.getsockname()[1]}", keys)

    for _ in range(2):
        with server.accept()[0] as peer:
            assert peer.recv(2) == b"?\n"
            peer.sendall(b"temp:20.5\ntemp:2")
            values(daemon, "temp", len(daemon.lines) or 1)

    assert values(daemon, "temp", 2) == [20.5, 20.5]


def test_each_datagram_ends_a_line_and_a_busy_port_is_waited_for(rig):
    sock = rig.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        address = other.getsockname()
        daemon = start(rig, f"udp://127.0.0.1:{address[1]}").logged("give a free port")
    daemon.connected()

    for datagram in (b"temp:20.5", b"temp:20.5\r\ntemp:20.5\r\n"):
        sock.sendto(datagram, address)

    assert values(daemon, "temp", 3) == [20.5] * 3


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"from": "udp://0.0.0.0"}, "expected an address and a port"),
        ({"from": "udp://0.0.0.0:1", "poll": "R"}, "applies only to a serial or tcp:// input"),
        ({"from": "tcp://host:1", "framing": "7E1"}, "applies only to a serial input"),
        ({"framing": "9X1"}, 'such as "7E1"'),
        ({"poll": "R\\r"}, "write it in double quotes"),
        ({"poll_interval": 5}, "needs poll"),
        ({"poll": "R", "poll_interval": 0}, "from 0.01"),
        ({"format": "nema"}, 'did you mean "nmea"?'),
        ({"pattern": r"R(\d+)"}, "name each field with a group"),
        ({"pattern": "(?P<a>"}, "not a valid regular expression"),
        ({"pattern": "(?P<a>.)", "format": "csv"}, "not both"),
    ],
)
def test_a_wrong_key_is_refused_with_its_mend(keys, said):
    with pytest.raises(Failure, match=said.replace("?", "")):
        load_config(None, {"input": [{"from": "/dev/ttyUSB0", **keys}]})
