"""The `[[input]]` tables of a config. Each problem is noted, so that one run reports them all."""

import re
from pathlib import Path

from edge_agent.config import brokers, values
from edge_agent.config.values import Table, fields_of, scheme_of
from edge_agent.formats.record import Dialect
from edge_agent.repair.validation import Check, boolean, check_table
from edge_agent.transports.endpoints import Input

GPSD_PORT = 2947
SERIAL_SCHEMES = ("socket", "rfc2217", "loop", "spy", "hwgrep", "alt", "cp2110")

DIALECT_CHECKS: dict[str, Check] = {
    "name": values.topic,
    "time": values.text,
    "timezone": values.time_zone,
    "columns": values.texts,
}
_MQTT_INPUT_CHECKS: dict[str, Check] = {
    **brokers.CHECKS,
    "ignore": values.topic_filters,
    "discovery": boolean,
}
INPUT_CHECKS: dict[str, Check] = {
    "from": values.text,
    "baud": values.whole_number(50, 12_000_000, 9600),
    **DIALECT_CHECKS,
    **_MQTT_INPUT_CHECKS,
}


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
    url, scheme = keys["from"], scheme_of(keys["from"])

    def dialect(name: str) -> Dialect:
        return Dialect(**{"name": name, "gpsd": scheme == "gpsd", **fields_of(keys, Dialect)})

    if url == "-":
        return Input(dialect("stdin"), "stdin")
    if scheme in brokers.SCHEMES:
        broker, path = brokers.read_broker(url, keys, folder, problems, prefix)
        if not path:
            raise ValueError(f"name the topics to read, as in {broker}/zigbee2mqtt/#")
        topics = values.topic_filter(path)
        return Input(dialect("mqtt"), "mqtt", topics, broker=broker, **fields_of(keys, Input))
    if scheme == "gpsd":
        _, host, port, _ = brokers.split_url(url, GPSD_PORT)
        return Input(dialect("gpsd"), "gpsd", host, port)
    if scheme and scheme not in SERIAL_SCHEMES:
        raise ValueError(
            f"{scheme}:// is not known; use a serial device, mqtt://, mqtts://, gpsd://, "
            'socket://, rfc2217://, or "-" for standard input'
        )
    name = re.sub(r"[^\w.-]+", "_", url.rstrip("/").rpartition("/")[2]) or "serial"
    return Input(dialect(name), "serial", url, **fields_of(keys, Input))
