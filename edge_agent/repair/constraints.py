"""Speed and acceleration constraints.

Formula numbers are those of Song, Gao, Zhang, Wang and Yu, "Stream Data Cleaning under Speed and
Acceleration Constraints", ACM TODS 46(3), 2021.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge_agent.repair.decision import Reason
from edge_agent.repair.sample import Sample

# Arithmetic on a value that sits exactly on a limit may land this far beyond it, relatively.
ROUNDING = 1e-12


class Point(NamedTuple):
    time_s: float
    value: float


class Interval(NamedTuple):
    low: float
    high: float

    def clamp(self, value: float) -> float:
        """The nearest value inside. One that misses only by rounding error is left as it is."""
        slack = ROUNDING * (1 + abs(value))
        if value < self.low - slack:
            return self.low
        return self.high if value > self.high + slack else value

    def holds(self, value: float) -> bool:
        return self.clamp(value) == value


ANYTHING = Interval(-math.inf, math.inf)


def points(samples: Iterable[Sample[float]]) -> list[Point]:
    return [Point(sample.time_s, sample.value) for sample in samples]


def speed(start: Point, end: Point) -> float:
    return (end.value - start.value) / (end.time_s - start.time_s)


def acceleration(first: Point, second: Point, third: Point) -> float:
    """Formula 2, which divides by the later interval alone."""
    return (speed(second, third) - speed(first, second)) / (third.time_s - second.time_s)


def interpolate(start: Point, end: Point, time_s: float) -> float:
    return start.value + speed(start, end) * (time_s - start.time_s)


class Constraints(NamedTuple):
    """Limits that bind any two points at most `window_s` apart."""

    speed: Interval = ANYTHING
    acceleration: Interval = ANYTHING
    window_s: float = math.inf

    def reachable(self, past: Sequence[Point], time_s: float) -> Interval:
        """Where the signal can be at `time_s`, given its last two points (formulas 10 to 16).

        >>> Constraints(speed=Interval(-0.5, 0.5)).reachable([Point(0.0, 20.0)], 2.0)
        Interval(low=19.0, high=21.0)
        """
        if not past or time_s - past[-1].time_s > self.window_s:
            return ANYTHING
        last = past[-1]
        elapsed_s = time_s - last.time_s
        if elapsed_s == 0:
            return Interval(last.value, last.value)
        slowest, fastest = self.speed
        if len(past) > 1 and last.time_s - past[-2].time_s <= self.window_s:
            before = speed(past[-2], last)
            slowest = max(slowest, before + self.acceleration.low * elapsed_s)
            fastest = min(fastest, before + self.acceleration.high * elapsed_s)
        if slowest > fastest:  # Only limits that have changed since the last point can conflict.
            slowest = fastest = self.speed.clamp(fastest)
        return Interval(last.value + slowest * elapsed_s, last.value + fastest * elapsed_s)

    def candidates(self, previous: Point | None, time_s: float, later: Point) -> Interval:
        """The values at `time_s` from which `later` is just within reach (formulas 33 to 36)."""
        ahead_s = later.time_s - time_s
        low = later.value - self.speed.high * ahead_s
        high = later.value - self.speed.low * ahead_s
        if previous and 0 < time_s - previous.time_s <= self.window_s:
            behind_s = time_s - previous.time_s
            straight = interpolate(previous, later, time_s)
            bend = ahead_s * ahead_s * behind_s / (ahead_s + behind_s)
            low = max(low, straight - self.acceleration.high * bend)
            high = min(high, straight - self.acceleration.low * bend)
        return Interval(low, high)

    def broken_by(self, past: Sequence[Point], point: Point) -> Reason:
        """Which limit to blame for moving `point`."""
        if self.acceleration == ANYTHING:
            return "speed"
        by_speed = self._replace(acceleration=ANYTHING).reachable(past, point.time_s)
        return "acceleration" if by_speed.holds(point.value) else "speed"


def remember(past: Sequence[Point], point: Point) -> tuple[Point, ...]:
    """The last two points at distinct times, once `point` has followed `past`."""
    if past and past[-1].time_s == point.time_s:
        return (*past[:-1], point)
    return (*past[-1:], point)
