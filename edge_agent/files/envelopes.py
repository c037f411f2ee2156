"""What a logger writes around a device's own line: the time that it came, and its MQTT topic.

zigbee2mqtt/shed {"temperature": 4.5}                       mosquitto_sub -v
2026-12-25T10:38:01+0100 shed/temperature 4.5               mosquitto_sub -F '%I %t %p'
{"tst": 1798195081, "topic": "shed/t", "payload": "4.5"}    mosquitto_sub -F %j, Node-RED
10:38:01.250 -> temperature:4.5                             Arduino's serial monitor
"""

import json
import re
from typing import Any

from edge_agent.files.dates import in_nearest_hour, parse_time_of_day
from edge_agent.formats.encodings import detect_encoding
from edge_agent.formats.objects import own_time
from edge_agent.formats.record import Arrival, Dialect, Instant
from edge_agent.formats.timestamps import on_nearest_day, parse_time

_STAMP = re.compile(
    rb"\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,:Z+-]*|[12]\d{9}(?:\.\d+)?|\d\d:\d\d:\d\d[\d.]*)"
    rb"\]?:? +(?:-> )?"
)
# A topic may hold spaces, and the log does not say where it ends. JSON shows that by its brace;
# before any other payload, the last level is taken to be one word.
_WORD = rb"[^\s,;={}\"/]"
_TOPIC = re.compile(
    rb"(?!\d+/|[#\[])(?:"
    rb"(?P<before_json>%(w)s*(?:/[^\t,;={}\"]*?)?)(?<!:) (?=\{|\[[\[{\"\]])"
    rb"|(?P<levels>%(w)s*(?:/[\w\x80-\xff .-]+?(?=/))*/%(w)s+)(?<!:) "
    rb"|(?P<word>[A-Za-z]%(w)s*)(?<!:) (?=-?[\d.]+$))" % {b"w": _WORD}
)


def split_stamp(line: bytes) -> tuple[str, bytes]:
    """The time that the line starts with, or "", and the rest."""
    match = _STAMP.match(line)
    return (match[1].decode(), line[match.end() :]) if match else ("", line)


def split_topic(line: bytes) -> tuple[str | None, bytes]:
    """
    >>> split_topic(b'zigbee2mqtt/Living room {"temperature": 19}')
    ('zigbee2mqtt/Living room', b'{"temperature": 19}')
    """
    match = _TOPIC.match(line)
    topic = match and next(filter(None, match.groups()), None)
    return (
        (topic.decode(errors="replace"), line[match.end() :]) if match and topic else (None, line)
    )


class Envelopes:
    """Opens the lines of one log, in time order."""

    def __init__(self, dialect: Dialect, *, stamped: bool, topical: bool) -> None:
        self._dialect = dialect
        self._stamped = stamped
        self._topical = topical
        self._clock: Instant | None = None

    def open(self, line: bytes) -> Arrival:
        topic = None
        if not line.isascii() and (self._topical or line.endswith(b"}")):
            line = _as_utf8(line)
        if self._stamped:
            stamp, line = split_stamp(line)
            self._set_clock(stamp)
        if line.startswith(b"{") and line.endswith(b"},"):
            line = line[:-1]  # As from a logger that never gets to close its list.
        if self._topical:
            topic, line = split_topic(line)
            line = b"" if topic and line == b"(null)" else line  # As mosquitto_sub writes no bytes.
        elif envelope := _json_envelope(line):
            self._set_clock(own_time(envelope, None))
            payload, retained = envelope["payload"], bool(envelope.get("retain"))
            if not isinstance(payload, str | None):
                payload = json.dumps(payload)
            line = (payload or "").encode(errors="replace")
            return Arrival(self._dialect, line, self._clock, envelope["topic"], retained, retained)
        return Arrival(self._dialect, line, self._clock, topic)

    def _set_clock(self, stamp: object) -> None:
        """A line with no time of its own came with the one before."""
        before, zone = self._clock, self._dialect.timezone
        if isinstance(stamp, str):
            stamp = re.sub(r"Z(?=[+-])", "", stamp)  # mosquitto_sub 2.0 writes both.
        if (wall_s := parse_time(stamp, zone)) is not None:
            wall_s = in_nearest_hour(wall_s, before.wall_s, zone) if before else wall_s
        elif isinstance(stamp, str) and (wall_s := parse_time_of_day(stamp)) is not None:
            wall_s = on_nearest_day(wall_s, before.wall_s) if before else wall_s
        if wall_s is not None:
            steady_s = before.steady_s + max(0, wall_s - before.wall_s) if before else wall_s
            self._clock = Instant(wall_s, steady_s)


def _as_utf8(line: bytes) -> bytes:
    """Line by line, since one binary payload makes a log in UTF-8 look like one from Windows."""
    text = line.decode(detect_encoding(line), "surrogateescape")
    return text.encode() if text.isprintable() else line


def _json_envelope(line: bytes) -> dict[str, Any] | None:
    if b'"topic"' not in line or b'"payload"' not in line:
        return None
    try:
        item = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_envelope = isinstance(item, dict) and "payload" in item
    return item if is_envelope and isinstance(item.get("topic", 0), str | None) else None
