"""What happened to a recording, field by field, in bounded memory."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from edge_agent.formats.objects import leaves
from edge_agent.formats.result import Result
from edge_agent.pipeline import Counters
from edge_agent.pipeline.fields import Field
from edge_agent.pipeline.health import Change, FieldHealth, Health, Monitor
from edge_agent.pipeline.router import MAX_CHANNELS
from edge_agent.repair.settings import Settings
from edge_agent.schema.spec import FieldKey

MOST_FIELDS = 2 * MAX_CHANNELS  # Any beyond these are repaired too, but only counted in the total.
MOST_UNTOUCHED = 1000
NAMED_FROM_MESSAGES = 500  # Later ones are searched for untouched fields only if all are such.
EXCERPT_CHARS = 40


@dataclass(slots=True)
class FieldTally:
    has_topic: bool = False
    readings: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    settings: Settings | None = None  # Unknown for a field that was evicted before the end.
    limits: dict[str, float] = field(default_factory=dict)  # In force at the end.
    spells: Counter[Health] = field(default_factory=Counter)  # How often it fell sick, and how.

    @property
    def repairs(self) -> int:
        return self.reasons.total() - self.reasons["parked"]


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
        self.is_timed = False
        self.late = 0
        self.parked = 0  # Messages that were modified for no other reason.
        self.left: dict[str, Left] = {}
        self.notes: list[str] = []  # How the file was understood.
        self._passed: dict[str, None] = {}
        self._messages = 0
        self._monitor = Monitor(MOST_FIELDS)
        self._end_s = -math.inf

    def add(self, result: Result) -> None:
        record, topic = result.record, result.record.topic
        for cell in result.cells:
            key, decision = (topic, record.device, cell.name), cell.decision
            if tally := self.fields.get(key) or self._open(key):
                tally.readings += 1
                tally.has_topic = record.arrival.topic is not None
                if decision.reason:
                    tally.reasons[decision.reason] += 1
        self.is_timed |= record.time_s is not None or result.by_arrival
        self.late += "late" in result.flags
        self.parked += {cell.decision.reason for cell in result.repairs} == {"parked"}
        clock = record.arrival.clock
        now_s = clock.wall_s if clock else 0.0 if record.time_s is None else result.time_s
        self._end_s = max(self._end_s, now_s)
        self._count(self._monitor.add(result, now_s))
        self._messages += 1
        if self._messages <= NAMED_FROM_MESSAGES or not result.cells:
            self._find_untouched(result)

    @property
    def untouched(self) -> list[str]:
        """The names of the fields that are never repaired."""
        repaired = {name for _, _, name in self.fields}
        return [name for name in self._passed if name not in repaired]

    def health(self, key: FieldKey) -> FieldHealth:
        """As it stands at the end of the recording. Ask only once all of that is added."""
        if self._end_s > -math.inf:
            # Only the end is judged for silence, because hindsight releases devices out of step.
            self._count(self._monitor.tick(self._end_s))
            self._end_s = -math.inf
        return self._monitor.fields.get(key) or FieldHealth()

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
        if len(self._passed) < MOST_UNTOUCHED:
            self._passed[name] = None

    def _count(self, changes: list[Change]) -> None:
        for key, health, _ in changes:
            if health != "ok" and key in self.fields:
                self.fields[key].spells[health] += 1

    def _open(self, key: FieldKey) -> FieldTally | None:
        return self.fields.setdefault(key, FieldTally()) if len(self.fields) < MOST_FIELDS else None

    def _find_untouched(self, result: Result) -> None:
        repaired = {(id(cell.holder), key) for cell in result.cells for key in cell.keys}
        for name, holder, key, value in leaves(result.record.body):
            if type(value) in (int, float) and (id(holder), key) not in repaired:
                self.pass_over(name)
