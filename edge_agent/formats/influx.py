"""InfluxDB's line protocol: `measurement,tag=value field=1.5,count=3i 1798195081000000000`."""

import math
import re
from collections.abc import Mapping

from edge_agent.formats.caps import FIELDS
from edge_agent.formats.reader import Reader, read_time
from edge_agent.formats.record import Arrival, Body, Record, Series, Unreadable
from edge_agent.formats.text import parse_number

_NAME = r"(?:\\.|[^\\ ,=])+"
_VALUE = r'"(?:\\.|[^\\"])*"|[^ ,"]+'
_KEY = re.compile(rf"((?:\\.|[^\\ ,=])+)((?:,{_NAME}={_NAME})*) ")
_TAG = re.compile(rf",({_NAME})=({_NAME})")
_FIELD = re.compile(rf"({_NAME})=({_VALUE})(,|$| (-?\d{{1,19}})$)", re.ASCII)
_INTEGER = re.compile(r"(-?\d{1,20})([iu])", re.ASCII)
_BOOLEANS = dict.fromkeys(("t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("f", "F", "false", "False", "FALSE"), False)
_ESCAPED = re.compile(r"\\([ ,=])")
_ESCAPED_IN_STRING = re.compile(r'\\(["\\])')


class InfluxReader(Reader):
    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        if "=" not in text or not (parsed := parse_line(text)):
            return None
        series, body = parsed
        time_s = read_time(arrival, series.timestamp or None)
        return [Record(arrival, "influx", body, time_s, series.key, series=series)]


def parse_line(line: str) -> tuple[Series, Body] | None:
    """None if the line is not line protocol.

    >>> series, fields = parse_line(r'air,room=the\\ shed temp=20.5,n=3i,note="ok" 1798195081')
    >>> series.tags, fields
    ({'room': 'the shed'}, {'temp': 20.5, 'n': 3, 'note': 'ok'})
    """
    key = _KEY.match(line)
    if not key:
        return None
    body: Body = {}
    suffixes, at = {}, key.end()
    while match := _FIELD.match(line, at):
        name, text, at = _unescape(match[1]), match[2], match.end()
        if integer := _INTEGER.fullmatch(text):
            body[name], suffixes[name] = int(integer[1]), integer[2]
        elif text.startswith('"'):
            body[name] = _ESCAPED_IN_STRING.sub(r"\1", text[1:-1])
        elif (value := _BOOLEANS.get(text, parse_number(text))) is not None:
            body[name] = value
        else:
            return None
        if len(body) > FIELDS:
            raise Unreadable(f"more than {FIELDS} fields", "fields")
        if match[3] != ",":
            tags = {_unescape(name): _unescape(value) for name, value in _TAG.findall(key[2])}
            return Series(key[0][:-1], _unescape(key[1]), tags, suffixes, match[4] or ""), body
    return None


def _unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text)


def escape(name: str, special: str = " ,=") -> str:
    """A name as the protocol needs it. It has no way to write a line break or a last backslash."""
    name = re.sub(r"[\x00-\x1f\\]", "_", name) or "_"
    return "".join(f"\\{char}" if char in special else char for char in name)


def format_line(
    key: str, fields: Mapping[str, object], suffixes: Mapping[str, str], timestamp: str
) -> str:
    """Null fields are left out. A number is a float unless `suffixes` says otherwise."""
    written = (
        f"{escape(name)}={_format_value(value, suffixes.get(name, ''))}"
        for name, value in fields.items()
        if value is not None and not (isinstance(value, float) and not math.isfinite(value))
    )
    return f"{key} {','.join(written)} {timestamp}"


def _format_value(value: object, suffix: str) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return f"{round(value)}{suffix}" if suffix else repr(value)
    text = re.sub(r'(["\\])', r"\\\1", str(value))
    return '"' + re.sub(r"[\r\n]", " ", text) + '"'
