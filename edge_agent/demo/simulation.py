"""A bathroom sensor and a GPS that lie now and then, and the lines that they send."""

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

SPIKE, RESTART, REFLECTIONS = 13, range(17, 24), (26, 27)
SHOWER = dict(enumerate((58, 76, 90, 93, 91, 86, 79, 72, 66, 61, 57, 54), 31))
STORIES = {
    SPIKE: "a spike",
    RESTART[0]: "the probe restarts, and says 85",
    REFLECTIONS[0]: "a reflection, 300 m off",
    min(SHOWER): "a shower, which is real",
}


class Moment(NamedTuple):
    thermometer: bytes
    gps: bytes
    story: str  # What the simulation did, which the daemon is not told.


def simulate(start_s: float) -> Iterator[Moment]:
    rng = random.Random(1)
    for i in range(MOMENTS):
        temperature = 85.0 if i in RESTART else 19.2 + rng.gauss(0, 0.05) + 12 * (i == SPIKE)
        humidity = SHOWER.get(i, 52 if i > max(SHOWER) else rng.choice((45, 45, 46)))
        north_m = rng.gauss(0, 0.2) + 300 * (i in REFLECTIONS)
        east_m = rng.gauss(0, 0.2) + SPEED_M_S * INTERVAL_S * i
        yield Moment(
            f"temperature: {temperature:.1f}, humidity: {humidity}\r\n".encode(),
            _rmc(start_s + INTERVAL_S * i, north_m, east_m),
            STORIES.get(i, ""),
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
