"""Turns a table's records into messages for the pipeline."""

import math
import re
from dataclasses import dataclass

from edge_agent.files.table.columns import Columns
from edge_agent.files.table.records import CsvRow
from edge_agent.files.tally import Tally
from edge_agent.formats.record import Arrival, Body, Dialect, Record
from edge_agent.formats.result import Result
from edge_agent.pipeline import Rules
from edge_agent.pipeline.fields import sighting
from edge_agent.pipeline.positions import ACCURACY_KEYS
from edge_agent.schema.catalogue import longitude_key, position_name

_QUALITY_KEYS = (*ACCURACY_KEYS, "hdop")
_FOOTER = re.compile(r"(grand )?(totals?|sum|average|mean|min(imum)?|max(imum)?):?", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class Row:
    record: CsvRow
    fields: dict[str, int]  # The column of each finite or faulty number in the message.
    result: Result | None = None


class RowReader:
    """A row or a cell that is not understood is left as it is, and the tally hears of it."""

    def __init__(self, columns: Columns, dialect: Dialect, tally: Tally) -> None:
        self._columns = columns
        self._arrival = Arrival(dialect, b"")
        self._tally = tally
        self._before_s = -math.inf
        self.repaired: list[int] = []  # The columns that go to the pipeline.
        self._quality: dict[int, str] = {}  # Those that only say how good a fix is.

    def choose_columns(self, rules: Rules, sample: list[CsvRow]) -> None:
        """The header is written before any row, so the rules are asked now what they repair."""
        columns, chosen = self._columns, set[int]()
        for device, record in {columns.device(record): record for record in sample}.items():
            message = Record(self._arrival, "text", device=device)
            fields = {columns.field(record, at): at for at in columns.numbers}
            for name, at in fields.items():
                if lon := longitude_key(name, dict(fields)):
                    if rules.describe(
                        sighting(message, position_name(name), is_position=True)
                    ).is_repaired:
                        chosen |= {at, fields[lon]}
                elif rules.describe(sighting(message, name)).is_repaired:
                    chosen.add(at)
        if columns.subject is not None and columns.value in columns.numbers:
            chosen.add(columns.value)  # The sample may have missed a subject that is repaired.
        self.repaired = sorted(chosen)
        names = {at: columns.names[at].lower() for at in columns.numbers.keys() - chosen}
        self._quality = {at: name for at, name in names.items() if name in _QUALITY_KEYS}

    def read(self, row: Row) -> Record | None:
        """None if the row holds nothing to repair."""
        record, columns, time_s = row.record, self._columns, None
        width = len(columns.names)
        if len(record.cells) != width and any(record.texts[width:]):
            return self._leave("rows with more cells than the header", record)
        if clock := columns.clock:
            time_s = clock.parse(clock.text(record), self._before_s)
            if time_s is None:
                return self._leave("rows without a readable time", record)
            self._before_s = time_s
        elif _FOOTER.fullmatch(record.text(0)):
            return self._leave("rows of totals", record)
        body = self._numbers(row)
        if not body:
            return None
        return Record(self._arrival, "text", body, time_s, columns.device(record), row=row)

    def _numbers(self, row: Row) -> Body:
        record, columns, body = row.record, self._columns, {}
        for at in self.repaired:
            text = record.text(at)
            if (number := columns.numbers[at].parse(text)) is not None:
                name = columns.field(record, at)
                body[name], row.fields[name] = number, at
            elif text:
                what = "unreadable numbers" if _DIGIT.search(text) else "cells with no number"
                self._tally.leave(f"{what}, left as they are", record.line, text)
        for at, name in self._quality.items():
            number = columns.numbers[at].parse(record.text(at))
            if body and number is not None and -math.inf < number < math.inf:
                body[name] = number
        return body

    def _leave(self, what: str, record: CsvRow) -> Record | None:
        if any(record.texts):
            self._tally.leave(f"{what}, left as they are", record.line, ",".join(record.texts))
        return None
