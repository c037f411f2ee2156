"""The lines that a microcontroller prints: a bare number, or `key:value` pairs."""

import math
import re

from edge_agent.formats.caps import FIELDS
from edge_agent.formats.objects import own_time
from edge_agent.formats.reader import Reader, make_record
from edge_agent.formats.record import Arrival, Body, Record, Unreadable

NAME = r"[^\W\d][\w.()\[\]%°/ -]{0,63}"
_NUMBER = r"[-+]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:e[-+]?\d{1,4})?"
_NOT_FINITE = r"[-+]?(?:nan|inf|infinity|ovf)"  # Arduino's Print writes nan, inf and ovf.
UNIT = (
    r"%(?:rh)?|[°*º]\s?[cf]?|deg(?:rees)?\s?[cf]?|[cfk]|[hkm]?pa|m?bar|psi|pp[mb]|lu?x|[ckm]?m|in"
    r"|[mk]?(?:[vag]|wh?)|hz|dbm?|m?s|m/s|km/h|rpm|m?l"
)
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,400}", re.ASCII)
_ANY_NUMBER = re.compile(_NUMBER, re.ASCII | re.IGNORECASE)
_NO_NUMBER = re.compile(_NOT_FINITE, re.IGNORECASE)
_PAIR = re.compile(
    rf"(?P<key>{NAME}?)\s{{0,8}}[:=]\s{{0,16}}(?:"
    r"(?P<moment>\d{4}-\d\d-\d\d[T ][\d:.+Z-]{5,30}|\d\d?:\d\d(?::\d\d)?)"
    rf"|(?P<number>{_NUMBER}|{_NOT_FINITE})(?:\s?(?:{UNIT})(?!\s{{0,8}}[:=]))?"
    rf"(?:\s{{1,4}}(?P<fahrenheit>{_NUMBER}|{_NOT_FINITE})\s?[°*º]F)?"  # As the DHT examples add.
    r"|(?P<word>(?:[^\W\d]|\d{1,16}[a-df-z])[\w./-]{0,63})"
    r")(?:[\s,;|&]+|$)",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(rf"({_NUMBER})\s?(?:{UNIT})", re.IGNORECASE)


def parse_number(text: str) -> float | None:
    """An int stays an int, so that it goes out as it came. None if the text is no number."""
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    if _ANY_NUMBER.fullmatch(text):
        return float(text)
    return math.nan if _NO_NUMBER.fullmatch(text) else None


def as_number(value: object) -> float | None:
    """Sketches often quote their numbers."""
    if type(value) is float or type(value) is int:
        return value
    return parse_number(value) if type(value) is str else None


class NumberReader(Reader):
    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        number = parse_number(text)
        if arrival.topic is None:
            if number is not None and arrival.dialect.columns:
                return None  # It is a row of one cell.
            if match := _WITH_UNIT.fullmatch(text):
                number = parse_number(match[1])
        return None if number is None else [Record(arrival, "bare", {"value": number})]


class PairsReader(Reader):
    """Such as `Humidity: 45.00%  Temperature: 23.5 °C, door=open`. The whole line must be pairs."""

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        body: Body = {}
        at = 0
        while at < len(text) or not body:
            match = _PAIR.match(text, at)
            if not match:
                return None
            key, number = match["key"].strip(), match["number"]
            if key in body:
                raise Unreadable(f'"{key}" comes twice, as when two lines run together')
            if len(body) == FIELDS:
                raise Unreadable(f"more than {FIELDS} fields", "fields")
            body[key] = parse_number(number) if number else match["moment"] or match["word"]
            if match["fahrenheit"]:
                body[f"{key} F"] = parse_number(match["fahrenheit"])
            at = match.end()
        return [make_record(arrival, "text", body, own_time(body, arrival.dialect.time))]
