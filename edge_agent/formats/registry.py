"""Every format that can be read, and the one chain that tells them apart, live or in a file."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from edge_agent.formats.bus import NmeaReader
from edge_agent.formats.caps import LINE_BYTES
from edge_agent.formats.encodings import line_text
from edge_agent.formats.gpsd import GpsdReader
from edge_agent.formats.influx import InfluxReader, is_metric
from edge_agent.formats.json_lines import JsonReader
from edge_agent.formats.pairs import PairsReader
from edge_agent.formats.pattern import PatternReader
from edge_agent.formats.reader import Reader
from edge_agent.formats.record import Arrival, Dialect, Record, Unreadable
from edge_agent.formats.rows import CsvReader
from edge_agent.formats.text import NumberReader
from edge_agent.formats.vedirect import VeDirectReader
from edge_agent.schema.catalogue import meaning_of


class Format(NamedTuple):
    reader: type[Reader]
    is_marked: bool = False  # Its lines show what they are, so noise cannot pass for one.
    on_topics: bool = True  # It is looked for in MQTT payloads too.


# They are tried in this order, unless an input names one.
FORMATS = {
    "influx": Format(InfluxReader, is_marked=True),
    "nmea": Format(NmeaReader, is_marked=True),
    "gpsd": Format(GpsdReader, is_marked=True, on_topics=False),
    "json": Format(JsonReader, is_marked=True),
    "vedirect": Format(VeDirectReader, is_marked=True, on_topics=False),
    "number": Format(NumberReader),
    "pairs": Format(PairsReader),
    "csv": Format(CsvReader, on_topics=False),
}

_TAIL = re.compile(r"(\*[0-9A-F]{2}|\})$")  # How an NMEA sentence or a JSON object ends.
_NOT_TEXT = "not text; if every line is like this, the baud rate or `framing` is wrong"
_NOT_KNOWN = "no reading in it; if it holds one, give the input a `pattern`, `format` or `poll`"

_Row = tuple[str, Format, Reader]


class Decoder:
    """Reads one stream, in any mix of formats."""

    def __init__(self, dialect: Dialect, near_s: float | None = None) -> None:
        formats, self._stated = FORMATS, ""
        if dialect.pattern:
            formats, self._stated = {"pattern": Format(PatternReader, True)}, "`pattern`"
        elif name := dialect.format:
            formats, self._stated = {name: Format(FORMATS[name].reader, True)}, "`format`"
        rows = [(name, each, each.reader(dialect, near_s)) for name, each in formats.items()]
        self._marked = [row for row in rows if row[1].is_marked]
        self._unmarked = [row for row in rows if not row[1].is_marked]
        self._in_use: list[Reader] = []  # Only these can be waiting for more lines.
        self._is_receiver = False
        self.format: str | None = None  # Of the last arrival, even if that was broken.

    def decode(self, arrival: Arrival) -> list[Record]:
        """An MQTT payload that holds no readings gives an opaque record."""
        if arrival.topic is None:
            return self._decode_line(arrival)
        try:
            text = arrival.payload.decode().lstrip("\ufeff").strip()
        except UnicodeDecodeError:
            text = ""
        records = self._read(self._marked, arrival, text)
        if records is None and len(text) <= LINE_BYTES and "\n" not in text:
            records = self._read(self._unmarked, arrival, text)
            # A topic may carry any text, so pairs are readings only under a name that is known.
            if records and records[0].form == "text" and not _has_known_name(records):
                records = None
        return [Record(arrival, "opaque", {})] if records is None else records

    def _decode_line(self, arrival: Arrival) -> list[Record]:
        text = line_text(arrival.payload).lstrip("\ufeff").strip()
        if len(arrival.payload) > LINE_BYTES:
            problem = f"longer than {LINE_BYTES} bytes"
            raise Unreadable(problem, "line_length", is_passed_on=is_metric(text))
        if (records := self._read(self._marked, arrival, text)) is not None:
            self._is_receiver |= self.format == "nmea"
            return records
        is_text = text.replace("\t", " ").replace("\xa0", " ").isprintable()
        is_comment = text.startswith("#") and not any(map(str.isdigit, text))
        # Receivers mix their maker's binary frames with the sentences.
        if not text or is_comment or (self._is_receiver and not is_text):
            return []
        if not is_text:
            raise Unreadable(_NOT_TEXT)
        if self._stated:
            raise Unreadable(f"it does not fit the input's {self._stated}")
        if _TAIL.search(text[-3:]):
            raise Unreadable("the end of a line whose start was lost")
        records = None if text.startswith("#") else self._read(self._unmarked, arrival, text)
        # A piece of a binary frame or of a broken sentence can look like a number or a row.
        if self._is_receiver and not _has_known_name(records or ()):
            raise Unreadable("not an NMEA sentence")
        if records is None:
            raise Unreadable(_NOT_KNOWN)
        return records

    def _read(self, rows: list[_Row], arrival: Arrival, text: str) -> list[Record] | None:
        for self.format, each, reader in rows:
            is_tried = each.on_topics or arrival.topic is None
            if is_tried and (records := reader.read(arrival, text)) is not None:
                if reader not in self._in_use:
                    self._in_use.append(reader)
                return records
        self.format = None
        return None

    @property
    def deadline_s(self) -> float:
        return min([math.inf, *[reader.deadline_s for reader in self._in_use]])

    def flush(self, now_s: float = math.inf) -> list[Record]:
        """The records that have waited until `now_s` for their last lines."""
        due = [reader for reader in self._in_use if reader.deadline_s <= now_s]
        return [record for reader in due for record in reader.flush()]


def format_of(line: bytes) -> str | None:
    """
    >>> format_of(b'{"temp": 2'), format_of(b"temp: 20.5"), format_of(b"Booting")
    ('json', 'pairs', None)
    """
    dialect = Dialect("")
    decoder = Decoder(dialect)
    with suppress(Unreadable):
        decoder.decode(Arrival(dialect, line))
    return decoder.format


def _has_known_name(records: Iterable[Record]) -> bool:
    return any(meaning_of(name) for record in records for name in record.body)
