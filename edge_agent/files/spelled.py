"""Messages whose times are spelled as in a spreadsheet, which a live stream never sends."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from edge_agent.files.hints import Hints
from edge_agent.files.table.clock import Clock, find_clock
from edge_agent.files.table.records import CsvRow
from edge_agent.files.table.survey import take_survey
from edge_agent.formats.objects import own_time
from edge_agent.formats.record import Record


def spelled_time(message: Record) -> str | None:
    """The text of a time that the message's decoder could not read."""
    if message.time_s is None or not math.isnan(message.time_s) or message.arrival.clock:
        return None
    written = own_time(message.body, message.arrival.dialect.time)
    return written.strip() if isinstance(written, str) else None


def find_spelling(lines: Iterable[list[Record]], hints: Hints) -> Clock | None:
    """The times are surveyed like a table's column. None if they are no dates or times of day."""
    records = (
        CsvRow(number, [text], "")
        for number, messages in enumerate(lines, 1)
        for text in filter(None, map(spelled_time, messages))
    )
    survey = take_survey(records, width=1)
    # Under a name that promises no time, a column of something else is not an error.
    return find_clock(["text"], survey, replace(hints, time=None))


def with_times(messages: Iterable[Record], clock: Clock | None) -> Iterator[Record]:
    before_s = -math.inf
    for message in messages:
        text = clock and spelled_time(message)
        if clock and text and (time_s := clock.parse(text, before_s)) is not None:
            message.time_s = before_s = time_s
        yield message
