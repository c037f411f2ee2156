"""One observation while a channel works on it. What leaves the channel is a frozen `Decision`."""

from typing import Any, Generic, TypeVar

from edge_agent.repair.decision import Decision, Flag, Reason, Strength

Position = tuple[float, float]
"""Latitude and longitude in degrees."""

V = TypeVar("V")

# These two serve every sample, in half the time of their usual spellings.
_new, _NO_EVIDENCE = tuple.__new__, Strength.NONE


class Sample(Generic[V]):
    """`value` starts as `raw`, and differs from it only together with a `reason`."""

    __slots__ = (
        "context",
        "decided",
        "error_range",
        "fallback",
        "flags",
        "may_wait",
        "raw",
        "reason",
        "strength",
        "ticket",
        "time_s",
        "value",
        "withheld",
    )

    def __init__(
        self, time_s: float, raw: V, error_range: float | None = None, context: Any = None
    ) -> None:
        self.time_s = time_s
        self.raw = self.value = raw
        self.error_range = error_range
        self.context = context  # What the rest of its message says of it, for its kind's method.
        self.ticket = 0
        self.reason: Reason | None = None
        self.flags: tuple[Flag, ...] = ()
        self.strength = _NO_EVIDENCE
        self.fallback: V | None = None
        self.may_wait = True  # If not, it is held only where there is hindsight.
        self.withheld = self.decided = False

    def repair(self, value: V, reason: Reason) -> None:
        """Replace the value. A repair that lands on the raw value is no repair."""
        self.value = value
        self.reason = None if value == self.raw else reason
        if self.reason:
            self.strength = max(self.strength, Strength.PROBABLE)

    def withhold(self, reason: Reason) -> None:
        self.withheld, self.reason, self.strength = True, reason, Strength.CERTAIN

    def doubt(self) -> None:
        """It goes out as it came, though nothing has borne it out."""
        self.flag("unconfirmed")
        self.strength = max(self.strength, Strength.DOUBTFUL)

    def flag(self, flag: Flag) -> None:
        if flag not in self.flags:
            self.flags += (flag,)

    def decision(self) -> Decision:
        value = None if self.withheld else self.value
        # fmt: off
        return _new(Decision, (self.time_s, self.raw, value, self.reason, self.flags,
                               self.strength, self.fallback, self.ticket))
        # fmt: on
