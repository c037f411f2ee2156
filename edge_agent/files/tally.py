"""What happened to a recording, field by field, in bounded memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from edge_agent.formats.objects import leaves
from edge_agent.formats.result import Result
from edge_agent.pipeline import Counters
from edge_agent.pipeline.fields import Field
from edge_agent.pipeline.router import MAX_CHANNELS
from edge_agent.repair.settings import Settings
from edge_agent.schema.spec import FieldKey

MOST_FIELDS = 2 * MAX_CHANNELS  # Any beyond these are repaired too, but only counted in the total.
MOST_UNTOUCHED = 100
NAMED_FROM_MESSAGES = 500  # Untouched fields are looked for in the first messages only.
EXCERPT_CHARS = 40


@dataclass(slots=True)
class FieldTally:
    has_topic: bool = False
    readings: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    settings: Settings | None = None  # Unknown for a field that was evicted before the end.
    limits: dict[str, float] = field(default_factory=dict)  # In force at the end.

    @property
    def repairs(self) -> int:
        return self.reasons.total()


@dataclass(slots=True)
class Left:
    """Input of one sort that was not repaired."""

    line: int
    example: str
    count: int = 0


class Tally:
    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.counters = Counters()
        self.fields: dict[FieldKey, FieldTally] = {}
        self.late = 0
        self.left: dict[str, Left] = {}
        self.notes: list[str] = []  # How the file was understood.
        self.untouched: list[str] = []  # Fields of numbers that are not repaired.
        self._messages = 0

    def add(self, result: Result) -> None:
        record, is_late = result.record, False
        topic = record.topic
        for cell in result.cells:
            key, decision = (topic, record.device, cell.name), cell.decision
            if tally := self.fields.get(key) or self._open(key):
                tally.readings += 1
                tally.has_topic = record.arrival.topic is not None
                if decision.reason:
                    tally.reasons[decision.reason] += 1
            is_late = is_late or "late" in decision.flags
        self.late += is_late
        self._messages += 1
        if self._messages <= NAMED_FROM_MESSAGES:
            self._find_untouched(result)

    def describe(self, fields: Iterable[tuple[FieldKey, Field]]) -> None:
        for key, each in fields:
            if tally := self.fields.get(key) or self._open(key):
                tally.settings, tally.limits = each.spec.settings, each.limits()

    def leave(self, what: str, line: int, text: str) -> None:
        left = self.left.setdefault(what, Left(line, text[:EXCERPT_CHARS]))
        left.count += 1
        if line < left.line:
            left.line, left.example = line, text[:EXCERPT_CHARS]

    def pass_over(self, name: str) -> None:
        if len(self.untouched) < MOST_UNTOUCHED and name not in self.untouched:
            self.untouched.append(name)

    def _open(self, key: FieldKey) -> FieldTally | None:
        return self.fields.setdefault(key, FieldTally()) if len(self.fields) < MOST_FIELDS else None

    def _find_untouched(self, result: Result) -> None:
        repaired = {(id(cell.holder), key) for cell in result.cells for key in cell.keys}
        for name, holder, key, value in leaves(result.record.body):
            if type(value) in (int, float) and (id(holder), key) not in repaired:
                self.pass_over(name)
