"""The maximum probability repair problem on one window (Wang et al. 2023, sections 2.2 and 2.5).

A repair is a whole number of steps of H for each point: its *move*. Its cost is the sum of the
moves' sizes, so costs and budgets are whole numbers too, and a move of 0 leaves a value untouched.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.repair.constraints import Point
from edge_agent.repair.distribution import BINS_EACH_SIDE, Distribution, speed_change
from edge_agent.repair.grid import shifted
from edge_agent.repair.method import Progress
from edge_agent.repair.sample import Sample

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]

EDGE = 1e-9  # Keeps 0.3 / 0.1 from counting as two steps, and a change on a bin's edge in one bin.
MOST_COST = 2**53  # More steps than any repair can take, and still a whole number as a float.


@dataclass(frozen=True)
class Problem:
    """`points` rise strictly in time. Point i may move up to `reaches[i]` steps either way."""

    points: Sequence[Point]
    reaches: Sequence[int]
    step: float
    distribution: Distribution

    @cached_property
    def log_probabilities(self) -> Floats:
        """Of each bin of the distribution."""
        middles = np.arange(-BINS_EACH_SIDE, BINS_EACH_SIDE + 1).tolist()
        width = self.distribution.width
        return np.array([self.distribution.log_probability(width * at) for at in middles])

    def moves(self, index: int) -> Ints:
        """A point's possible moves, smallest first so that it wins ties: 0, -1, 1, -2, 2..."""
        return self._every_move[: 2 * self.reaches[index] + 1]

    @cached_property
    def _every_move(self) -> Ints:
        order = np.arange(2 * max(self.reaches) + 1)
        return np.where(order % 2, -(order + 1) // 2, order // 2)

    def bins(self, last: int) -> Ints:
        """The bin of the speed change over three points, for every combination of their moves.

        The first two points end no speed change. They get the likeliest bin, which costs nothing.
        """
        if last < 2:
            shape = (1, len(self.moves(0)) if last else 1, len(self.moves(last)))
            return np.full(shape, self.log_probabilities.argmax())
        axes: tuple[Any, ...] = np.ix_(*(self.moves(i) for i in range(last - 2, last + 1)))
        three = self.points[last - 2 : last + 1]
        with np.errstate(all="ignore"):
            moved = [Point(t, float(x) + moves * self.step) for (t, x), moves in zip(three, axes)]
            position = np.ceil(speed_change(*moved) / self.distribution.width - 0.5 - EDGE)
        # `Distribution.index` for arrays. Unlike `clip`, `fmin` also finds a bin for NaN.
        bins: Floats = np.fmax(-BINS_EACH_SIDE, np.fmin(BINS_EACH_SIDE, position))
        return bins.astype(np.intp) + BINS_EACH_SIDE


class Solution(NamedTuple):
    moves: list[int]
    budget: int
    """The budget that was kept to, in steps."""


class Budget(NamedTuple):
    """δ in steps. An adaptive one stops sooner, where more cost buys little more probability."""

    most: int = MOST_COST
    adaptive: bool = True


Solver = Callable[[Problem, Budget, Progress], Solution]


def whole_steps(distance: float, step: float, most: int = MOST_COST) -> int:
    """How many steps fit in a distance.

    >>> whole_steps(0.3, 0.1)
    3
    """
    return int(min(distance / step + EDGE, most))


def error_ranges(samples: Sequence[Sample[float]], common: float) -> list[float]:
    return [common if s.error_range is None else s.error_range for s in samples]


def apply(problem: Problem, solution: Solution, samples: Sequence[Sample[float]]) -> None:
    for sample, move in zip(samples, solution.moves):
        if move:
            sample.repair(shifted(sample.raw, move * problem.step), "unlikely")


def quietly(share: float) -> None:
    """The progress report of a job that nobody is watching."""
