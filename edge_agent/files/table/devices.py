"""Finds the columns that tell one series' rows from another's: by their names, and by the times."""

import math
from collections.abc import Collection, Mapping, Sequence

from edge_agent.files.order import is_newest_first
from edge_agent.files.survey import FIRST_ROWS, Survey
from edge_agent.files.time_format import TimeFormat
from edge_agent.formats.cells import CsvRow
from edge_agent.formats.numbers import is_numeric
from edge_agent.schema.identity import PacketNumbers, is_device_key

# Series overlap in time if this share of the rows, or this many, are no later than an earlier one.
OVERLAP_SHARE, OVERLAP_ROWS = 0.2, 50
LEFT_SHARE = 0.1  # Of that overlap may remain once they are told apart.


def find_devices(names: Mapping[int, str], survey: Survey, time: TimeFormat | None) -> list[int]:
    """`names` are the plain names of the columns that may serve."""
    named, labels = [], []
    for at, name in names.items():
        texts = survey.column(at)
        repeats = 0 < len(set(texts)) * 2 <= len(texts)
        is_text = sum(map(is_numeric, texts)) * 2 < len(texts)
        if name == "entity_id" or (repeats and is_device_key(name, is_text=is_text)):
            named += [] if name == "id" and _numbers_packets(texts[:FIRST_ROWS]) else [at]
        elif repeats and is_text:
            labels.append(at)
    if not (time and labels):
        return named
    rows = list(time.times(survey.rows))
    if is_newest_first((_key(row, named), time_s) for row, time_s in rows):
        rows.reverse()
    overlap, least = _overlap(rows, named), _overlap(rows, named + labels)
    if overlap < min(OVERLAP_ROWS, OVERLAP_SHARE * len(rows)) or least > LEFT_SHARE * overlap:
        return named
    for at in reversed(labels):  # Keep only those that are needed.
        fewer = [each for each in labels if each != at]
        if _overlap(rows, named + fewer) <= least + LEFT_SHARE * min(overlap, OVERLAP_ROWS):
            labels = fewer
    return named + labels


def _numbers_packets(texts: Sequence[str]) -> bool:
    numbers = PacketNumbers()
    proofs = [
        numbers.are_proven_by(int(text)) for text in texts if text.isdecimal() and len(text) < 20
    ]
    return sum(proofs) * 2 > len(texts)


def _key(row: CsvRow, columns: Collection[int]) -> tuple[str, ...]:
    return tuple(map(row.text, columns))


def _overlap(rows: Sequence[tuple[CsvRow, float]], columns: Collection[int]) -> int:
    latest: dict[tuple[str, ...], float] = {}
    count = 0
    for row, time_s in rows:
        before_s = latest.get(key := _key(row, columns), -math.inf)
        latest[key], count = max(before_s, time_s), count + (time_s <= before_s)
    return count
