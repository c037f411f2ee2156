"""How likely a speed change is, and how likely an error: the two sides of IG's gain.

Both are densities of a reading's value, so that their ratio is free of its unit.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from edge_agent.repair.distribution import Histogram
from edge_agent.repair.gain import GainSet
from edge_agent.repair.method import State

# Surprises, in scales, fall in bins that widen by half an octave. The last holds all the rest.
BINS = 28
EDGES = [2 ** (index / 2) - 1 for index in range(BINS + 1)]
WIDTHS = [high - low for low, high in pairwise(EDGES)]
TAIL = 5  # The prior falls off as this power, like Student's t.
PRIOR = [a - b for a, b in pairwise((1 + edge**2 / TAIL) ** (-TAIL / 2) for edge in EDGES)]
PRIOR_READINGS = 100

PRIOR_RATE = 0.002  # Errors a reading, on a sensor that has shown none.
PRIOR_RATE_READINGS = 128
RATE_MEMORY = 500  # Readings.
MOST_RATE = 0.1
OCTAVES = 64  # Of an error's size. Sizes further apart than that share a bin, and rarely meet.
SIZE_FORGETTING = 0.02
ANY_SIZE = 0.25  # The share of errors in any one octave, before any has been seen.
PRIOR_ERRORS = 5
NEW_SIZE = 0.15  # The chance that an error is unlike the earlier ones.
# Of IG's threshold αρ. The gains here have already paid the prior odds of an error.
THRESHOLD_SHARE = 0.25


class SpeedChanges:
    """The distribution of surprises: speed changes, less the momentum, over the volatility."""

    __slots__ = ("_histogram",)

    def __init__(self, forgetting: float, state: Mapping[str, Any]) -> None:
        self._histogram = Histogram(_counts(state, "surprises", BINS), forgetting)

    def observe(self, surprise: float) -> None:
        self._histogram.add(int(2 * math.log2(1 + surprise)) if surprise < EDGES[-2] else BINS - 1)

    def density(self, surprise: float) -> float:
        """Interpolated between bins, or the steps of a quantised sensor would fall on cliffs."""
        if surprise >= EDGES[-2]:
            return self._in_bin(BINS - 1) * (EDGES[-2] / surprise) ** 2
        position = max(0.0, 2 * math.log2(1 + surprise) - 0.5)
        index = int(position)
        low = self._in_bin(index)
        return low * math.pow(self._in_bin(index + 1) / low, position - index)

    def _in_bin(self, index: int) -> float:
        return self._histogram.share(index, PRIOR[index], PRIOR_READINGS) / WIDTHS[index]

    def state(self) -> State:
        return {"surprises": [round(count, 3) for count in self._histogram.counts()]}


class Errors:
    """How often this sensor errs, by how much, and the gains of its latest repairs."""

    __slots__ = ("_found", "_gains", "_readings", "_sizes", "rate")

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._found, self._readings = (abs(float(each)) for each in state.get("errors", (0, 0)))
        self._sizes = Histogram(_counts(state, "sizes", OCTAVES), SIZE_FORGETTING)
        self._gains = GainSet(state.get("gains", ()))
        self.rate = PRIOR_RATE
        self.count(0)

    @property
    def threshold(self) -> float:
        """On a sensor whose errors are glaring, a small gain is more likely chance."""
        return THRESHOLD_SHARE * self._gains.threshold

    def count(self, readings: int) -> None:
        fading = math.exp(-readings / RATE_MEMORY)
        self._found *= fading
        self._readings = self._readings * fading + readings
        found = self._found + PRIOR_RATE * PRIOR_RATE_READINGS
        self.rate = min(MOST_RATE, found / (self._readings + PRIOR_RATE_READINGS))

    def add(self, size: float, gain: float | None) -> None:
        """Learn from a repair. One that Local made has no gain."""
        self._found += 1
        self._sizes.add(_octave(size))
        if gain:
            self._gains.add(gain)
        self.count(0)

    def density(self, size: float) -> float:
        alike = self._sizes.share(_octave(size), ANY_SIZE, PRIOR_ERRORS)
        return self.rate * (NEW_SIZE * ANY_SIZE + (1 - NEW_SIZE) * alike) / size

    def state(self) -> State:
        return {
            "errors": [self._found, self._readings],
            "sizes": [round(count, 3) for count in self._sizes.counts()],
            "gains": [round(gain, 3) for gain in self._gains.gains],
        }


def _octave(size: float) -> int:
    return math.frexp(size)[1] % OCTAVES


def _counts(state: Mapping[str, Any], key: str, bins: int) -> list[float]:
    counts = list(state.get(key, [0.0] * bins))
    if len(counts) != bins or min(counts) < 0:
        raise ValueError(f"expected {bins} counts of {key}")
    return counts
