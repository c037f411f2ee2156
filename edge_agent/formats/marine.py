"""NMEA 0183 sentences of a boat's instruments, in metres, m/s, degrees and °C.

Each kind has a topic of its own, so that apparent and true wind never meet in one field.
"""

from collections.abc import Callable
from typing import NamedTuple

from edge_agent.formats.nmea import KNOT_M_S, number

FOOT_M = 0.3048
SPEED_UNITS = {"N": KNOT_M_S, "M": 1.0, "K": 1 / 3.6, "S": 0.44704}


class Measurement(NamedTuple):
    topic: str
    values: dict[str, float | None]  # None for one that the instrument left empty.


def _scaled(text: str, factor: float | None) -> float | None:
    value = number(text)
    return None if value is None or factor is None else round(value * factor, 3)


def _dpt(f: list[str]) -> Measurement:
    """Below the transducer. Its offset is left out, so that it agrees with DBT."""
    return Measurement("depth", {"depth": number(f[0])})


def _dbt(f: list[str]) -> Measurement:
    return Measurement("depth", {"depth": number(f[2]) if f[2] else _scaled(f[0], FOOT_M)})


def _mwv(f: list[str]) -> Measurement:
    values = {"wind_speed": _scaled(f[2], SPEED_UNITS.get(f[3])), "wind_angle": number(f[0])}
    return Measurement("true_wind" if f[1] == "T" else "wind", {} if f[4] == "V" else values)


def _wind_by_side(topic: str, f: list[str]) -> Measurement:
    """Its angle is to port or starboard, where MWV's is clockwise from the bow."""
    angle = number(f[0])
    if angle and f[1] == "L":
        angle = round(360 - angle, 3)
    speeds = (_scaled(f[at], SPEED_UNITS[unit]) for at, unit in ((2, "N"), (4, "M"), (6, "K")))
    speed = next((each for each in speeds if each is not None), None)
    return Measurement(topic, {"wind_speed": speed, "wind_angle": angle})


def _hdg(f: list[str]) -> Measurement:
    """The compass's deviation is added, so that it agrees with HDM."""
    heading, deviation = number(f[0]), _scaled(f[1], -1 if f[2] == "W" else 1)
    if heading is not None and deviation:
        heading = round((heading + deviation) % 360, 3)
    return Measurement("heading", {"heading": heading})


def _mtw(f: list[str]) -> Measurement:
    value = number(f[0])
    if value is not None and f[1] == "F":
        value = round((value - 32) / 1.8, 2)
    return Measurement("water_temperature", {"water_temperature": value})


INSTRUMENTS: dict[str, Callable[[list[str]], Measurement]] = {
    "DPT": _dpt,
    "DBT": _dbt,
    "MWV": _mwv,
    "VWR": lambda f: _wind_by_side("wind", f),
    "VWT": lambda f: _wind_by_side("true_wind", f),
    "HDG": _hdg,
    "HDM": lambda f: Measurement("heading", {"heading": number(f[0])}),
    "HDT": lambda f: Measurement("true_heading", {"heading": number(f[0])}),
    "MTW": _mtw,
}
