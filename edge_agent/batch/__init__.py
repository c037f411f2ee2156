"""The published methods that see a whole window or recording, on numpy arrays.

Each function takes times in seconds (or `datetime64`) and one finite value for each, changes
neither, and returns a `Repair`. Options are the field settings of the same names; those left out
are estimated. Bad input, or a job too big for memory, raises ValueError.

Only the names in `__all__` are public. Nothing here touches a file, socket, thread or clock.
"""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from edge_agent.batch.arrays import Repair
from edge_agent.batch.arrays import run as _run
from edge_agent.batch.scrolling import SOLVERS as _SCROLL_METHODS

__all__ = ["Repair", "dp", "dpc", "global_optimum", "scroll", "ug"]


def global_optimum(
    times: ArrayLike,
    values: ArrayLike,
    *,
    speed: float | Sequence[float] | None = None,
    acceleration: float | Sequence[float] | None = None,
    window: float | None = None,
) -> Repair:
    """The least total change that keeps the limits. With neither stated, both are estimated.

    It needs SciPy. This is Example 2.1 of Song et al. 2021:

    >>> times, values = [1, 2, 3, 5, 6, 7], [0, 0.5, 2, 12, 10, 12]
    >>> global_optimum(times, values, speed=[-5, 5], acceleration=[-1, 1], window=2).values.tolist()
    [0.0, 0.5, 2.0, 8.0, 10.0, 12.0]
    """
    return _run("global", times, values, speed=speed, acceleration=acceleration, window=window)


def dp(
    times: ArrayLike,
    values: ArrayLike,
    *,
    error_range: ArrayLike | None = None,
    resolution: float | None = None,
    budget: float | None = None,
) -> Repair:
    """The likeliest series within `budget` of total change. Without a budget, it is Adaptive-DP.

    Each value moves in steps of `resolution`, by at most `error_range`: one number, or one a point.

    >>> values = [0.5 * t for t in range(20)]
    >>> values[7] += 0.3
    >>> repair = dp(range(20), values, error_range=0.5, resolution=0.1)
    >>> repair.values[repair.modified].tolist()
    [3.5]
    """
    return _run("dp", times, values, error_range=error_range, resolution=resolution, budget=budget)


def dpc(
    times: ArrayLike,
    values: ArrayLike,
    *,
    error_range: ArrayLike | None = None,
    resolution: float | None = None,
    budget: float | None = None,
) -> Repair:
    """Close to `dp`, in a time that the budget does not affect. Without one, it is Adaptive-DPC."""
    return _run("dpc", times, values, error_range=error_range, resolution=resolution, budget=budget)


def ug(
    times: ArrayLike,
    values: ArrayLike,
    *,
    error_range: ArrayLike | None = None,
    resolution: float | None = None,
    budget: float | None = None,
) -> Repair:
    """A greedy `dp`, in n log n time. Without a budget, it is Adaptive-UG."""
    return _run("ug", times, values, error_range=error_range, resolution=resolution, budget=budget)


def scroll(
    times: ArrayLike,
    values: ArrayLike,
    *,
    method: str = "scroll-ug",
    error_range: ArrayLike | None = None,
    resolution: float | None = None,
    window: float | None = None,
    max_lateness: float | None = None,
    forgetting: float | None = None,
) -> Repair:
    """Replay a stream, given in order of arrival, through scroll-ug, scroll-dp or scroll-dpc."""
    if method not in tuple(_SCROLL_METHODS):
        raise ValueError(f"method: expected one of {', '.join(_SCROLL_METHODS)}, got {method!r}")
    return _run(
        method,
        times,
        values,
        error_range=error_range,
        resolution=resolution,
        window=window,
        max_lateness=max_lateness,
        forgetting=forgetting,
    )
