"""The default repair of a smooth signal: three independent checks, from the surest down."""

from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.method import Method, State
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar.condition import Condition
from edge_agent.repair.scalar.excursions import Excursions
from edge_agent.repair.scalar.trust import Trust
from edge_agent.repair.settings import Settings


class Smooth(Method[float]):
    look_ahead = Excursions.look_ahead

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._excursions = Excursions(settings)
        self.restore({})

    def push(self, sample: Sample[float], period_s: float) -> None:
        trust, excursions = self._trust, self._excursions
        if reason := trust.judge(sample.time_s, sample.raw, excursions.moves, period_s):
            sample.withhold(reason)
        else:
            self._condition.observe(sample, trust.shift is not None)
        if sample.withheld:
            sample.decided = True
            return
        if trust.shift:
            sample.flag("shifted")
        excursions.push(sample, period_s)

    def refused(self, sample: Sample[float]) -> None:
        if sample.reason != "not_a_number":
            self._trust.refused(sample.time_s, sample.raw)

    def decide_oldest(self) -> None:
        self._excursions.decide_oldest()

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        self._excursions.repair_late(sample, before, after)

    def accept_level(self) -> None:
        self._excursions.go_on_from(self._trust.accept())
        self._condition.accept()

    def describe(self) -> dict[str, float]:
        return self._excursions.describe()

    def state(self) -> State:
        learned = self._excursions.state()
        return learned and learned | self._trust.state() | self._condition.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._excursions.restore(state)
        self._trust, self._condition = Trust(self._settings, state), Condition(state)
