"""Publishes a small window of messages at a time, and tells what became of each."""

from typing import Protocol

from edge_agent.transports import clock, packets
from edge_agent.transports.broker import Broker
from edge_agent.transports.link_state import Interrupted
from edge_agent.transports.mqtt import Link
from edge_agent.transports.poller import Poller
from edge_agent.transports.session import Request, Session, reason_text

WINDOW = 64  # Unacknowledged messages, unless the broker allows fewer.
WINDOW_BYTES = 1024 * 1024
LARGEST_BYTES = 2**28  # The protocol's own limit on a packet.
# A broker that answers pings but acknowledges nothing for this many keep-alives is tried afresh.
STALLED_KEEPALIVES = 4
# These reasons say "not now" and not "never": busy, shutting down, keep-alive timeout, session
# taken over, message rate too high, and quota exceeded.
TEMPORARY = (137, 139, 141, 142, 150, 151)


class Listener(Protocol):
    def on_connected(self) -> None: ...

    def on_lost(self, postponed: bool) -> None:
        """No message that is still unanswered will ever be answered.

        `postponed` if that is because the broker said "not now", or said nothing at all.
        """

    def on_answer(self, token: int | None, refusal: str | None) -> None: ...


class MqttSink(Link):
    def __init__(
        self,
        broker: Broker,
        client_id: str,
        poller: Poller,
        listener: Listener,
        will: tuple[str, bytes] | None = None,
    ) -> None:
        super().__init__(Request(broker, client_id, will=will), str(broker), poller)
        self._listener = listener
        self._flying: dict[int, tuple[int | None, int]] = {}  # Token and size, by packet id.
        self._flying_bytes = 0
        self._at_qos_0: list[int] = []  # For these, being written is the answer.
        self._packet_id = 0
        self._progress_s = 0.0
        self._postponed = False
        self._window = 0
        self._largest_bytes, self._most_qos, self._may_retain = LARGEST_BYTES, 1, True

    @property
    def unanswered(self) -> int:
        return len(self._flying)

    @property
    def has_room(self) -> bool:
        return len(self._flying) < self._window and self._flying_bytes < WINDOW_BYTES

    def publish(
        self, topic: str, payload: bytes, qos: int, retain: bool, token: int | None = None
    ) -> None:
        """Only while connected. The listener hears of it again by its `token`."""
        assert self._session
        packet_id = self._packet_id % packets.LARGEST_ID + 1
        while packet_id in self._flying:
            packet_id = packet_id % packets.LARGEST_ID + 1
        self._packet_id, qos = packet_id, qos and self._most_qos
        packet = packets.publish(
            topic.encode(errors="replace"),
            payload,
            retain and self._may_retain,
            packet_id if qos else 0,
            self._session.modern,
        )
        if len(packet) > self._largest_bytes:
            self._listener.on_answer(token, f"larger than its limit of {self._largest_bytes} bytes")
            return
        if not self._flying:
            self._progress_s = clock.steady()
        if not qos:
            self._at_qos_0.append(packet_id)
        self._unsent += packet
        self._flying[packet_id] = (token, len(packet))
        self._flying_bytes += len(packet)

    def service(self, now_s: float) -> None:
        if self._flying and now_s - self._progress_s > STALLED_KEEPALIVES * self._keepalive_s:
            self._postponed = True
            self._drop("the broker acknowledges nothing")
        super().service(now_s)
        if self._at_qos_0 and not self._unsent:
            for packet_id in self._at_qos_0:
                self._answer(packet_id, None)
            self._at_qos_0.clear()
            self._poller.wake()  # No packet will come to say that there is room again.

    def _connected(self, session: Session) -> None:
        self._postponed = False
        self._window = min(WINDOW, session.limit("ReceiveMaximum", WINDOW))
        self._largest_bytes = session.limit("MaximumPacketSize", LARGEST_BYTES)
        self._most_qos = session.limit("MaximumQoS", 1)
        self._may_retain = bool(session.limit("RetainAvailable", 1))
        self.health.up()
        self._listener.on_connected()

    def _received(self, first_byte: int, body: bytes) -> None:
        if first_byte >> 4 != packets.PUBACK:
            return
        packet_id, reason = packets.parse_puback(body)
        refusal = reason_text(packets.PUBACK, reason) if reason >= packets.FIRST_FAILURE else None
        if reason in TEMPORARY:
            self._postponed = True
            raise Interrupted(f'the broker says "{refusal}"')
        if packet_id in self._flying:
            self._answer(packet_id, refusal)

    def _answer(self, packet_id: int, refusal: str | None) -> None:
        token, size = self._flying.pop(packet_id)
        self._flying_bytes -= size
        self._progress_s = clock.steady()
        self._listener.on_answer(token, refusal)

    def _lost(self, reason: int | None) -> None:
        self._flying.clear()
        self._at_qos_0.clear()
        self._window = self._flying_bytes = 0
        self._listener.on_lost(self._postponed or reason in TEMPORARY)
