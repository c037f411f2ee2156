"""The frame for kinds whose only honest estimate is the last good value."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from edge_agent.repair.decision import Reason
from edge_agent.repair.method import Method
from edge_agent.repair.sample import Sample


class LastGood(Method[float], ABC):
    """Holds a doubtful reading until a later one disproves it, or enough of them bear it out.

    One that can wait no longer is replaced, since the next reading makes that good and nothing
    takes back a false total. It still counts as a witness, so a slow sensor is believed in the end.
    A run is such witnesses, the reading itself, and the later ones that are doubtful like it.
    """

    def __init__(self) -> None:
        self.good: float | None = None
        self._held: list[Sample[float]] = []
        self._witnesses: list[float] = []

    @abstractmethod
    def doubt(self, value: float, good: float) -> Reason | None:
        """Why `value` cannot simply follow `good`, if it cannot."""

    @abstractmethod
    def is_false(self, value: float, good: float, later: Sequence[float]) -> bool:
        """Whether a doubtful value is disproved."""

    @abstractmethod
    def is_borne_out(self, run: Sequence[float], good: float) -> bool:
        """True of every run beyond some length, which bounds the witnesses."""

    def is_plausible(self, run: Sequence[float], good: float) -> bool:
        """Whether a run may go out as it is, if nothing more can be learned in time."""
        return False

    def accept(self, sample: Sample[float]) -> None:
        self.good = sample.raw

    def push(self, sample: Sample[float], period_s: float) -> None:
        self._held.append(sample)
        self._settle(hurry=False)

    def decide_oldest(self) -> None:
        self._settle(hurry=True)

    def _settle(self, *, hurry: bool) -> None:
        while self._held and self._decide(self._held[0], hurry):
            self._held.pop(0).decided = True
            hurry = False

    def _decide(self, sample: Sample[float], hurry: bool) -> bool:
        value, good = sample.raw, self.good
        if good is not None and (reason := self.doubt(value, good)):
            later = [each.raw for each in self._held[1:]]
            if self.is_false(value, good, later):
                sample.repair(good, reason)
                return True
            earlier = [each for each in self._witnesses if self.doubt(each, good) == reason]
            run = [*earlier, value, *(each for each in later if self.doubt(each, good) == reason)]
            if not self.is_borne_out(run, good):
                if not hurry and len(earlier) + len(later) < self.look_ahead:
                    return False
                sample.flag("unconfirmed")
                if not self.is_plausible(run, good):
                    sample.repair(good, reason)
                    self._witnesses = [*earlier, value]
                    return True
        self._witnesses.clear()
        self.accept(sample)
        return True
