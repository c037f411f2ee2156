"""Chooses the delimiter of a CSV line or table.

`csv.Sniffer` goes by how steadily a character recurs, and so takes a decimal comma for one.
"""

from collections.abc import Sequence

from edge_agent.formats.caps import NAME_CHARS
from edge_agent.formats.cells import read_rows
from edge_agent.formats.dates import is_date, is_time_of_day
from edge_agent.formats.numbers import is_numeric

DELIMITERS = "\t;|,"  # The comma is last, since it also turns up inside the cells of the others.


def best_delimiter(rivals: Sequence[str], lines: Sequence[str]) -> str:
    """A mark that only turns up in the notes leaves the times and numbers stuck together.

    >>> best_delimiter(";,", ["20,5;40,1"]), best_delimiter(";,", ["20.5,40,ok; dry"])
    (';', ',')
    """

    def values_freed(delimiter: str) -> int:
        return sum(sum(map(is_value, row.texts)) for row in read_rows(lines, delimiter))

    return max(rivals, key=values_freed) if len(rivals) > 1 else rivals[0]


def is_value(text: str) -> bool:
    return len(text) <= NAME_CHARS and (is_numeric(text) or is_time_of_day(text) or is_date(text))
