"""How fast a total grows: by the reading, by the clock, and by the power beside it."""

import math
from collections.abc import Mapping
from typing import Any

from edge_agent.repair.method import State
from edge_agent.repair.physics import Physics
from edge_agent.repair.ring import Ring
from edge_agent.repair.scalar import params
from edge_agent.repair.scalar.quantisation import decimals


class Growth:
    """Everything is learned in the meter's own unit, which need not be known."""

    def __init__(self, physics: Physics | None, state: Mapping[str, Any]) -> None:
        self._physics = physics
        self._rises = Ring(params.RISES, state.get("rises", ()))
        self._large = self._rises.recurring(params.LARGE_RISE)
        self._precedent = float(state.get("precedent", 0))  # So the next kettle need not wait.
        # Fading sums of the rises, and of the time and the work that they took.
        self._risen, self._over_s, self._worked = map(float, state.get("sums", (0, 0, 0)))
        self._peak_power = float(state.get("peak_power", 0))
        self._elapsed_s = self._work = self._power = 0.0  # Since the total last changed.
        self._time_s = math.nan

    def advance(self, time_s: float, power: float | None) -> None:
        interval_s, self._time_s = time_s - self._time_s, time_s
        before, self._power = self._power, abs(power or 0.0)
        self._peak_power = max(self._power, params.PEAK_FADE * self._peak_power)
        if interval_s > 0:
            self._elapsed_s += interval_s
            self._work += max(before, self._power) * interval_s

    def large_rise(self, total: float) -> float:
        """Until the total has been seen to rise, its last digit."""
        return self._large or 10.0 ** -decimals(float(total))

    def in_time(self, span_s: float) -> float:
        """What the meter counts in this time, at its mean rate."""
        return self._risen * span_s / self._over_s if self._over_s else 0.0

    def usual(self, total: float) -> float:
        """The most that it can have risen by since its last change, without a surprise."""
        by_power = self._risen * self._work / self._worked if self._worked else 0.0
        expected = max(self.large_rise(total), self.in_time(self._elapsed_s), by_power)
        return max(params.LEAP * expected, 2 * self._precedent)

    def is_plausible(self, rise: float, total: float) -> bool:
        most = params.PLAUSIBLE * self.large_rise(total)
        if not self._large:
            most = max(most, params.FIRST_RISE * abs(total))
        if self._worked:
            power = max(params.LEAP * self._peak_power, params.UNSEEN_LOAD_W)
            most = min(most, self._risen * power * self._elapsed_s / self._worked or most)
        if self._physics and self._elapsed_s:
            most = min(most, self._physics.reach(self._elapsed_s))
        return 0 < rise <= max(most, self.usual(total))

    def learn(self, rise: float, total: float) -> None:
        """The total has changed. Only a plausible rise says anything about its growth."""
        if self.is_plausible(rise, total):
            self._precedent = max(rise, params.PEAK_FADE * self._precedent)
            if self._elapsed_s:
                fade = math.exp(-self._elapsed_s / params.RATE_MEMORY_S)
                self._risen = fade * self._risen + rise
                self._over_s = fade * self._over_s + self._elapsed_s
                self._worked = fade * self._worked + self._work
        if rise > 0:
            self._rises.append(rise)
            self._large = self._rises.recurring(params.LARGE_RISE)
        self._elapsed_s = self._work = 0.0

    def state(self) -> State:
        return {
            "rises": list(self._rises),
            "precedent": self._precedent,
            "sums": [self._risen, self._over_s, self._worked],
            "peak_power": self._peak_power,
        }
