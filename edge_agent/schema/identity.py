"""Which keys tell apart the devices that share a topic, a serial line or a table."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

DEVICE_CHARS = 256
# Without a `model`, an `id` beyond these is more likely a message's number or UUID.
LARGEST_ID = 255
LONGEST_ID = 24
LONGEST_BUS = 32  # As on RS-485. An `id` that counts up through more values numbers the packets.
SHORTEST_WRAP = 100  # A packet number runs through more values than this before it starts again.

_KEYS = {"model", "id", "idx", "serial", "channel", "name", "address", "addr", "mac", "sid", "src"}
_KEYS |= {"device", "device_id", "device_name", "node", "node_id", "sensor_id", "station_id"}
_KEYS |= {"dev_eui", "entity_id"}
# With a number, these hold a reading: "room: 21".
_KEYS_IF_TEXT = {"sensor", "sensor_name", "probe", "room", "location", "station", "host"}
# In rows, such as those of Home Assistant's export, one cell may say what the others measure.
SUBJECTS: tuple[str, ...] = ("entity_id", "statistic_id", "field", "metric", "variable")
SUBJECTS += ("parameter", "topic", "sensor", "series", "measurement", "name", "type")

# An object's keys are compared as programs spell them, and a table's in any spelling.
_OBJECT_KEYS = _KEYS | _KEYS_IF_TEXT | {"ID", "Id", "Name", "Device"}
_OBJECT_KEYS |= {"deviceId", "deviceName", "nodeId", "sensorId"}

_IS_THERMOSTAT = re.compile("setpoint|system_mode|local_temperature|linkquality")


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """
    >>> plain_name(" Entity ID"), plain_name("Time (ms)"), plain_name("deviceId")
    ('entity_id', 'time_ms', 'device_id')
    """
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_device_key(key: str, *, is_text: bool) -> bool:
    name = plain_name(key)
    return name in _KEYS or (is_text and (name in _KEYS_IF_TEXT or name in SUBJECTS))


def device_keys(body: Mapping[str, object], *, is_row: bool = False) -> list[str]:
    return sorted(k for k in (body if is_row else body.keys() & _OBJECT_KEYS) if _names(body, k))


def device_of(body: Mapping[str, object], *, is_row: bool = False) -> str:
    """
    >>> device_of({"model": "Nexus-TH", "id": 42, "channel": 1, "temperature_C": 18.3})
    'channel=1,id=42,model=Nexus-TH'
    """
    if not is_row and _OBJECT_KEYS.isdisjoint(body):
        return ""
    return device_name((key, body[key]) for key in device_keys(body, is_row=is_row))


def device_name(pairs: Iterable[tuple[str, object]]) -> str:
    return ",".join(f"{key}={value}" for key, value in pairs)[:DEVICE_CHARS]


def _names(body: Mapping[str, object], key: str) -> bool:
    value, name = body[key], key.lower()
    if not is_device_key(key, is_text=type(value) is str):
        return False
    if name in ("location", "address", "name") and not {"lat", "latitude"}.isdisjoint(body):
        return False  # For a tracker, these say where it is now.
    if name == "sensor" and any(map(_IS_THERMOSTAT.search, body)):
        return False  # It says which of its own probes a thermostat goes by.
    if type(value) is str:
        return name != "id" or "model" in body or len(value) <= LONGEST_ID
    may_count_messages = name in ("id", "idx", "serial") and "model" not in body
    return type(value) is int and not (may_count_messages and value > LARGEST_ID)


def sender_of(body: Mapping[str, object], device: str) -> dict[str, object]:
    """The entries of `body` that make up the name of its device."""
    keys = device_keys(body, is_row=True)
    return {key: body[key] for key in keys if f",{key}={body[key]}," in f",{device},"}


def number_key(body: Mapping[str, object]) -> str | None:
    """The key that may number either the devices or the packets."""
    for key in ("id", "ID", "Id"):
        if key in body and type(body[key]) is int and "model" not in body:
            return key
    return None


class PacketNumbers:
    """Devices that are polled in turn count up too, but they soon start again."""

    __slots__ = ("_last", "_needed", "_rises")

    def __init__(self) -> None:
        self._last: int | None = None
        self._rises, self._needed = 0, LONGEST_BUS

    def are_proven_by(self, number: int) -> bool:
        last, self._last = self._last, number
        if last is not None and (number > last or (last, number) == (LARGEST_ID, 0)):
            self._rises += 1
        elif last is not None and number < last and self._rises < SHORTEST_WRAP:
            self._rises, self._needed = 0, max(self._needed, self._rises + LONGEST_BUS // 2)
        return self._rises >= self._needed
