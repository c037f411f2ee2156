"""A config that has passed its checks. The defaults here are the defaults of the file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from edge_agent.formats.message import Dialect
from edge_agent.pipeline import Rules
from edge_agent.pipeline.pipeline import MAX_CHANNELS
from edge_agent.pipeline.thinning import Thinning


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    keepalive: int = 30

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"mqtt{'s' * self.tls}://{host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Input:
    dialect: Dialect
    kind: Literal["serial", "stdin", "gpsd", "mqtt"]
    address: str = ""  # A device or pyserial URL, gpsd's host, or an MQTT filter.
    port: int = 0  # gpsd's.
    baud: int = 9600
    broker: Broker | None = None
    ignore: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.dialect.name

    def __str__(self) -> str:
        return {
            "serial": f"{self.address} at {self.baud} baud",
            "stdin": "standard input",
            "gpsd": f"gpsd://{self.address}:{self.port}",
            "mqtt": f"{self.broker}/{self.address}",
        }[self.kind]


@dataclass(frozen=True, slots=True)
class Output:
    broker: Broker | None = None  # None for standard output.
    prefix: str = ""
    qos: int = 1
    format: str = "json"
    bare: bool = False
    status_topic: str = ""  # Empty for no status.
    discovery: bool = False
    discovery_prefix: str = "homeassistant"
    outbox_mib: float = 100
    thinning: Thinning | None = None

    def __str__(self) -> str:
        return f"{self.broker}/{self.prefix}" if self.broker else "standard output"


@dataclass(frozen=True, slots=True)
class Config:
    name: str
    inputs: Sequence[Input]
    output: Output
    rules: Rules
    field_tables: Sequence[Mapping[str, Any]]  # `rules` as written, for a capture to keep.
    state_dir: Path | None = None
    observe: bool = False
    record: Path | None = None
    record_mib: float = 50
    max_channels: int = MAX_CHANNELS
