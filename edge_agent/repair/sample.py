"""One observation on its way through the repair, and the words used to describe its fate."""

from typing import Generic, Literal, TypeVar

Position = tuple[float, float]
"""Latitude and longitude in degrees."""

V = TypeVar("V")

Reason = Literal[
    "speed",  # It moved faster than the signal can.
    "acceleration",  # Its speed changed faster than the signal's can.
    "unlikely",  # It kept the limits, but another value is far more probable.
    "decrease",  # A counter fell and did not stay down.
    "range",
    "invalid",
    "not_a_number",
    "no_fix",
    "out_of_reach",  # The data kept breaking a stated limit, so the channel starts afresh.
]

Flag = Literal["late", "unconfirmed", "restamped", "rollover", "reset"]


class Sample(Generic[V]):
    """`value` starts as `raw`, and differs from it only together with a `reason`."""

    __slots__ = (
        "decided",
        "error_range",
        "flags",
        "raw",
        "reason",
        "released",
        "time_s",
        "value",
        "withheld",
    )

    def __init__(self, time_s: float, raw: V, error_range: float | None = None) -> None:
        self.time_s = time_s
        self.raw = raw
        self.error_range = error_range
        self.value = raw
        self.reason: Reason | None = None
        self.flags: tuple[Flag, ...] = ()
        self.withheld = False
        self.decided = False  # By its method.
        self.released = False  # By its channel, after which it never changes.

    def repair(self, value: V, reason: Reason) -> None:
        """Replace the value. A repair that lands on the raw value is no repair."""
        self.value = value
        self.reason = None if value == self.raw else reason

    def withhold(self, reason: Reason) -> None:
        self.withheld = True
        self.reason = reason

    def flag(self, flag: Flag) -> None:
        if flag not in self.flags:
            self.flags += (flag,)

    @property
    def published(self) -> V | None:
        return None if self.withheld else self.value
