"""JSON objects: reading one safely, walking its fields, and telling whose it is."""

import json
import re
from typing import Any

from edge_agent.formats.caps import FIELDS, NAME_CHARS, NESTING
from edge_agent.formats.record import Body, Unreadable

Leaf = tuple[str, Any, Any, Any]
"""A value's path, the object or list that holds it, its key there, and the value."""

_TIME_KEYS = ("time", "timestamp", "ts", "tst", "datetime", "date_time", "epoch")
TIME_KEYS = frozenset(
    spelling for key in _TIME_KEYS for spelling in (key, key.title(), key.upper())
) | {"dateTime", "DateTime", "timeStamp", "TimeStamp"}

DEVICE_KEYS = frozenset(
    ("model", "id", "channel", "device", "device_id", "deviceId", "sensor_id", "sensorId")
) | {"sensor", "node", "node_id", "mac", "dev_eui", "entity_id", "src"}
# In a table these may be row numbers or notes, but a payload has them only to name its sender.
_SENDER_KEYS = DEVICE_KEYS | {"ID", "Id", "idx", "nodeId", "Device", "deviceName", "device_name"}
_SENDER_KEYS |= {"name", "Name", "location", "room", "address", "addr", "serial", "sid", "probe"}
# Without a `model`, an `id` beyond these is more likely a message's number or UUID.
LARGEST_DEVICE_ID = 255
LONGEST_DEVICE_ID = 24

_decode = json.JSONDecoder().decode
# Arduino's Print writes these for a failed reading. Strings are matched so as to be passed over.
_PRINTED = re.compile(r'"(?:\\.|[^\\"])*"?|(-?\b(?:nan|inf|ovf)\b)')


def parse_object(text: str) -> Body:
    """`text` starts with a brace."""
    try:
        body: Body = _decode_leniently(text)
    except RecursionError:
        raise Unreadable(f"nested more than {NESTING} deep", "nesting") from None
    except ValueError as error:
        raise Unreadable(f"not valid JSON ({error})") from None
    # Short text cannot reach either cap, and most payloads are spared the walk.
    if len(text) > 2 * FIELDS or text.count("{") + text.count("[") > NESTING:
        leaves(body)
    return body


def _decode_leniently(text: str) -> Any:
    try:
        return _decode(text)
    except ValueError:
        return _decode(_PRINTED.sub(lambda match: "NaN" if match[1] else match[0], text))


def leaves(body: Body) -> list[Leaf]:
    """Every value that is not itself an object or a list.

    >>> [leaf[0] for leaf in leaves({"SI7021": {"Temperature": 20.6}, "Power": [5, 0]})]
    ['SI7021.Temperature', 'Power[0]', 'Power[1]']
    """
    found: list[Leaf] = []
    _walk(body, "", 1, found)
    return found


def _walk(holder: Any, path: str, depth: int, found: list[Leaf]) -> None:
    if depth > NESTING:
        raise Unreadable(f"nested more than {NESTING} deep", "nesting")
    is_list = type(holder) is list
    for key, value in enumerate(holder) if is_list else holder.items():
        name = f"{path}[{key}]" if is_list else f"{path}.{key}" if path else str(key)
        if type(value) is dict or type(value) is list:
            _walk(value, name[:NAME_CHARS], depth + 1, found)
        elif len(found) == FIELDS:
            raise Unreadable(f"more than {FIELDS} fields", "fields")
        else:
            found.append((name, holder, key, value))


def own_time(body: Body, field: str | None) -> object:
    """The value of the named time field, or of a usual one. None if there is none."""
    if field:
        return next((value for name, _, _, value in leaves(body) if name == field), None)
    if not TIME_KEYS.isdisjoint(body):
        return next(value for key, value in body.items() if key in TIME_KEYS)
    params = body.get("params")  # Shelly's notifications.
    return params.get("ts") if type(params) is dict else None


def device_of(body: Body) -> str:
    """What tells this sender from others on its topic.

    >>> device_of({"model": "Nexus-TH", "id": 42, "channel": 1, "temperature_C": 18.3})
    'channel=1,id=42,model=Nexus-TH'
    """
    if _SENDER_KEYS.isdisjoint(body):
        return ""
    return ",".join(f"{key}={body[key]}" for key in device_keys(body))[:NAME_CHARS]


def device_keys(body: Body) -> list[str]:
    return sorted(key for key in _SENDER_KEYS.intersection(body) if _names_a_device(body, key))


def _names_a_device(body: Body, key: str) -> bool:
    value, key = body[key], key.lower()
    if key in ("location", "address", "name") and not {"lat", "latitude"}.isdisjoint(body):
        return False  # For a tracker, these say where it is now.
    if type(value) is str:
        return key != "id" or "model" in body or len(value) <= LONGEST_DEVICE_ID
    if type(value) is not int or key in (
        "sensor",
        "probe",
        "room",
        "location",
    ):  # "room: 21" is a reading.
        return False
    return key not in ("id", "idx", "serial") or "model" in body or value <= LARGEST_DEVICE_ID
