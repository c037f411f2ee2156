"""Where to stop repairing: the adaptive budget of Wang et al. 2023, section 5."""

from collections.abc import Iterable
from itertools import chain

from edge_agent.batch.problem import Floats
from edge_agent.repair.gain import ALPHA, fit_exponential


def worth_taking(gains: Iterable[float]) -> int | None:
    """How many of the gains come before the first under αρ, or None if they run out sooner.

    This is Algorithm 2's two stages. ρ is taken for the largest gain until one falls under α times
    that; then it is fitted, once, to the gains so far. No more are drawn than the answer needs.

    >>> worth_taking([8.0, 4.0, 2.0, 1.0, 0.5])
    3
    """
    remaining = iter(gains)
    seen: list[float] = []
    largest = 0.0
    for gain in remaining:
        seen.append(gain)
        largest = max(largest, gain)
        if gain <= ALPHA * largest:
            break
    else:
        return None
    threshold = ALPHA * fit_exponential(seen).rho
    for count, gain in enumerate(chain(seen, remaining)):
        if gain <= threshold:
            return count
    return None


def proper_budget(best: Floats, reach: int) -> int | None:
    """δ₀ of equation 9, or None if it lies beyond `best`, the log probability at each budget.

    The smoothing window w is just wider than the largest move, `reach`, so that it spans any one
    repair. That makes it 6 for the paper's θ = 5, as in its Example 8.
    """
    half = reach // 2 + 1
    gains = (best[2 * half :] - best[: -2 * half]) / (2 * half)
    count = worth_taking(gains.tolist())
    return None if count is None else count + half
