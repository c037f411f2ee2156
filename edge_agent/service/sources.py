"""Opens the inputs of a config, and keeps the agent from reading what it has written."""

import zlib
from collections.abc import Callable
from functools import lru_cache

from paho.mqtt.client import topic_matches_sub

from edge_agent.config import Config
from edge_agent.transports.endpoints import Input
from edge_agent.transports.line_source import GpsdSource, StdinSource
from edge_agent.transports.mqtt_source import MqttSource
from edge_agent.transports.poller import Poller
from edge_agent.transports.source import Source


def client_id(identity: str, role: object) -> str:
    """At most 23 letters and digits, which every broker must accept."""
    return f"edgeagent{identity[:8]}{zlib.crc32(ascii(role).encode()) % 16**6:06x}"


def open_source(
    source: Input, identity: str, poller: Poller, wanted: Callable[[str], bool], *, persistent: bool
) -> Source:
    if source.kind == "mqtt":
        # The filter is part of the id, so that a changed one leaves its old subscription behind.
        name = client_id(identity, (source.address, str(source.broker)))
        return MqttSource(source, name, poller, wanted, persistent=persistent)
    if source.kind == "serial":
        from edge_agent.transports.serial_port import SerialSource  # Spares others its memory.

        return SerialSource(source, poller.wake)
    return (GpsdSource if source.kind == "gpsd" else StdinSource)(source, poller.wake)


def topic_test(config: Config, source: Input) -> Callable[[str], bool]:
    """Whether a topic that matches the input's filter is the input's to read."""
    output = config.output
    # Whatever the two brokers are called, they may be one, or be bridged.
    own = [f"{output.prefix}/", f"{output.status_topic}/"] if output.broker else []
    own += [f"{output.discovery_prefix}/"] if output.discovery else []
    prefixes = tuple(each for each in own if each != "/" and not source.address.startswith(each))
    if output.broker and source.address.startswith(f"{output.prefix}/"):
        # The user asks for these topics by name. What comes of them lies one prefix deeper.
        prefixes += (f"{output.prefix}/{output.prefix}/",)
    earlier = [
        other
        for other in config.inputs[: list(config.inputs).index(source)]
        if other.broker and str(other.broker) == str(source.broker)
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
