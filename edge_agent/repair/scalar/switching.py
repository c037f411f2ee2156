"""Power, light and setpoints: any step or pulse may be real, so only an absurd value is doubted."""

from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.decision import Reason
from edge_agent.repair.method import State
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar.last_good import LastGood

ABSURD = 1000  # Times the largest recent value.
# A sensor that has only been idle says nothing about its full scale: a socket at 0.5 W may switch
# 3 kW, and a dark room may see 100,000 lux.
LEAST_SCALE = 200.0
FADING = 0.999  # A reading, so that a wrong value that was once believed is forgotten.


class Switching(LastGood):
    look_ahead = 4

    def __init__(self) -> None:
        super().__init__()
        self._scale = LEAST_SCALE

    def doubt(self, value: float, good: float) -> Reason | None:
        return "unlikely" if abs(value) > ABSURD * self._scale else None

    def is_false(self, value: float, good: float, later: Sequence[float]) -> bool:
        return not all(self.doubt(each, good) for each in later)

    def is_borne_out(self, run: Sequence[float], good: float) -> bool:
        return len(run) > self.look_ahead

    def accept(self, sample: Sample[float]) -> None:
        self.good = sample.raw
        self._scale = max(LEAST_SCALE, FADING * self._scale, abs(sample.raw))

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        if reason := self.doubt(sample.raw, before[-1].value):
            sample.repair(before[-1].value, reason)

    def state(self) -> State:
        return {"scale": self._scale}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._scale = max(LEAST_SCALE, float(state["scale"]))
