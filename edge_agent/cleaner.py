"""The library's face: one stream of values in, the same stream repaired out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge_agent.methods import open_channel
from edge_agent.repair.decision import Decision
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings

Value = float | Sequence[float]


@dataclass(slots=True)
class Reading:
    """A decided sample. `value` is None if it was withheld; `reason` says why it was changed."""

    time: float
    value: Value | None
    raw: Value
    modified: bool
    reason: str | None
    flags: tuple[str, ...]


class Cleaner:
    """Repairs one field in constant memory. A bad setting raises ValueError.

    The `kind` is that of the `quantity` or `unit`, if one is given, and otherwise `smooth`.

    >>> cleaner = Cleaner()
    >>> values = [20.0, 20.1, 20.1, 85.0, 20.3, 20.4]
    >>> readings = [r for time, value in enumerate(values) for r in cleaner.push(time, value)]
    >>> [r.value for r in readings + cleaner.flush()]
    [20.0, 20.1, 20.1, 20.2, 20.3, 20.4]
    """

    def __init__(self, kind: str | None = None, **settings: Any) -> None:
        self._channel = open_channel(make_settings({"kind": kind, **settings}))
        self._is_position = kind == "position"

    def push(self, time: float, value: Value, *, error_range: float | None = None) -> list[Reading]:
        """Take a sample, and return the readings now decided, in time order.

        `time` is in seconds. A position is `(lat, lon)`. `error_range` is how far off this one
        sample may be, such as a fix's accuracy in metres.
        """
        if not math.isfinite(time):
            raise ValueError(f"time must be a finite number of seconds, got {time!r}")
        if type(value) is not float or self._is_position:
            self._check(value)
        if error_range is not None and not 0 <= error_range < math.inf:
            raise ValueError(f"error_range must be a number, 0 or more, got {error_range!r}")
        return _readings(self._channel.push(Sample(time, value, error_range)))

    def tick(self, now: float) -> list[Reading]:
        """Return the readings whose wait has run out. `now` is on the samples' clock."""
        return _readings(self._channel.tick(now))

    def flush(self) -> list[Reading]:
        """Return all the readings still held."""
        return _readings(self._channel.flush())

    def _check(self, value: Any) -> None:
        """Refuse a value of the wrong shape before it can reach, and spoil, what is held."""
        try:
            lat, lon = value if self._is_position else (value, 0)
            _ = lat * 0 + lon * 0 < 1
        except (TypeError, ValueError):
            shape = "(lat, lon)" if self._is_position else "a number"
            raise TypeError(f"value must be {shape}, got {value!r}") from None


def _readings(decisions: list[Decision]) -> list[Reading]:
    readings = []
    for time_s, raw, value, reason, flags, _, _, _ in decisions:  # Mostly one: a loop is quickest.
        readings.append(Reading(time_s, value, raw, reason is not None, reason, flags))
    return readings
