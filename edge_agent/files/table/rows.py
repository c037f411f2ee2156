"""Turns a table's rows into records, and writes them back with the repairs and the raw values."""

import math
import re
from collections.abc import Sequence

from edge_agent.files.table.columns import MODIFIED, RAW_PREFIX, Columns, unused_name
from edge_agent.files.table.layout import NO_VALUE
from edge_agent.files.tally import Tally
from edge_agent.formats.cells import CsvRow, rewrite, unquote
from edge_agent.formats.record import Arrival, Body, Dialect, Record
from edge_agent.formats.result import Result
from edge_agent.pipeline import Rules
from edge_agent.pipeline.fields import sighting
from edge_agent.pipeline.positions import ACCURACY_KEYS
from edge_agent.schema.catalogue import longitude_key, position_name

_QUALITY_KEYS = (*ACCURACY_KEYS, "hdop")
_FOOTER = re.compile(r"(grand )?(totals?|sum|average|mean|min(imum)?|max(imum)?):?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
# What a spreadsheet would run or work out. A sign alone makes no formula of "-3 dBm" or "+01:00".
_FORMULA = r"=.|[-+@].{0,200}?[(|!]|[-+][\d.]{1,30}[-+*/^]\d"
_IS_FORMULA = re.compile(_FORMULA, re.DOTALL)


class RowReader:
    """A row or a cell that is not understood is left as it is, and the tally hears of it."""

    def __init__(self, columns: Columns, dialect: Dialect, tally: Tally) -> None:
        self._columns = columns
        self._arrival = Arrival(dialect, b"")
        self._tally = tally
        self._parse_time = columns.time.parser() if columns.time else None
        self.repaired: list[int] = []  # The columns that go to the pipeline.
        self._quality: dict[int, str] = {}  # Those that only say how good a fix is.

    def choose_columns(self, rules: Rules, sample: list[CsvRow]) -> None:
        """The header is written before any row, so the rules are asked now what they repair."""
        columns, chosen = self._columns, set[int]()
        for device, row in {columns.device(row): row for row in sample}.items():
            record = Record(self._arrival, "text", {}, device=device)
            fields = {columns.field(row, at): at for at in columns.numbers}
            for name, at in fields.items():
                lon = longitude_key(name, dict(fields))
                seen = sighting(record, position_name(name) if lon else name, is_position=bool(lon))
                if rules.describe(seen).is_repaired:
                    chosen |= {at, fields[lon or name]}
        if columns.subject is not None and columns.value in columns.numbers:
            chosen.add(columns.value)  # The sample may have missed a subject that is repaired.
        self.repaired = sorted(chosen)
        names = {at: columns.names[at].lower() for at in columns.numbers.keys() - chosen}
        self._quality = {at: name for at, name in names.items() if name in _QUALITY_KEYS}

    def read(self, row: CsvRow) -> Record | None:
        """None if the row holds nothing to repair."""
        columns, time_s = self._columns, None
        width = len(columns.names)
        if len(row.cells) != width and any(row.texts[width:]):
            return self._leave("rows with more cells than the header", row)
        if columns.time and self._parse_time:
            if (time_s := self._parse_time(columns.time.text(row))) is None:
                return self._leave("rows without a readable time", row)
        elif _FOOTER.fullmatch(row.text(0)):
            return self._leave("rows of totals", row)
        if not (body := self._numbers(row)):
            return None
        return Record(self._arrival, "text", body, time_s, columns.device(row), line=row.line)

    def _numbers(self, row: CsvRow) -> Body:
        columns, body = self._columns, {}
        for at in self.repaired:
            text = row.text(at)
            if (number := columns.numbers[at].parse(text)) is not None:
                body[columns.field(row, at)] = number
            elif text:
                is_state = columns.subject is not None and at == columns.value
                if is_state and text.lower() not in NO_VALUE:
                    self._tally.pass_over(columns.field(row, at))
                what = "unreadable numbers" if _DIGIT.search(text) else "cells with no number"
                self._tally.leave(f"{what}, left as they are", row.line, text)
        for at, name in self._quality.items():
            number = columns.numbers[at].parse(row.text(at))
            if body and number is not None and -math.inf < number < math.inf:
                body[name] = number
        return body

    def _leave(self, what: str, row: CsvRow) -> Record | None:
        if any(row.texts):
            self._tally.leave(f"{what}, left as they are", row.line, ",".join(row.texts))
        return None


class RowWriter:
    """A file that was cleaned before keeps its flags and its first raw values.

    Text stays text: a cell that a spreadsheet would take for a formula gets a leading apostrophe.
    Every other cell that is not repaired is written byte for byte.
    """

    def __init__(
        self, columns: Columns, repaired: Sequence[int], delimiter: str, tally: Tally
    ) -> None:
        self._tally = tally
        self._may_hold_formula = re.compile(
            rf'(?:^|{re.escape(delimiter)})[\s"]*(?:{_FORMULA})', re.DOTALL
        ).search
        self._columns = columns
        self._delimiter = delimiter
        self._width = len(columns.names)
        self._repaired = repaired
        self._needing_raw = [at for at in repaired if at not in columns.raws]

    def header(self, row: CsvRow) -> str:
        names = list(self._columns.names)
        added = [MODIFIED] * (self._columns.modified is None)
        for name in added + [RAW_PREFIX + names[at] for at in self._needing_raw]:
            names.append(unused_name(name, names))
        cells = [rewrite(row.cells[-1], name, self._delimiter) for name in names[self._width :]]
        return self._line(row, row.cells + cells)

    def remark(self, row: CsvRow) -> str:
        """A title, a comment or a blank line."""
        return self._line(row, row.cells)

    def row(self, row: CsvRow, result: Result | None) -> str:
        columns, width = self._columns, self._width
        if result is None and (len(row.cells) == 1 < width or not any(row.texts)):
            return self.remark(row)
        cells = row.cells[:width] + [""] * (width - len(row.cells))
        repairs, numbers = (result.repairs, result.record.body) if result else ([], {})
        places = {columns.field(row, at): at for at in self._repaired}
        finite = {at for name, at in places.items() if abs(numbers.get(name, math.inf)) < math.inf}
        added = [cells[at] if at in finite else "" for at in self._needing_raw]
        if columns.modified is None:
            added.insert(0, "1" if repairs else "0")
        elif repairs:
            cells[columns.modified] = "1"
        for repair in repairs:
            for name, part in repair.parts(repair.decision.value):
                if (at := places.get(name)) is not None and part != numbers[name]:
                    text = "" if part is None else columns.numbers[at].format(part, row.text(at))
                    cells[at] = rewrite(cells[at], text, self._delimiter)
        # Cells beyond the header go last, so that `modified` stays under its name.
        return self._line(row, cells + added + row.cells[width:])

    def _line(self, row: CsvRow, cells: list[str]) -> str:
        line = self._delimiter.join(cells)
        if self._may_hold_formula(line):
            line = self._delimiter.join(self._as_text(row, cell) for cell in cells)
        return line + row.end

    def _as_text(self, row: CsvRow, cell: str) -> str:
        if not _IS_FORMULA.match(text := unquote(cell)):
            return cell
        self._tally.leave("formulas, given an apostrophe to stay text", row.line, text)
        return rewrite(cell, f"'{text}", self._delimiter)
