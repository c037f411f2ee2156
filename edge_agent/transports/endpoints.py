"""Where readings come from, and how to reach a broker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from edge_agent.formats.message import Dialect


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
