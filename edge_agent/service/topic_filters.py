"""Keeps an input from reading what agents have written, and what another input reads."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from paho.mqtt.client import topic_matches_sub

from edge_agent.config import Config
from edge_agent.formats.record import Dialect
from edge_agent.service.status import health_topic
from edge_agent.transports.endpoints import Input

Wanted = Callable[[str, bytes], bool]  # Of a message's topic and payload.

OTHER_AGENTS = 64
DISCOVERY = Dialect("discovery")  # Marks the inputs that only read discovery topics.
_AGENTS_TOPIC = re.compile(r"edge-agent(-status)?/|.*/edge_agent_[^/]*/[^/]+/config$")
_AGENTS_PAYLOAD = re.compile(rb'"qc":\{"modified":|,qc_seq=\d+i')


def message_test(config: Config, source: Input) -> Wanted:
    """Whether a message that matches the input's filter is the input's to read."""
    if source.dialect is DISCOVERY:
        return lambda topic, _: not _AGENTS_TOPIC.match(topic)
    is_ours = _topic_test(config, source)
    if source.address.strip("+/") != "#":
        return lambda topic, _: is_ours(topic)
    others = _OtherAgents()
    return lambda topic, payload: is_ours(topic) and not others.wrote(topic, payload)


class _OtherAgents:
    """Two agents that read every topic would clean each other's output without end. A reading
    shows where it has been, and for other payloads an agent's status gives its prefix."""

    def __init__(self) -> None:
        self._prefixes: tuple[str, ...] = ()

    def wrote(self, topic: str, payload: bytes) -> bool:
        if payload.startswith(b'{"online":'):
            with suppress(ValueError, KeyError, RecursionError):
                status = json.loads(payload)
                if "queued" in status and isinstance(prefix := status["prefix"], str):
                    theirs = dict.fromkeys((*self._prefixes, f"{prefix}/", f"{topic}/"))
                    self._prefixes = tuple(theirs)[-2 * OTHER_AGENTS :]
        return f"{topic}/".startswith(self._prefixes) or bool(
            _AGENTS_TOPIC.match(topic) or _AGENTS_PAYLOAD.search(payload)
        )


def _topic_test(config: Config, source: Input) -> Callable[[str], bool]:
    output = config.output
    # Whatever the two brokers are called, they may be one, or be bridged.
    own = [f"{output.prefix}/", f"{output.status_topic}/"] if output.broker else []
    own += [f"{health_topic(config)}/"]
    own += [f"{output.discovery_prefix}/"] if output.discovery else []
    prefixes = tuple(each for each in own if each != "/" and not source.address.startswith(each))
    if output.broker and source.address.startswith(f"{output.prefix}/"):
        # The user asks for these topics by name. What comes of them lies one prefix deeper.
        prefixes += (f"{output.prefix}/{output.prefix}/",)
    earlier = [
        other
        for other in config.inputs[: list(config.inputs).index(source)]
        if other.broker and source.broker and other.broker.login == source.broker.login
    ]

    @lru_cache(maxsize=256)
    def is_left_to_others(topic: str) -> bool:
        return _matches(source.ignore, topic) or any(
            topic_matches_sub(other.address, topic) and not _matches(other.ignore, topic)
            for other in earlier
        )

    if not (source.ignore or earlier):
        return lambda topic: not f"{topic}/".startswith(prefixes)
    return lambda topic: not (f"{topic}/".startswith(prefixes) or is_left_to_others(topic))


def _matches(filters: tuple[str, ...], topic: str) -> bool:
    return any(topic_matches_sub(each, topic) for each in filters)
