"""A record while its decisions come in, and the verdict on it as a whole."""

from dataclasses import dataclass, field

from edge_agent.formats.record import Record
from edge_agent.formats.result import Cell, Result
from edge_agent.pipeline.companions import Companions
from edge_agent.pipeline.fields import Entry
from edge_agent.pipeline.timebase import Placed
from edge_agent.repair.decision import Decision, Flag, Strength


@dataclass(slots=True, eq=False)
class Pending:
    record: Record
    placed: Placed
    entries: list[Entry]
    arrived_s: float
    flags: tuple[Flag, ...]
    is_event: bool
    undecided: dict[int, Entry] = field(default_factory=dict)  # By their tickets.
    is_corrupt: bool = False  # One of its fields has just turned certainly false.

    def take(self, decision: Decision) -> None:
        entry = self.undecided.pop(decision.ticket)
        is_false = decision.strength is Strength.CERTAIN
        # A probe that has long been unplugged says nothing about the one beside it.
        self.is_corrupt |= is_false and not entry.field.is_failing
        entry.decision, entry.field.is_failing = decision, is_false

    def commit(self, companions: Companions, held_s: float = 0.0) -> Result:
        placed, flags, cells = self.placed, self.flags, []
        for entry in self.entries:
            decision = entry.decision
            assert decision
            if self.is_corrupt and decision.strength is Strength.DOUBTFUL:
                decision = _rejected(decision)
            if decision.flags:
                flags = tuple(dict.fromkeys(flags + decision.flags))
            cells.append(Cell(entry.field.spec, entry.holder, entry.keys, decision))
        cells = companions.review(cells)
        time_s, by_arrival = placed.published_s, placed.by_arrival
        return Result(self.record, time_s, tuple(cells), flags, by_arrival, self.is_event, held_s)


def _rejected(decision: Decision) -> Decision:
    """In a corrupt message, a doubt is enough."""
    if decision.fallback == decision.raw:
        return decision
    flags = tuple(flag for flag in decision.flags if flag != "unconfirmed")
    return decision._replace(
        value=decision.fallback, reason="corrupt", flags=flags, strength=Strength.PROBABLE
    )
