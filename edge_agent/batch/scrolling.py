"""Scroll-DP, Scroll-DPC and Scroll-UG: Algorithm 3 of Wang et al. 2023.

Each window is repaired on its own, with an adaptive budget, on the distribution learned so far.
One thread serves every channel, so a window's work is bounded: where the stated step H would
exceed the bound, a multiple of it is used (2.5).
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from edge_agent.batch import dynamic, greedy
from edge_agent.batch.problem import (
    Budget,
    Problem,
    Solution,
    Solver,
    apply,
    error_ranges,
    quietly,
    whole_steps,
)
from edge_agent.repair.constraints import Point, points
from edge_agent.repair.method import Method, Progress, State
from edge_agent.repair.published.speed_model import SpeedModel
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings

DEFAULT_WINDOW = 30  # W in samples, when no window is stated: the paper's own on STOCK.
WINDOW_RING = 100  # A stated window is repaired early at this many samples.
MOST_CELLS = 7e7  # Table cells for one window. It lets a full ring have five steps each way.
MOST_MOVES = 600  # Steps each way, summed over a window, for UG. About as slow as `MOST_CELLS`.


class WindowSolver(NamedTuple):
    solve: Solver
    most_reach: Callable[[int], int]
    """The most steps each way that a window of so many points can afford."""


def _table_reach(count: int) -> int:
    """A table has a cell for each point, each three moves and each cost."""
    reach = 1
    while count * (2 * reach + 3) ** 3 * count * (reach + 1) <= MOST_CELLS:
        reach += 1
    return reach


def _bounded_dpc(problem: Problem, budget: Budget, progress: Progress) -> Solution:
    cells_a_level = len(problem.points) * (2 * max(problem.reaches) + 1) ** 3
    return dynamic.dpc(problem, budget, progress, most_levels=MOST_CELLS / cells_a_level)


SOLVERS = {
    "scroll-dp": WindowSolver(dynamic.dp, _table_reach),
    "scroll-dpc": WindowSolver(_bounded_dpc, _table_reach),
    "scroll-ug": WindowSolver(greedy.ug, lambda count: MOST_MOVES // count),
}


class Scroll(Method[float]):
    def __init__(self, settings: Settings) -> None:
        self.model = SpeedModel(settings)
        self.look_ahead = WINDOW_RING if settings.window else DEFAULT_WINDOW
        self._solver = SOLVERS[settings.method]
        self._window_s = settings.window or math.inf
        self._budget = math.inf if settings.budget is None else settings.budget
        self._held: list[Sample[float]] = []

    def push(self, sample: Sample[float], period_s: float) -> None:
        if not self.model.observe(Point(sample.time_s, sample.raw)):
            sample.decided = True
            return
        if self._held and sample.time_s - self._held[0].time_s >= self._window_s:
            self.decide_oldest()
        self._held.append(sample)
        if len(self._held) == self.look_ahead:
            self.decide_oldest()

    def insert(self, sample: Sample[float]) -> bool:
        """Line 3: a sample that falls inside the open window joins it, however late it is."""
        held = self._held
        at = bisect_left(held, sample.time_s, key=lambda other: other.time_s)
        if not 0 < at < len(held) or held[at].time_s == sample.time_s:
            return False
        held.insert(at, sample)
        if len(held) == self.look_ahead:
            self.decide_oldest()
        return True

    def decide_oldest(self) -> None:
        """Repair the window as it stands, full or not."""
        window, self._held = self._held, []
        if problem := self._problem(window):
            budget = Budget(whole_steps(self._budget, problem.step))
            apply(problem, self._solver.solve(problem, budget, quietly), window)
        for sample in window:
            sample.decided = True

    def _problem(self, window: Sequence[Sample[float]]) -> Problem | None:
        grid = self.model.grid
        if grid is None or len(window) < 3:
            return None
        ranges = error_ranges(window, grid.error_range)
        most = self._solver.most_reach(len(window))
        stride = max(1, math.ceil(whole_steps(max(ranges), grid.resolution) / most))
        step = stride * grid.resolution
        reaches = [whole_steps(each, step, most) for each in ranges]
        return Problem(points(window), reaches, step, self.model.distribution)

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        """Line 6: the likeliest value between neighbours that stay as they are."""
        _, value = self.model.best_repair(sample, before, after)
        if abs(value - sample.raw) <= self._budget:
            sample.repair(value, "unlikely")

    def describe(self) -> dict[str, float]:
        return self.model.describe()

    def state(self) -> State:
        return self.model.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self.model.restore(state)
