"""Decodes the arrivals of every input, and counts those that cannot be read."""

import math
import re

from edge_agent.formats.caps import PAYLOAD_BYTES, TOPIC_CHARS
from edge_agent.formats.record import Arrival, Dialect, Record, Unreadable
from edge_agent.formats.registry import Decoder
from edge_agent.pipeline.counters import Counters
from edge_agent.schema.identity import PacketNumbers, number_key

STREAMS = 256  # Inputs, and MQTT topics that carry NMEA. Beyond that the oldest is forgotten.
# MQTT forbids these in a topic, and a broker hangs up on a client that publishes one.
_FORBIDDEN_IN_TOPIC = re.compile("[+#\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Intake:
    def __init__(self, counters: Counters, near_s: float | None = None) -> None:
        self._counters = counters
        self._near_s = near_s
        self._packet_numbers: dict[tuple[str, str], PacketNumbers] = {}
        self._streams: dict[tuple[Dialect, str | None], Decoder] = {}

    def decode(self, arrival: Arrival) -> list[Record]:
        topic, payload = arrival.topic, arrival.payload
        try:
            if topic and (len(topic) > TOPIC_CHARS or _FORBIDDEN_IN_TOPIC.search(topic)):
                raise Unreadable("its topic is too long or holds a forbidden character", "topic")
            if len(payload) > PAYLOAD_BYTES:
                raise Unreadable(f"larger than {PAYLOAD_BYTES} bytes", "payload_size")
            return [self._identified(record) for record in self._decode(arrival)]
        except Unreadable as error:
            self._counters.refuse(topic or arrival.dialect.name, error, payload)
            passed_on = topic is not None and error.cause not in ("payload_size", "topic")
            return [Record(arrival, "opaque", {})] if passed_on or error.is_passed_on else []

    def _identified(self, record: Record) -> Record:
        """The record without its `id` in the name of its device, if that only counts packets."""
        if record.series or not (key := number_key(record.body)):
            return record
        number = record.body[key]
        sender = ",".join(part for part in record.device.split(",") if part != f"{key}={number}")
        where = (record.topic, sender)
        numbers = self._packet_numbers.pop(where, None) or PacketNumbers()
        self._packet_numbers[where] = numbers
        if len(self._packet_numbers) > STREAMS:
            del self._packet_numbers[next(iter(self._packet_numbers))]
        return record._replace(device=sender) if numbers.are_proven_by(number) else record

    def _decode(self, arrival: Arrival) -> list[Record]:
        # Other payloads are whole in themselves, so their topics can share a decoder.
        key = (arrival.dialect, arrival.topic if arrival.payload[:1] == b"$" else None)
        if decoder := self._streams.get(key):
            return decoder.decode(arrival)
        decoder = Decoder(arrival.dialect, self._near_s)
        if key[1] is None:  # A topic earns its own with a sound sentence.
            self._streams[key] = decoder
        records = decoder.decode(arrival)
        self._streams[key] = decoder
        if len(self._streams) > STREAMS:
            records += self._streams.pop(next(iter(self._streams))).flush()
        return records

    @property
    def deadline_s(self) -> float:
        return min((each.deadline_s for each in self._streams.values()), default=math.inf)

    def flush(self, now_s: float = math.inf) -> list[Record]:
        """The records that have waited until `now_s` for their last lines."""
        return [record for each in self._streams.values() for record in each.flush(now_s)]
