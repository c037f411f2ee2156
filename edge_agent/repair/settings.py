"""The settings of one field. The library, the config file and `--set` all pass through here."""

import importlib.util
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edge_agent.repair.constraints import ANYTHING, Constraints, Interval
from edge_agent.repair.physics import Physics
from edge_agent.validation import (
    Check,
    SettingsError,
    boolean,
    check_table,
    expected,
    is_number,
    not_negative,
    one_of,
    positive,
)

KINDS = ("smooth", "switching", "counter", "angle", "position", "pass")
STREAMING_METHODS = ("auto", "local", "ig", "scroll-ug", "scroll-dp", "scroll-dpc")
POSITION_ONLY = ("parked", "min_satellites", "max_hdop", "dead_reckoning")
FILE_METHODS = ("global", "dp", "dpc", "ug", "adaptive-dp", "adaptive-dpc", "adaptive-ug")


@dataclass(frozen=True, slots=True)
class Settings:
    """Named as users write them. Times are in seconds, the rest in the field's own units."""

    kind: str = "smooth"
    method: str = "auto"
    range: Interval = ANYTHING
    invalid: frozenset[float] = frozenset()
    speed: Interval | None = None
    acceleration: Interval | None = None
    window: float | None = None
    error_range: float | None = None
    resolution: float | None = None
    budget: float | None = None
    max_delay: float | None = None
    max_lateness: float = 0.0
    forgetting: float = 0.001  # β, at the value that follows drift in the paper's figure 33.
    skip_consistent: bool = False
    parked: float | None = None  # A radius in metres.
    min_satellites: int | None = None
    max_hdop: float | None = None
    dead_reckoning: bool = False  # Whether a receiver's estimates count as fixes.
    quantity: str = ""  # Its name in the catalogue.
    unit: str = ""
    name: str = ""  # For people to read.
    physics: Physics | None = None  # From the field's quantity; users do not write it.
    is_daily: bool = False  # From its name: a total that starts again by the calendar.

    @property
    def constraints(self) -> Constraints | None:
        """The stated limits, if there are any."""
        if not (self.speed or self.acceleration):
            return None
        window_s = self.window or math.inf
        return Constraints(self.speed or ANYTHING, self.acceleration or ANYTHING, window_s)


def _interval(value: Any) -> Interval:
    if not isinstance(value, list | tuple) or len(value) != 2 or not all(map(is_number, value)):
        raise expected("two numbers such as [-40, 85]", value)
    if value[0] > value[1] or value[0] == math.inf or value[1] == -math.inf:
        raise expected("the lower number first", value)
    return Interval(*value)


def _rate(value: Any) -> Interval:
    """One number stands for the same limit in every direction."""
    return Interval(-positive(value), value) if is_number(value) else _interval(value)


def _acceleration(value: Any) -> Interval:
    limits = _rate(value)
    if not limits.low <= 0 <= limits.high:
        raise expected("limits that allow a steady speed, such as [-1, 1]", value)
    return limits


def _codes(value: Any) -> frozenset[float]:
    codes = [value] if is_number(value) else value
    if not isinstance(codes, list | tuple | set | frozenset) or not all(map(is_number, codes)):
        raise expected("a list of numbers such as [-127, 85]", value)
    return frozenset(codes)


def _forgetting(value: Any) -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise expected("a number from 0 to 1, such as 0.001", value)
    return value


def _satellites(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise expected("a whole number such as 4", value)
    return value


def _label(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise expected("some text in quotes", value)
    return value.strip()


CHECKS: dict[str, Check] = {
    "kind": one_of(*KINDS),
    "method": one_of(*STREAMING_METHODS, *FILE_METHODS),
    "range": _interval,
    "invalid": _codes,
    "speed": _rate,
    "acceleration": _acceleration,
    "window": positive,
    "error_range": positive,
    "resolution": positive,
    "budget": not_negative,
    "max_delay": not_negative,
    "max_lateness": not_negative,
    "forgetting": _forgetting,
    "skip_consistent": boolean,
    "parked": positive,
    "min_satellites": _satellites,
    "max_hdop": positive,
    "dead_reckoning": boolean,
    "quantity": _label,
    "unit": _label,
    "name": _label,
}


def check_settings(
    table: Mapping[str, Any], problems: list[str], prefix: str = "", *, streaming: bool
) -> dict[str, Any]:
    """The valid entries, ready for `Settings`. The others are described in `problems`."""
    passed = check_table(table, CHECKS, problems, prefix)
    kind, method = passed.get("kind"), passed.get("method", "auto")
    if streaming and method in FILE_METHODS:
        problems.append(
            f'{prefix}method: "{method}" needs a whole recording; '
            f"on a stream choose from {', '.join(STREAMING_METHODS)}"
        )
    if method not in ("auto", "local", "ig") and not importlib.util.find_spec("numpy"):
        problems.append(
            f'{prefix}method: "{method}" needs numpy; '
            "run `sudo apt install python3-numpy`, or `pip install numpy`"
        )
    if kind in ("position", "angle") and method != "auto":
        problems.append(f'{prefix}method: "{method}" works on a line; kind "{kind}" needs "auto"')
    if kind == "position":
        problems += [
            f"{prefix}{key}: does not apply to a position"
            for key in ("range", "invalid", "quantity", "unit")
            if key in passed
        ]
        problems += [
            f"{prefix}{key}: for a position, give one number, in metres"
            for key in ("speed", "acceleration")
            if key in passed and passed[key].low != -passed[key].high
        ]
    elif kind:
        problems += [
            f'{prefix}{key}: applies only to a position, not to kind "{kind}"'
            for key in POSITION_ONLY
            if key in passed
        ]
    return passed


def make_settings(table: Mapping[str, Any], *, streaming: bool = True) -> Settings:
    problems: list[str] = []
    passed = check_settings(table, problems, streaming=streaming)
    if problems:
        raise SettingsError(problems)
    return Settings(**passed)
