"""Where results go: through the outbox to a broker, or to standard output."""

import logging
import math
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from edge_agent.config import Config
from edge_agent.errors import CANNOT_WRITE, Failure
from edge_agent.formats.encoder import restamp, to_json
from edge_agent.formats.record import Body
from edge_agent.formats.result import Result
from edge_agent.pipeline import Counters
from edge_agent.service.discovery import Discovery
from edge_agent.service.outbox import CLOCK_STEP_S, Outbox
from edge_agent.transports import clock
from edge_agent.transports.mqtt_sink import MqttSink
from edge_agent.transports.poller import Poller

log = logging.getLogger(__name__)

MIB = 1024 * 1024
OFFLINE = b'{"online":false}'
BUSY_BACKLOG = 256  # A pipe is not read while this many wait for a broker that is answering.
# Some brokers refuse a message by hanging up. One that is sent alone, and cuts the connection
# within `REFUSAL_S` this many times running, counts as refused.
REFUSAL_ATTEMPTS = 4
REFUSAL_S = 2
DRAIN_S = 2  # At exit, the longest wait for the next acknowledgement.


def _skew_s(result: Result) -> float | None:
    stamped = result.record.arrival.clock
    is_ours = result.by_arrival and result.record.form != "opaque"
    return stamped.wall_s - stamped.steady_s if stamped and is_ours else None


class StandardOutput:
    """Blocks when its reader does, and so holds the inputs back."""

    deadline_s = math.inf
    is_busy = False
    queued = 0
    problems: Mapping[str, str | None] = {}

    def __init__(self) -> None:
        self._unsent = bytearray()

    def send(self, result: Result, payloads: list[tuple[str, bytes]]) -> None:
        skew_s, (wall_s, steady_s) = _skew_s(result), clock.now()
        shift_s = 0.0 if skew_s is None else wall_s - steady_s - skew_s
        for _, payload in payloads:
            line = restamp(payload, shift_s) if abs(shift_s) > CLOCK_STEP_S else payload
            self._unsent += line + b"\n"

    def service(self, now_s: float) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(sys.stdout.fileno(), self._unsent)]
        except OSError as error:
            self._unsent.clear()
            if isinstance(error, BrokenPipeError):
                raise
            raise Failure(f"cannot write the output: {error.strerror}", CANNOT_WRITE) from None

    def announce(self) -> None:
        """A status would be mistaken for a reading here."""

    def close(self, until_s: Callable[[], float]) -> None:
        self.service(clock.steady())


class BrokerOutput:
    def __init__(
        self,
        config: Config,
        folder: Path,
        client_id: str,
        poller: Poller,
        counters: Counters,
        status: Callable[[], Body],
    ) -> None:
        self._client_id = client_id
        self._poller = poller
        self._counters = counters
        self._outbox = Outbox(folder / "outbox.sqlite", 0, counters)
        self._status = status
        self._status_due = False
        self._sent_s = 0.0
        self._careful_until = 0  # Entries up to this id are sent one at a time.
        self._suspect = self._attempts = 0  # An entry's id, and its count.
        self._start(config)
        if self.queued:
            log.info("%d messages wait in the outbox from an earlier run", self.queued)

    def _start(self, config: Config) -> None:
        self._config, self._output = config, config.output
        assert self._output.broker
        will = (self._output.status_topic, OFFLINE) if self._output.status_topic else None
        self._outbox.cap_bytes = round(self._output.outbox_mib * MIB)
        self._discovery = Discovery(config) if self._output.discovery else None
        self._sink = MqttSink(self._output.broker, self._client_id, self._poller, self, will)

    def reconfigure(self, config: Config) -> None:
        """What waits in the outbox keeps its topic, and goes to the new broker."""
        if (config.output, config.name) != (self._output, self._config.name):
            self._disconnect(clock.steady() + DRAIN_S)
            self._outbox.rewind()
            self._start(config)

    @property
    def queued(self) -> int:
        return len(self._outbox)

    @property
    def problems(self) -> Mapping[str, str | None]:
        return {"output": self._sink.health.problem, "outbox": self._outbox.problem}

    @property
    def is_busy(self) -> bool:
        return self._outbox.backlog > BUSY_BACKLOG and self._sink.unanswered > 0

    @property
    def deadline_s(self) -> float:
        return min(self._sink.deadline_s, self._outbox.deadline_s)

    def send(self, result: Result, payloads: list[tuple[str, bytes]]) -> None:
        if self._discovery:
            for topic, payload in self._discovery.describe(result):
                self._outbox.put(topic, payload, True, None)
        retain, skew_s = result.record.arrival.retain, _skew_s(result)
        for topic, payload in payloads:
            self._outbox.put(f"{self._output.prefix}/{topic}", payload, retain, skew_s)

    def announce(self) -> None:
        self._status_due = True

    def service(self, now_s: float) -> None:
        self._outbox.note_clock()
        self._pump(now_s)
        self._sink.service(now_s)
        if now_s >= self._outbox.deadline_s:
            self._outbox.commit(now_s)

    def _pump(self, now_s: float) -> None:
        sink = self._sink
        if self._status_due and sink.has_room:
            self._publish_status(self._status())
        while sink.has_room and not (self._careful_until and sink.unanswered):
            if (entry := self._outbox.take()) is None:
                return
            self._sent_s = now_s
            if entry.id > self._careful_until:
                self._careful_until = 0
            sink.publish(entry.topic, entry.payload, self._output.qos, bool(entry.retain), entry.id)

    def _publish_status(self, status: Body) -> None:
        self._status_due = False
        if self._output.status_topic:
            self._sink.publish(self._output.status_topic, to_json(status).encode(), 1, True)

    def on_connected(self) -> None:
        self._status_due = True
        if self._discovery:  # A broker that restarted may have lost what it retained.
            self._discovery.forget()

    def on_answer(self, token: int | None, refusal: str | None) -> None:
        entry = None if token is None else self._outbox.done(token)
        if refusal:
            topic = entry.topic if entry else self._output.status_topic
            if entry:
                self._counters.drop("refused")
                self._sink.health.reset_back_off()  # Or each refusal would delay the rest.
            log.error("the broker refused a message on %s: %s", topic, refusal)

    def on_lost(self, postponed: bool) -> None:
        unanswered = self._outbox.unanswered
        if unanswered and not postponed and clock.steady() - self._sent_s < REFUSAL_S:
            suspect = unanswered[0].id
            if suspect <= self._careful_until:
                self._attempts = self._attempts + 1 if suspect == self._suspect else 1
                self._suspect = suspect
                if self._attempts >= REFUSAL_ATTEMPTS:
                    self.on_answer(suspect, "it hangs up whenever it is sent this one")
            self._careful_until = max(self._careful_until, unanswered[-1].id)
        self._outbox.rewind()

    def close(self, until_s: Callable[[], float]) -> None:
        """Send while the broker keeps answering, until a time that a signal may bring forward.
        Then store what is left."""
        try:
            queued, quiet_s = self.queued, clock.steady() + DRAIN_S
            while clock.steady() < min(until_s(), quiet_s):
                self.service(clock.steady())
                if not self.queued or self._sink.health.problem:
                    break
                self._poller.wait(min(self.deadline_s, until_s(), quiet_s))
                if self.queued < queued:
                    queued, quiet_s = self.queued, clock.steady() + DRAIN_S
            self._disconnect(clock.steady() + DRAIN_S / 2)
        finally:
            self._outbox.close()
        if self.queued:
            log.warning("%d messages wait in the outbox for the next start", self.queued)

    def _disconnect(self, until_s: float) -> None:
        """A clean disconnection sends no will, so the last status is published by hand."""
        sink = self._sink
        if sink.health.is_up:
            self._publish_status({**self._status(), "online": False})
            sink.service(clock.steady())
        while sink.unanswered and clock.steady() < until_s:
            self._poller.wait(until_s)
            sink.service(clock.steady())
        sink.disconnect()
