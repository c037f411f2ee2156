"""The probability gain of a repair, and how much gain is worth a change (Wang et al. 2023)."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from edge_agent.repair.constraints import Point
from edge_agent.repair.distribution import speed_change
from edge_agent.repair.ring import Ring

ALPHA = 0.2  # Section 5.2: the last fifth of the gain is not worth its cost.
GAIN_SET = 32  # Enough to fit two parameters, and few enough to follow a change of fault.

LogProbability = Callable[[float], float]


def log_probability(points: Sequence[Point], log_p: LogProbability) -> float:
    """Equation 2. On a point with its two neighbours each side, this is equation 7's Q."""
    return sum(log_p(speed_change(*three)) for three in zip(points, points[1:], points[2:]))


def best_repair(
    before: Sequence[Point],
    point: Point,
    after: Sequence[Point],
    candidates: Iterable[float],
    log_p: LogProbability,
) -> tuple[float, float]:
    """The largest gain of equation 8 and its value. Of equal gains, the first candidate wins."""
    as_is = log_probability([*before, point, *after], log_p)
    best_gain, best_value = 0.0, point.value
    for value in candidates:
        gain = log_probability([*before, Point(point.time_s, value), *after], log_p) - as_is
        if gain > best_gain + 1e-9:
            best_gain, best_value = gain, value
    return best_gain, best_value


class Exponential(NamedTuple):
    """ρ·exp(-λz)."""

    rho: float
    decay: float


def fit_exponential(gains: Iterable[float]) -> Exponential:
    """Fit the positive gains in descending order, by least squares on their logarithms (5.2).

    >>> fit = fit_exponential([2.0, 8.0, 4.0])
    >>> round(fit.rho, 6), round(fit.decay, 3)
    (8.0, 0.693)
    """
    logs = sorted((math.log(gain) for gain in gains if gain > 0), reverse=True)
    count = len(logs)
    if count < 2:
        return Exponential(math.exp(logs[0]) if logs else 0.0, 0.0)
    middle = (count - 1) / 2
    decay = sum((middle - z) * y for z, y in enumerate(logs)) * 12 / (count**3 - count)
    return Exponential(math.exp(sum(logs) / count + decay * middle), decay)


class GainSet:
    """The gains of the latest repairs, and the threshold αρ that they imply (section 6.2)."""

    __slots__ = ("gains", "threshold")

    def __init__(self, gains: Iterable[float] = ()) -> None:
        self.gains = Ring(GAIN_SET, gains)
        self.threshold = ALPHA * fit_exponential(self.gains).rho

    def add(self, gain: float) -> None:
        self.gains.append(gain)
        self.threshold = ALPHA * fit_exponential(self.gains).rho
