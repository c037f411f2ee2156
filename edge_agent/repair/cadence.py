"""How often a sensor usually reports."""

from edge_agent.repair.ring import Ring

INTERVALS = 16
# High, because messages come in clumps (one USB transfer, a bridge's cached repeats) and the gap
# between clumps is the one that matters. Not the highest, so that two outages change nothing.
SHARE = 0.82
SILENT_INTERVALS = 3
LEAST_SILENCE_S = 1.0


class Cadence:
    """`usual_s` is 0 until two samples have come at different times."""

    __slots__ = ("_fresh", "_intervals", "_update_at", "usual_s")

    def __init__(self, usual_s: float = 0.0) -> None:
        self.usual_s = usual_s
        self._intervals = Ring(INTERVALS, [usual_s] * (INTERVALS // 2) if usual_s else ())
        self._fresh: list[float] = []
        self._update_at = 0

    def observe(self, interval_s: float) -> None:
        if interval_s <= 0.0:
            return
        self._fresh.append(interval_s)
        if len(self._fresh) >= self._update_at:
            self._intervals.extend(self._fresh)
            self._fresh.clear()
            self.usual_s = self._intervals.quantile(SHARE)
            self._update_at = len(self._intervals) // 2

    @property
    def silence_s(self) -> float:
        """How long without a sample means that the sensor has fallen silent."""
        return max(LEAST_SILENCE_S, SILENT_INTERVALS * self.usual_s)
