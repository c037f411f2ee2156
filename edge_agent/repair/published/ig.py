"""IG, the incremental greedy method: Algorithm 4 of Wang et al. 2023, as printed.

The algorithm's reordering step is the channel's. Where it leaves the last samples of a stream
undecided, they are judged here on the neighbours that they have.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.constraints import Point
from edge_agent.repair.gain import GainSet
from edge_agent.repair.method import Method, State
from edge_agent.repair.published.speed_model import SpeedModel
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings


class IncrementalGreedy(Method[float]):
    look_ahead = 2  # W. A gain depends on two neighbours each side, so more would only add delay.

    def __init__(self, settings: Settings) -> None:
        self.model = SpeedModel(settings)
        self.gains = GainSet()
        self._past: deque[Sample[float]] = deque(maxlen=2)
        self._held: deque[Sample[float]] = deque()

    def push(self, sample: Sample[float], period_s: float) -> None:
        if not self.model.observe(Point(sample.time_s, sample.raw)):
            sample.decided = True
            return
        self._held.append(sample)
        if len(self._held) > self.look_ahead:
            self.decide_oldest()

    def decide_oldest(self) -> None:
        sample = self._held.popleft()
        self._repair(sample, self._past, self._held)
        sample.decided = True
        self._past.append(sample)

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        self._repair(sample, before, after)

    def _repair(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        gain, value = self.model.best_repair(sample, before, after)
        if gain > self.gains.threshold:
            sample.repair(value, "unlikely")
            self.gains.add(gain)

    def describe(self) -> dict[str, float]:
        return self.model.describe()

    def state(self) -> State:
        return {**self.model.state(), "gains": list(self.gains.gains)}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.model.restore(state)
        self.gains = GainSet(state["gains"])
