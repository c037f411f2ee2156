"""Finds the table in a file: its delimiter, and its header among any title rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from edge_agent.files.dates import parse_moment, parse_time_of_day
from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.table.numbers import is_numeric
from edge_agent.files.table.records import CsvRow, read_records
from edge_agent.formats.caps import FIELDS
from edge_agent.schema.catalogue import meaning_of

DELIMITERS = "\t;|,"  # The comma is last, since it also turns up inside the cells of the others.
NEARLY = 0.7  # A delimiter that fits this share of what the best one fits is still a rival.
TRIAL_LINES = 20
NO_VALUE = frozenset(("", "-", "--", "?", "na", "n/a", "nan", "null", "none")) | {
    "unavailable",
    "unknown",
}

_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")


@dataclass(frozen=True, slots=True)
class Layout:
    delimiter: str
    width: int
    header: CsvRow | None
    first_line: int  # The lines before it are the header and whatever stands above that.


def find_layout(lines: Sequence[str], hints: Hints) -> Layout | None:
    """None if these first lines of a file are no table."""
    delimiter = _delimiter(lines, hints)
    records = [record for record in read_records(lines, delimiter) if any(record.texts)]
    if not records:
        return None
    body = records[len(records) // 2 :]  # Clear of the titles.
    ((width, _),) = Counter(len(record.cells) for record in body).most_common(1)
    if width > FIELDS:
        raise Unclear(f"it has more than {FIELDS} columns")
    columns = [n for n in range(width) if _holds_values([record.text(n) for record in body])]
    if not columns:
        return Layout(delimiter, width, records[0], records[0].line + 1) if width > 1 else None
    start = _first_data_row(records, columns)
    headers = [record for record in records[:start] if _could_be_header(record, columns)]
    if headers:
        header = max(headers, key=lambda record: _header_score(record, width))
        return Layout(delimiter, len(header.cells), header, header.line + 1)
    if start and 1 < len(records[start - 1].cells) <= columns[-1]:
        above = records[start - 1]
        raise Unclear(
            f"line {above.line} names {len(above.cells)} columns, but the rows have {width} cells; "
            "name every column, and put numbers with a decimal comma in quotes"
        )
    first = next((each for each in records if len(each.cells) == width), records[0])
    return Layout(delimiter, width, None, first.line) if width > 1 else None


def _delimiter(lines: Sequence[str], hints: Hints) -> str:
    filled = [line for line in lines if line.strip()]
    if len(filled) > 1 and all(_DECIMAL_COMMA.fullmatch(line.strip()) for line in filled[1:]):
        example = next((line.strip() for line in filled[1:] if "," in line), None)
        if hints.decimal_mark == ",":
            return ";"
        if example and "," not in filled[0] and not hints.decimal_mark:
            raise Unclear(
                f'"{example}" could be one number or two; '
                "give --decimal comma for one, or --decimal point for two"
            )
    fits = {delimiter: _rows_fitted(filled, delimiter) for delimiter in DELIMITERS}
    best = max(fits.values())
    if best * 2 < len(filled[len(filled) // 2 :]):
        return ","  # One column.
    rivals = [delimiter for delimiter, rows in fits.items() if rows >= NEARLY * best]
    return max(rivals, key=lambda delimiter: _values_freed(filled[-TRIAL_LINES:], delimiter))


def _values_freed(lines: Sequence[str], delimiter: str) -> int:
    """A mark that only turns up in the notes leaves the times and numbers stuck together."""
    return sum(sum(map(_is_value, record.texts)) for record in read_records(lines, delimiter))


def _rows_fitted(lines: Sequence[str], delimiter: str) -> int:
    records = read_records(lines[len(lines) // 2 :], delimiter)
    return sum(len(record.cells) > 1 for record in records)


def _is_value(text: str) -> bool:
    if is_numeric(text) or parse_time_of_day(text) is not None:
        return True
    return any(parse_moment(text, order, None) is not None for order in ("dmy", "mdy"))


def _is_name(text: str) -> bool:
    return text.lower() not in NO_VALUE and not _is_value(text)


def _holds_values(texts: Sequence[str]) -> bool:
    return sum(map(_is_value, texts)) * 2 >= max(1, len(set(filter(_is_name, texts))) * 2)


def _first_data_row(records: Sequence[CsvRow], columns: Sequence[int]) -> int:
    """The first of two in a row, since export details above a table can hold numbers too."""

    def is_data(record: CsvRow) -> bool:
        texts = [record.text(column) for column in columns]
        return any(map(_is_value, texts)) and not any(map(_is_name, texts))

    pairs = enumerate(pairwise(map(is_data, records)))
    return next((at for at, pair in pairs if all(pair)), len(records) - 1)


def _could_be_header(record: CsvRow, columns: Sequence[int]) -> bool:
    """It may leave an index unnamed, or name its columns by numbers such as depths."""
    names = sum(_is_name(record.text(column)) for column in columns)
    if len(record.cells) <= columns[-1] or not names:
        return False
    return names * 2 > len(columns) or not _is_value(record.text(columns[0]))


def _header_score(record: CsvRow, width: int) -> int:
    """Titles, units and group names have fewer different words, and fewer that are known."""
    names = set(filter(_is_name, record.texts[:width]))
    known = sum(meaning_of(name) is not None for name in names)
    return len(names) + known + width * (len(record.cells) == width)
