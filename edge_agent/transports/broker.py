"""How to reach a broker, and what is said to one."""

from dataclasses import dataclass, field
from pathlib import Path

from edge_agent.formats.record import MessageProperties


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
    websockets: bool = False
    client_id: str | None = None  # By default, the agent derives one.
    alpn: str | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'ws' if self.websockets else 'mqtt'}{'s' * self.tls}://{host}:{self.port}"

    @property
    def login(self) -> tuple[str, str | None, Path | None]:
        """One broker may show different topics to each of its logins."""
        return str(self), self.username, self.cert_file


@dataclass(slots=True, eq=False)
class Message:
    topic: str
    payload: bytes
    retain: bool = False
    properties: MessageProperties | None = None

    @property
    def size(self) -> int:
        """At least its bytes in a packet."""
        pairs = self.properties.user if self.properties else ()
        user_bytes = sum(len(f"{key}{value}".encode()) + 5 for key, value in pairs) if pairs else 0
        return len(self.topic.encode()) + len(self.payload) + user_bytes + 18
