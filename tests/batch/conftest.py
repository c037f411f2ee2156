"""The paper's running example, and seeded series with small errors."""

import numpy as np
import pytest

from edge_agent.batch.problem import Problem
from edge_agent.repair.constraints import Point
from edge_agent.repair.distribution import BINS_EACH_SIDE, Distribution


@pytest.fixture
def figure_3():
    """Bins of width 2, with counts so large that smoothing does not show."""
    empty = [0.0] * (BINS_EACH_SIDE - 2)
    return Distribution(2.0, counts=[*empty, 1e8, 2e8, 3e8, 2.5e8, 1.5e8, *empty])


@pytest.fixture
def example_2(figure_3):
    values = [11, 12, 15, 14, 15, 15, 17]
    return Problem([Point(t, x) for t, x in enumerate(values, 1)], [2] * 7, 1.0, figure_3)


@pytest.fixture
def random_problem():
    """Irregular times, a reach of its own for each point, and a ragged distribution."""

    def make(seed, count):
        rng = np.random.default_rng(seed)
        times = np.cumsum(rng.choice([0.5, 1, 1, 2.3], count))
        values = np.cumsum(rng.normal(0, 1, count))
        points = list(map(Point, times.tolist(), values.tolist()))
        bell = np.exp(-np.abs(np.arange(-BINS_EACH_SIDE, BINS_EACH_SIDE + 1)) / 3)
        counts = rng.integers(20, 200, len(bell)) * bell
        reaches = rng.integers(0, 3, count).tolist()
        return Problem(points, reaches, 0.5, Distribution(0.5, counts=counts.tolist()))

    return make


@pytest.fixture
def wave():
    """Times, values and truth: a slow wave in tenths, with a tenth of it off by 0.2 or 0.3."""
    rng = np.random.default_rng(7)
    times = np.arange(200.0)
    truth = np.round(20 + 3 * np.sin(times / 25), 1)
    errors = rng.choice([-0.3, -0.2, 0.2, 0.3], len(times)) * (rng.random(len(times)) < 0.1)
    return times, np.round(truth + errors, 1), truth
