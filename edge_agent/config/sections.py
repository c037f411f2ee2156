"""The tables of a config: `[[input]]`, `[output]` and `[[field]]`.

Each reader adds what is wrong to `problems` and goes on, so that one run reports them all.
"""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from edge_agent.config import brokers, values
from edge_agent.config.model import Output
from edge_agent.formats.encoder import FORMATS
from edge_agent.formats.message import Dialect
from edge_agent.pipeline import Rule
from edge_agent.pipeline.thinning import Thinning
from edge_agent.repair import settings
from edge_agent.repair.checks import Check, boolean, check_table, not_negative, one_of, positive
from edge_agent.transports.endpoints import Input

Table = Mapping[str, Any]

GPSD_PORT = 2947
SERIAL_SCHEMES = ("socket", "rfc2217", "loop", "spy", "hwgrep", "alt", "cp2110")

DIALECT_CHECKS: dict[str, Check] = {
    "name": values.topic,
    "time": values.text,
    "timezone": values.time_zone,
    "columns": values.texts,
}
_MQTT_INPUT_CHECKS: dict[str, Check] = {**brokers.CHECKS, "ignore": values.topic_filters}
INPUT_CHECKS: dict[str, Check] = {
    "from": values.text,
    "baud": values.whole_number(50, 12_000_000, 9600),
    **DIALECT_CHECKS,
    **_MQTT_INPUT_CHECKS,
}
_MQTT_OUTPUT_CHECKS: dict[str, Check] = {
    **brokers.CHECKS,
    "qos": values.whole_number(0, 1, 1),
    "bare": boolean,
    "status_topic": lambda value: value if value == "" else values.topic(value),
    "discovery": boolean,
    "discovery_prefix": values.topic,
    "outbox_mib": positive,
}
OUTPUT_CHECKS: dict[str, Check] = {
    "to": values.text,
    "format": one_of(*FORMATS),
    "min_interval": not_negative,
    "deadband": not_negative,
    "distance": not_negative,
    "heartbeat": positive,
    **_MQTT_OUTPUT_CHECKS,
}
SELECTOR_CHECKS: dict[str, Check] = dict.fromkeys(("match", "topic", "device"), values.text)


def _only(keys: Table, cls: type) -> dict[str, Any]:
    """The entries that are fields of a dataclass."""
    return {each.name: keys[each.name] for each in fields(cls) if each.name in keys}


def _scheme(url: str) -> str:
    return url.partition("://")[0].lower() if "://" in url else ""


def read_input(table: Table, folder: Path, problems: list[str], prefix: str) -> Input | None:
    keys = check_table(table, INPUT_CHECKS, problems, prefix)
    if "from" not in table:
        problems.append(f'{prefix}from: missing; give a source such as "/dev/ttyUSB0"')
    try:
        source = _source(keys, folder, problems, prefix) if "from" in keys else None
    except ValueError as error:
        problems.append(f"{prefix}from: {error}")
        return None
    if source:
        misplaced = {} if source.kind == "mqtt" else dict.fromkeys(_MQTT_INPUT_CHECKS, "an MQTT")
        misplaced |= {} if source.kind == "serial" else {"baud": "a serial"}
        problems += [
            f"{prefix}{key}: applies only to {misplaced[key]} input"
            for key in keys
            if key in misplaced
        ]
    return source


def _source(keys: Table, folder: Path, problems: list[str], prefix: str) -> Input:
    url, scheme = keys["from"], _scheme(keys["from"])

    def dialect(name: str) -> Dialect:
        return Dialect(**{"name": name, "gpsd": scheme == "gpsd", **_only(keys, Dialect)})

    if url == "-":
        return Input(dialect("stdin"), "stdin")
    if scheme in ("mqtt", "mqtts"):
        broker, path = brokers.read_broker(url, keys, folder, problems, prefix)
        if not path:
            raise ValueError(f"name the topics to read, as in {broker}/zigbee2mqtt/#")
        topics = values.topic_filter(path)
        return Input(dialect("mqtt"), "mqtt", topics, broker=broker, ignore=keys.get("ignore", ()))
    if scheme == "gpsd":
        _, host, port, _ = brokers.split_url(url, GPSD_PORT)
        return Input(dialect("gpsd"), "gpsd", host, port)
    if scheme and scheme not in SERIAL_SCHEMES:
        raise ValueError(
            f"{scheme}:// is not known; use a serial device, mqtt://, mqtts://, gpsd://, "
            'socket://, rfc2217://, or "-" for standard input'
        )
    name = re.sub(r"[^\w.-]+", "_", url.rstrip("/").rpartition("/")[2]) or "serial"
    return Input(dialect(name), "serial", url, **_only(keys, Input))


def read_output(table: Table, agent: str, folder: Path, problems: list[str]) -> Output:
    keys = check_table(table, OUTPUT_CHECKS, problems, "output.")
    url, thinning = keys.get("to", "-"), _only(keys, Thinning)
    keys["thinning"] = Thinning(**thinning) if thinning else None
    if url == "-":
        problems += [
            f"output.{key}: applies only when `to` is a broker"
            for key in keys
            if key in _MQTT_OUTPUT_CHECKS
        ]
        return Output(**_only(keys, Output))
    try:
        if _scheme(url) not in ("mqtt", "mqtts"):
            raise ValueError('expected mqtt://host/prefix, mqtts://host/prefix, or "-"')
        keys["broker"], path = brokers.read_broker(url, keys, folder, problems, "output.")
        if not path:
            raise ValueError(f"add a topic prefix, as in {keys['broker']}/clean")
        keys["prefix"] = prefix = values.topic(path)
    except ValueError as error:
        problems.append(f"output.to: {error}")
        return Output()
    root = "edge-agent-status" if prefix.split("/")[0] == "edge-agent" else "edge-agent"
    output = Output(**{"status_topic": f"{root}/{agent}/status", **_only(keys, Output)})
    if f"{output.status_topic}/".startswith(f"{prefix}/"):
        problems.append(f'output.status_topic: must lie outside the prefix "{prefix}"')
    if output.format != "json":
        problems += [
            f'output.{key}: needs format = "json"' for key in ("discovery", "bare") if keys.get(key)
        ]
    return output


def read_rule(table: Table, problems: list[str], prefix: str, *, streaming: bool = True) -> Rule:
    unknown = {key: value for key, value in table.items() if key not in settings.CHECKS}
    selectors = check_table(unknown, {**SELECTOR_CHECKS, **settings.CHECKS}, problems, prefix)
    stated = {key: value for key, value in table.items() if key in settings.CHECKS}
    if "match" not in table and not table.keys() & {"topic", "device"}:
        problems.append(f'{prefix}match: missing; give a field name, or "*" for all')
    return Rule(settings.check_settings(stated, problems, prefix, streaming=streaming), **selectors)
