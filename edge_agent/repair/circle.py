"""Angles in degrees, which are compared on the line by unwinding them."""

from collections.abc import Sequence

from edge_agent.repair.grid import shifted

TURN = 360


def unwound(angle: float, near: float) -> float:
    """The angle, moved by whole turns to lie nearest to `near`.

    >>> unwound(1, near=359)
    361
    """
    return angle + TURN * round((near - angle) / TURN)


def wound(angle: float, neighbours: Sequence[float]) -> float:
    """From 0 to 360, unless its neighbours show that the sensor counts from -180 to 180."""
    lowest = -TURN // 2 if min(neighbours) < 0 else 0
    turns = (angle - lowest) // TURN
    return shifted(angle, -TURN * turns) if turns else angle
