"""The probability of speed changes.

Section and equation numbers are those of Wang, Zhang, Song and Wang, "Streaming data cleaning
based on speed change", The VLDB Journal, 2023.
"""

import math
from array import array
from collections.abc import Iterable

from edge_agent.repair.constraints import Point, speed

BINS_EACH_SIDE = 64  # Larger changes share the outermost bins.
# Added to every bin, in samples, so that an empty one has a finite logarithm.
SMOOTHING = 0.5
RESCALE_AT = 1e6


def speed_change(first: Point, second: Point, third: Point) -> float:
    """Equation 1.

    >>> speed_change(Point(2, 12), Point(3, 15), Point(4, 14))
    -4.0
    """
    return speed(second, third) - speed(first, second)


class Histogram:
    """Counts that fade: one made k additions ago weighs exp(-βk) (section 3.3).

    Each addition weighs a little more than the last, which equals fading all the others.
    """

    __slots__ = ("_counts", "_growth", "_total", "_weight")

    def __init__(self, counts: Iterable[float], forgetting: float = 0.0) -> None:
        self._counts = array("d", counts)
        self._total = sum(self._counts)
        self._growth = math.exp(forgetting)
        self._weight = 1.0

    def add(self, *indices: int) -> None:
        """What is added together is equally new."""
        counts, weight = self._counts, self._weight * self._growth ** len(indices)
        for index in indices:
            counts[index] += weight
        self._weight, self._total = weight, self._total + weight * len(indices)
        if weight > RESCALE_AT:
            self._counts = array("d", self.counts())
            self._total, self._weight = sum(self._counts), 1.0

    def counts(self) -> list[float]:
        """The weight in each bin, where the newest addition weighs 1."""
        return [count / self._weight for count in self._counts]

    def share(self, index: int, prior_share: float, prior_count: float) -> float:
        """A bin's share, had `prior_count` more additions fallen in it at `prior_share`."""
        extra = prior_count * self._weight
        return (self._counts[index] + extra * prior_share) / (self._total + extra)

    def log_share(self, index: int, smoothing: float) -> float:
        extra = smoothing * self._weight
        return math.log((self._counts[index] + extra) / (self._total + extra * len(self._counts)))


class Distribution:
    """Speed changes in bins of equal width, the middle one (-width/2, width/2] (section 3.1)."""

    def __init__(self, width: float, forgetting: float = 0.0, counts: Iterable[float] = ()) -> None:
        self.width = width
        self.histogram = Histogram(list(counts) or [0.0] * (2 * BINS_EACH_SIDE + 1), forgetting)

    def index(self, change: float) -> int:
        # The nudge keeps a change that falls on an edge in one bin, whatever its rounding error.
        position = change / self.width - 0.5 - 1e-9
        return BINS_EACH_SIDE + math.ceil(max(-BINS_EACH_SIDE, min(BINS_EACH_SIDE, position)))

    def observe(self, change: float) -> None:
        self.histogram.add(self.index(change))

    def log_probability(self, change: float) -> float:
        return self.histogram.log_share(self.index(change), SMOOTHING)
