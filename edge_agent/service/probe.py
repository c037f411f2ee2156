"""Tries each connection of a config. It publishes nothing, and leaves no session or state."""

import logging
import secrets
from dataclasses import dataclass, field

from edge_agent.config import Config
from edge_agent.formats.record import Arrival, Record
from edge_agent.pipeline import Counters
from edge_agent.pipeline.intake import Intake
from edge_agent.service.sources import client_id, open_source, topic_test
from edge_agent.transports import clock
from edge_agent.transports.broker import Broker
from edge_agent.transports.link_state import LinkState
from edge_agent.transports.mqtt import Link
from edge_agent.transports.poller import Poller
from edge_agent.transports.session import Request, Session
from edge_agent.transports.source import Source

SHOWN = 3
SHOWN_CHARS = 160


@dataclass(slots=True)
class Finding:
    name: str
    ok: bool
    lines: list[str]


class _Login(Link):
    def __init__(self, broker: Broker, identity: str, poller: Poller) -> None:
        super().__init__(Request(broker, client_id(identity, "probe")), str(broker), poller)

    def _connected(self, session: Session) -> None:
        self.health.up()


@dataclass(slots=True)
class _Trial:
    health: LinkState
    wants_readings: bool = True
    intake: Intake = field(default_factory=lambda: Intake(Counters()))
    readings: list[str] = field(default_factory=list)
    first: bytes | None = None

    def hear(self, arrivals: list[Arrival]) -> None:
        for arrival in arrivals:
            self.first = self.first or arrival.payload
            self.show(self.intake.decode(arrival))

    def show(self, messages: list[Record]) -> None:
        shown = [f"{m.topic}: {m.body}"[:SHOWN_CHARS] for m in messages if m.form != "opaque"]
        self.readings = (self.readings + shown)[:SHOWN]

    @property
    def is_over(self) -> bool:
        has_enough = len(self.readings) == SHOWN if self.wants_readings else self.health.is_up
        return has_enough or bool(self.health.problem)

    def finding(self, seconds: float) -> Finding:
        self.show(self.intake.flush())
        name, is_up = self.health.name, self.health.is_up
        if self.readings or (is_up and not self.wants_readings):
            return Finding(name, True, self.readings)
        if not is_up or self.health.problem:
            return Finding(name, False, [self.health.problem or f"no answer in {seconds:g} s"])
        if self.first is None:
            return Finding(name, False, [f"connected, but nothing came in {seconds:g} s"])
        advice = "a GPS may have no fix yet; for garbled text, check the baud rate"
        return Finding(
            name, False, [f"no reading in what came, such as {self.first[:80]!r}", advice]
        )


def probe(config: Config, seconds: float) -> list[Finding]:
    logging.getLogger("edge_agent.transports").setLevel(logging.CRITICAL)  # The findings say it.
    poller, identity = Poller(), secrets.token_hex()
    sources = [
        open_source(each, identity, poller, topic_test(config, each), persistent=False)
        for each in config.inputs
    ]
    broker = config.output.broker
    links = [_Login(broker, identity, poller)] if broker else []
    trials = [_Trial(each.health) for each in sources] + [_Trial(e.health, False) for e in links]
    connections: list[Source | Link] = [*sources, *links]
    until_s = clock.steady() + seconds
    while clock.steady() < until_s:
        for each in connections:
            each.service(clock.steady())
        for source, trial in zip(sources, trials):
            trial.hear(source.take())
        ended = [source.health for source in sources if source.ended]
        if all(trial.is_over or trial.health in ended for trial in trials):
            break
        poller.wait(min(until_s, *(each.deadline_s for each in connections)))
    findings = [trial.finding(seconds) for trial in trials]
    for source in sources:
        source.close()
    for link in links:
        link.disconnect()
    return findings
