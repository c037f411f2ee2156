"""The values that a repair may choose from: steps of H within the error range θ."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

MOST_STEPS = 200  # Each side. A finer grid than this is thinned, to bound the work per sample.
ESTIMATED_STEPS = 5  # Each side, when H is not stated: the papers' own ratio of θ to H.
# θ, when not stated, is this quantile of the steps: errors are rare, and each makes two steps.
ERROR_QUANTILE = 0.95


class Grid(NamedTuple):
    error_range: float
    resolution: float

    def step(self, error_range: float) -> float:
        """H, unless that would cut this range into more than `MOST_STEPS`."""
        return max(self.resolution, error_range / MOST_STEPS)

    def candidates(self, value: float, error_range: float | None = None) -> list[float]:
        """The values of section 2.5 other than `value` itself, nearest first.

        >>> Grid(error_range=0.25, resolution=0.1).candidates(1.2)
        [1.1, 1.3, 1.0, 1.4]
        """
        reach = self.error_range if error_range is None else error_range
        step = self.step(reach)
        steps = range(1, int(reach / step + 1e-9) + 1)
        return [shifted(value, sign * j * step) for j in steps for sign in (-1, 1)]


def tidy(value: float) -> float:
    """Drop the binary noise that arithmetic leaves on a decimal number.

    >>> tidy(0.1 + 0.2)
    0.3
    """
    return float(f"{value:.14g}")


def shifted(value: float, change: float) -> float:
    """The sum without binary noise, even where it cancels, unless every digit is needed.

    >>> shifted(0.3, -3 * 0.1)
    0.0
    """
    exact = value + change
    neat = round(exact, 13 - math.floor(math.log10(max(abs(value), abs(change))))) + 0.0
    return neat if abs(neat - exact) < 1e-4 * abs(change) else exact


def estimate_grid(
    values: Sequence[float], error_range: float | None, resolution: float | None
) -> Grid | None:
    """Fill in whichever of θ and H is missing. Values that never move give no estimate."""
    if error_range and resolution:
        return Grid(error_range, resolution)
    steps = sorted(tidy(abs(b - a)) for a, b in pairwise(values) if a != b)
    if not steps:
        return None
    finest, large = (float(f"{steps[at]:.6g}") for at in (0, int(ERROR_QUANTILE * len(steps))))
    reach = error_range or max(large, resolution or 0.0)
    step = resolution or max(min(finest, reach), float(f"{reach / ESTIMATED_STEPS:.1g}"))
    return Grid(reach, step)
