"""How finely a receiver writes its positions."""

from edge_agent.repair.sample import Position

FINEST_DECIMALS = 9  # Of a degree: 0.1 mm, finer than any receiver measures.
# Fewer decimals than this (11 m) are more likely a round number than a receiver's limit.
COARSEST_DECIMALS = 4
METRES_PER_DEGREE = 111_195.0
# The grids coarse enough to matter, in steps per degree: 0.01', 0.0001°, 0.001' and 0.00001°.
GRIDS = (6_000, 10_000, 60_000, 100_000)
OFF_GRID_DEGREES = 1e-7  # Minutes of arc lose this much when written as degrees.


def rounded(position: Position, decimals: int = FINEST_DECIMALS) -> Position:
    return round(position[0], decimals), round(position[1], decimals)


def decimals_of(*positions: Position) -> int:
    """The fewest decimals that write all these positions.

    >>> decimals_of((51.4778, -0.0014), (51.47781, -0.0014))
    5
    """
    for decimals in range(COARSEST_DECIMALS, FINEST_DECIMALS):
        if all(rounded(position, decimals) == tuple(position) for position in positions):
            return decimals
    return FINEST_DECIMALS


def grid_m(*positions: Position) -> float:
    """The step of the coarse grid that all these positions lie on, or 0 if there is none.

    >>> round(grid_m((48 + 7.038 / 60, 11 + 31.001 / 60), (48 + 7.039 / 60, 11 + 31.001 / 60)), 2)
    1.85
    """
    angles = [angle for position in positions for angle in position]
    for steps in GRIDS:
        if all(abs(angle - round(angle * steps) / steps) < OFF_GRID_DEGREES for angle in angles):
            return METRES_PER_DEGREE / steps
    return 0.0
