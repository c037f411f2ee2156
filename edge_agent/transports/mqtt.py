"""A connection to a broker that mends itself, driven from the agent's own thread.

Only the opening of a session, which blocks, runs on another thread. After that nothing waits:
packets are read as they come, and all that one turn of the loop has to say leaves in one write.
"""

import math
import ssl
import threading
from contextlib import suppress

from edge_agent.formats.caps import PAYLOAD_BYTES
from edge_agent.transports import clock, packets
from edge_agent.transports.link_state import Interrupted, LinkState
from edge_agent.transports.poller import Poller
from edge_agent.transports.session import Request, Session, open_session, reason_text

LONGEST_RETRY_S = 15  # So that attempts start at most 30 s apart, even when each times out.
READ_BYTES = 16 * 1024  # The largest TLS record, so that none is left half read, unseen by poll().
PACKET_BYTES = PAYLOAD_BYTES + 128 * 1024  # With room for the longest topic, and for properties.
UNSENT_BYTES = 4 * 1024 * 1024  # Only a broker that sends and never reads can cause this much.
DISCONNECT_S = 0.5
LOST = "the connection was lost"
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Link:
    """A subclass fills in `_connected`, `_received` and `_lost`, and adds to `_unsent`."""

    def __init__(self, request: Request, name: str, poller: Poller) -> None:
        self.health = LinkState(name, LONGEST_RETRY_S)
        self.deadline_s = 0.0
        self._request = request
        self._poller = poller
        self._session: Session | None = None
        self._opened: Session | Exception | None = None  # With `_closed`, all that threads share.
        self._closed = False
        self._framer = packets.Framer(PACKET_BYTES)
        self._unsent = bytearray()
        self._blocked = False
        self._keepalive_s = request.broker.keepalive
        self._heard_s = self._spoke_s = 0.0
        self._pinged_s = -math.inf

    def _connected(self, session: Session) -> None:
        pass

    def _received(self, first_byte: int, body: bytes) -> None:
        """May raise `Malformed` or `Interrupted`, which ends the connection."""

    def _lost(self, reason: int | None) -> None:
        """`reason` is the broker's code, if it said why it hung up."""

    def service(self, now_s: float) -> None:
        if self._opened:
            self._adopt(now_s)
        if now_s >= self.deadline_s:
            if self._session:
                self._keep_alive(now_s)
            else:
                self.deadline_s = math.inf
                threading.Thread(target=self._open, name=self.health.name, daemon=True).start()
        if self._unsent:
            self._write(now_s)

    def disconnect(self) -> None:
        """For good. Reads on until the broker closes its side, since closing ours with data
        unread would reset the connection, and could cost the broker our last acknowledgements."""
        self._closed, until_s = True, clock.steady() + DISCONNECT_S
        if self._opened:
            self._adopt(clock.steady())
        if self._session:
            self._unsent += packets.GOODBYE
        while self._session and (now_s := clock.steady()) < until_s:
            if self._unsent:
                self._write(now_s)
            if self._session and self._poller.wait_on(self._session.sock.fileno(), until_s):
                self._read()
        self._drop(LOST)

    def _open(self) -> None:
        try:
            session = open_session(self._request)
        except Exception as error:  # Anything but `Interrupted` is a bug, which `_adopt` raises.
            self._opened = error
        else:
            if self._closed:  # Without a DISCONNECT, the broker would publish the will.
                with suppress(OSError), session.sock:
                    session.sock.send(packets.GOODBYE)
                return
            self._opened = session
        self._poller.wake()

    def _adopt(self, now_s: float) -> None:
        opened, self._opened = self._opened, None
        if isinstance(opened, Interrupted):
            self.deadline_s = now_s + self.health.down(str(opened))
        elif isinstance(opened, Exception):
            raise opened
        elif opened:
            self._session, self._framer = opened, packets.Framer(PACKET_BYTES)
            self._keepalive_s = opened.limit("ServerKeepAlive", 0) or self._request.broker.keepalive
            self._heard_s = self._spoke_s = now_s
            self._pinged_s, self.deadline_s = -math.inf, now_s + self._keepalive_s
            self._poller.watch(opened.sock.fileno(), self._read)
            self._connected(opened)
            self._read()  # TLS may have decrypted more than paho asked for.
            self._poller.wake()

    def _keep_alive(self, now_s: float) -> None:
        """Ping after a quiet spell in either direction, and give up if nothing is heard after."""
        if self._pinged_s > self._heard_s:
            self._drop("the link went silent")
            return
        self.deadline_s = min(self._heard_s, self._spoke_s) + self._keepalive_s
        if now_s >= self.deadline_s:
            self._unsent += packets.PING
            self._pinged_s, self.deadline_s = now_s, now_s + self._keepalive_s

    def _read(self) -> None:
        assert self._session
        sock, room_bytes = self._session.sock, READ_BYTES
        try:
            while room_bytes > 0:
                if not (chunk := sock.recv(READ_BYTES)):
                    raise Interrupted(LOST)
                self._heard_s = clock.steady()
                for first_byte, body in self._framer.feed(chunk):
                    if first_byte >> 4 == packets.DISCONNECT:
                        reason = body[0] if body else 0
                        said = reason_text(packets.DISCONNECT, reason)
                        self._drop(f'the broker hung up, saying "{said}"', reason)
                        return
                    self._received(first_byte, body)
                # TLS gives one record to a read, and a broker may put one packet in each.
                room_bytes = room_bytes - len(chunk) if self._request.broker.tls else 0
        except _NOT_YET:
            pass
        except OSError:
            self._drop(LOST)
        except packets.Malformed as error:
            self._drop(f"the broker sent {error}, which is not valid MQTT")
        except Interrupted as problem:
            self._drop(str(problem))

    def _write(self, now_s: float) -> None:
        assert self._session
        sock = self._session.sock
        try:
            del self._unsent[: sock.send(self._unsent)]
            self._spoke_s = now_s
        except _NOT_YET:
            if len(self._unsent) > UNSENT_BYTES:
                self._drop("the broker reads nothing")
                return
        except OSError:
            self._read()  # What it sent last may say why.
            self._drop(LOST)
            return
        if self._blocked != bool(self._unsent):
            self._blocked = not self._blocked
            self._poller.watch(sock.fileno(), self._read, writing=self._blocked)

    def _drop(self, problem: str, reason: int | None = None) -> None:
        session, self._session = self._session, None
        if session is None:
            return
        self._poller.forget(session.sock.fileno())
        session.sock.close()
        self._unsent.clear()
        self._blocked = False
        if self._closed:
            self.health.is_up, self.deadline_s = False, math.inf
        else:
            self._lost(reason)
            self.deadline_s = clock.steady() + self.health.down(problem)
