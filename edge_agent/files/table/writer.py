"""Writes a table back: its own cells with the repairs in place, then `modified` and raw values."""

import math
import re
from collections.abc import Sequence

from edge_agent.files.table.columns import MODIFIED, RAW_PREFIX, Columns, unused_name
from edge_agent.files.table.records import CsvRow, rewrite, unquote
from edge_agent.files.table.rows import Row
from edge_agent.files.tally import Tally
from edge_agent.formats.result import Cell

# What a spreadsheet would run or work out. A sign alone makes no formula of "-3 dBm" or "+01:00".
_FORMULA = r"=.|[-+@].{0,200}?[(|!]|[-+][\d.]{1,30}[-+*/^]\d"
_IS_FORMULA = re.compile(_FORMULA, re.DOTALL)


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
        self._needing_raw = [at for at in repaired if at not in columns.raws]

    def header(self, record: CsvRow) -> str:
        names = list(self._columns.names)
        added = [MODIFIED] * (self._columns.modified is None)
        for name in added + [RAW_PREFIX + names[at] for at in self._needing_raw]:
            names.append(unused_name(name, names))
        cells = [rewrite(record.cells[-1], name, self._delimiter) for name in names[self._width :]]
        return self._line(record, record.cells + cells)

    def remark(self, record: CsvRow) -> str:
        """A title, a comment or a blank line."""
        return self._line(record, record.cells)

    def row(self, row: Row) -> str:
        record, columns, width = row.record, self._columns, self._width
        if row.result is None and (len(record.cells) == 1 < width or not any(record.texts)):
            return self.remark(record)
        cells = record.cells[:width] + [""] * (width - len(record.cells))
        repairs = row.result.repairs if row.result else []
        numbers = row.result.record.body if row.result else {}
        finite = {at for name, at in row.fields.items() if abs(numbers[name]) < math.inf}
        added = [cells[at] if at in finite else "" for at in self._needing_raw]
        if columns.modified is None:
            added.insert(0, "1" if repairs else "0")
        elif repairs:
            cells[columns.modified] = "1"
        for repair in repairs:
            self._apply(repair, row, cells)
        # Cells beyond the header go last, so that `modified` stays under its name.
        return self._line(record, cells + added + record.cells[width:])

    def _line(self, record: CsvRow, cells: list[str]) -> str:
        line = self._delimiter.join(cells)
        if self._may_hold_formula(line):
            line = self._delimiter.join(self._as_text(record, cell) for cell in cells)
        return line + record.end

    def _as_text(self, record: CsvRow, cell: str) -> str:
        if not _IS_FORMULA.match(text := unquote(cell)):
            return cell
        self._tally.leave("formulas, given an apostrophe to stay text", record.line, text)
        return rewrite(cell, f"'{text}", self._delimiter)

    def _apply(self, repair: Cell, row: Row, cells: list[str]) -> None:
        for name, part in repair.parts(repair.decision.value):
            at = row.fields.get(name)
            if at is not None and part != repair.holder[name]:
                style = self._columns.numbers[at]
                text = "" if part is None else style.format(part, like=row.record.text(at))
                cells[at] = rewrite(cells[at], text, self._delimiter)
