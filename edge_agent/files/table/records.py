"""Cuts lines into cells. Unlike the `csv` module, it keeps each cell's quotes and spaces."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

MOST_LINES = 32  # In one record. A quote still open after that is a stray, and just a character.


class CsvRow(NamedTuple):
    """`delimiter.join(cells) + end` is the text that it came from."""

    line: int
    cells: list[str]
    end: str

    def text(self, column: int) -> str:
        """What a cell says. A short row's missing cells are empty."""
        return unquote(self.cells[column]) if column < len(self.cells) else ""

    @property
    def texts(self) -> list[str]:
        return [unquote(cell) for cell in self.cells]


def read_records(lines: Iterable[str], delimiter: str) -> Iterator[CsvRow]:
    r"""Each of `lines` has its line end.

    >>> [record.cells for record in read_records(['1, "a,\n', 'b"\n', '2,"c\n'], ",")]
    [['1', ' "a,\nb"'], ['2', '"c']]
    """
    rest, number = iter(lines), 1
    ahead: deque[str] = deque()
    while line := ahead.popleft() if ahead else next(rest, ""):
        text, extra = line.rstrip("\r\n"), 0
        cells = _split(text, delimiter) if '"' in text else text.split(delimiter)
        if cells is None:
            ahead.extend(islice(rest, MOST_LINES - len(ahead)))
            cells, extra = _close_quote(line, ahead, delimiter) or (text.split(delimiter), 0)
            for _ in range(extra):
                line = ahead.popleft()
        yield CsvRow(number, cells, line[len(line.rstrip("\r\n")) :])
        number += 1 + extra


def _close_quote(text: str, ahead: Iterable[str], delimiter: str) -> tuple[list[str], int] | None:
    """The cells, and how many more lines it took to end them."""
    for count, line in enumerate(ahead, 1):
        text += line
        if '"' in line and (cells := _split(text.rstrip("\r\n"), delimiter)):
            return cells, count
    return None


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    d = re.escape(delimiter)
    return re.compile(rf'( *"[^"]*(?:""[^"]*)*" *|(?! *")[^{d}\r\n]*)({d}|\Z)')


def _split(text: str, delimiter: str) -> list[str] | None:
    """None if a quote is left open."""
    pattern, cells, at = _cell_pattern(delimiter), [], 0
    while match := pattern.match(text, at):
        cells.append(match[1])
        if not match[2]:
            return cells
        at = match.end()
    return None


def unquote(cell: str) -> str:
    text = cell.strip()
    if text[:1] == '"' == text[-1:]:
        return text[1:-1].replace('""', '"').strip()
    return text


def rewrite(cell: str, text: str, delimiter: str) -> str:
    """New text in the quotes and spaces of an old cell.

    >>> rewrite(' "85"', "20.2", ","), rewrite("85", "20,2", ",")
    (' "20.2"', '"20,2"')
    """
    before, old, after = cell.partition(cell.strip()) if cell.strip() else ("", "", "")
    if old[:1] == '"' or any(char in text for char in (delimiter, '"', "\r", "\n")):
        text = '"' + text.replace('"', '""') + '"'
    return before + text + after
