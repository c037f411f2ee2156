"""Where readings come from."""

from dataclasses import dataclass
from typing import Literal

from edge_agent.formats.record import Dialect
from edge_agent.transports.broker import Broker


@dataclass(frozen=True, slots=True)
class Input:
    dialect: Dialect
    kind: Literal["serial", "stdin", "gpsd", "mqtt"]
    address: str = ""  # A device or pyserial URL, gpsd's host, or an MQTT filter.
    port: int = 0  # gpsd's.
    baud: int = 9600
    broker: Broker | None = None
    ignore: tuple[str, ...] = ()
    discovery: bool = False  # Also read Home Assistant's discovery topics.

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
