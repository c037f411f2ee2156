"""The default repair of each kind of number, with no settings needed. See docs/repair.md."""

from edge_agent.repair.auto.angle import Angle
from edge_agent.repair.auto.counter import Counter
from edge_agent.repair.auto.smooth import Smooth
from edge_agent.repair.auto.switching import Switching

__all__ = ["Angle", "Counter", "Smooth", "Switching"]
