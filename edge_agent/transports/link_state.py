"""Whether a connection works, said once for each change, and how long to wait before retrying."""

import logging
import socket

from edge_agent.transports import clock

log = logging.getLogger(__name__)

FIRST_RETRY_S = 0.25
STABLE_S = 10  # A connection that dies sooner than this does not reset the wait.


class Interrupted(Exception):
    """A connection broke or failed, for the reason given, and is worth opening again."""


class LinkState:
    def __init__(self, name: str, longest_retry_s: float) -> None:
        self.name = name
        self.is_up = False
        self.problem: str | None = None
        self._longest_retry_s = longest_retry_s
        self._retry_s = FIRST_RETRY_S
        self._up_since_s = 0.0

    def up(self) -> None:
        self.is_up, self.problem, self._up_since_s = True, None, clock.steady()
        log.info("%s: connected", self.name)

    def reset_back_off(self) -> None:
        """Retry promptly next time, since whatever ends this connection is not an outage."""
        self._retry_s = FIRST_RETRY_S

    def down(self, problem: str) -> float:
        """Returns the time to wait before the next attempt."""
        if self.is_up and clock.steady() - self._up_since_s > STABLE_S:
            self._retry_s = FIRST_RETRY_S
        if problem != self.problem:
            log.warning("%s: %s; retrying", self.name, problem, extra={"cause": self.name})
        self.is_up, self.problem = False, problem
        wait_s, self._retry_s = self._retry_s, min(2 * self._retry_s, self._longest_retry_s)
        return wait_s


def network_problem(error: OSError, service: str) -> str:
    if isinstance(error, socket.gaierror):
        return "the host name is not found; check its spelling and the network"
    if isinstance(error, ConnectionRefusedError):
        return f"the connection was refused; check that {service} is running and listens there"
    if isinstance(error, TimeoutError):
        return "no answer; check the address, the network and any firewall"
    return error.strerror or str(error)


def keep_alive(sock: socket.socket) -> None:
    """Have the kernel notice, within about a minute, a peer that vanished without closing."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, option):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
