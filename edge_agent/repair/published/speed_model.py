"""The grid and the distribution, learned from a stream as it passes (Wang et al. 2023, 3.2)."""

import sys
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import Any

from edge_agent.repair.constraints import Point, points
from edge_agent.repair.distribution import BINS_EACH_SIDE, Distribution, speed_change
from edge_agent.repair.gain import best_repair
from edge_agent.repair.grid import Grid, estimate_grid
from edge_agent.repair.method import State
from edge_agent.repair.published.params import ERROR_SPAN, WARM_UP
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings


def learn_distribution(seen: Sequence[Point], grid: Grid, forgetting: float = 0.0) -> Distribution:
    """The speed changes of points at distinct times, in bins of one step H an interval.

    On a fine grid a bin is several steps wide. Otherwise ordinary errors would pile up in the
    outermost bins, and repairs would seek those out as likely.
    """
    interval_s = median(b.time_s - a.time_s for a, b in pairwise(seen))
    height = max(grid.resolution, ERROR_SPAN * grid.error_range / BINS_EACH_SIDE)
    width = min(max(height / interval_s, sys.float_info.min), sys.float_info.max)
    distribution = Distribution(width, forgetting)
    for three in zip(seen, seen[1:], seen[2:]):
        distribution.observe(speed_change(*three))
    return distribution


class SpeedModel:
    """Learns from observed values alone, never from repairs (section 3.1)."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recent: deque[Point] = deque(maxlen=WARM_UP)
        self.grid: Grid | None = None
        self.distribution = Distribution(1.0)

    def observe(self, point: Point) -> bool:
        """Learn from a point, unless it repeats the last one's time and so has no speed."""
        recent = self._recent
        if recent and point.time_s == recent[-1].time_s:
            return False
        recent.append(point)
        if self.grid and len(recent) > 2:
            self.distribution.observe(speed_change(recent[-3], recent[-2], point))
        elif len(recent) == WARM_UP:
            self._start(list(recent))
        return True

    def _start(self, seen: Sequence[Point]) -> None:
        settings = self._settings
        self.grid = estimate_grid(
            [p.value for p in seen], settings.error_range, settings.resolution
        )
        if self.grid:
            self.distribution = learn_distribution(seen, self.grid, settings.forgetting)

    def best_repair(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> tuple[float, float]:
        """The largest gain from moving this sample alone, and the value that gives it."""
        candidates = self.grid.candidates(sample.raw, sample.error_range) if self.grid else ()
        point = Point(sample.time_s, sample.raw)
        log_p = self.distribution.log_probability
        return best_repair(points(before), point, points(after), candidates, log_p)

    def describe(self) -> dict[str, float]:
        return self.grid._asdict() if self.grid else {}

    def state(self) -> State:
        if not self.grid:
            return {}
        counts = self.distribution.histogram.counts()
        return {"grid": list(self.grid), "width": self.distribution.width, "counts": counts}

    def restore(self, state: Mapping[str, Any]) -> None:
        """What was learned on another grid than the stated one is of no use, and is ignored."""
        if "grid" not in state:
            return
        grid, settings = Grid(*state["grid"]), self._settings
        if min(*grid, state["width"]) <= 0 or len(state["counts"]) != 2 * BINS_EACH_SIDE + 1:
            raise ValueError("not a distribution of speed changes")
        if settings.resolution in (None, grid.resolution):
            self.grid = Grid(settings.error_range or grid.error_range, grid.resolution)
            self.distribution = Distribution(state["width"], settings.forgetting, state["counts"])
