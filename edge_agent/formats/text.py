"""The lines that a microcontroller prints: a bare number, `key:value` pairs, or a CSV row."""

import math
import re
from collections.abc import Sequence

from edge_agent.formats.caps import FIELDS
from edge_agent.formats.record import Body, Unreadable
from edge_agent.formats.timestamps import EARLIEST_S, parse_time
from edge_agent.schema.catalogue import meaning_of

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
    r"(?P<key>[^\W\d][\w.()\[\]%°/ -]{0,63}?)\s{0,8}[:=]\s{0,16}(?:"
    r"(?P<moment>\d{4}-\d\d-\d\d[T ][\d:.+Z-]{5,30}|\d\d?:\d\d(?::\d\d)?)"
    rf"|(?P<number>{_NUMBER}|{_NOT_FINITE})(?:\s?(?:{UNIT})(?!\s{{0,8}}[:=]))?"
    rf"(?:\s{{1,4}}(?P<fahrenheit>{_NUMBER}|{_NOT_FINITE})\s?[°*º]F)?"  # As the DHT examples add.
    r"|(?P<word>(?:[^\W\d]|\d{1,16}[a-df-z])[\w./-]{0,63})"
    r")(?:[\s,;|&]+|$)",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(rf"({_NUMBER})\s?(?:{UNIT})", re.IGNORECASE)
_ONE_WORD = re.compile(r"\S+( ?[(\[].*)?")
_COLUMN_NAME = re.compile(r"[^\W\d][\w.()\[\]%°/ -]{0,63}")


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


def parse_measure(text: str) -> float | None:
    """A number with its unit, which is dropped.

    >>> parse_measure("23.5 °C")
    23.5
    """
    match = _WITH_UNIT.fullmatch(text)
    return parse_number(match[1]) if match else None


def parse_pairs(line: str) -> Body | None:
    """The pairs, or None unless the whole line is pairs. A unit after a number is dropped.

    >>> parse_pairs("Humidity: 45.00%  Temperature: 23.5 °C, door=open")
    {'Humidity': 45.0, 'Temperature': 23.5, 'door': 'open'}
    """
    body: Body = {}
    at = 0
    while at < len(line):
        match = _PAIR.match(line, at)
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
    return body


def value_names(count: int) -> list[str]:
    """For columns that have no header."""
    return ["value"] if count == 1 else [f"value{n}" for n in range(1, count + 1)]


class Rows:
    """Reads CSV rows, naming their cells by the stated columns or by the last header seen.

    >>> rows = Rows()
    >>> rows.parse("20.5,40"), rows.parse("temp;hum"), rows.parse("20,5;40")
    ({'value1': 20.5, 'value2': 40}, None, {'temp': 20.5, 'hum': 40})
    """

    def __init__(self, columns: Sequence[str] = ()) -> None:
        self._stated = list(columns)
        self._header: list[str] = []
        self._has_rows = False

    def parse(self, line: str) -> Body | None:
        """The row's fields, or None for a header."""
        delimiter = next((each for each in ";\t," if each in line), None)
        cells = [cell.strip().strip('"') for cell in line.rstrip(";,").split(delimiter)]
        if len(cells) > FIELDS:
            raise Unreadable(f"more than {FIELDS} fields", "fields")
        numbers = [parse_number(cell.replace(",", ".")) for cell in cells]
        count = sum(number is not None for number in numbers)
        if not count and delimiter and self._is_header(cells):
            self._header = cells
            return None
        # Words with a number among them are a banner, unless a delimiter says they are cells.
        if not count or (not delimiter and count < len(cells)):
            raise Unreadable("no reading in it")
        values = [cell or None if n is None else n for cell, n in zip(cells, numbers)]
        self._has_rows = True
        return dict(zip(self._names(values), values))

    def _is_header(self, cells: list[str]) -> bool:
        """Among rows, "Sensor failed, retrying" is far more common than a new header."""
        is_plain = all(map(_ONE_WORD.fullmatch, cells)) and any(map(meaning_of, cells))
        if self._has_rows and cells != self._header and not is_plain:
            return False
        return len(set(cells)) == len(cells) > 1 and all(map(_COLUMN_NAME.fullmatch, cells))

    def _names(self, values: Sequence[object]) -> list[str]:
        if self._stated and len(self._stated) != len(values):
            raise Unreadable(f"{len(values)} cells, where `columns` names {len(self._stated)}")
        if self._stated or len(self._header) == len(values):
            return self._stated or self._header
        timed = len(values) > 1 and (parse_time(values[0], None) or 0) >= EARLIEST_S
        names = value_names(len(values) - timed)
        return ["time", *names] if timed else names
