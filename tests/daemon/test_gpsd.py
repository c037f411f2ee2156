"""A real gpsd, beside the same sentences from a port."""

import json
import time

from flow import sentence
from rig import program, wait_for
from rig.system import is_listening, reserve_port

METRES_PER_MINUTE = 1853.25


def fix(time_s, north_m, hdop=1.5):
    moment = time.gmtime(time_s)
    clock, date = time.strftime("%H%M%S.00", moment), time.strftime("%d%m%y", moment)
    place = f"48{7 + north_m / METRES_PER_MINUTE:08.5f},N,01131.00000,E"
    return (
        sentence(f"GPRMC,{clock},A,{place},3.9,0.0,{date},,,A"),
        sentence(f"GPGGA,{clock},{place},1,08,{hdop},5.4,M,46.9,M,,"),
    )


def start_gpsd(rig, *ports):
    number = rig.enter_context(reserve_port()).getsockname()[1]
    # Kept off the machine's message bus, and out of the shared memory of any other gpsd.
    private = {
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={rig.folder}/no-bus",
        "GPSD_SHM_KEY": hex(0x45410000 + number),
    }
    arguments = ["-N", "-n", "-b", "-S", number, *(port.path.resolve() for port in ports)]
    gpsd = rig.process(*arguments, command=[program("gpsd")], env=private)
    wait_for(lambda: is_listening(number), lambda: f"gpsd:\n{gpsd.log}")
    return f"gpsd://127.0.0.1:{number}"


def warm_up(daemon, write):
    """gpsd takes some fixes to recognise a receiver. Returns the next fix's number."""
    for second in range(1000):
        if len(daemon.lines) >= 30:
            return second
        write(second)
        time.sleep(0.02)
    raise AssertionError("no fixes came through gpsd")


def test_the_same_jumps_are_mended_through_gpsd_as_from_the_port(rig):
    behind, direct, start_s = rig.port("behind"), rig.port("direct"), int(time.time())
    sources = start_gpsd(rig, behind), direct.path
    daemons = [
        rig.daemon("--from", source, "--state-dir", rig.folder / f"state{n}").connected()
        for n, source in enumerate(sources)
    ]

    def write(second, jump_m=0):
        for port in (behind, direct):
            port.write(*fix(start_s + second, 2 * second + jump_m))

    first = warm_up(daemons[0], write)
    jumps = range(first + 10, first + 100, 15)
    for second in range(first, first + 110):
        write(second, 20 * (second in jumps))
        time.sleep(0.005)

    for daemon in daemons:
        wait_for(lambda d=daemon: json.loads(d.lines[-1])["qc"]["time"] > start_s + first + 100)
        qcs = [json.loads(line)["qc"] for line in daemon.lines]
        assert [qc["time"] - start_s for qc in qcs if qc["modified"]] == list(jumps)


def test_a_device_path_selects_one_of_gpsds_receivers(rig):
    ports, start_s = [rig.port("near"), rig.port("far")], int(time.time())
    url = start_gpsd(rig, *ports)
    daemon = rig.daemon("--from", f"{url}{ports[1].path.resolve()}").connected()

    def write(second):
        for port, north_m in zip(ports, (0, 5 * METRES_PER_MINUTE)):
            port.write(*fix(start_s + second, north_m))

    warm_up(daemon, write)

    assert {round(json.loads(line)["lat"], 6) for line in daemon.lines} == {48.2}
