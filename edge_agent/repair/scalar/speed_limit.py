"""How far a signal can move in a given time: its physics, widened by what it is seen to do."""

import math

from edge_agent.repair.constraints import Point
from edge_agent.repair.physics import Physics
from edge_agent.repair.scalar import params


class SpeedLimit:
    def __init__(self, physics: Physics, real_jump: float) -> None:
        self.physics = physics
        self.usual = 0.0  # The limit that the signal model has learned.
        self.real_jump = real_jump  # The largest impossible one that proved real.
        self._jump, self._jump_at = 0.0, 0  # The last abrupt move, and its reading's number.
        self._last_move = 0.0

    def saw(self, move: float, reading: int) -> None:
        self._jump, self._jump_at = max(abs(move), self._recent_jump(reading)), reading
        self._last_move = move

    def forget_jump(self) -> None:
        self._jump = self._last_move = 0.0

    def is_seen(self, move: float, reading: int) -> bool:
        jump = max(self._recent_jump(reading), self.real_jump)
        return abs(move) <= max(self.usual, params.WIDENING * jump)

    def carries_on(self, move: float, reading: int) -> bool:
        """Whether it only continues the move that led to the reading before."""
        return reading == self._jump_at + 1 and continues(move, self._last_move)

    def allows(self, start: Point, end: Point, reading: int) -> bool:
        is_possible = self.physics.allows(start.value, end.value, end.time_s - start.time_s)
        return is_possible or self.is_seen(end.value - start.value, reading)

    def _recent_jump(self, reading: int) -> float:
        return self._jump * math.pow(params.WIDENING_FADE, reading - self._jump_at)


def continues(move: float, before: float) -> bool:
    """A real change has inertia: it goes on the same way, at a similar pace. A fault just jumps.

    >>> continues(13, before=15), continues(0.2, before=15), continues(-13, before=15)
    (True, False, False)
    """
    return bool(before) and params.INERTIA[0] <= move / before <= params.INERTIA[1]
