"""What a channel concludes about one sample, and the words that describe it."""

from enum import IntEnum
from typing import Any, Literal, NamedTuple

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


class Strength(IntEnum):
    """Of the evidence against a reading."""

    NONE = 0
    DOUBTFUL = 1  # Too weak to change the reading on its own.
    PROBABLE = 2  # An error explains the reading best.
    CERTAIN = 3  # The reading cannot be a measurement.


class Decision(NamedTuple):
    """`value` differs from `raw` only together with a `reason`, and is None if it is withheld."""

    time_s: float
    raw: Any
    value: Any
    reason: Reason | None = None
    flags: tuple[Flag, ...] = ()
    strength: Strength = Strength.NONE
    ticket: int = 0  # The sample's, by which its sender knows the decision.

    @property
    def withheld(self) -> bool:
        return self.value is None
