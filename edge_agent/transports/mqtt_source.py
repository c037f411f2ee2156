"""Reads the topics that match one filter."""

import logging
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge_agent.formats.caps import PAYLOAD_BYTES
from edge_agent.formats.message import Arrival
from edge_agent.transports import clock
from edge_agent.transports.endpoints import Input
from edge_agent.transports.mqtt import Link
from edge_agent.transports.poller import Poller

log = logging.getLogger(__name__)

SESSION_S = 7 * 24 * 3600  # How long the broker keeps what arrives while the agent is away.
# The broker withholds anything larger. Between the payload cap and this, refusals can be counted.
PACKET_BYTES = 8 * PAYLOAD_BYTES
# Mosquitto never frees the slot of a message that it withheld, so there must be many.
RECEIVE_MAXIMUM = 65_535
# MQTT 5 keeps the retain flag on live messages too. The stored ones are each topic's first, and
# follow the subscription within this time.
REPLAY_S = 3
REPLAYED_TOPICS = 20_000


class MqttSource(Link):
    ended = False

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
        super().__init__(source.broker, client_id, str(source), poller)
        self.overflow = 0
        self._source = source
        self._wanted = wanted
        self._persistent = persistent
        self._arrivals: list[Arrival] = []
        self._bytes = 0
        self._replay_ends_s = 0.0
        self._replayed: set[int] = set()

    @property
    def _resumes(self) -> bool:
        return self._persistent

    def _prepare(self, client: Client) -> dict[str, Any]:
        client.on_message, client.on_subscribe = self._on_message, self._on_subscribe
        if not self._modern:
            return {}
        properties: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_S if self._persistent else 0
        properties.MaximumPacketSize = PACKET_BYTES
        properties.ReceiveMaximum = RECEIVE_MAXIMUM
        return {"clean_start": not self._persistent, "properties": properties}

    def _connected(self, client: Client, resumed: bool, properties: Properties | None) -> None:
        self._replay_ends_s = 0.0 if resumed else clock.steady() + REPLAY_S
        self._replayed.clear()
        if self._modern:
            when_new = SubscribeOptions.RETAIN_SEND_IF_NEW_SUB
            options = SubscribeOptions(1, retainAsPublished=True, retainHandling=when_new)
            client.subscribe(self._source.address, options=options)
        else:
            client.subscribe(self._source.address, 1)

    def _on_subscribe(
        self, client: Client, _: object, __: int, reasons: list[ReasonCode], ___: object
    ) -> None:
        self._packets += 1
        if reasons and reasons[0].is_failure:
            self.health.problem = f'the broker refuses the subscription, saying "{reasons[0]}"'
            log.error("%s: %s; check its access list", self.health.name, self.health.problem)

    def _on_message(self, _: Client, __: object, message: MQTTMessage) -> None:
        self._packets += 1
        try:
            topic = message.topic
        except UnicodeDecodeError:
            topic = "\0"  # The pipeline refuses and counts it.
        if self._wanted(topic):
            now, retain = clock.now(), bool(message.retain)
            stale = retain and self._is_replayed(topic, now.steady_s)
            payload = bytes(message.payload[: PAYLOAD_BYTES + 1])
            self._arrivals.append(Arrival(self._source.dialect, payload, now, topic, retain, stale))
            self._bytes += len(payload)

    def _is_replayed(self, topic: str, now_s: float) -> bool:
        if not self._modern:
            return True
        if now_s > self._replay_ends_s or hash(topic) in self._replayed:
            return False
        if len(self._replayed) < REPLAYED_TOPICS:
            self._replayed.add(hash(topic))
        return True

    def _is_full(self) -> bool:
        return self._bytes > PAYLOAD_BYTES

    def take(self) -> list[Arrival]:
        taken, self._arrivals, self._bytes = self._arrivals, [], 0
        return taken

    def close(self) -> list[Arrival]:
        """What is unread is also unacknowledged, so the broker keeps it for the next start."""
        if self._client:
            self._read()
        super().close()
        return self.take()
