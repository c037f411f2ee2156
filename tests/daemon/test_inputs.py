"""Serial ports and gpsd, present or not."""

import fcntl
import functools
import json
import operator
import os
import socket
import time

import pytest
from rig import numbers, program, readings, wait_for
from rig.system import is_listening, reserve_port


def sentence(text):
    return f"${text}*{functools.reduce(operator.xor, text.encode()):02X}"


def fix(second, start_s):
    """A boat that sails north by a hundredth of a minute each second."""
    moment = time.gmtime(start_s + second)
    clock, date = time.strftime("%H%M%S.00", moment), time.strftime("%d%m%y", moment)
    place = f"48{7 + second / 100:07.4f},N,01131.0000,E"
    return (
        sentence(f"GPRMC,{clock},A,{place},36.0,0.0,{date},,,A"),
        sentence(f"GPGGA,{clock},{place},1,08,0.9,5.4,M,46.9,M,,"),
    )


def test_a_missing_then_unplugged_port_is_reopened_while_another_goes_on(
    rig, agent, broker, port, out, status
):
    flaky = rig.port("flaky", plugged=False)
    daemon = agent(port.path, broker.url, tables=f'[[input]]\nfrom = "{flaky.path}"\n')
    daemon.logged("no such device; plug it in").connected(2)
    port.write(*readings(0, 10))
    out.wait(10)

    flaky.plug()
    daemon.connected(3)
    flaky.write(*readings(10, 20), b'{"n": 99, "tempera')
    out.wait(20)
    flaky.unplug()
    daemon.logged("it was unplugged")
    port.write(*readings(20, 30))
    out.wait(30)
    wait_for(lambda: "flaky" in status.latest(online=True)["problems"], "the status to say so")
    flaky.plug()
    daemon.connected(4)
    flaky.write(*readings(30, 40))

    assert numbers(out.wait(40)) == list(range(40))
    assert "cannot read" not in daemon.log  # The half line was not joined to the next.


def test_a_busy_port_is_named_and_taken_once_it_is_free(agent, broker, port, out):
    other = os.open(port.path, os.O_RDWR | os.O_NOCTTY)
    fcntl.flock(other, fcntl.LOCK_EX)
    daemon = agent(port.path, broker.url).logged("another program has it")

    os.close(other)
    daemon.connected(2)
    port.write(*readings(0, 10))

    assert numbers(out.wait(10)) == list(range(10))


def test_a_file_given_as_a_port_is_pointed_to_clean(rig):
    (file := rig.folder / "log.csv").write_text("20.5\n")

    daemon = rig.daemon("--from", file).logged("it is not a serial port")

    assert daemon.stop() == 0
    assert "edge-agent clean" in daemon.log


def test_a_line_that_comes_in_pieces_is_one_reading(rig, port):
    daemon = rig.daemon("--from", port.path).connected()

    for piece in (b"23.", b"456", b"\r", b"\n23.457\r\n"):
        port.write(piece)
        port.drain()

    daemon.stop()
    assert [json.loads(line)["value"] for line in daemon.lines] == [23.456, 23.457]


def test_a_serial_server_is_reconnected_to(rig):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        daemon = rig.daemon("--from", f"socket://127.0.0.1:{server.getsockname()[1]}")
        for n in range(2):
            with server.accept()[0] as peer:
                daemon.connected(n + 1)
                peer.sendall(b'{"n": %d}\n' % n)
                wait_for(lambda: len(daemon.lines) > n, "the reading")  # noqa: B023

    assert numbers(map(json.loads, daemon.lines)) == [0, 1]


def test_nmea_gives_one_message_a_fix_with_the_week_rollover_corrected(rig, port):
    daemon, now_s = rig.daemon("--from", port.path).connected(), int(time.time())

    port.write(*(line for n in range(20) for line in fix(n, now_s - 1024 * 7 * 86400)))
    daemon.stop()

    bodies = [json.loads(line) for line in daemon.lines]
    assert [body["qc"]["time"] for body in bodies] == list(range(now_s, now_s + 20))
    assert all(body["qc"]["flags"] for body in bodies)


def test_fixes_come_through_a_real_gpsd(rig, port):
    number = rig.enter_context(reserve_port()).getsockname()[1]
    daemon = rig.daemon("--from", f"gpsd://127.0.0.1:{number}")
    daemon.logged("check that gpsd is running")
    # Kept off the machine's message bus, and out of the shared memory of any other gpsd.
    private = {
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={rig.folder}/no-bus",
        "GPSD_SHM_KEY": hex(0x45410000 + number),
    }
    device = port.path.resolve()
    gpsd = rig.process(
        "-N", "-n", "-b", "-S", number, device, command=[program("gpsd")], env=private
    )
    wait_for(lambda: is_listening(number), lambda: f"gpsd:\n{gpsd.log}")
    daemon.connected()

    start_s, sent = int(time.time()), 0
    while len(daemon.lines) < 20:  # gpsd takes some fixes to recognise the receiver.
        assert sent < 1000, gpsd.log
        port.write(*fix(sent, start_s))
        sent += 1
        time.sleep(0.02)
    gpsd.stop()
    daemon.logged("gpsd closed the connection")

    bodies = [json.loads(line) for line in daemon.lines][-15:]
    seconds = [round(body["qc"]["time"]) - start_s for body in bodies]
    assert seconds == list(range(seconds[0], seconds[0] + 15))
    for second, body in zip(seconds, bodies):
        assert body["lat"] == pytest.approx(48 + (7 + second / 100) / 60, abs=1e-7)
        assert body["lon"] == pytest.approx(11 + 31 / 60, abs=1e-7)
        assert body["qc"]["modified"] == 0
