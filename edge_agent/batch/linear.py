"""Global: the least change that keeps every limit, as a linear program (Song et al. 2021, 2.3).

The paper writes a row for every two points in a window. Rows for neighbours imply all the others
(its Proposition 3.1), so only those are written, and the problem's size does not grow with w.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_agent.batch import memory
from edge_agent.batch.problem import Floats
from edge_agent.repair.checks import SettingsError
from edge_agent.repair.constraints import ANYTHING, Constraints, Interval, Point

POINT_BYTES = 6000  # Measured in HiGHS with both limits, and rounded up.
# HiGHS works to a fixed tolerance, so it is given no value beyond this many typical steps.
FURTHEST = 1e7
UNMOVED = 1e-9  # A smaller change, in typical steps, is the solver's rounding error.
NO_SCIPY = 'method: "global" needs SciPy; run `pip install scipy`, or `pip install ".[global]"`'


def require_scipy() -> None:
    try:
        import scipy.optimize  # noqa: F401
    except ImportError:
        raise SettingsError([NO_SCIPY]) from None


def least_change(
    points: Sequence[Point], limits: Constraints, possible: Interval = ANYTHING
) -> list[float]:
    """The repaired values. Points are in time order, and those at one time get one value.

    A value that is repaired pulls on the optimum just as hard however far off it is. So absurd
    values are drawn in to where the solver can handle them, and if the repair then reaches one,
    the problem is solved again on a larger scale.
    """
    memory.require(POINT_BYTES * len(points), 'split the recording, or use "local"')
    times, values = np.array(points, float).T
    distinct, owners = np.unique(times, return_inverse=True)
    rows, lows, highs = _rows(distinct, limits)
    centre = float(np.sort(values)[len(values) // 2])
    unit = _typical_step(np.concatenate([lows, highs]), np.diff(values))
    while True:
        with np.errstate(over="ignore"):
            scaled = (values - centre) / unit
            bounds = Interval((possible.low - centre) / unit, (possible.high - centre) / unit)
            targets = scaled.clip(-FURTHEST, FURTHEST)
            solved = _solve(targets, owners, (rows, lows / unit, highs / unit), bounds)
        kept = np.abs(solved - targets) <= UNMOVED
        if not ((targets != scaled) & (np.abs(solved) >= FURTHEST / 2)).any():
            break
        unit *= math.sqrt(FURTHEST)
    repaired = (centre + solved * unit).tolist()
    return [p.value if keep else _neat(new, unit) for p, keep, new in zip(points, kept, repaired)]


def _rows(times: Floats, limits: Constraints) -> tuple[Any, Floats, Floats]:
    """Formulas 5 to 8 as `lows <= rows @ x <= highs`, each multiplied out to a change of value."""
    from scipy import sparse

    intervals = np.diff(times)
    bound = intervals <= limits.window_s
    identity = sparse.identity(len(times), format="csr")
    steps = identity[1:] - identity[:-1]
    by_speed = np.flatnonzero(bound & (limits.speed != ANYTHING))
    by_bend = np.flatnonzero(bound[:-1] & bound[1:] & (limits.acceleration != ANYTHING))
    earlier, later = intervals[by_bend], intervals[by_bend + 1]
    bends = steps[by_bend + 1] - steps[by_bend].multiply((later / earlier)[:, None])
    lows, highs = (
        np.concatenate([speed * intervals[by_speed], acceleration * later * later])
        for speed, acceleration in zip(limits.speed, limits.acceleration)
    )
    return sparse.vstack([steps[by_speed], bends]), lows, highs


def _solve(
    targets: Floats, owners: Any, limits: tuple[Any, Floats, Floats], bounds: Interval
) -> Floats:
    """Figure 4: minimise Σ(u + v), where x' - u + v = x.

    x' stays a variable, where the paper substitutes it away: recovering it as x + u - v would
    leave the repair of a large spike with few correct digits.
    """
    from scipy import optimize, sparse

    rows, lows, highs = limits
    count, free = len(targets), rows.shape[1]
    identity = sparse.identity(count)
    owned = sparse.identity(free, format="csr")[owners]
    matrix = sparse.bmat([[owned, -identity, identity], [rows, None, None]], format="csc")
    sizes = [free, 2 * count]
    result = optimize.milp(  # With no integers this is plain HiGHS, and takes two-sided rows.
        np.repeat([0.0, 1.0], sizes),
        constraints=(matrix, np.concatenate([targets, lows]), np.concatenate([targets, highs])),
        bounds=(np.repeat([bounds.low, 0.0], sizes), np.repeat([bounds.high, np.inf], sizes)),
        options={"presolve": False},
    )
    if not result.success:
        advice = 'loosen speed, acceleration or range, or use "local"'
        raise SettingsError([f"method: the solver found no repair that keeps the limits; {advice}"])
    solved: Floats = result.x[owners]
    return solved


def _typical_step(*choices: Floats) -> float:
    """The median size in the first of the choices that has any, and otherwise 1."""
    for steps in choices:
        sizes = np.abs(steps[np.isfinite(steps) & (steps != 0)])
        if len(sizes):
            return float(np.median(sizes))
    return 1.0


def _neat(value: float, unit: float) -> float:
    """A value that is a short decimal but for the solver's rounding, as that decimal."""
    short = float(f"{value:.10g}")
    return short if abs(short - value) < 1e-13 * max(abs(value), unit) else value
