"""Global: the least change that keeps every limit, as a linear program (Song et al. 2021, 2.3).

The paper writes a row for every two points in a window. Rows for neighbours imply all the others
(its Proposition 3.1), so only those are written, and the problem's size does not grow with w.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_agent.batch import memory
from edge_agent.batch.problem import Floats
from edge_agent.repair.constraints import ANYTHING, Constraints, Interval, Point, remember
from edge_agent.repair.method import Progress
from edge_agent.validation import SettingsError

PIECE = 1000  # Points. Shorter pieces are no quicker to solve, and meet badly more often.
POINT_BYTES = 6000  # Measured in HiGHS with both limits.
FURTHEST = 1e7  # HiGHS works to a fixed tolerance, so units are chosen to keep values under this.
WIDENING = 100  # A value is absurd at this many typical distances. More would cost correct digits.
UNMOVED = 1e-9  # A smaller change, in those units, is the solver's rounding error.
TIE_BREAK = 1e-5  # Enough for the solver to see. No repair is further than this from the optimum.
NO_SCIPY = 'method: "global" needs SciPy; run `pip install scipy`, or `apt install python3-scipy`'


def require_scipy() -> None:
    try:
        import scipy.optimize  # noqa: F401
    except ImportError:
        raise SettingsError([NO_SCIPY]) from None


def least_change(
    points: Sequence[Point], limits: Constraints, possible: Interval, progress: Progress
) -> list[float]:
    """The repaired values. Points are in time order, and those at one time get one value.

    The solver's time grows as n², so the recording is cut into pieces that are solved apart. That
    only drops rows, so pieces that turn out to keep the limits where they meet are together the
    optimum. Any that do not are joined, and solved again.
    """
    gaps = np.flatnonzero(np.diff([p.time_s for p in points]) > limits.window_s) + 1
    cuts = sorted({0, *gaps.tolist(), *_calm_places(points, limits), len(points)})
    repaired = list(points)
    solved: set[tuple[int, int]] = set()
    while pieces := sorted(set(pairwise(cuts)) - solved):
        for start, stop in pieces:
            piece = points[start:stop]
            values = _least_change(piece, limits, possible)
            repaired[start:stop] = [Point(p.time_s, value) for p, value in zip(piece, values)]
            progress(stop / len(points))
        solved.update(pieces)
        cuts = [0, *(at for at in cuts[1:-1] if _meet(repaired, at, limits)), len(points)]
    return [point.value for point in repaired]


def _calm_places(points: Sequence[Point], limits: Constraints) -> list[int]:
    """One index for about every `PIECE` points, as far as can be from any breach of the limits."""
    calm, places = [0], []
    for keeps in _keeps_limits(points, limits):
        calm.append(calm[-1] + 1 if keeps else 0)
    for start in range(PIECE, len(points) - PIECE // 2, PIECE):
        end = max(range(start, start + PIECE // 2), key=calm.__getitem__)
        at = end - min(calm[end], PIECE // 2) // 2
        if all(a.time_s < b.time_s for a, b in pairwise(points[at - 2 : at + 2])):
            places.append(at)
    return places


def _meet(points: Sequence[Point], at: int, limits: Constraints) -> bool:
    return all(_keeps_limits(points[max(0, at - 2) : at + 2], limits))


def _keeps_limits(points: Sequence[Point], limits: Constraints) -> Iterator[bool]:
    past: tuple[Point, ...] = ()
    for point in points:
        yield limits.reachable(past, point.time_s).holds(point.value)
        past = remember(past, point)


def _least_change(points: Sequence[Point], limits: Constraints, possible: Interval) -> list[float]:
    """One piece, on a scale that suits the solver.

    A value that is repaired pulls on the optimum just as hard however far off it is. So absurd
    values are drawn in, and only if the repair then comes near one is a larger scale tried.
    """
    if all(_keeps_limits(points, limits)):
        return [point.value for point in points]
    memory.require(POINT_BYTES * len(points), 'split the recording, or use "local"')
    times, values = np.array(points, float).T
    distinct, owners = np.unique(times, return_inverse=True)
    rows, lows, highs = _rows(distinct, limits)
    centre = float(np.sort(values)[len(values) // 2])
    step = _typical_step(np.concatenate([lows, highs]), np.diff(values))
    offsets = values - centre
    reach = WIDENING * max(step, float(np.median(np.abs(offsets))))
    while True:
        unit = max(step, reach / FURTHEST)
        targets = offsets.clip(-reach, reach) / unit
        bounds = Interval((possible.low - centre) / unit, (possible.high - centre) / unit)
        solved = _solve(targets, owners, (rows, lows / unit, highs / unit), bounds)
        if (np.abs(solved[np.abs(offsets) > reach]) * unit < reach / 2).all():
            break
        reach *= WIDENING
    kept = np.abs(solved - targets) <= UNMOVED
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
        np.concatenate([np.zeros(free), np.tile(_prices(targets), 2)]),
        constraints=(matrix, np.concatenate([targets, lows]), np.concatenate([targets, highs])),
        bounds=(np.repeat([bounds.low, 0.0], sizes), np.repeat([bounds.high, np.inf], sizes)),
        options={"presolve": False},
    )
    if not result.success:
        advice = 'loosen speed, acceleration or range, or use "local"'
        raise SettingsError([f"method: the solver found no repair that keeps the limits; {advice}"])
    solved: Floats = result.x[owners]
    return solved


def _prices(values: Floats) -> Floats:
    """1 for each unit of change, but a shade less for a value that stands out from its neighbours.

    Optima often tie, and some of them would move a spike's good neighbours towards it.
    """
    around = sliding_window_view(np.pad(values, 2, "reflect"), 5)
    distances = np.abs(values - np.median(around, axis=1))
    prices: Floats = 1 - TIE_BREAK * distances / (1 + distances)
    return prices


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
