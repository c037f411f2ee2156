"""A table on its way through the pipeline.

Invariant: every record comes out once, in the order that it went in, whichever device it is from
and however long the pipeline holds it.
"""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, takewhile
from typing import BinaryIO

from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.order import backwards, is_newest_first
from edge_agent.files.progress import ProgressBar
from edge_agent.files.recording import Recording
from edge_agent.files.source import Source
from edge_agent.files.table.columns import find_columns
from edge_agent.files.table.layout import Layout
from edge_agent.files.table.records import CsvRow, read_records
from edge_agent.files.table.rows import Row, RowReader
from edge_agent.files.table.survey import Survey, take_survey
from edge_agent.files.table.writer import RowWriter
from edge_agent.formats.record import Dialect, Record
from edge_agent.formats.result import Result
from edge_agent.pipeline import Rules

# Rows wait behind a suspect until its device reports again, which the last row of an entity in a
# Home Assistant export never does. Beyond about this much memory, the suspect is decided early.
WAITING_BYTES = 8 * 1024 * 1024
CELL_BYTES = 250  # Besides its text: its share of a row, a message and a result.

_NEARLY_A_NUMBER = re.compile(r"\W{0,2}\d[\d.,]{0,20}\D{1,12}|\W{1,2}\d[\d.,]{0,20}")


class Table(Recording):
    unit = "row"

    def __init__(
        self, source: Source, layout: Layout, rules: Rules, hints: Hints, progress: ProgressBar
    ) -> None:
        super().__init__(source, rules, hints, progress)
        self._layout = layout
        survey = take_survey(self._track("reading", self._body()), layout.width)
        if not any(any(record.texts) for record in survey.rows):
            raise Unclear("it has a header but no rows")
        self._count = survey.count
        self._columns = columns = find_columns(layout, survey, hints)
        self.times_of_day = bool(columns.clock and columns.clock.times_of_day)
        unread = self._unread_columns(survey)
        if not columns.numbers:
            if unread:
                raise Unclear(f"no column holds readings; {unread[0]}")
            raise Unclear(f"no column holds readings; it has {', '.join(columns.names)}")
        self._reader = RowReader(columns, Dialect(source.name), self.tally)
        self._reader.choose_columns(rules, survey.rows)
        self._is_newest_first = is_newest_first(self._times(survey))
        self._describe()
        self.tally.notes += unread
        if not self._reader.repaired:
            self._check_fields()
            names = ", ".join(self.tally.untouched)
            mend = unread[0] if unread else "use --fields"
            raise Unclear(f"nothing to repair, since {names} would pass untouched; {mend}")

    def results(self) -> Iterator[Result]:
        return (row.result for row in self._rows() if row.result)

    def write(self, out: BinaryIO) -> None:
        layout, source = self._layout, self.source
        writer = RowWriter(self._columns, self._reader.repaired, layout.delimiter, self.tally)
        top = [
            writer.header(each) if each == layout.header else writer.remark(each)
            for each in takewhile(lambda each: each.line < layout.first_line, self._records())
        ]
        if not layout.header:
            top.append(
                writer.header(CsvRow(0, self._columns.names, next(self._body()).end or "\n"))
            )
        rows: Iterator[str] = map(writer.row, self._rows())
        # The file's own encoding, unless it is only being looked at.
        encoding, mark = ("utf-8", b"") if out.isatty() else (source.encoding, source.mark)
        out.write(mark)
        for text in chain(top, backwards(rows) if self._is_newest_first else rows):
            out.write(text.encode(encoding, source.errors))

    def _records(self) -> Iterator[CsvRow]:
        return read_records(self.source.text_lines(), self._layout.delimiter)

    def _body(self) -> Iterator[CsvRow]:
        return dropwhile(lambda record: record.line < self._layout.first_line, self._records())

    def _times(self, survey: Survey) -> Iterator[tuple[str, float]]:
        clock, before_s = self._columns.clock, -math.inf
        for record in survey.rows if clock else ():
            if clock and (time_s := clock.parse(clock.text(record), before_s)) is not None:
                yield self._columns.device(record), time_s
                before_s = time_s

    def _unread_columns(self, survey: Survey) -> list[str]:
        """A remark on each column that looks meant for numbers, but holds none that can be read."""
        columns, remarks = self._columns, []
        timing = columns.clock.columns if columns.clock else ()
        for at, name in enumerate(columns.names[: columns.modified]):
            if at in columns.numbers or at in timing or at in columns.devices:
                continue
            texts = [text for text in survey.column(at) if _NEARLY_A_NUMBER.fullmatch(text)]
            if len(texts) * 2 > len(survey.column(at)):
                line = survey.line_of(at, texts[0])
                remarks.append(f'"{name}" is read as text, since line {line} has "{texts[0]}"')
        return remarks

    def _describe(self) -> None:
        columns, notes = self._columns, self.tally.notes
        if self._layout.header and (above := self._layout.header.line - 1):
            notes.append(f"the header is on line {above + 1}")
        if clock := columns.clock:
            how = [" and ".join(f'"{columns.names[at]}"' for at in clock.columns), clock.spelling]
            how.append("newest first" * self._is_newest_first)
            notes.append(f"times are from {', '.join(filter(None, how))}")
        else:
            notes.append("with no time column, each row counts as one second")
        if columns.devices:
            names = ", ".join(f'"{columns.names[at]}"' for at in columns.devices)
            notes.append(f"devices are told apart by {names}")
        for at in sorted(columns.numbers.keys() - self._reader.repaired):
            self.tally.pass_over(columns.names[at])

    def _rows(self) -> Iterator[Row]:
        """Oldest first."""
        records = backwards(self._body()) if self._is_newest_first else self._body()
        records = self._progress.track("repairing", records, lambda n: min(1, n / self._count))
        pipeline = self._open_pipeline(self._rules)
        waiting: deque[tuple[Row, Record | None, int]] = deque()
        waiting_bytes = 0
        for record in records:
            row = Row(record, {})
            if message := self._reader.read(row):
                self._deliver(pipeline.push(message))
            size = CELL_BYTES * (len(record.cells) + 1) + sum(map(len, record.cells))
            waiting.append((row, message, size))
            waiting_bytes += size
            while waiting:
                row, message, size = waiting[0]
                if message and not row.result:
                    if waiting_bytes <= WAITING_BYTES or pipeline.sees_whole_file:
                        break
                    self._deliver(pipeline.settle((message.topic, message.device)))
                waiting.popleft()
                waiting_bytes -= size
                yield row
        self._deliver(self._close_pipeline(pipeline))
        yield from (row for row, _, _ in waiting)
        self._check_fields()

    def _deliver(self, results: Iterable[Result]) -> None:
        for result in results:
            # The row lets go of its message's way back to it, so that no cycle needs collecting.
            result.record.row.result, result.record.row = result, None
            self.tally.add(result)
