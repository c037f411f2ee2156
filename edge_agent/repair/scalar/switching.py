"""Power, light and wind: any step or pulse may be real, so nothing waits.

Only a code, an absurd value and a slipped decimal point in a mains voltage are turned away.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.decision import Reason, Strength
from edge_agent.repair.method import Method, State
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar import params
from edge_agent.repair.scalar.codes import NEGATIVE_WATTS, is_sentinel
from edge_agent.repair.settings import Settings


class Switching(Method[float]):
    def __init__(self, settings: Settings) -> None:
        self._quantity = settings.quantity
        self._peak: float | None = None  # The largest recent value that was believed.
        self._refused: list[float] = []  # The latest values in a row, each unlike the last.
        self._refusals = 0

    def push(self, sample: Sample[float], period_s: float) -> None:
        size, peak, sample.decided = abs(sample.raw), self._peak, True
        if peak is None or size > params.UNPRECEDENTED * peak:
            reason = self._objection(sample.raw)
            if reason and not self._outlives(sample.raw, reason):
                sample.withhold(reason)
                return
            sample.strength = Strength.DOUBTFUL if peak else Strength.NONE
        self._peak, self._refusals = max(size, params.PEAK_FADE * (peak or 0.0)), 0

    def _objection(self, value: float) -> Reason | None:
        peak = self._peak
        if is_sentinel(value):
            return "invalid"
        if peak is None:
            return None
        if (
            self._quantity == "power"
            and NEGATIVE_WATTS.holds(value)
            and value > params.HUGE * peak > 0
        ):
            return "invalid"
        is_mains = self._quantity == "voltage" and params.MAINS_V[0] <= peak <= params.MAINS_V[1]
        is_tenfold = is_mains and params.TENFOLD[0] < value / peak < params.TENFOLD[1]
        is_absurd = abs(value) > params.ABSURD * max(peak, params.LEAST_SCALE)
        return "unlikely" if is_tenfold or is_absurd else None

    def _outlives(self, value: float, reason: Reason) -> bool:
        """A code is never believed, and so never widens the scale."""
        before = self._refused if self._refusals else []
        self._refusals += 1
        self._refused = (
            before if value in before[-1:] else [*before, value][-params.LIVE_READINGS :]
        )
        is_live = len(self._refused) == params.LIVE_READINGS
        return reason != "invalid" and (is_live or self._refusals >= params.LONG_RUN)

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        is_unprecedented = abs(sample.raw) > params.UNPRECEDENTED * (self._peak or 0.0)
        if is_unprecedented and (reason := self._objection(sample.raw)):
            sample.repair(before[-1].value, reason)

    def accept_level(self) -> None:
        if self._refusals:
            self._peak = abs(self._refused[-1])

    def state(self) -> State:
        return {"scale": self._peak}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._peak = None if state["scale"] is None else abs(float(state["scale"]))
