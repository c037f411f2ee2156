"""Reads a fix, and what its receiver says of it, from a record."""

import math

from edge_agent.formats.record import Body
from edge_agent.formats.text import as_number
from edge_agent.repair.sample import Position, Sample
from edge_agent.repair.validation import is_number

ACCURACY_KEYS = ("accuracy", "acc", "gps_accuracy", "eph")  # In metres.
METRES_PER_HDOP = 5.0  # A consumer receiver's range error.


def position_sample(
    time_s: float, holder: Body, lat_key: str, lon_key: str
) -> Sample[Position] | None:
    """The fix in `holder`, with the receiver's own verdict on it. None if it holds no fix."""
    lat, lon = as_number(holder[lat_key]), as_number(holder.get(lon_key))
    if lat is None or lon is None:
        return None
    if not (is_number(lat) and is_number(lon)):
        lat = lon = math.nan
    sample = Sample(time_s, (lat, lon), _accuracy_m(holder))
    if holder.get("class") == "TPV" and holder.get("mode") in (0, 1):
        sample.withhold("no_fix")
    return sample


def _accuracy_m(holder: Body) -> float | None:
    for key, scale in (*((key, 1.0) for key in ACCURACY_KEYS), ("hdop", METRES_PER_HDOP)):
        value = holder.get(key)
        if is_number(value) and 0 < value < math.inf:
            return value * scale
    return None
