"""Reads the topics that match an input's filter."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge_agent.formats.caps import PAYLOAD_BYTES
from edge_agent.formats.record import Arrival, MessageProperties
from edge_agent.transports import clock
from edge_agent.transports.endpoints import Input
from edge_agent.transports.mqtt import GARBLED, Connection
from edge_agent.transports.poller import Poller
from edge_agent.transports.session import Request, Session

# MQTT 5 keeps the retain flag on live messages too. The stored ones are each topic's first, and
# follow the subscription within this time.
REPLAY_S = 3
RETAINED_TOPICS = 20_000
PROPERTY_CHARS = 4096  # User properties beyond this are not passed on.


class MqttSource(Connection):
    """It counts as connected once the broker has granted the subscription."""

    ended = False
    can_wait = False  # A broker's queue is short, and drops in silence.
    is_behind = False

    def __init__(
        self,
        source: Input,
        request: Request,
        poller: Poller,
        wanted: Callable[[str, bytes], bool],
        *,
        discovery: Sequence[str] = (),
        peek: bool = False,
    ) -> None:
        """With `discovery`, it reads those filters instead, only for the pipeline to learn from.
        With `peek` it acknowledges nothing, so that a persistent session keeps its messages."""
        super().__init__(request, str(source), poller)
        self.overflow = 0
        self._dialect = source.dialect
        self._filters = discovery or [source.address]
        self._teaches_only, self._peek = bool(discovery), peek
        self._wanted = wanted
        self._modern = True
        self._arrivals: list[Arrival] = []
        self._bytes = 0
        self._subscribe_s = math.inf
        self._replay_ends_s = 0.0
        self._retained: set[int] = set()  # The hashes of topics that came from the broker's store.

    @property
    def deadline_s(self) -> float:
        return min(self._due_s, self._subscribe_s)

    def service(self, now_s: float) -> None:
        if self._session and now_s >= self._subscribe_s:
            self._subscribe(self._session, is_new=True)
        super().service(now_s)

    def _connected(self, session: Session) -> None:
        self._modern = session.terms.modern
        session.client.manual_ack_set(self._peek)
        session.client.on_message = self._noting(self._on_message)
        session.client.on_subscribe = self._noting(self._on_subscribe)
        self._subscribe(session, is_new=not session.resumed)

    def _lost(self, problem: str, reason: ReasonCode | None) -> None:
        self._subscribe_s = math.inf
        if problem == GARBLED:  # It would come again. 3.1.1 has no properties to stumble over.
            self._request = replace(self._request, modern=False)

    def _subscribe(self, session: Session, *, is_new: bool) -> None:
        self._subscribe_s = math.inf
        self._replay_ends_s = clock.steady() + REPLAY_S if is_new else 0.0
        if self._modern:
            self._retained.clear()
            when_new = SubscribeOptions.RETAIN_SEND_IF_NEW_SUB
            options = SubscribeOptions(1, retainAsPublished=True, retainHandling=when_new)
            session.client.subscribe([(each, options) for each in self._filters])
        else:
            session.client.subscribe([(each, 1) for each in self._filters])

    def _on_subscribe(self, _id: int, reasons: list[ReasonCode], _properties: object) -> None:
        if refusal := next((reason for reason in reasons if reason.is_failure), None):
            problem = f'the broker refuses the subscription ("{refusal}"); check its access list'
            self._subscribe_s = clock.steady() + self.link.down(problem)
        else:
            self.link.up()

    def _on_message(self, message: MQTTMessage) -> None:
        try:
            topic = message.topic or "\0"
        except UnicodeDecodeError:
            topic = "\0"  # The pipeline refuses and counts it,
        payload = bytes(message.payload[: PAYLOAD_BYTES + 1])  # and this too, if it was cut.
        if not self._wanted(topic, payload):
            return
        now = clock.now()
        retain, stale = self._retention(message, hash(topic), now.steady_s)
        arrival = Arrival(
            self._dialect,
            payload,
            now,
            topic,
            retain,
            stale,
            teaches_only=self._teaches_only,
            properties=_properties(message),
        )
        self._arrivals.append(arrival)
        self._bytes += len(payload)
        self._is_full = self._bytes > PAYLOAD_BYTES

    def _retention(self, message: MQTTMessage, topic: int, now_s: float) -> tuple[bool, bool]:
        """Whether to retain its result, and whether it is a replay from the broker's store."""
        stale = message.retain
        if stale and self._modern:
            stale = topic not in self._retained and now_s <= self._replay_ends_s
        if stale and len(self._retained) < RETAINED_TOPICS:
            self._retained.add(topic)
        # 3.1.1 clears the flag on live messages, which must still replace what was retained.
        return message.retain if self._modern else topic in self._retained, stale

    def take(self) -> list[Arrival]:
        taken, self._arrivals, self._bytes = self._arrivals, [], 0
        return taken

    def close(self) -> list[Arrival]:
        if self._session:
            self._read()
        self.disconnect()
        return self.take()


def _properties(message: MQTTMessage) -> MessageProperties | None:
    expiry_s = getattr(message.properties, "MessageExpiryInterval", None)
    user = getattr(message.properties, "UserProperty", ())
    if user and sum(len(key) + len(value) + 5 for key, value in user) > PROPERTY_CHARS:
        user = ()
    return MessageProperties(expiry_s, tuple(user)) if user or expiry_s is not None else None
