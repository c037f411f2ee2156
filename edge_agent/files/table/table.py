"""A table on its way through the pipeline.

Invariant: every row comes out once, in the order that it went in, whichever device it is from
and however long the pipeline holds it.
"""

import codecs
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, dropwhile, starmap, takewhile
from typing import BinaryIO

from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.input_file import InputFile
from edge_agent.files.order import backwards, is_newest_first
from edge_agent.files.recording import Recording
from edge_agent.files.survey import Survey, take_survey
from edge_agent.files.table.columns import find_columns
from edge_agent.files.table.layout import Layout
from edge_agent.files.table.rows import RowReader, RowWriter
from edge_agent.formats.cells import CsvRow, read_rows
from edge_agent.formats.record import Dialect, Record
from edge_agent.formats.result import Result
from edge_agent.pipeline import Rules

# Rows wait behind a suspect until its device reports again, which the last row of an entity in a
# Home Assistant export never does. Beyond about this much memory, the suspect is decided early.
WAITING_BYTES = 8 * 1024 * 1024
CELL_BYTES = 250  # Besides its text: its share of a row, a record and a result.

_NEARLY_A_NUMBER = re.compile(r"\W{0,2}\d[\d.,]{0,20}\D{1,12}|\W{1,2}\d[\d.,]{0,20}")


class Table(Recording):
    unit = "row"

    def __init__(self, source: InputFile, layout: Layout, rules: Rules, hints: Hints) -> None:
        super().__init__(source, rules, hints)
        self._layout = layout
        survey = take_survey(self._body("reading"), layout.width)
        if not any(any(row.texts) for row in survey.rows):
            raise Unclear("it has a header but no rows")
        self._count = survey.count
        self._columns = columns = find_columns(layout, survey, hints)
        self.times_of_day = bool(columns.time and columns.time.times_of_day)
        unread = self._unread_columns(survey)
        if not columns.numbers:
            cause = unread[0] if unread else f"it has {', '.join(columns.names)}"
            raise Unclear(f"no column holds readings; {cause}")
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
        return (result for _, result in self._decided() if result)

    def write(self, out: BinaryIO) -> None:
        layout, source = self._layout, self.source
        writer = RowWriter(self._columns, self._reader.repaired, layout.delimiter, self.tally)
        top = [
            writer.header(each) if each == layout.header else writer.remark(each)
            for each in takewhile(lambda each: each.line < layout.first_line, self._rows())
        ]
        if not layout.header:
            top.append(
                writer.header(CsvRow(0, self._columns.names, next(self._body()).end or "\n"))
            )
        rows: Iterator[str] = starmap(writer.row, self._decided())
        texts = chain(top, backwards(rows) if self._is_newest_first else rows)
        # The file's own encoding, unless it is only being looked at.
        encoding = "utf-8" if out.isatty() else source.encoding
        out.writelines(codecs.iterencode(texts, encoding, source.errors))

    def _rows(self, doing: str = "") -> Iterator[CsvRow]:
        return read_rows(self.source.text_lines(doing), self._layout.delimiter)

    def _body(self, doing: str = "") -> Iterator[CsvRow]:
        return dropwhile(lambda row: row.line < self._layout.first_line, self._rows(doing))

    def _times(self, survey: Survey) -> Iterator[tuple[str, float]]:
        if time := self._columns.time:
            parse = time.parser()
            for row in survey.rows:
                if (time_s := parse(time.text(row))) is not None:
                    yield self._columns.device(row), time_s

    def _unread_columns(self, survey: Survey) -> list[str]:
        """A remark on each column that looks meant for numbers, but holds none that can be read."""
        columns, remarks = self._columns, []
        timing = columns.time.columns if columns.time else ()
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
        if time := columns.time:
            how = [" and ".join(f'"{columns.names[at]}"' for at in time.columns), time.description]
            how.append("newest first" * self._is_newest_first)
            notes.append(f"times are from {', '.join(filter(None, how))}")
        else:
            notes.append("with no time column, each row counts as one second")
        if columns.devices:
            names = ", ".join(f'"{columns.names[at]}"' for at in columns.devices)
            notes.append(f"devices are told apart by {names}")
        for at in sorted(columns.numbers.keys() - self._reader.repaired):
            self.tally.pass_over(columns.names[at])

    def _decided(self) -> Iterator[tuple[CsvRow, Result | None]]:
        """Oldest first."""
        rows = backwards(self._body()) if self._is_newest_first else self._body()
        pipeline = self._open_pipeline(self.rules)
        waiting: deque[tuple[CsvRow, Record | None, int]] = deque()
        results: dict[int, Result] = {}  # By their line.
        waiting_bytes = 0
        for number, row in enumerate(rows, 1):
            self.source.show("repairing", number / self._count)
            if record := self._reader.read(row):
                results |= self._tallied(pipeline.push(record))
            size = CELL_BYTES * (len(row.cells) + 1) + sum(map(len, row.cells))
            waiting.append((row, record, size))
            waiting_bytes += size
            while waiting:
                row, record, size = waiting[0]
                if record and row.line not in results:
                    if waiting_bytes <= WAITING_BYTES or pipeline.sees_whole_file:
                        break
                    results |= self._tallied(pipeline.settle((record.topic, record.device)))
                waiting.popleft()
                waiting_bytes -= size
                yield row, results.pop(row.line, None)
        results |= self._tallied(self._close_pipeline(pipeline))
        yield from ((row, results.get(row.line)) for row, _, _ in waiting)
        self._check_fields()

    def _tallied(self, results: list[Result]) -> dict[int, Result]:
        for result in results:
            self.tally.add(result)
        return {result.record.line: result for result in results}
