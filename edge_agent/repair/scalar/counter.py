"""Energy and rain totals, which never fall except at a confirmed reset.

Whoever sums a counter's rises takes a false dip for a reset, and counts the whole total again.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from edge_agent.repair.decision import Reason
from edge_agent.repair.method import State
from edge_agent.repair.ring import Ring
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar.last_good import LastGood
from edge_agent.repair.scalar.quantisation import decimals

RISES = 32
LARGE_RISE = 0.9  # A quantile, so that the catching up after one outage sets no precedent.
# These four are in large rises.
LEAP = 4  # A smaller rise passes at once.
SETBACK = 100  # A meter that restarts may lose this much, if it is also under `SETBACK_SHARE`.
PLAUSIBLE = 1000  # Up to here, a leap is more likely a kettle or a downpour than a misread digit.
LIFETIME = 10_000  # A larger total is no daily one, so it has no business being 0.
SETBACK_SHARE = 0.1
PRECEDENT_FADING = 0.999  # A rise.
# The run that bears out a plausible leap, a daily total's 0, and a lifetime total's 0. The last is
# what a bridge repeats from its cache until the meter next reports.
PLAUSIBLE_RUN, DAILY_RUN, LIFETIME_RUN = 3, 4, 60


class Counter(LastGood):
    look_ahead = 6  # A meter that is starting up may report nonsense for several readings.

    def __init__(self) -> None:
        super().__init__()
        self._rises = Ring(RISES)
        self._rise = 0.0
        self._precedent = 0.0  # The largest plausible rise of late. The next kettle need not wait.

    def _large_rise(self, good: float) -> float:
        """Until the counter has been seen to rise, its last digit."""
        return self._rise or 10.0 ** -decimals(float(good))

    def doubt(self, value: float, good: float) -> Reason | None:
        if value < good:
            return "decrease"
        usual = max(LEAP * self._large_rise(good), 2 * self._precedent)
        return "speed" if value - good > usual else None

    def is_false(self, value: float, good: float, later: Sequence[float]) -> bool:
        if value > good:
            return any(good <= each < (good + value) / 2 for each in later)
        # The total stands still until the meter has made up a small setback.
        setback = min(SETBACK_SHARE * abs(good), SETBACK * self._large_rise(good))
        return good - value <= setback or any(each >= good for each in later)

    def is_borne_out(self, run: Sequence[float], good: float) -> bool:
        if self._is_plausible_rise(run[0] - good, good):
            return len(run) >= PLAUSIBLE_RUN
        if any(run):
            return len(run) > self.look_ahead
        return len(run) >= (LIFETIME_RUN if good > LIFETIME * self._large_rise(good) else DAILY_RUN)

    def is_plausible(self, run: Sequence[float], good: float) -> bool:
        counts_on = len(run) > 2 and all(a < b for a, b in pairwise(run[-3:]))
        return counts_on or self._is_plausible_rise(run[0] - good, good)

    def _is_plausible_rise(self, rise: float, good: float) -> bool:
        return 0 < rise <= PLAUSIBLE * self._large_rise(good)

    def accept(self, sample: Sample[float]) -> None:
        good, self.good = self.good, sample.raw
        if good is None or sample.raw == good:
            return
        if (rise := sample.raw - good) < 0:
            sample.flag("reset")
            return
        if self._is_plausible_rise(rise, good):
            self._precedent = max(rise, PRECEDENT_FADING * self._precedent)
        self._rises.append(rise)
        self._rise = self._rises.recurring(LARGE_RISE)

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        low, high = before[-1].value, after[0].value
        if low <= high and not low <= sample.raw <= high:
            sample.repair(low, "decrease" if sample.raw < low else "speed")

    def state(self) -> State:
        """With the total, because a power cut restarts the meter along with the agent."""
        return {"total": self.good, "rises": list(self._rises), "precedent": self._precedent}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.good = None if state["total"] is None else state["total"] + 0
        self._rises, self._precedent = Ring(RISES, state["rises"]), float(state["precedent"])
        self._rise = self._rises.recurring(LARGE_RISE)
