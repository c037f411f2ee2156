"""Energy and rain totals, which never fall except at a confirmed reset.

Whoever sums a counter's rises takes a false dip for a reset, and counts the whole total again.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.auto.last_good import LastGood
from edge_agent.repair.method import State
from edge_agent.repair.ring import Ring
from edge_agent.repair.sample import Reason, Sample

RISES = 32
LARGE_RISE = 0.9  # A quantile, so that the catching up after one outage sets no precedent.
LEAP = 4  # Times a large rise.
FIRST_LEAP = 0.001  # Of the total, until the counter has been seen to rise.
# A leap within this many times the limit is more likely a downpour than a misread digit.
PLAUSIBLE = 25
SETBACK = 0.1  # Of the total. A meter that restarts loses less than this; a reset loses more.


class Counter(LastGood):
    look_ahead = 6  # A meter that is starting up may report 0 for several readings.

    def __init__(self) -> None:
        super().__init__()
        self._rises = Ring(RISES)
        self._leap = 0.0

    def _limit(self, total: float) -> float:
        return self._leap or FIRST_LEAP * abs(total)

    def doubt(self, value: float, good: float) -> Reason | None:
        if value < good:
            return "decrease"
        return "speed" if value - good > self._limit(good) else None

    def is_false(self, value: float, good: float, later: Sequence[float]) -> bool:
        if value > good:
            return any(good <= each < (good + value) / 2 for each in later)
        # The total stands still until the meter has made up a small setback.
        is_setback = good - value <= min(SETBACK * abs(good), PLAUSIBLE * self._limit(good))
        return is_setback or any(each >= good for each in later)

    def is_plausible(self, value: float, good: float, later: Sequence[float]) -> bool:
        if len(later) > 1 and value < later[0] < later[1]:  # The meter is counting on from there.
            return True
        return value > good and (not self._leap or value - good <= PLAUSIBLE * self._leap)

    def accept(self, sample: Sample[float]) -> None:
        rise = 0 if self.good is None else sample.raw - self.good
        self.good = sample.raw
        if rise < 0:
            sample.flag("reset")
        elif rise > 0:
            self._rises.append(rise)
            self._leap = LEAP * self._large_rise()

    def _large_rise(self) -> float:
        """Never the very largest, once there is another."""
        return self._rises.quantile(min(LARGE_RISE, max(0, 1 - 1.5 / max(1, len(self._rises)))))

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        low, high = before[-1].value, after[0].value
        if low <= high and not low <= sample.raw <= high:
            sample.repair(low, "decrease" if sample.raw < low else "speed")

    def state(self) -> State:
        """With the total, because a power cut restarts the meter along with the agent."""
        return {"total": self.good, "rises": list(self._rises)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.good = None if state["total"] is None else state["total"] + 0
        self._rises = Ring(RISES, state["rises"])
        self._leap = LEAP * self._large_rise()
