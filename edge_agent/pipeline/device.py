"""One sender: its fields, its clock, and its messages that wait for a verdict.

Invariant: messages leave in time order, each once all its samples have left their channels.
"""

import logging
import math
from bisect import insort
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from edge_agent.formats.caps import NAME_CHARS
from edge_agent.formats.message import Cell, Message, Result
from edge_agent.formats.objects import leaves
from edge_agent.pipeline.fields import Field, FieldOpener, as_number, position_sample
from edge_agent.pipeline.timeline import Timeline
from edge_agent.repair.cadence import Cadence
from edge_agent.repair.guard import LARGEST
from edge_agent.repair.sample import Sample

log = logging.getLogger(__name__)

EVENT_KEYS = ("action", "state")
LEAST_CAPACITY = 64  # Messages that may wait, unless a channel can hold more.


@dataclass(slots=True)
class _Waiting:
    repair_s: float
    result: Result


class Device:
    __slots__ = (
        "_arrivals",
        "_last_steady_s",
        "_lateness_s",
        "_opener",
        "_states",
        "_timeline",
        "_waiting",
        "capacity",
        "channels",
        "fields",
        "held_bytes",
    )

    def __init__(self, name: str, opener: FieldOpener) -> None:
        self._opener = opener
        self._timeline = Timeline(name)
        self._waiting: list[_Waiting] = []
        self._states: dict[str, object] = {}
        self._lateness_s = 0.0
        self._arrivals: Cadence | None = None  # Kept only for a device with times of its own.
        self._last_steady_s = math.inf
        self.fields: dict[str, Field | None] = {}  # None for one that passes untouched.
        self.channels: list[Field] = []
        self.capacity = LEAST_CAPACITY
        self.held_bytes = 0

    @property
    def names(self) -> int:
        return len(self.fields) + len(self._states)

    @property
    def held(self) -> int:
        return len(self._waiting)

    def push(self, message: Message, *, events_wait: bool = False) -> list[Result]:
        arrival = message.arrival
        if arrival.stale:
            return self._screen(message)
        placed = self._timeline.place(message.time_s, arrival.clock, self._lateness_s)
        if message.time_s is not None and arrival.clock:
            self._time_arrival(arrival.clock.steady_s)
        result = Result(message, placed.published_s, [], message.flags, placed.by_arrival)
        if placed.restamped:
            result.flags += ("restamped",)
        has_switched = False
        for field, sample in self._samples(result, placed.repair_s):
            field.channel.push(sample)
            if field.channel.settings.kind == "switching" and sample.released:
                has_switched |= not sample.reason and field.has_switched(sample.raw)
        if has_switched and not events_wait:
            self._settle_counters()
        if not self._waiting and _is_ready(result):
            return [result]
        insort(self._waiting, _Waiting(placed.repair_s, result), key=attrgetter("repair_s"))
        self.held_bytes += len(arrival.payload)
        return self.flush() if result.event and not events_wait else self._release()

    def _settle_counters(self) -> None:
        """A kettle must not wait for its own energy to be believed."""
        for field in self.channels:
            if field.channel.settings.kind == "counter":
                field.channel.flush()

    def _screen(self, message: Message) -> list[Result]:
        """A retained message is passed on, but tells nothing about the present."""
        earlier, clock = self.flush(), message.arrival.clock
        own_s = message.time_s
        by_arrival = own_s is None or math.isnan(own_s)
        time_s = (clock.wall_s if clock else 0.0) if own_s is None or by_arrival else own_s
        result = Result(message, time_s, [], message.flags, by_arrival)
        for field, sample in self._samples(result, time_s):
            field.channel.screen(sample)
        return [*earlier, result]

    def _samples(self, result: Result, time_s: float) -> list[tuple[Field, Sample[Any]]]:
        """Give the result its cells, and mark it if it is an event."""
        message, samples = result.message, []
        for name, holder, key, value in leaves(message.body):
            if type(value) is not float and type(value) is not int:
                if type(value) is bool or key in EVENT_KEYS:
                    result.event |= self._changes_state(name, key, value)
                if (value := as_number(value)) is None:
                    continue
            try:
                field = self.fields[name]
            except KeyError:
                field = self._open(message, name, holder, key)
            if field and field.misnomer and field.misnomer.is_shown_by(value):
                field = self._distrust(field, message, name, holder, key)
            if field is None:
                if not -LARGEST < value < LARGEST and type(holder[key]) is float:
                    _withhold_infinite(result, name, holder, key)
            elif field.lon_key:
                if fix := position_sample(time_s, holder, key, field.lon_key):
                    result.cells.append(Cell(field.name, holder, (key, field.lon_key), fix))
                    samples.append((field, fix))
                elif type(holder[key]) is float:
                    _withhold_infinite(result, name, holder, key)
            else:
                sample = Sample(time_s, value)
                result.cells.append(Cell(name, holder, (key,), sample))
                samples.append((field, sample))
        if len(result.cells) > len(samples):
            _merge_longitudes(result)
        return samples

    def _changes_state(self, name: str, key: object, value: object) -> bool:
        name, state = name[:NAME_CHARS], hash(value)
        before, self._states[name] = self._states.get(name, state), state
        return before != state or (key == "action" and bool(value))  # A button, pressed again.

    def _open(self, message: Message, name: str, holder: Any, key: Any) -> Field | None:
        if len(name) >= NAME_CHARS:
            return None
        field = self.fields[name] = self._opener.open(message, name, holder, key)
        if field:
            self.channels.append(field)
            self.capacity = max(self.capacity, field.channel.capacity)
            self._lateness_s = max(self._lateness_s, field.channel.settings.max_lateness)
        return field

    def _distrust(
        self, field: Field, message: Message, name: str, holder: Any, key: Any
    ) -> Field | None:
        """Stop going by the field's name. What was held under it goes out as it came."""
        field.misnomer, kind = None, field.channel.settings.kind
        for sample in field.channel.flush():
            if kind == "counter" and sample.reason in ("decrease", "speed"):
                sample.value, sample.reason = sample.raw, None
        if field.lon_key:
            log.warning("%s: %s is not in degrees; passing it untouched", message.topic, name)
            self.fields[name] = None
            return None
        if kind == "counter":
            log.warning("%s: %s keeps falling, so it is no counter", message.topic, name)
        else:
            log.warning("%s: %s is not in its usual unit; ignoring its range", message.topic, name)
        fresh = self._opener.open(message, name, holder, key, trusts_name=False)
        assert fresh
        field.channel, field.trusts_name = fresh.channel, False
        return field

    def _time_arrival(self, steady_s: float) -> None:
        self._arrivals = self._arrivals or Cadence()
        self._arrivals.observe(steady_s - self._last_steady_s)
        self._last_steady_s = steady_s

    @property
    def _most_silence_s(self) -> float:
        """A backlog comes far faster than its times say, and falls silent as much sooner."""
        return self._arrivals.silence_s if self._arrivals else math.inf

    @property
    def deadline_s(self) -> float:
        """When `tick` will next have something to do, on the steady clock."""
        if not self._waiting:
            return math.inf
        return self._repair_deadline_s() - self._timeline.lead_s

    def _repair_deadline_s(self) -> float:
        silence_s = self._most_silence_s
        return min(field.channel.deadline_s(silence_s) for field in self.channels)

    def expire(self) -> list[Result]:
        """Release what was due at `deadline_s`."""
        due_s = self._repair_deadline_s()
        for field in self.channels:
            field.channel.tick(due_s, self._most_silence_s)
        return self._release()

    def flush(self) -> list[Result]:
        for field in self.channels:
            field.channel.flush()
        return self._release()

    def _release(self) -> list[Result]:
        out = []
        for waiting in self._waiting:
            if not _is_ready(waiting.result):
                break
            out.append(waiting.result)
            self.held_bytes -= len(waiting.result.message.arrival.payload)
        del self._waiting[: len(out)]
        return out


def _is_ready(result: Result) -> bool:
    for cell in result.cells:  # noqa: SIM110 (runs for every message, and all() takes twice as long)
        if not cell.sample.released:
            return False
    return True


def _withhold_infinite(result: Result, name: str, holder: Any, key: Any) -> None:
    """Even a field that passes untouched is never written as NaN or Infinity."""
    if not math.isfinite(holder[key]):
        sample = Sample(result.time_s, holder[key])
        sample.withhold("not_a_number")
        sample.released = True
        result.cells.append(Cell(name, holder, (key,), sample))


def _merge_longitudes(result: Result) -> None:
    """A longitude that is NaN is already answered for by its position."""
    paired = {(id(cell.holder), cell.keys[1]) for cell in result.cells if len(cell.keys) == 2}
    result.cells = [cell for cell in result.cells if (id(cell.holder), cell.keys[0]) not in paired]
