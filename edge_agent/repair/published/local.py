"""The median-based Local method: Algorithm 1 of Song et al. 2021, as printed."""

import math
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from edge_agent.repair.constraints import (
    ANYTHING,
    Constraints,
    Interval,
    Point,
    acceleration,
    points,
    remember,
    speed,
)
from edge_agent.repair.method import Method, State
from edge_agent.repair.published.params import (
    DEFAULT_LOOK_AHEAD,
    DEVIATIONS,
    HISTORY,
    LEAST_RATES,
    WINDOW_RING,
)
from edge_agent.repair.ring import Ring
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings


def median_candidate(
    limits: Constraints,
    past: Sequence[Point],
    point: Point,
    ahead: Iterable[Point],
    others: Iterable[float] = (),
) -> float:
    """The median of the point, the candidates that later points suggest, and any `others`."""
    previous = past[-1] if past else None
    candidates = [point.value, *others]
    for later in ahead:
        if 0 < later.time_s - point.time_s <= limits.window_s:
            candidates += limits.candidates(previous, point.time_s, later)
    middle = sorted(candidates)[len(candidates) // 2]
    return point.value if Interval(middle, middle).holds(point.value) else middle


def median_repair(
    limits: Constraints, past: Sequence[Point], point: Point, ahead: Iterable[Point]
) -> float:
    """The median candidate, kept within reach of the past.

    Formulas 41 and 46, here on the paper's Example 3.7:

    >>> limits = Constraints(Interval(-5, 5), Interval(-1, 1), window_s=2)
    >>> past, ahead = [Point(2, 0.5), Point(3, 2)], [Point(5, 6), Point(6, 7)]
    >>> median_repair(limits, past, Point(4, 6.3), ahead)
    4.5
    """
    return limits.reachable(past, point.time_s).clamp(median_candidate(limits, past, point, ahead))


def three_sigma(rates: Iterable[float]) -> Interval:
    """The limits that section 5.3 draws from observed rates, widened to allow standing still."""
    seen = list(rates)
    if len(seen) < LEAST_RATES:
        return ANYTHING
    mean = sum(seen) / len(seen)
    spread = DEVIATIONS * math.dist(seen, [mean] * len(seen)) / math.sqrt(len(seen))
    if not 0 < spread < sys.float_info.max:
        return ANYTHING
    return Interval(min(0.0, mean - spread), max(0.0, mean + spread))


def as_settings(limits: Constraints) -> dict[str, float]:
    """Those limits that one number states: the finite ones that are the same in both directions."""
    named = {"speed": limits.speed, "acceleration": limits.acceleration}
    return {name: high for name, (low, high) in named.items() if -low == high < math.inf}


def symmetric(limit: Interval) -> Interval:
    """The wider side for both, as the round number that a user would state.

    >>> symmetric(Interval(-0.51234, 0.4))
    Interval(low=-0.512, high=0.512)
    """
    most = float(f"{max(-limit.low, limit.high):.3g}")
    return Interval(-most, most)


class DynamicConstraints:
    """Limits that follow the last `HISTORY` observed samples (section 3.3.2)."""

    def __init__(self, window_s: float, state: Mapping[str, Any]) -> None:
        self._speeds = Ring(HISTORY, state.get("speeds", ()))
        self._accelerations = Ring(HISTORY, state.get("accelerations", ()))
        self._past: tuple[Point, ...] = ()
        self._until_update = 0
        self.limits = Constraints(
            three_sigma(self._speeds), three_sigma(self._accelerations), window_s
        )

    def observe(self, point: Point) -> None:
        if self._past and point.time_s > self._past[-1].time_s:
            self._speeds.append(speed(self._past[-1], point))
            if len(self._past) == 2:
                self._accelerations.append(acceleration(self._past[0], self._past[1], point))
        self._past = remember(self._past, point)
        self._until_update -= 1
        if self._until_update <= 0:
            self._until_update = LEAST_RATES // 2
            self.limits = self.limits._replace(
                speed=three_sigma(self._speeds), acceleration=three_sigma(self._accelerations)
            )

    def state(self) -> State:
        return {"speeds": list(self._speeds), "accelerations": list(self._accelerations)}


class Local(Method[float]):
    """Uses the stated limits, each alone or both. With neither, it adapts both online."""

    def __init__(self, settings: Settings) -> None:
        self._stated = settings.constraints
        self._window_s = settings.window or math.inf
        self._dynamic = DynamicConstraints(self._window_s, {})
        self._skip_consistent = settings.skip_consistent
        self._held: deque[Sample[float]] = deque()
        self._past: tuple[Point, ...] = ()
        self.look_ahead = WINDOW_RING if settings.window else DEFAULT_LOOK_AHEAD

    @property
    def _limits(self) -> Constraints:
        return self._stated or self._dynamic.limits

    def push(self, sample: Sample[float], period_s: float) -> None:
        held = self._held
        held.append(sample)
        while len(held) > self.look_ahead or sample.time_s - held[0].time_s >= self._window_s:
            self.decide_oldest()

    def decide_oldest(self) -> None:
        sample = self._held.popleft()
        point = Point(sample.time_s, sample.raw)
        sample.decided = True
        # A learned limit cannot judge a second sample at one time, so that one binds no other.
        if not self._stated and self._past and self._past[-1].time_s == point.time_s:
            return
        ahead = points(self._held)
        if not self._may_skip(point, ahead):
            value = median_repair(self._limits, self._past, point, ahead)
            sample.repair(value, self._limits.broken_by(self._past, point))
        self._past = remember(self._past, Point(sample.time_s, sample.value))
        if not self._stated:
            self._dynamic.observe(point)

    def _may_skip(self, point: Point, ahead: Sequence[Point]) -> bool:
        """The heuristic after Proposition 3.8: leave a point that agrees with both neighbours."""
        if not self._skip_consistent:
            return False
        past = self._past
        for each in (point, *ahead[:1]):
            if not self._limits.reachable(past, each.time_s).holds(each.value):
                return False
            past = remember(past, each)
        return True

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        past, point = points(before), Point(sample.time_s, sample.raw)
        value = median_repair(self._limits, past, point, points(after))
        sample.repair(value, self._limits.broken_by(past, point))

    def describe(self) -> dict[str, float]:
        learned = self._dynamic.limits
        rounded = Constraints(symmetric(learned.speed), symmetric(learned.acceleration))
        return as_settings(self._stated or rounded)

    def state(self) -> State:
        return self._dynamic.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._dynamic = DynamicConstraints(self._window_s, state)
