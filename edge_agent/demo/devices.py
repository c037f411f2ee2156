"""A thermometer and a GPS that lie now and then, and the lines that they send."""

import random
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import reduce
from operator import xor
from typing import NamedTuple

from edge_agent.formats.nmea import KNOT_M_S
from edge_agent.repair.position.plane import Plane

INTERVAL_S = 0.25
MOMENTS = 44
START = Plane((51.4769, -0.0005))
SPEED_M_S = 12.0

FALSE_TEMPERATURES = {14: (85.0, "the probe restarts"), 20: (-127.0, "a loose wire")}
REFLECTIONS = (25, 26)
HEATER_ON = 33


class Moment(NamedTuple):
    thermometer: bytes
    gps: bytes
    story: str  # What the simulation did, which the daemon is not told.


def simulate(start_s: float) -> Iterator[Moment]:
    rng = random.Random(1)
    for i in range(MOMENTS):
        true = 19.2 + rng.gauss(0, 0.05) + 5 * (i >= HEATER_ON)
        story = "a real step: the heater" if i == HEATER_ON else ""
        temperature, story = FALSE_TEMPERATURES.get(i, (true, story))
        north_m, east_m = rng.gauss(0, 0.2), SPEED_M_S * INTERVAL_S * i + rng.gauss(0, 0.2)
        if i in REFLECTIONS:
            north_m, story = north_m + 300, "a reflection, 300 m off"
        yield Moment(
            f"temperature: {temperature:.1f}\r\n".encode(),
            _rmc(start_s + INTERVAL_S * i, north_m, east_m),
            story,
        )


def _rmc(time_s: float, north_m: float, east_m: float) -> bytes:
    lat, lon = START.position(complex(east_m, north_m))
    when = datetime.fromtimestamp(time_s, timezone.utc)
    text = (
        f"GPRMC,{when:%H%M%S}.{when.microsecond // 10_000:02},A,{_angle(lat, 2, 'NS')},"
        f"{_angle(lon, 3, 'EW')},{SPEED_M_S / KNOT_M_S:.1f},90.0,{when:%d%m%y},,,A"
    ).encode()
    return b"$%s*%02X\r\n" % (text, reduce(xor, text))


def _angle(degrees: float, width: int, letters: str) -> str:
    whole, minutes = divmod(abs(degrees) * 60, 60)
    return f"{whole:0{width}.0f}{minutes:07.4f},{letters[degrees < 0]}"
