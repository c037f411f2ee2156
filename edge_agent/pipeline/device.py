"""One sender: its fields, its clock, and its records that wait for a verdict.

Channels propose, and the device decides: it gathers their decisions, and commits a record once it
has one for every field. Records leave in time order, and nothing changes one that has left.
"""

import math
from bisect import insort
from dataclasses import dataclass, field
from operator import attrgetter

from edge_agent.formats.caps import NAME_CHARS
from edge_agent.formats.objects import Leaf, leaves
from edge_agent.formats.record import Record
from edge_agent.formats.result import Cell, Result
from edge_agent.pipeline.fields import Entry, Field, FieldOpener, FieldSet
from edge_agent.pipeline.timebase import Placed, Timebase
from edge_agent.repair.cadence import Cadence, silence_s
from edge_agent.repair.decision import Decision, Flag, Strength

EVENT_KEYS = ("action", "state")
LEAST_CAPACITY = 64  # Records that may wait, unless a channel can hold more.


@dataclass(slots=True, eq=False)
class _Pending:
    record: Record
    placed: Placed
    entries: list[Entry]
    is_event: bool
    decisions: dict[int, Decision] = field(default_factory=dict)  # By the entry's index.

    def commit(self) -> Result:
        record, placed, cells = self.record, self.placed, []
        flags: tuple[Flag, ...] = (*record.flags, "restamped") if placed.restamped else record.flags
        for at, (each, holder, keys, _) in enumerate(self.entries):
            decision = self.decisions[at]
            cells.append(Cell(each.spec, holder, keys, decision))
            if decision.flags:
                flags = tuple(dict.fromkeys(flags + decision.flags))
        return Result(
            record, placed.published_s, tuple(cells), flags, placed.by_arrival, self.is_event
        )


class Device:
    def __init__(self, name: str, opener: FieldOpener) -> None:
        self.fields = FieldSet(opener)
        self.held_bytes = 0
        self._timebase = Timebase(name)
        self._waiting: list[_Pending] = []
        self._tickets = 0
        self._open: dict[int, tuple[_Pending, int]] = {}  # Where each ticket's decision belongs.
        self._states: dict[str, object] = {}
        self._levels: dict[Field, float] = {}  # Of switching fields, to see them switch.
        self._arrivals: Cadence | None = None  # Kept only for a device with times of its own.
        self._last_steady_s = math.inf

    @property
    def names(self) -> int:
        return len(self.fields.by_path) + len(self._states)

    @property
    def held(self) -> int:
        return len(self._waiting)

    @property
    def capacity(self) -> int:
        return max([LEAST_CAPACITY, *(each.capacity for each in self.fields.channels.values())])

    def push(self, record: Record, *, events_wait: bool = False) -> list[Result]:
        arrival = record.arrival
        if arrival.stale:
            return self._screen(record)
        placed = self._timebase.place(record.time_s, arrival.clock, self.fields.lateness_s)
        if record.time_s is not None and arrival.clock:
            self._time_arrival(arrival.clock.steady_s)
        pending, has_switched = self._read(record, placed), False
        for at, (each, _, _, sample) in enumerate(pending.entries):
            if each.channel:
                self._gather(each.channel.push(sample))
                if each.spec.kind == "switching":
                    has_switched |= self._has_switched(each, pending.decisions.get(at))
        if has_switched and not events_wait:  # A kettle must not wait for its own energy.
            self._flush("counter")
        if not self._waiting and len(pending.decisions) == len(pending.entries):
            return [pending.commit()]
        insort(self._waiting, pending, key=attrgetter("placed.repair_s"))
        self.held_bytes += len(arrival.payload)
        return self.flush() if pending.is_event and not events_wait else self._release()

    def _screen(self, record: Record) -> list[Result]:
        """A retained message is passed on, but tells nothing about the present."""
        earlier, clock, own_s = self.flush(), record.arrival.clock, record.time_s
        by_arrival = own_s is None or math.isnan(own_s)
        time_s = (clock.wall_s if clock else 0.0) if own_s is None or by_arrival else own_s
        pending = self._read(record, Placed(time_s, time_s, by_arrival))
        for each, _, _, sample in pending.entries:
            if each.channel:
                self._gather([each.channel.screen(sample)])
        return [*earlier, pending.commit()]

    def _read(self, record: Record, placed: Placed) -> _Pending:
        found = leaves(record.body)
        entries = self.fields.entries(record, found, placed.repair_s)
        pending = _Pending(record, placed, entries, self._is_event(found))
        while self.fields.retired:
            self._gather([_as_it_came(each) for each in self.fields.retired.pop().flush()])
        for at, (each, _, _, sample) in enumerate(entries):
            sample.ticket = self._tickets = self._tickets + 1
            self._open[sample.ticket] = pending, at
            if not each.channel:  # Even a field that passes is never written as NaN or Infinity.
                sample.withhold("not_a_number")
                self._gather([sample.decision()])
        return pending

    def _gather(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            pending, at = self._open.pop(decision.ticket)
            pending.decisions[at] = decision

    def _is_event(self, found: list[Leaf]) -> bool:
        """A boolean or a state has changed, or a button is pressed."""
        is_event = False
        for name, _, key, value in found:
            if type(value) is bool or (key in EVENT_KEYS and not isinstance(value, int | float)):
                name, state = name[:NAME_CHARS], hash(value)
                before, self._states[name] = self._states.get(name, state), state
                is_event |= before != state or (key == "action" and bool(value))
        return is_event

    def _has_switched(self, each: Field, decision: Decision | None) -> bool:
        """Whether the value is less than half the last, or more than twice it."""
        if decision is None or decision.reason:
            return False
        last, self._levels[each] = self._levels.get(each, math.nan), decision.raw
        return bool(abs(decision.raw - last) > max(abs(decision.raw), abs(last)) / 2)

    def _time_arrival(self, steady_s: float) -> None:
        self._arrivals = self._arrivals or Cadence()
        self._arrivals.observe(steady_s - self._last_steady_s)
        self._last_steady_s = steady_s

    @property
    def _most_silence_s(self) -> float:
        """A backlog comes far faster than its times say, and falls silent as much sooner."""
        return silence_s(self._arrivals.period_s) if self._arrivals else math.inf

    @property
    def deadline_s(self) -> float:
        """When `expire` will next have something to do, on the steady clock."""
        return self._repair_deadline_s() - self._timebase.lead_s if self._waiting else math.inf

    def _repair_deadline_s(self) -> float:
        most_s = self._most_silence_s
        return min(channel.deadline_s(most_s) for channel in self.fields.channels.values())

    def expire(self) -> list[Result]:
        """Release what was due at `deadline_s`."""
        due_s = self._repair_deadline_s()
        for channel in self.fields.channels.values():
            self._gather(channel.tick(due_s, self._most_silence_s))
        return self._release()

    def flush(self) -> list[Result]:
        self._flush()
        return self._release()

    def _flush(self, kind: str | None = None) -> None:
        for each, channel in self.fields.channels.items():
            if kind in (None, each.spec.kind):
                self._gather(channel.flush())

    def _release(self) -> list[Result]:
        out = []
        for pending in self._waiting:
            if len(pending.decisions) < len(pending.entries):
                break
            out.append(pending.commit())
            self.held_bytes -= len(pending.record.arrival.payload)
        del self._waiting[: len(out)]
        return out


def _as_it_came(decision: Decision) -> Decision:
    """Undo a repair that rested on a description that has since proved wrong."""
    if decision.strength is not Strength.PROBABLE:
        return decision
    return decision._replace(value=decision.raw, reason=None, strength=Strength.NONE)
