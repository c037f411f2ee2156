"""What a quantity can physically do, whatever sensor measures it."""

from typing import NamedTuple


class Physics(NamedTuple):
    """It can move by `step` at once, by `per_minute` more each minute, and by `cap` at most.

    >>> temperature = Physics(step=3, per_minute=2, cap=12)
    >>> temperature.reach(60), temperature.reach(3600)
    (5.0, 12)
    """

    step: float
    per_minute: float
    cap: float

    def reach(self, elapsed_s: float) -> float:
        return min(self.cap, self.step + self.per_minute * elapsed_s / 60)

    def scaled(self, factor: float) -> "Physics":
        """In a unit whose numbers are `factor` times as large."""
        return Physics(self.step * factor, self.per_minute * factor, self.cap * factor)
