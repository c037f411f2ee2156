"""Publishes a small window of messages at a time, and tells what became of each."""

import math
from typing import Any, Protocol

from paho.mqtt.client import Client
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edge_agent.transports import clock
from edge_agent.transports.endpoints import Broker
from edge_agent.transports.mqtt import Link
from edge_agent.transports.poller import Poller

WINDOW = 64  # Unacknowledged messages, unless the broker allows fewer.
WINDOW_BYTES = 1024 * 1024
PACKET_OVERHEAD_BYTES = 10
# A broker that answers pings but acknowledges nothing for this many keep-alives is tried afresh.
STALLED_KEEPALIVES = 4
# These refusals say "not now" and not "never": quota exceeded, and message rate too high.
TEMPORARY = (150, 151)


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
        super().__init__(broker, client_id, str(broker), poller)
        self._listener = listener
        self._will = will
        self._flying: dict[int, tuple[int | None, int]] = {}  # Token and size, by packet id.
        self._flying_bytes = 0
        self._progress_s = 0.0
        self._postponed = False
        self._window, self._largest_bytes, self._most_qos, self._may_retain = (
            WINDOW,
            math.inf,
            1,
            True,
        )

    @property
    def unanswered(self) -> int:
        return len(self._flying)

    @property
    def has_room(self) -> bool:
        within = len(self._flying) < self._window and self._flying_bytes < WINDOW_BYTES
        return within and self.health.is_up

    def publish(
        self, topic: str, payload: bytes, qos: int, retain: bool, token: int | None = None
    ) -> None:
        """Only while connected. The listener hears of it again by its `token`."""
        assert self._client
        size = len(topic.encode(errors="replace")) + len(payload) + PACKET_OVERHEAD_BYTES
        try:
            if size > self._largest_bytes:
                raise ValueError(f"larger than the broker's limit of {self._largest_bytes} bytes")
            qos, retain = min(qos, self._most_qos), retain and self._may_retain
            packet_id = self._client.publish(topic, payload, qos, retain).mid
        except ValueError as error:
            self._listener.on_answer(token, str(error))
            return
        if not self._flying:
            self._progress_s = clock.steady()
        self._flying[packet_id] = (token, size)
        self._flying_bytes += size

    def service(self, now_s: float) -> None:
        if self._flying and now_s - self._progress_s > STALLED_KEEPALIVES * self._keepalive_s:
            self._problem, self._postponed = "the broker acknowledges nothing", True
        if self._postponed and self.health.is_up:
            self._drop(self._problem)
        super().service(now_s)

    def _prepare(self, client: Client) -> dict[str, Any]:
        client.on_publish = self._on_publish
        client.max_inflight_messages = 0  # The window is kept here.
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        return {}

    def _connected(self, client: Client, resumed: bool, properties: Properties | None) -> None:
        self._postponed = False
        self._window = min(WINDOW, getattr(properties, "ReceiveMaximum", WINDOW))
        self._largest_bytes = getattr(properties, "MaximumPacketSize", math.inf)
        self._most_qos = getattr(properties, "MaximumQoS", 1)
        self._may_retain = bool(getattr(properties, "RetainAvailable", 1))
        self._listener.on_connected()

    def _on_publish(
        self, _: Client, __: object, packet_id: int, reason: ReasonCode, ___: object
    ) -> None:
        self._packets += 1
        if reason.value in TEMPORARY:
            self._problem, self._postponed = f'the broker says "{reason}"', True
        elif packet_id in self._flying:
            token, size = self._flying.pop(packet_id)
            self._flying_bytes -= size
            self._progress_s = clock.steady()
            self._listener.on_answer(token, str(reason) if reason.is_failure else None)

    def _is_full(self) -> bool:
        return not self._flying

    def _lost(self) -> None:
        self._flying.clear()
        self._flying_bytes = 0
        self._listener.on_lost(self._postponed)
