"""Home Assistant's MQTT discovery, for the repaired fields and the agent's own health.

A topic may also carry other devices, other fields and words such as "offline". For those a
sensor's template comes out empty and a tracker's as `{}`, which leave the entity as it was.
"""

import json
import re
import zlib
from collections.abc import Iterator

from edge_agent import __version__
from edge_agent.config import Config
from edge_agent.formats.encoder import to_json
from edge_agent.formats.record import Body, Record
from edge_agent.formats.result import Cell, Result
from edge_agent.schema.identity import device_keys
from edge_agent.schema.spec import FieldSpec
from edge_agent.service.status import HEALTH


class Discovery:
    """Describes each field once a connection, up to `max_channels` of them."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._node = _slug(f"edge_agent_{config.name}")
        self._described: set[int] = set()
        self._health_is_due = bool(config.output.status_topic)

    def forget(self) -> None:
        self._described.clear()
        self._health_is_due = bool(self._config.output.status_topic)

    def describe(self, result: Result) -> Iterator[tuple[str, bytes]]:
        """The retained messages that Home Assistant still needs to understand this result."""
        if self._health_is_due:
            self._health_is_due = False
            yield from self._health()
        message = result.record
        for cell in result.cells:
            key = hash((message.topic, message.device, cell.name, cell.spec.kind))
            if key not in self._described and len(self._described) < self._config.max_channels:
                self._described.add(key)
                yield self._field(message, cell)

    def _field(self, message: Record, cell: Cell) -> tuple[str, bytes]:
        output = self._config.output
        topic = f"{output.prefix}/{message.topic}"
        source = f"{message.topic} {message.device}".strip()
        is_there, values = _locate(message, cell)
        if len(values) == 2:
            component = "device_tracker"
            template = _place_template(is_there, *values)
            entity = {"json_attributes_topic": topic, "json_attributes_template": template}
        else:
            component = "sensor"
            if output.bare and message.form == "bare":
                is_there, values = ["(value == 'null' or is_number(value))"], ["value"]
            template = _when(is_there, f"{values[0]} if is_number({values[0]}) else none")
            entity = {"state_topic": topic, "value_template": template}
            entity |= _quantity(cell.spec)
        device = {
            "identifiers": [f"{self._node}_{_slug(source)}"],
            "name": f"{source} (cleaned)",
            "via_device": self._node,
        }
        return self._entity(component, f"{source} {cell.name}", cell.name, device, entity)

    def _health(self) -> Iterator[tuple[str, bytes]]:
        name = f"edge-agent {self._config.name}"
        device = {"identifiers": [self._node], "name": name, "sw_version": __version__}
        shared = {"state_topic": self._config.output.status_topic, "entity_category": "diagnostic"}
        for counter in HEALTH:
            value = f"value_json.{counter}"  # The last will has no counters.
            entity = {
                "value_template": _when([f"{value} is defined"], value),
                "state_class": "measurement" if counter == "queued" else "total_increasing",
            }
            yield self._entity("sensor", counter, counter, device, shared | entity)
        entity = {
            "value_template": "{{ 'ON' if value_json.get('problems') else 'OFF' }}",
            "device_class": "problem",
            "json_attributes_topic": shared["state_topic"],
            "json_attributes_template": "{{ value_json.get('problems', {}) | tojson }}",
        }
        yield self._entity("binary_sensor", "problem", "problem", device, shared | entity)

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


def _quantity(spec: FieldSpec) -> dict[str, str]:
    """Always a unit or a state class: either one makes Home Assistant ignore an empty state."""
    if spec.kind == "angle":  # As a measurement, the mean of 359 and 1 would be 180.
        return {"unit_of_measurement": "°"}
    keys = {"state_class": "total_increasing" if spec.kind == "counter" else "measurement"}
    if spec.unit:
        keys["unit_of_measurement"] = spec.unit
        if (spec.device_class in ("energy", "precipitation")) == (spec.kind == "counter"):
            keys["device_class"] = spec.device_class
    return keys


def _locate(message: Record, cell: Cell) -> tuple[list[str], list[str]]:
    """The conditions under which a payload holds this cell, and an expression for each value."""
    holder, conditions = "value_json", ["value_json is defined", "value_json is mapping"]
    if message.series:
        sender = {"measurement": message.series.measurement, "tags": message.series.tags}
    else:
        sender = {key: message.body[key] for key in device_keys(message.body)}
    conditions += [f"{holder}.get({_literal(key)}) == {_literal(sender[key])}" for key in sender]
    for key in _path_to(cell.holder, message.body) or ():
        holder += f"[{_literal(key)}]"
        conditions.append(f"{holder} is defined")
    values = [f"{holder}[{_literal(key)}]" for key in cell.keys]
    return conditions + [f"{value} is defined" for value in values], values


def _place_template(is_there: list[str], lat: str, lon: str) -> str:
    """With no fix, the tracker stays where it was last seen."""
    place = f'{{"latitude": {lat} | float, "longitude": {lon} | float}} | tojson'
    return _when([*is_there, f"is_number({lat})", f"is_number({lon})"], place, otherwise="{}")


def _literal(value: object) -> str:
    """Quoted, a name from a payload cannot become part of the template's code."""
    return json.dumps(value, ensure_ascii=False)  # Jinja does not join surrogate pairs.


def _when(conditions: list[str], expression: str, otherwise: str = "") -> str:
    rest = f"{{% else %}}{otherwise}" if otherwise else ""
    return f"{{% if {' and '.join(conditions)} %}}{{{{ {expression} }}}}{rest}{{% endif %}}"


def _path_to(holder: object, within: object) -> list[object] | None:
    if within is holder:
        return []
    if isinstance(within, dict | list):
        for key, child in within.items() if isinstance(within, dict) else enumerate(within):
            if (path := _path_to(holder, child)) is not None:
                return [key, *path]
    return None
