"""Home Assistant's MQTT discovery, for the repaired fields and the agent's own health."""

import json
import re
import zlib
from collections.abc import Iterator

from edge_agent import __version__
from edge_agent.config import Config
from edge_agent.formats.encoder import to_json
from edge_agent.formats.message import Body, Cell, Message, Result
from edge_agent.formats.names import meaning_of
from edge_agent.formats.objects import device_keys

HEALTH = ("received", "modified", "withheld", "unreadable", "queued", "dropped")


class Discovery:
    """Describes each field once a connection, up to `max_channels` of them."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._node = _slug(f"edge_agent_{config.name}")
        self._described: set[int] = set()

    def forget(self) -> None:
        self._described.clear()

    def describe(self, result: Result) -> Iterator[tuple[str, bytes]]:
        """The retained messages that Home Assistant still needs to understand this result."""
        message = result.message
        for cell in result.cells:
            key = hash((message.topic, message.device, cell.name))
            if key not in self._described and len(self._described) < self._config.max_channels:
                if not self._described:
                    yield from self._health()
                self._described.add(key)
                yield self._field(message, cell)

    def _field(self, message: Message, cell: Cell) -> tuple[str, bytes]:
        output = self._config.output
        topic, source = (
            f"{output.prefix}/{message.topic}",
            f"{message.topic} {message.device}".strip(),
        )
        holder = "value_json" + "".join(map(_subscript, _path_to(cell.holder, message.body) or ()))
        values = [holder + _subscript(key) for key in cell.keys]
        # A template that comes out empty leaves the entity as it was.
        mine = [f"{values[0]} is defined"] + [
            f"value_json{_subscript(key)} == {json.dumps(message.body[key])}"
            for key in (device_keys(message.body) if not message.series else ())
        ]
        if message.series:
            mine.append(f"value_json.measurement == {json.dumps(message.series.measurement)}")
            mine.append(f"value_json.tags == {json.dumps(message.series.tags)}")
        if len(values) == 2:
            component, place = (
                "device_tracker",
                f'{{"latitude": {values[0]}, "longitude": {values[1]}}}',
            )
            template = _when([*mine, f"{values[0]} is not none"], f"{place} | tojson")
            entity = {"json_attributes_topic": topic, "json_attributes_template": template}
        else:
            is_bare = output.bare and message.form == "bare"
            meaning = meaning_of(cell.name, message.topic)
            component, entity = (
                "sensor",
                {
                    "state_topic": topic,
                    "value_template": "{{ value_json }}" if is_bare else _when(mine, values[0]),
                    "state_class": "total_increasing"
                    if meaning and meaning.kind == "counter"
                    else "measurement",
                },
            )
        device = {
            "identifiers": [f"{self._node}_{_slug(source)}"],
            "name": f"{source} (cleaned)",
            "via_device": self._node,
        }
        return self._entity(component, f"{source} {cell.name}", cell.name, device, entity)

    def _health(self) -> Iterator[tuple[str, bytes]]:
        status_topic = self._config.output.status_topic
        name = f"edge-agent {self._config.name}"
        device = {"identifiers": [self._node], "name": name, "sw_version": __version__}
        for counter in HEALTH if status_topic else ():
            entity = {
                "state_topic": status_topic,
                "value_template": _when(
                    [f"value_json.{counter} is defined"], f"value_json.{counter}"
                ),
                "state_class": "measurement" if counter == "queued" else "total_increasing",
                "entity_category": "diagnostic",
            }
            yield self._entity("sensor", counter, counter, device, entity)

    def _entity(
        self, component: str, key: str, name: str, device: Body, entity: Body
    ) -> tuple[str, bytes]:
        output = self._config.output
        entity = {
            "name": name,
            "unique_id": f"{self._node}_{_slug(key)}",
            "device": device,
            **entity,
        }
        if output.status_topic:
            entity["availability_topic"] = output.status_topic
            entity["availability_template"] = "{{ 'online' if value_json.online else 'offline' }}"
        topic = f"{output.discovery_prefix}/{component}/{self._node}/{_slug(key)}/config"
        return topic, to_json(entity).encode()


def _slug(text: str) -> str:
    """Only what a discovery topic allows. A checksum keeps similar names apart."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", text)[:64]
    return plain if plain == text else f"{plain}_{zlib.crc32(ascii(text).encode()):08x}"


def _subscript(key: object) -> str:
    """As a quoted literal, a name from a payload cannot become part of the template's code."""
    return f"[{json.dumps(key)}]"


def _when(conditions: list[str], expression: str) -> str:
    return f"{{% if {' and '.join(conditions)} %}}{{{{ {expression} }}}}{{% endif %}}"


def _path_to(holder: object, within: object) -> list[object] | None:
    if within is holder:
        return []
    if isinstance(within, dict | list):
        for key, child in within.items() if isinstance(within, dict) else enumerate(within):
            if (path := _path_to(holder, child)) is not None:
                return [key, *path]
    return None
