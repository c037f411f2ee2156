"""Headings and wind directions: a smooth signal, around the circle."""

from collections.abc import Sequence

from edge_agent.repair.circle import TURN, unwound
from edge_agent.repair.grid import shifted
from edge_agent.repair.scalar.smooth import Smooth


class Angle(Smooth):
    def unwind(self, value: float, near: float) -> float:
        return unwound(value, near)

    def wind(self, value: float, neighbours: Sequence[float]) -> float:
        """From 0 to 360, unless the sensor counts from -180 to 180."""
        lowest = -TURN // 2 if min(neighbours) < 0 else 0
        turns = (value - lowest) // TURN
        return shifted(value, -TURN * turns) if turns else value
