"""CSV rows as they come on a stream, named by `columns` or by the last header seen."""

import re
from collections.abc import Sequence

from edge_agent.formats.caps import FIELDS
from edge_agent.formats.cells import read_rows
from edge_agent.formats.delimiters import DELIMITERS, best_delimiter
from edge_agent.formats.numbers import NumberStyle
from edge_agent.formats.reader import Reader, make_record, read_time
from edge_agent.formats.record import Arrival, Dialect, Record, Unreadable
from edge_agent.formats.text import NAME, parse_measure
from edge_agent.formats.timestamps import DATE_COLUMNS, EARLIEST_S, TIME_COLUMNS, parse_time
from edge_agent.formats.unit_labels import header_unit
from edge_agent.formats.zones import ZONE, stated_zone
from edge_agent.schema.catalogue import meaning_of
from edge_agent.schema.identity import plain_name

_ONE_WORD = re.compile(r"\S+( ?[(\[].*)?")
_LABELLED = re.compile(rf"{NAME}[:=]\s*[-+]?[\d.]+\s*,")
_POINT, _COMMA = NumberStyle("."), NumberStyle(",")


class CsvReader(Reader):
    is_marked = False

    def __init__(self, dialect: Dialect) -> None:
        self._stated, self._stated_time = dialect.columns, dialect.time
        self._header: list[str] = []
        self._describe(self._stated)
        self._has_rows = self._is_header_unused = False

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        if not text:
            return None
        rivals = [each for each in DELIMITERS if each in text]
        delimiter = best_delimiter(rivals, [text]) if rivals else None
        text = text.rstrip(";,") or " "
        cells = next(read_rows([text], delimiter)).texts if delimiter else text.split()
        if len(cells) > FIELDS:
            raise Unreadable(f"more than {FIELDS} fields", "fields")
        numbers = [(_COMMA if "," in cell else _POINT).parse(cell) for cell in cells]
        measures = [parse_measure(c) if n is None else None for c, n in zip(cells, numbers)]
        is_named = len(cells) == len(self._stated or self._header)
        count = len(cells) - numbers.count(None)
        if not (count or all(measures) or (is_named and any(measures))):
            return self._read_header(cells) if delimiter else None
        # Words with a number among them are a banner, unless a delimiter says they are cells.
        if not delimiter and count < len(cells):
            return None
        if not is_named and _LABELLED.match(text):
            raise Unreadable("a label has several numbers; name them with a `pattern`")
        values = [cell or None if n is None else n for cell, n in zip(cells, numbers)]
        body = dict(zip(self._names(values), values))
        units = dict(self._units) if is_named else {}
        for name, measure in zip(list(body), measures):
            if measure:
                body[name], units[name] = measure
        self._has_rows, self._is_header_unused = True, False
        record = make_record(arrival, "text", body, units, is_row=True)
        if is_named and self._time_columns:
            written = " ".join(str(body[name]) for name in self._time_columns)
            if (time_s := read_time(arrival, written, self._zone)) and time_s >= EARLIEST_S:
                record = record._replace(time_s=time_s)
        return [record]

    def _describe(self, names: Sequence[str]) -> None:
        """As in a file, a header may give units and a zone, and a date beside the time."""
        self._units = {name: unit for name in names if (unit := header_unit(name))}
        plain = {name: plain_name(ZONE.sub("", name)) for name in names}
        dates = [name for name in names if plain[name] in DATE_COLUMNS]
        times = [name for name in names if plain[name] in TIME_COLUMNS]
        if self._stated_time:
            times = [name for name in names if name == self._stated_time]
        self._time_columns = list(dict.fromkeys(dates[:1] + times[:1]))
        self._zone = stated_zone(" ".join(self._time_columns))

    def _read_header(self, cells: list[str]) -> list[Record] | None:
        """Among rows, "Sensor failed, retrying" is far more common than a new header."""
        is_plain = all(map(_ONE_WORD.fullmatch, cells)) and any(map(meaning_of, cells))
        if self._has_rows and cells != self._header and not is_plain:
            return None
        are_names = all(re.fullmatch(NAME, ZONE.sub("UTC", cell)) for cell in cells)
        if not (are_names and len(set(cells)) == len(cells) > 1):
            return None
        was_unused, self._header, self._is_header_unused = self._is_header_unused, cells, True
        self._describe(self._stated or cells)
        return None if was_unused else []  # Headers with no rows between them are something else.

    def _names(self, values: Sequence[object]) -> Sequence[str]:
        if self._stated and len(self._stated) != len(values):
            raise Unreadable(f"{len(values)} cells, where `columns` names {len(self._stated)}")
        if self._stated or len(self._header) == len(values):
            return self._stated or self._header
        return usual_names(len(values), [0] * (len(values) > 1 and is_epoch(values[0])))


def is_epoch(first_cell: object) -> bool:
    """Whether a row with no header starts with its time."""
    return (parse_time(first_cell, None) or 0) >= EARLIEST_S


def usual_names(width: int, time_columns: Sequence[int]) -> list[str]:
    """For columns that have no header.

    >>> usual_names(3, [0]), usual_names(3, [0, 1])
    (['time', 'value1', 'value2'], ['date', 'time', 'value'])
    """
    times = dict(zip(reversed(time_columns), ("time", "date")))
    values = (f"value{n}" if width - len(times) > 1 else "value" for n in range(1, width + 1))
    return [times.get(at) or next(values) for at in range(width)]
