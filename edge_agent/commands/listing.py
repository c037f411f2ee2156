"""The daemon's answers as tables for people."""

from collections.abc import Sequence
from datetime import datetime

from edge_agent.logs import printable

WIDEST = 48  # A longer cell pushes its own row along, and not the whole column.


def print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(WIDEST, max(map(len, column))) for column in zip(*cells)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def local_time(iso: str | None) -> str:
    if not iso:
        return ""
    return f"{datetime.fromisoformat(iso.replace('Z', '+00:00')).astimezone():%Y-%m-%d %H:%M:%S}"


def number(value: object, missing: str = "null") -> str:
    """
    >>> number(20.0), number([48.1234567, 11.5]), number(None)
    ('20', '48.1234567,11.5', 'null')
    """
    if isinstance(value, list):
        return ",".join(number(part, missing) for part in value)
    return f"{value:.12g}" if isinstance(value, int | float) else missing


def change(raw: object, value: object) -> str:
    return f"{number(raw, 'NaN')} -> {number(value)}"
