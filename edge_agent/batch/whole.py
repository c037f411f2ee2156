"""Methods that hold a whole recording, and repair it when its first sample is asked for."""

import sys
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from edge_agent.batch import linear, memory
from edge_agent.batch.problem import Budget, Problem, Solver, apply, error_ranges, whole_steps
from edge_agent.repair.constraints import (
    ANYTHING,
    Constraints,
    Point,
    acceleration,
    points,
    remember,
    speed,
)
from edge_agent.repair.distribution import Distribution
from edge_agent.repair.grid import MOST_STEPS, estimate_grid, tidy
from edge_agent.repair.method import Method, Progress
from edge_agent.repair.published.local import as_settings, symmetric, three_sigma
from edge_agent.repair.published.speed_model import learn_distribution
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings
from edge_agent.validation import SettingsError

SAMPLE_BYTES = 1000  # A held sample and UG's bookkeeping for it, rounded up.
CHECK_EVERY = 65536  # Samples between looks at whether the recording still fits.
PROGRESS_STEP = 0.005  # Finer than a percentage shows.
KERNEL = (0.25, 0.5, 0.25)  # The narrowest that cancels a ripple from one bin to the next.


class WholeRecording(Method[float]):
    look_ahead = sys.maxsize // 2

    def __init__(self, settings: Settings, progress: Progress) -> None:
        if settings.max_delay is not None:
            mend = "leave it out, or choose a streaming method"
            raise SettingsError([f'max_delay: "{settings.method}" holds every sample; {mend}'])
        self._settings = settings
        self._progress = progress
        self._reported = 0.0
        self._held: list[Sample[float]] = []
        self._used: dict[str, float] = {}

    def push(self, sample: Sample[float], period_s: float) -> None:
        self._held.append(sample)
        if len(self._held) % CHECK_EVERY == 0:
            advice = "split the recording, or choose a streaming method"
            memory.require(SAMPLE_BYTES * (len(self._held) + CHECK_EVERY), advice)

    def insert(self, sample: Sample[float]) -> bool:
        if self._held:
            self.push(sample, 0.0)
        return bool(self._held)

    def decide_oldest(self) -> None:
        held = sorted(self._held, key=lambda sample: sample.time_s)
        self._held, self._reported = [], 0.0
        if held:
            self._repair(held)
            self._progress(1.0)
        for sample in held:
            sample.decided = True

    def describe(self) -> dict[str, float]:
        return self._used

    def _repair(self, samples: list[Sample[float]]) -> None:
        raise NotImplementedError

    def _report(self, share: float) -> None:
        if self._reported + PROGRESS_STEP <= share < 1:
            self._reported = share
            self._progress(share)


class Global(WholeRecording):
    """Uses the stated limits, each alone or both. With neither, it estimates both."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        super().__init__(settings, progress)
        linear.require_scipy()

    def _repair(self, samples: list[Sample[float]]) -> None:
        limits = self._settings.constraints
        if limits is None:  # An estimated limit says nothing about two samples at one time.
            samples = _first_at_each_time(samples)
            limits = _estimate_limits(points(samples), self._settings.window)
        self._used = as_settings(limits)
        if limits.speed == limits.acceleration == ANYTHING or len(samples) < 2:
            return
        raw = points(samples)
        past: tuple[Point, ...] = ()
        repaired = linear.least_change(raw, limits, self._settings.range, self._report)
        for sample, point, value in zip(samples, raw, repaired):
            sample.repair(value, limits.broken_by(past, point))
            past = remember(past, Point(point.time_s, value))


class Likeliest(WholeRecording):
    """DP, DPC or UG, on the distribution of the recording's own speed changes."""

    def __init__(self, settings: Settings, progress: Progress, solver: Solver) -> None:
        super().__init__(settings, progress)
        self._solver = solver

    def _repair(self, samples: list[Sample[float]]) -> None:
        settings, samples = self._settings, _first_at_each_time(samples)
        own_ranges = [s.error_range for s in samples if s.error_range]
        error_range = settings.error_range or (median(own_ranges) if own_ranges else None)
        grid = estimate_grid([s.raw for s in samples], error_range, settings.resolution)
        if grid is None or len(samples) < 3:
            return
        raw, step = points(samples), grid.step(grid.error_range)
        ranges = error_ranges(samples, grid.error_range)
        reaches = [whole_steps(each, step, MOST_STEPS) for each in ranges]
        problem = Problem(raw, reaches, step, _smoothed(learn_distribution(raw, grid)))
        budget = Budget()
        if settings.budget is not None:
            adaptive = settings.method.startswith("adaptive")
            budget = Budget(whole_steps(settings.budget, step), adaptive)
        solution = self._solver(problem, budget, self._report)
        apply(problem, solution, samples)
        self._used = {
            "error_range": grid.error_range,
            "resolution": step,
            "budget": tidy(solution.budget * step),
        }


def _first_at_each_time(samples: Sequence[Sample[float]]) -> list[Sample[float]]:
    return [*samples[:1], *(b for a, b in pairwise(samples) if b.time_s > a.time_s)]


def _smoothed(distribution: Distribution) -> Distribution:
    """Each bin shares its count with its neighbours, which the paper does not do.

    An optimiser finds every chance peak of a plain histogram, and spends its budget on reaching it.
    """
    counts = np.convolve(distribution.histogram.counts(), KERNEL, "same")
    return Distribution(distribution.width, counts=counts.tolist())


def _estimate_limits(raw: Sequence[Point], window_s: float | None) -> Constraints:
    """Section 5.3's three deviations, in a form that gives the same repair when it is stated."""
    return Constraints(
        symmetric(three_sigma(map(speed, raw, raw[1:]))),
        symmetric(three_sigma(map(acceleration, raw, raw[1:], raw[2:]))),
        window_s or ANYTHING.high,
    )
