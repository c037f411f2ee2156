"""Angles in degrees, which are compared on the line by unwinding them."""

TURN = 360


def unwound(angle: float, near: float) -> float:
    """The angle, moved by whole turns to lie nearest to `near`.

    >>> unwound(1, near=359)
    361
    """
    return angle + TURN * round((near - angle) / TURN)
