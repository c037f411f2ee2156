"""Finds the samples in a device's records, and keeps a channel for each field that needs one."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from edge_agent.formats.caps import NAME_CHARS
from edge_agent.formats.objects import Leaf
from edge_agent.formats.record import Record
from edge_agent.formats.text import as_number
from edge_agent.methods import open_channel
from edge_agent.pipeline.positions import position_sample
from edge_agent.repair.channel import Channel
from edge_agent.repair.method import Progress, State
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings
from edge_agent.schema.catalogue import is_paired_longitude, longitude_key, position_name
from edge_agent.schema.checks import SchemaCheck, check_for
from edge_agent.schema.rules import Rules
from edge_agent.schema.spec import FieldKey, FieldSpec, Sighting

log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Field:
    spec: FieldSpec
    channel: Channel[Any] | None = None  # None for one that passes untouched.
    lon_key: str | None = None
    check: SchemaCheck | None = None  # Watches a field whose description is a guess.

    def limits(self) -> dict[str, float]:
        return self.channel.method.describe() if self.channel else {}

    def state(self) -> State:
        assert self.channel
        return {
            "kind": self.spec.kind,
            "method": self.spec.settings.method,
            "trusts_name": "readings" not in self.spec.origins.values(),
            "channel": self.channel.state(),
        }


class Entry(NamedTuple):
    """A sample, and where it stands in its record."""

    field: Field
    holder: Any
    keys: tuple[Any, ...]
    sample: Sample[Any]


def sighting(record: Record, name: str, *, is_position: bool = False) -> Sighting:
    arrival = record.arrival
    context = record.series.measurement if record.series else arrival.topic or ""
    where, is_time = (record.topic, record.device, name), name == arrival.dialect.time
    return Sighting(*where, record.form, context, record.body, is_position, is_time)


@dataclass(slots=True)
class FieldOpener:
    """Opens fields under the user's rules, with what an earlier run learned about them."""

    rules: Rules
    recall: Callable[[FieldKey], State | None]
    progress: Progress | None = None

    def open(self, record: Record, leaf: Leaf, *, trusts_name: bool = True) -> Field:
        name, holder, key, _ = leaf
        if type(holder) is dict and is_paired_longitude(key, holder):
            return Field(FieldSpec(name, Settings("pass")))  # Its latitude answers for both.
        lon_key = longitude_key(key, holder) if type(holder) is dict else None
        if lon_key:
            name = name[: len(name) - len(key)] + position_name(key)
        saved = self.recall((record.topic, record.device, name))
        trusts_name = trusts_name and (saved or {}).get("trusts_name") is not False
        seen = sighting(record, name, is_position=bool(lon_key))
        spec = self.rules.describe(seen, trusts_name=trusts_name)
        log.info("%s: %s", f"{record.topic} {record.device}".strip(), spec)
        if not spec.is_repaired:
            return Field(spec)
        check = check_for(spec, is_new=not saved)
        return Field(spec, self._channel(spec, saved), lon_key, check)

    def _channel(self, spec: FieldSpec, saved: State | None) -> Channel[Any]:
        settings = spec.settings
        channel = open_channel(settings, self.progress)
        if saved and (saved.get("kind"), saved.get("method")) == (settings.kind, settings.method):
            try:
                channel.restore(saved["channel"])
            except (KeyError, TypeError, ValueError) as error:
                log.warning(
                    "%s: what was learned is damaged (%r); learning afresh", spec.name, error
                )
                return open_channel(settings, self.progress)
        return channel


class FieldSet:
    """The fields of one device, by their path."""

    __slots__ = ("_opener", "by_path", "channels", "lateness_s", "retired")

    def __init__(self, opener: FieldOpener) -> None:
        self._opener = opener
        self.by_path: dict[str, Field] = {}
        self.channels: dict[Field, Channel[Any]] = {}
        self.lateness_s = 0.0  # The most that any of them allows.
        self.retired: list[Channel[Any]] = []
        """Those whose description proved wrong. The device empties them, and this list."""

    def entries(self, record: Record, leaves: list[Leaf], time_s: float) -> list[Entry]:
        """The samples to repair, and those of any other field that are NaN or infinite."""
        entries, has_strays = [], False
        for leaf in leaves:
            name, holder, key, value = leaf
            is_plain = type(value) is float or type(value) is int
            if not is_plain and (value := as_number(value)) is None:
                continue
            field = self.by_path.get(name) or self._open(record, leaf)
            if field.check and field.check.is_failed_by(value):
                field = self._demote(field, record, leaf)
            if field.lon_key and (fix := position_sample(time_s, holder, key, field.lon_key)):
                entries.append(Entry(field, holder, (key, field.lon_key), fix))
            elif field.channel and not field.lon_key:
                entries.append(Entry(field, holder, (key,), Sample(time_s, value)))
            elif type(holder[key]) is float and not math.isfinite(value):
                stray, has_strays = Field(FieldSpec(name, Settings("pass"))), True
                entries.append(Entry(stray, holder, (key,), Sample(time_s, value)))
        return _without_longitudes(entries) if has_strays else entries

    def _open(self, record: Record, leaf: Leaf, *, trusts_name: bool = True) -> Field:
        name = leaf[0]
        if len(name) >= NAME_CHARS:
            return Field(FieldSpec(name, Settings("pass")))
        field = self.by_path[name] = self._opener.open(record, leaf, trusts_name=trusts_name)
        if field.channel:
            self.channels[field] = field.channel
            self.lateness_s = max(self.lateness_s, field.spec.settings.max_lateness)
        return field

    def _demote(self, field: Field, record: Record, leaf: Leaf) -> Field:
        """Stop going by the field's name."""
        assert field.check
        log.warning("%s: %s %s", record.topic, leaf[0], field.check.finding)
        self.retired.append(self.channels.pop(field))
        return self._open(record, leaf, trusts_name=False)


def _without_longitudes(entries: list[Entry]) -> list[Entry]:
    """A longitude that is NaN is already answered for by its position."""
    paired = {(id(each.holder), each.keys[1]) for each in entries if len(each.keys) == 2}
    return [each for each in entries if (id(each.holder), each.keys[0]) not in paired]
