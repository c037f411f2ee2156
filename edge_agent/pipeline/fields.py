"""Finds the samples in a device's records, and keeps a channel for each field that needs one."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from edge_agent.formats.caps import NAME_CHARS
from edge_agent.formats.objects import Leaf
from edge_agent.formats.record import Record
from edge_agent.formats.text import as_number
from edge_agent.methods import open_channel
from edge_agent.pipeline.positions import position_sample
from edge_agent.repair.channel import Channel
from edge_agent.repair.decision import Decision
from edge_agent.repair.method import Progress, State
from edge_agent.repair.sample import Sample
from edge_agent.schema.catalogue import (
    is_latitude,
    is_paired_longitude,
    longitude_key,
    position_name,
)
from edge_agent.schema.checks import SchemaCheck, checks_for, is_scaled
from edge_agent.schema.discovery import Announcements
from edge_agent.schema.identity import device_name
from edge_agent.schema.implied import PASS
from edge_agent.schema.rules import Rules
from edge_agent.schema.spec import FieldKey, FieldSpec, Sighting

log = logging.getLogger(__name__)

NO_FINDING = SchemaCheck()  # Only has a field described again.


@dataclass(slots=True, eq=False)
class Field:
    spec: FieldSpec
    channel: Channel[Any] | None = None  # None for one that passes untouched.
    lon_key: str | None = None
    checks: tuple[SchemaCheck, ...] = ()  # They watch a field whose description is a guess.
    saved: State | None = None  # What was learned as another kind, should it prove to be that.
    is_failing: bool = False  # Its last reading was certainly false.
    level: float | None = None  # The reading that it was described by.
    is_outdated: bool = False  # The rules or its announcement may have changed since.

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


@dataclass(slots=True, eq=False)
class Entry:
    """A sample, where it stands in its record, and in time its decision."""

    field: Field
    holder: Any
    keys: tuple[Any, ...]
    sample: Sample[Any]
    decision: Decision | None = None


def sighting(record: Record, name: str, *, is_position: bool = False) -> Sighting:
    arrival = record.arrival
    context = record.series.measurement if record.series else arrival.topic or ""
    where, is_time = (record.topic, record.device, name), name == arrival.dialect.time
    unit, full = record.units.get(name, ""), device_name(record.sender.items())
    return Sighting(*where, record.form, context, record.body, is_position, is_time, unit, full)


class FieldOpener:
    """Opens fields under the user's rules, with what an earlier run learned about them."""

    def __init__(
        self,
        rules: Rules,
        recall: Callable[[FieldKey], State | None],
        progress: Progress | None = None,
    ) -> None:
        self.rules, self._recall, self._progress = rules, recall, progress
        self.announcements = Announcements()

    def open(
        self, record: Record, leaf: Leaf, old: Field | None = None, check: SchemaCheck = NO_FINDING
    ) -> Field:
        """An `old` field is described again, by what `check` found, and keeps what it learned."""
        name, holder, key, written = leaf
        if type(holder) is dict and is_paired_longitude(key, holder):
            return Field(FieldSpec(name, PASS))  # Its latitude answers for both.
        value, lon = as_number(written), _longitude(leaf)
        if value is not None and lon is not None and is_scaled(value, lon):
            spec = FieldSpec(name, PASS, why="not in degrees", awaits="degrees")
            return self._field(record, spec, None, None)
        if lon_key := longitude_key(key, holder) if type(holder) is dict else None:
            name = name[: len(name) - len(key)] + position_name(key)
        saved = self._recall((record.topic, record.device, name))
        if old and old.spec.name == name and not check.finding:
            saved = old.saved or (old.state() if old.channel else None)
        # Unless the readings ask for it, the present one has no say: it may be a fault.
        level = old.level if old and check is NO_FINDING else value
        seen = sighting(record, name, is_position=bool(lon_key))._replace(
            value=level,
            entity=self.announcements.find(record.topic, name),
            shown_kind=check.shown_kind or (saved or {}).get("kind", ""),
        )
        is_misleading = check.finding or (saved or {}).get("trusts_name") is False
        spec = self.rules.describe(seen, trusts_name=not is_misleading)
        if not lon_key and type(key) is str and is_latitude(key):
            spec = replace(spec, awaits="degrees")  # Its longitude may yet come.
        if old and old.spec.settings == spec.settings:
            if check is not NO_FINDING or spec != old.spec:
                old.spec, old.checks = spec, checks_for(spec, is_new=False)
            old.level, old.is_outdated = level, False
            return old
        if old and old.channel and old.spec.kind == spec.kind and not check.finding:
            saved = old.state()
        return replace(self._field(record, spec, lon_key, saved), level=level)

    def _field(
        self, record: Record, spec: FieldSpec, lon_key: str | None, saved: State | None
    ) -> Field:
        log.info("%s: %s", f"{record.topic} {record.device}".strip(), spec)
        checks = checks_for(spec, is_new=not saved)
        unused = saved if saved and saved.get("kind") != spec.kind else None
        if not spec.is_repaired:
            return Field(spec, None, None, checks, unused)
        return Field(spec, self._channel(spec, saved), lon_key, checks, unused)

    def _channel(self, spec: FieldSpec, saved: State | None) -> Channel[Any]:
        settings = spec.settings
        channel = open_channel(settings, self._progress)
        if saved and (saved.get("kind"), saved.get("method")) == (settings.kind, settings.method):
            try:
                channel.restore(saved["channel"])
            except (KeyError, TypeError, ValueError) as error:
                log.warning(
                    "%s: what was learned is damaged (%r); learning afresh", spec.name, error
                )
                return open_channel(settings, self._progress)
        return channel


class FieldSet:
    """The fields of one device, by their path."""

    __slots__ = ("_heard", "_opener", "by_path", "channels", "lateness_s", "retired")

    def __init__(self, opener: FieldOpener) -> None:
        self._opener = opener
        self._heard = opener.announcements.version
        self.by_path: dict[str, Field] = {}
        self.channels: dict[Field, Channel[Any]] = {}
        self.lateness_s = 0.0  # The most that any of them allows.
        self.retired: list[Channel[Any]] = []
        """Those whose description proved wrong. The device empties them, and this list."""

    def entries(self, record: Record, leaves: list[Leaf], time_s: float) -> list[Entry]:
        """The samples to repair, and those of any other field that are NaN or infinite."""
        if self._heard != self._opener.announcements.version:
            self._review(record.topic)
        entries, has_strays = [], False
        for leaf in leaves:
            name, holder, key, value = leaf
            is_plain = type(value) is float or type(value) is int
            if not is_plain and (value := as_number(value)) is None:
                continue
            field = self.by_path.get(name) or self._open(record, leaf)
            if field.is_outdated:
                field = self._reopen(field, record, leaf, NO_FINDING)
            for check in field.checks:
                if check.overturns(value, _longitude(leaf) if check.needs_lon else None):
                    field = self._reopen(field, record, leaf, check)
                    break
            if field.lon_key and (fix := position_sample(time_s, holder, key, field.lon_key)):
                entries.append(Entry(field, holder, (key, field.lon_key), fix))
            elif field.channel and not field.lon_key:
                entries.append(Entry(field, holder, (key,), Sample(time_s, value)))
            elif type(holder[key]) is float and not math.isfinite(value):
                stray, has_strays = Field(FieldSpec(name, PASS)), True
                entries.append(Entry(stray, holder, (key,), Sample(time_s, value)))
        return _without_longitudes(entries) if has_strays else entries

    def forget(self, name: str) -> None:
        for path in [path for path, field in self.by_path.items() if field.spec.name == name]:
            self.channels.pop(self.by_path.pop(path), None)

    def _open(self, record: Record, leaf: Leaf) -> Field:
        if len(leaf[0]) >= NAME_CHARS:
            return Field(FieldSpec(leaf[0], PASS))
        return self._keep(leaf[0], self._opener.open(record, leaf))

    def _reopen(self, old: Field, record: Record, leaf: Leaf, check: SchemaCheck) -> Field:
        if check.finding:
            log.warning("%s: %s %s", record.topic, leaf[0], check.finding)
        field = self._opener.open(record, leaf, old, check)
        if field is not old and old.channel:
            self.retired.append(self.channels.pop(old))
        return self._keep(leaf[0], field)

    def _keep(self, path: str, field: Field) -> Field:
        self.by_path[path] = field
        if field.channel:
            self.channels[field] = field.channel
        self.lateness_s = max([0.0, *(each.spec.settings.max_lateness for each in self.channels)])
        return field

    def _review(self, topic: str) -> None:
        """A field whose announcement has changed is described again at its next reading."""
        announcements = self._opener.announcements
        self._heard = announcements.version
        for field in self.by_path.values():
            field.is_outdated |= announcements.find(topic, field.spec.name) != field.spec.source


def _longitude(leaf: Leaf) -> float | None:
    """The one that goes with this leaf, if it is a latitude."""
    _, holder, key, _ = leaf
    lon_key = longitude_key(key, holder) if type(holder) is dict else None
    return as_number(holder[lon_key]) if lon_key else None


def _without_longitudes(entries: list[Entry]) -> list[Entry]:
    """A longitude that is NaN is already answered for by its position."""
    paired = {(id(each.holder), each.keys[1]) for each in entries if len(each.keys) == 2}
    return [each for each in entries if (id(each.holder), each.keys[0]) not in paired]
