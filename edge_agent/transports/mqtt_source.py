"""Reads the topics that match one filter."""

import logging
from collections.abc import Callable

from edge_agent.formats.caps import PAYLOAD_BYTES
from edge_agent.formats.record import Arrival
from edge_agent.transports import clock, packets
from edge_agent.transports.endpoints import Input
from edge_agent.transports.mqtt import PACKET_BYTES, Link
from edge_agent.transports.poller import Poller
from edge_agent.transports.session import Request, Session, reason_text

log = logging.getLogger(__name__)

# MQTT 5 keeps the retain flag on live messages too. The stored ones are each topic's first, and
# follow the subscription within this time.
REPLAY_S = 3
REPLAYED_TOPICS = 20_000


class MqttSource(Link):
    """It counts as connected once the broker has granted the subscription."""

    ended = False
    can_wait = False  # A broker's queue is short, and drops in silence.
    is_behind = False

    def __init__(
        self,
        source: Input,
        client_id: str,
        poller: Poller,
        wanted: Callable[[str], bool],
        *,
        persistent: bool,
    ) -> None:
        assert source.broker
        super().__init__(
            Request(source.broker, client_id, persistent, source.address), str(source), poller
        )
        self.overflow = 0
        self._dialect = source.dialect
        self._wanted = wanted
        self._modern = True
        self._arrivals: list[Arrival] = []
        self._replay_ends_s = 0.0
        self._replayed: set[int] = set()

    def _connected(self, session: Session) -> None:
        self._modern = session.modern
        self._replay_ends_s = 0.0 if session.resumed else clock.steady() + REPLAY_S
        self._replayed.clear()

    def _received(self, first_byte: int, body: bytes) -> None:
        if first_byte >> 4 == packets.PUBLISH:
            self._on_message(packets.parse_publish(first_byte, body, self._modern), len(body))
        elif first_byte >> 4 == packets.SUBACK and body:
            self.health.up()
            if body[-1] >= packets.FIRST_FAILURE:
                said = reason_text(packets.SUBACK, body[-1])
                self.health.problem = f'the broker refuses the subscription, saying "{said}"'
                log.error("%s: %s; check its access list", self.health.name, self.health.problem)

    def _on_message(self, message: packets.Publish, packet_bytes: int) -> None:
        raw_topic, payload, retain, packet_id = message
        if packet_id and not self._closed:
            self._unsent += packets.puback(packet_id)
        elif packet_id and self._request.persistent:
            return  # Too late to acknowledge, so the broker will send it again.
        try:
            topic = raw_topic.decode() or "\0"
        except UnicodeDecodeError:
            topic = "\0"  # The pipeline refuses and counts it,
        if packet_bytes > PACKET_BYTES:
            payload = payload.ljust(PAYLOAD_BYTES + 1)  # and this too, wherever it was cut.
        if self._wanted(topic):
            now = clock.now()
            stale = retain and self._is_replayed(topic, now.steady_s)
            self._arrivals.append(Arrival(self._dialect, payload, now, topic, retain, stale))

    def _is_replayed(self, topic: str, now_s: float) -> bool:
        if not self._modern:
            return True
        if now_s > self._replay_ends_s or hash(topic) in self._replayed:
            return False
        if len(self._replayed) < REPLAYED_TOPICS:
            self._replayed.add(hash(topic))
        return True

    def take(self) -> list[Arrival]:
        taken, self._arrivals = self._arrivals, []
        return taken

    def close(self) -> list[Arrival]:
        self.disconnect()
        return self.take()
