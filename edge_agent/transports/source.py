"""What the agent asks of an input, and the opening of those that are streams of lines."""

from collections.abc import Callable
from typing import Protocol

from edge_agent.formats.record import Arrival
from edge_agent.transports.endpoints import Input
from edge_agent.transports.line_source import StdinSource
from edge_agent.transports.link_state import LinkState
from edge_agent.transports.network import TcpSource, UdpSource


class Source(Protocol):
    """Every method is called from the thread that owns the poller, and none blocks for long."""

    link: LinkState
    overflow: int  # Lines lost because the agent could not keep up. The agent resets it.
    can_wait: bool  # Leaving it unread only makes its writer wait.

    @property
    def is_behind(self) -> bool:
        """Whether `take` has left some of what has arrived."""

    @property
    def ended(self) -> bool:
        """Whether nothing more will ever arrive."""

    @property
    def deadline_s(self) -> float:
        """When it next needs `take` and `service`, on the steady clock."""

    def take(self) -> list[Arrival]:
        """Some of what has arrived, oldest first."""

    def service(self, now_s: float) -> None:
        """Write what is pending, and retry or ping if it is time."""

    def close(self) -> list[Arrival]:
        """Stop, and hand over all that has arrived."""


def open_stream(source: Input, wake: Callable[[], None]) -> Source:
    """Any input but MQTT."""
    if source.kind == "serial":
        from edge_agent.transports.serial_port import SerialSource  # Spares others its memory.

        return SerialSource(source, wake)
    return {"stdin": StdinSource, "udp": UdpSource}.get(source.kind, TcpSource)(source, wake)
