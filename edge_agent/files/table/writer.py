"""Writes a table back: its own cells with the repairs in place, then `modified` and raw values."""

import math
from collections.abc import Sequence

from edge_agent.files.table.columns import MODIFIED, RAW_PREFIX, Columns, unused_name
from edge_agent.files.table.records import Record, rewrite
from edge_agent.files.table.rows import Row
from edge_agent.formats.message import Cell


class RowWriter:
    """A file that was cleaned before keeps its flags and its first raw values.

    The only cells written anew are numbers, and names that start with a word of ours, so the
    output holds no formula that the input did not.
    """

    def __init__(self, columns: Columns, repaired: Sequence[int], delimiter: str) -> None:
        self._columns = columns
        self._delimiter = delimiter
        self._width = len(columns.names)
        self._needing_raw = [at for at in repaired if at not in columns.raws]

    def header(self, record: Record) -> str:
        names = list(self._columns.names)
        added = [MODIFIED] * (self._columns.modified is None)
        for name in added + [RAW_PREFIX + names[at] for at in self._needing_raw]:
            names.append(unused_name(name, names))
        cells = [rewrite(record.cells[-1], name, self._delimiter) for name in names[self._width :]]
        return self._delimiter.join(record.cells + cells) + record.end

    def row(self, row: Row) -> str:
        record, columns, width = row.record, self._columns, self._width
        if row.result is None and (len(record.cells) == 1 < width or not any(record.texts)):
            return self._delimiter.join(record.cells) + record.end  # A blank line or a remark.
        cells = record.cells[:width] + [""] * (width - len(record.cells))
        repairs = row.result.repairs if row.result else []
        numbers = row.result.message.body if row.result else {}
        finite = {at for name, at in row.fields.items() if abs(numbers[name]) < math.inf}
        added = [cells[at] if at in finite else "" for at in self._needing_raw]
        if columns.modified is None:
            added.insert(0, "1" if repairs else "0")
        elif repairs:
            cells[columns.modified] = "1"
        for repair in repairs:
            self._apply(repair, row, cells)
        # Cells beyond the header go last, so that `modified` stays under its name.
        return self._delimiter.join(cells + added + record.cells[width:]) + record.end

    def _apply(self, repair: Cell, row: Row, cells: list[str]) -> None:
        value = repair.sample.published
        parts = value if isinstance(value, tuple) else [value] * len(repair.keys)
        for name, part in zip(repair.keys, parts):
            at = row.fields.get(name)
            if at is not None and part != repair.holder[name]:
                style = self._columns.numbers[at]
                text = "" if part is None else style.format(part, like=row.record.text(at))
                cells[at] = rewrite(cells[at], text, self._delimiter)
