"""What travels through the agent: an arrival, and the record in it."""

from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, Literal, NamedTuple

from edge_agent.repair.decision import Flag

Body = dict[str, Any]

Form = Literal[
    "json",
    "bare",  # One number, as the field `value`.
    "text",  # A key:value line or a CSV row.
    "fix",  # From NMEA or gpsd.
    "influx",
    "opaque",  # Holds no readings, and is passed on byte for byte.
]

Cause = Literal["format", "checksum", "line_length", "payload_size", "nesting", "fields", "topic"]


class Unreadable(ValueError):
    """Input that cannot be read. `cause` names its counter."""

    def __init__(self, detail: str, cause: Cause = "format") -> None:
        super().__init__(detail)
        self.cause = cause


class Instant(NamedTuple):
    """One moment on two clocks: the one that can be set, and the one that only runs."""

    wall_s: float
    steady_s: float


@dataclass(frozen=True, slots=True)
class Dialect:
    """How to read one input."""

    name: str
    time: str | None = None  # A field's name or "arrival". By default, the usual names are tried.
    timezone: tzinfo | None = None  # For times that give none. By default, the machine's.
    columns: tuple[str, ...] = ()
    gpsd: bool = False


@dataclass(slots=True)
class Arrival:
    """One line of a stream, or one MQTT payload with its `topic`."""

    dialect: Dialect
    payload: bytes
    clock: Instant | None = None  # A plain file does not say when its lines arrived.
    topic: str | None = None
    retain: bool = False
    stale: bool = False  # Replayed by the broker from its retained store, so of unknown age.


class Series(NamedTuple):
    """The parts of an Influx line that are not field values."""

    key: str  # Measurement and tags, escaped as they came.
    measurement: str
    tags: dict[str, str]
    suffixes: dict[str, str]  # "i" or "u", for each integer field.
    timestamp: str


@dataclass(slots=True)
class Record:
    arrival: Arrival
    form: Form
    body: Body = field(default_factory=dict)
    time_s: float | None = None  # The payload's own time.
    device: str = ""  # Tells apart the devices that share a topic.
    flags: tuple[Flag, ...] = ()
    series: Series | None = None
    row: Any = None  # For a file's writer to find the row again.

    @property
    def topic(self) -> str:
        return self.arrival.topic or self.arrival.dialect.name
