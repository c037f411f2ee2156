"""Lines that the user describes by a regular expression, whose named groups are the fields."""

from typing import Any

from edge_agent.formats.reader import Reader, make_record
from edge_agent.formats.record import Arrival, Dialect, Record, Unreadable
from edge_agent.formats.text import parse_reading

SEARCH_S = 0.02  # A thousand times what a sound pattern takes, and too short to delay other inputs.


def compile_pattern(text: str) -> Any:
    """Unlike `re`, the `regex` module can be told when to give up. Raises ValueError."""
    import regex  # Spares others its memory.

    try:
        pattern = regex.compile(text)
    except (regex.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a valid regular expression: {error}") from None
    if not pattern.groupindex:
        raise ValueError(r"name each field with a group, as in 'R(?P<distance>\d+)'")
    return pattern


class PatternReader(Reader):
    def __init__(self, dialect: Dialect) -> None:
        self._pattern = compile_pattern(dialect.pattern or "")

    def read(self, arrival: Arrival, text: str) -> list[Record] | None:
        try:
            match = self._pattern.search(text, timeout=SEARCH_S)
        except TimeoutError:
            raise Unreadable("`pattern` takes too long on it; avoid a repeat in a repeat") from None
        groups = match.groupdict("") if match else {}
        body = {name: _value(each.strip()) for name, each in groups.items() if each.strip()}
        return [make_record(arrival, "text", body)] if body else None


def _value(text: str) -> object:
    """A scale pads between the sign and the digits."""
    number = parse_reading(text[0] + text[1:].lstrip() if text[0] in "+-" else text)
    return text if number is None else number
