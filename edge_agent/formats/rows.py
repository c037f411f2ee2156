"""CSV rows as they come on a stream, named by `columns` or by the last header seen."""

import re
from collections.abc import Sequence

from edge_agent.formats.caps import FIELDS
from edge_agent.formats.cells import read_rows
from edge_agent.formats.numbers import NumberStyle
from edge_agent.formats.objects import own_time
from edge_agent.formats.reader import Reader, read_time
from edge_agent.formats.record import Arrival, Dialect, Record, Unreadable
from edge_agent.formats.text import NAME
from edge_agent.formats.timestamps import EARLIEST_S, parse_time
from edge_agent.schema.catalogue import meaning_of
from edge_agent.schema.identity import device_of

_ONE_WORD = re.compile(r"\S+( ?[(\[].*)?")
_POINT, _COMMA = NumberStyle("."), NumberStyle(",")


class CsvReader(Reader):
    def __init__(self, dialect: Dialect, near_s: float | None = None) -> None:
        self._stated = dialect.columns
        self._header: list[str] = []
        self._has_rows = False

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        delimiter = next((each for each in ";\t," if each in text), None)
        text = text.rstrip(";,") or " "
        cells = next(read_rows([text], delimiter)).texts if delimiter else text.split()
        if len(cells) > FIELDS:
            raise Unreadable(f"more than {FIELDS} fields", "fields")
        numbers = [(_COMMA if "," in cell else _POINT).parse(cell) for cell in cells]
        count = sum(number is not None for number in numbers)
        if not count and delimiter and self._is_header(cells):
            self._header = cells
            return []
        # Words with a number among them are a banner, unless a delimiter says they are cells.
        if not count or (not delimiter and count < len(cells)):
            return None
        values = [cell or None if n is None else n for cell, n in zip(cells, numbers)]
        body, self._has_rows = dict(zip(self._names(values), values)), True
        time_s = read_time(arrival, own_time(body, arrival.dialect.time))
        return [Record(arrival, "text", body, time_s, device_of(body, is_row=True))]

    def _is_header(self, cells: list[str]) -> bool:
        """Among rows, "Sensor failed, retrying" is far more common than a new header."""
        is_plain = all(map(_ONE_WORD.fullmatch, cells)) and any(map(meaning_of, cells))
        if self._has_rows and cells != self._header and not is_plain:
            return False
        return len(set(cells)) == len(cells) > 1 and all(re.fullmatch(NAME, c) for c in cells)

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
