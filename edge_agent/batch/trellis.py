"""The one dynamic program behind DP and DPC (Wang et al. 2023, equations 5 and 6).

A path picks one candidate at each point. Each three picks in a row add a whole-number *weight* and
a whole-number *loss*, and the program finds the least total loss for every total weight. Its table
after a point is indexed by the last two picks and the weight so far.

Only every √n-th table is kept. Tracing a path recomputes the others a block at a time, over just
the weights that the path can have had there.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_agent.batch.problem import Ints
from edge_agent.repair.method import Progress

UNREACHED = 2**30  # Any path's loss must be less, so that the two add up within 32 bits.
CELL_BYTES = 4
WORKING_TABLES = 6  # Copies alive during one step, beside those that are kept.
TERM_BYTES = 48  # For each combination of three candidates, while its term is worked out.
KEPT_TERM_BYTES = 16  # The same while it is kept for tracing, which holds two blocks at most.

Terms = Callable[[int], tuple[Ints, Ints]]
"""The weight and loss that a point adds, indexed by the picks of the two before it and its own.
Before the first point, there are taken to be two with one candidate each."""


class Trellis:
    """`least_loss[w]` is over paths of weight w whose weight at each point keeps to `ceilings`."""

    def __init__(self, terms: Terms, ceilings: Sequence[int], progress: Progress) -> None:
        self._terms = terms
        self._count = len(ceilings)
        self._block = _block(self._count)
        self._kept: list[Ints] = []
        table: Ints = np.zeros((1, 1, 1), np.int32)
        for index, ceiling in enumerate(ceilings):
            if index % self._block == 0:
                self._kept.append(table)
            table = _advance(table, *terms(index), ceiling + 1)
            progress(index / self._count)
        self._last = table
        self.least_loss: Ints = table.min(axis=(0, 1))

    def path(self, weight: int) -> list[int]:
        """The picks that give `least_loss[weight]`."""
        ends = self._last[:, :, weight]
        second, third = map(int, np.unravel_index(ends.argmin(), ends.shape))
        picks = []
        for number, kept in reversed(list(enumerate(self._kept))):
            indices = range(self._count)[number * self._block :][: self._block]
            terms = [self._terms(index) for index in indices]
            floor = max(0, weight - sum(int(weights.max()) for weights, _ in terms))
            tables = [_window(kept, floor, weight + 1)]
            for weights, losses in terms[:-1]:
                tables.append(_advance(tables[-1], weights, losses, weight + 1 - floor))
            for table, (weights, losses) in zip(reversed(tables), reversed(terms)):
                picks.append(third)
                columns = weight - floor - weights[:, second, third]
                so_far = table[np.arange(len(table)), second, np.maximum(columns, 0)]
                totals = np.where(columns < 0, UNREACHED, so_far + losses[:, second, third])
                first = int(totals.argmin())
                weight -= int(weights[first, second, third])
                second, third = first, second
        return picks[::-1]


def bytes_needed(candidates: Sequence[int], ceilings: Sequence[int], heaviest: int) -> float:
    """The most memory that a trellis takes, if no point adds more weight than `heaviest`."""
    counts, block = np.array([1, 1, *candidates], float), _block(len(candidates))
    pairs, triples = counts[1:-1] * counts[2:], counts[:-2] * counts[1:-1] * counts[2:]
    cells = pairs * (np.array(ceilings) + 1)
    starts = np.arange(0, len(candidates), block)
    traced = np.add.reduceat(pairs, starts).max() * (min(ceilings[-1], heaviest * block) + 1)
    tables = cells[block - 1 :: block].sum() + WORKING_TABLES * cells.max() + traced
    terms = KEPT_TERM_BYTES * np.add.reduceat(triples, starts).max() + TERM_BYTES * triples.max()
    return float(CELL_BYTES * tables + terms)


def _block(count: int) -> int:
    return math.isqrt(count) + 1


def _advance(table: Ints, weights: Ints, losses: Ints, width: int) -> Ints:
    """new[b, c, w] = the least over a of table[a, b, w - weights[a, b, c]] + losses[a, b, c]."""
    firsts, seconds, thirds = weights.shape
    margin = min(int(weights.max()), width)
    shifted = sliding_window_view(_window(table, -margin, width), width, axis=2)
    starts = np.maximum(margin - weights, 0)
    first = np.arange(firsts)[:, None]
    new = np.empty((seconds, thirds, width), np.int32)
    for second in range(seconds):  # One at a time, so that the work stays in the processor's cache.
        totals = shifted[first, second, starts[:, second]]
        totals += losses[:, second, :, None]
        totals.min(axis=0, out=new[second])
    return new


def _window(table: Ints, start: int, stop: int) -> Ints:
    """The table's weights from `start` up to `stop`. Those that it lacks are unreached."""
    window = np.full((*table.shape[:2], stop - start), UNREACHED, np.int32)
    known = table[:, :, max(start, 0) : stop]
    window[:, :, max(-start, 0) :][:, :, : known.shape[2]] = known
    return window
