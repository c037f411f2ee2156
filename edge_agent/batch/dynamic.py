"""DP, its dual DPC, and their adaptive forms (Wang et al. 2023, sections 4.1 and 5.3).

Both minimise *surprisal*: how far a speed change's log probability lies under the likeliest bin's.
DP tabulates the least surprisal for each cost, and DPC the least cost for each surprisal.
"""

import math
from itertools import accumulate

import numpy as np

from edge_agent.batch import memory
from edge_agent.batch.budget import proper_budget
from edge_agent.batch.problem import Budget, Ints, Problem, Solution
from edge_agent.batch.trellis import UNREACHED, Trellis, bytes_needed
from edge_agent.repair.distribution import speed_change
from edge_agent.repair.method import Progress

# DPC's log probability is within a factor 1 + ε of DP's. Its time grows as 1 / ε, and at half
# this value it is no quicker than DP.
EPSILON = 0.25
MOST_TABLE_BYTES = memory.GIB  # On any machine, since larger tables take many minutes to fill.
# Adaptive-DP tries budgets of these shares of the dearest possible repair until δ₀ is among them,
# and reports this much progress after each. Errors are infrequent, so the last is rarely needed.
PASSES = ((1 / 64, 0.05), (1 / 16, 0.25), (1 / 4, 0.9), (1, 1))
NARROWEST_PASS = 64  # In steps. A narrower table is no quicker to fill.


def dp(problem: Problem, budget: Budget, progress: Progress) -> Solution:
    """The likeliest repair within the budget; of equally likely ones, the cheapest."""
    most = min(budget.most, sum(problem.reaches))
    if budget.adaptive:
        trellis, chosen = _search_budgets(problem, most, progress)
    else:
        trellis, chosen = _by_cost(problem, most, progress), budget.most
    cost = int(trellis.least_loss[: chosen + 1].argmin())
    return Solution(_moves(problem, trellis.path(cost)), chosen)


def dpc(
    problem: Problem, budget: Budget, progress: Progress, most_levels: float = math.inf
) -> Solution:
    """The same, with each surprisal rounded to a multiple of ε times the least possible -log P.

    Rounding misjudges the gap between two repairs by at most one such level a term, and no term's
    -log P is less than 1 / ε levels: hence the bound. `most_levels` trades the bound for time.
    """
    log_ps, points = problem.log_probabilities, problem.points
    surprisals = log_ps.max() - log_ps
    changes = map(speed_change, points, points[1:], points[2:])
    raw_bins = [problem.distribution.index(change) for change in changes]
    level = max(-EPSILON * log_ps.max(), surprisals[raw_bins].sum() / most_levels, 1 / UNREACHED)
    levels = np.rint(surprisals / level).astype(np.int64)

    # Leaving all but its last two points alone would beat any start with more surprisal.
    raw = np.cumsum([0, 0, *levels[raw_bins]])
    ceilings = np.minimum(raw + 2 * levels.max(), raw[-1]).tolist()
    _require_memory(problem, ceilings, int(levels.max()), "error_range")

    # What rounding took off goes in the loss's low digits, to choose between repairs of one cost.
    one_step = UNREACHED // (sum(problem.reaches) + 1)
    rests = ((surprisals / level - levels + 0.5) * (one_step // len(points))).astype(np.int32)

    def terms(index: int) -> tuple[Ints, Ints]:
        bins = problem.bins(index)
        return levels[bins], rests[bins] + one_step * _costs(problem, index)

    trellis = Trellis(terms, ceilings, progress)
    least_cost = np.minimum.accumulate(trellis.least_loss // one_step)
    most = min(budget.most, sum(problem.reaches))
    least_surprisal = np.searchsorted(-least_cost, -np.arange(most + 1))
    chosen = budget.most
    if budget.adaptive:
        chosen = proper_budget(-least_surprisal.astype(float), max(problem.reaches)) or most
    return Solution(_moves(problem, trellis.path(int(least_surprisal[min(chosen, most)]))), chosen)


def _search_budgets(problem: Problem, most: int, progress: Progress) -> tuple[Trellis, int]:
    """Algorithm 2, which widens the table one step at a time, in a few strides that vectorise."""
    dearest = sum(problem.reaches)
    limits = [min(most, max(NARROWEST_PASS, int(share * dearest))) for share, _ in PASSES]
    _cost_ceilings(problem, limits[-2])  # Refuse now what the likely passes would refuse later.
    done = 0.0
    for limit, until in dict(zip(limits, (until for _, until in PASSES))).items():
        trellis = _by_cost(problem, limit, _part(progress, done, until))
        best = -np.minimum.accumulate(trellis.least_loss).astype(float)
        if chosen := proper_budget(best, max(problem.reaches)):
            return trellis, chosen
        done = until
    return trellis, most


def _by_cost(problem: Problem, most: int, progress: Progress) -> Trellis:
    """Surprisal is counted in the finest unit that cannot overflow, so that ties are exact."""
    ceilings = _cost_ceilings(problem, most)
    surprisals = problem.log_probabilities.max() - problem.log_probabilities
    unit = max(surprisals.max(), 1.0) * len(problem.points) / UNREACHED
    units = (surprisals / unit).astype(np.int32)

    def terms(index: int) -> tuple[Ints, Ints]:
        bins = problem.bins(index)
        return np.broadcast_to(_costs(problem, index), bins.shape), units[bins]

    return Trellis(terms, ceilings, progress)


def _cost_ceilings(problem: Problem, most: int) -> list[int]:
    """The most that each start of a repair can cost. Tables too large to hold that are refused."""
    ceilings = [min(most, cost) for cost in accumulate(problem.reaches)]
    _require_memory(problem, ceilings, max(problem.reaches), "error_range or budget")
    return ceilings


def _costs(problem: Problem, index: int) -> Ints:
    return np.abs(problem.moves(index)).astype(np.int32)


def _moves(problem: Problem, picks: list[int]) -> list[int]:
    return [int(problem.moves(index)[pick]) for index, pick in enumerate(picks)]


def _require_memory(problem: Problem, ceilings: list[int], heaviest: int, lower: str) -> None:
    needed = bytes_needed([2 * reach + 1 for reach in problem.reaches], ceilings, heaviest)
    advice = f'raise resolution, lower {lower}, or use "adaptive-ug" or "scroll-dp"'
    memory.require(needed, advice, MOST_TABLE_BYTES)


def _part(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))
