"""Tells the excursions that may be real events from those that can only be errors.

Counting readings cannot tell a shower from a spike. The quantity, the time that it took and the
sensor's record can.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.constraints import Point
from edge_agent.repair.method import State
from edge_agent.repair.physics import Physics
from edge_agent.repair.scalar import params


class Pulses:
    __slots__ = ("_physics", "_spike_rate")

    def __init__(self, physics: Physics | None, state: Mapping[str, Any]) -> None:
        self._physics = physics
        self._spike_rate = abs(float(state.get("spike_rate", 0)))

    def count(self, readings: int) -> None:
        self._spike_rate *= math.exp(-readings / params.SPIKE_MEMORY)

    def may_be_real(self, points: Sequence[Point], is_small: bool, error_rate: float) -> bool:
        """`points` are an excursion and its two good neighbours, in seconds."""
        (before, *run, after), physics = points, self._physics
        offsets = [value - before.value for _, value in run]
        if error_rate < params.RARE_ERRORS and len(run) > 1 and _decays(offsets):
            return True
        if physics is None:
            return False
        self._spike_rate += (len(run) == 1) / params.SPIKE_MEMORY
        is_possible = physics.allows(before.value, run[0].value, run[0].time_s - before.time_s)
        if self._spike_rate > params.OFTEN or (is_small and not is_possible):
            return False
        if is_small:  # On real recordings, such repairs are mostly harm.
            return True
        is_slow = after.time_s - before.time_s >= params.PULSE_S
        can_settle = physics.allows(run[-1].value, after.value, after.time_s - run[-1].time_s)
        return is_slow and can_settle and physics.may_pulse(max(offsets, key=abs))

    def state(self) -> State:
        return {"spike_rate": self._spike_rate}


def _decays(offsets: Sequence[float]) -> bool:
    """Whether an excursion dies away, as a shower's humidity does. A fault ends abruptly.

    >>> _decays([37, 20, 7]), _decays([37, 37, 36]), _decays([66, 41])
    (True, False, False)
    """
    if not (min(offsets) > 0 or max(offsets) < 0):
        return False
    share = offsets[-1] / offsets[-2]
    is_over = share * abs(offsets[-1]) <= params.DECAYED * max(map(abs, offsets))
    return params.DECAY[0] < share < params.DECAY[1] and is_over
