"""Where readings come from."""

from dataclasses import dataclass
from typing import Literal

from edge_agent.formats.record import Dialect
from edge_agent.transports.broker import Broker


@dataclass(frozen=True, slots=True)
class Input:
    dialect: Dialect
    kind: Literal["serial", "stdin", "gpsd", "tcp", "udp", "mqtt"]
    address: str = ""  # A device or pyserial URL, a host, or an MQTT filter.
    port: int = 0  # The host's.
    device: str = ""  # The one of gpsd's receivers to read. By default, all.
    baud: int = 9600
    framing: tuple[int, str, float] = (8, "N", 1)  # Data bits, parity and stop bits.
    poll: bytes = b""
    poll_interval: float = 10.0
    broker: Broker | None = None
    ignore: tuple[str, ...] = ()
    discovery: bool = False  # Also read Home Assistant's discovery topics.

    @property
    def name(self) -> str:
        return self.dialect.name

    def __str__(self) -> str:
        host = f"[{self.address}]" if ":" in self.address else self.address
        device = self.device and "/" + self.device.lstrip("/")
        return {
            "serial": f"{self.address} at {self.baud} baud",
            "stdin": "standard input",
            "mqtt": f"{self.broker}/{self.address}",
        }.get(self.kind, f"{self.kind}://{host}:{self.port}{device}")
