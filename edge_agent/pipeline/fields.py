"""Finds the samples in a message, and keeps a channel for each field that needs one."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from edge_agent.formats.message import Body, Message
from edge_agent.formats.names import is_paired_longitude, longitude_key
from edge_agent.formats.text import parse_number
from edge_agent.methods import open_channel
from edge_agent.pipeline.misnomers import Misnomer, NoTotal, OtherUnit, ScaledLatitude
from edge_agent.pipeline.rules import Rules
from edge_agent.repair.channel import Channel
from edge_agent.repair.checks import is_number
from edge_agent.repair.constraints import ANYTHING
from edge_agent.repair.method import Progress, State
from edge_agent.repair.sample import Position, Sample
from edge_agent.repair.settings import Settings

log = logging.getLogger(__name__)

ACCURACY_KEYS = ("accuracy", "acc", "gps_accuracy", "eph")  # In metres.
METRES_PER_HDOP = 5.0  # A consumer receiver's range error.

FieldKey = tuple[str, str, str]
"""Topic, device and field name."""


@dataclass(slots=True)
class Field:
    name: str
    channel: Channel[Any]
    lon_key: str | None = None
    trusts_name: bool = True
    misnomer: Misnomer | None = None  # Watches a field whose treatment rests on its name alone.
    last: float = math.nan  # Of a switching field, to see it switch.

    def state(self) -> State:
        settings = self.channel.settings
        return {
            "kind": settings.kind,
            "method": settings.method,
            "trusts_name": self.trusts_name,
            "channel": self.channel.state(),
        }

    def has_switched(self, value: float) -> bool:
        """Whether the value is less than half the last, or more than twice it."""
        last, self.last = self.last, value
        return abs(value - last) > max(abs(value), abs(last)) / 2


@dataclass(slots=True)
class FieldOpener:
    """Opens fields under the user's rules, with what an earlier run learned about them."""

    rules: Rules
    recall: Callable[[FieldKey], State | None]
    progress: Progress | None = None

    def open(
        self, message: Message, name: str, holder: Any, key: Any, trusts_name: bool = True
    ) -> Field | None:
        """None if the field is to pass untouched."""
        if type(holder) is dict and is_paired_longitude(key, holder):
            return None  # Its latitude answers for both.
        lon_key = longitude_key(key, holder) if type(holder) is dict else None
        if lon_key:
            name = name[: len(name) - len(key)] + position_name(key)
        saved = self.recall((message.topic, message.device, name))
        trusts_name = trusts_name and (saved or {}).get("trusts_name") is not False
        settings = self.rules.choose(message, name, position=bool(lon_key), trusts_name=trusts_name)
        where = f"{message.topic} {message.device}".strip()
        log.info("%s: %s %s", where, name, _summary(settings))
        if settings is None:
            return None
        opened = Field(name, self._channel(settings, saved, name), lon_key, trusts_name)
        if lon_key:
            opened.misnomer = ScaledLatitude()
        elif trusts_name and (unnamed := self.rules.choose(message, name, trusts_name=False)):
            if unnamed.kind != settings.kind:
                opened.misnomer = NoTotal(is_new=not saved)
            elif unnamed.range != settings.range:
                opened.misnomer = OtherUnit(settings)
        return opened

    def _channel(self, settings: Settings, saved: State | None, name: str) -> Channel[Any]:
        channel = open_channel(settings, self.progress)
        if saved and (saved.get("kind"), saved.get("method")) == (settings.kind, settings.method):
            try:
                channel.restore(saved["channel"])
            except (KeyError, TypeError, ValueError) as error:
                log.warning("%s: what was learned is damaged (%r); learning afresh", name, error)
                return open_channel(settings, self.progress)
        return channel


def position_name(lat_key: str) -> str:
    """`lat` gives `position`, and `home_lat` gives `home_position`."""
    return lat_key[: lat_key.lower().rindex("lat")] + "position"


def _summary(settings: Settings | None) -> str:
    if settings is None:
        return "passes untouched"
    summary = f"is {settings.kind}"
    if settings.method != "auto":
        summary += f", repaired by {settings.method}"
    if settings.range != ANYTHING:
        summary += f", from {settings.range.low:g} to {settings.range.high:g}"
    return summary


def as_number(value: object) -> float | None:
    """Sketches often quote their numbers."""
    if type(value) is float or type(value) is int:
        return value
    return parse_number(value) if type(value) is str else None


def position_sample(
    time_s: float, holder: Body, lat_key: str, lon_key: str
) -> Sample[Position] | None:
    """The fix in `holder`, with the receiver's own verdict on it. None if it holds no fix."""
    lat, lon = as_number(holder[lat_key]), as_number(holder.get(lon_key))
    if lat is None or lon is None:
        return None
    if not (is_number(lat) and is_number(lon)):
        lat = lon = math.nan
    sample = Sample(time_s, (lat, lon), _accuracy_m(holder))
    if holder.get("class") == "TPV" and holder.get("mode") in (0, 1):
        sample.withhold("no_fix")
    return sample


def _accuracy_m(holder: Body) -> float | None:
    for key, scale in (*((key, 1.0) for key in ACCURACY_KEYS), ("hdop", METRES_PER_HDOP)):
        value = holder.get(key)
        if is_number(value) and 0 < value < math.inf:
            return value * scale
    return None
