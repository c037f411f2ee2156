"""Tells the format of each line or payload, and turns it into messages."""

import math

from edge_agent.formats import influx, nmea
from edge_agent.formats.caps import LINE_BYTES
from edge_agent.formats.fixes import FixAssembler
from edge_agent.formats.gpsd import GpsdReports
from edge_agent.formats.objects import device_of, own_time, parse_object
from edge_agent.formats.record import Arrival, Body, Dialect, Form, Record, Unreadable
from edge_agent.formats.text import Rows, parse_measure, parse_number, parse_pairs
from edge_agent.formats.timestamps import parse_time
from edge_agent.schema.catalogue import meaning_of


def decode_payload(arrival: Arrival) -> Record:
    """An MQTT payload. One that holds no readings gives an opaque message."""
    try:
        text = arrival.payload.decode().lstrip("\ufeff").strip()
    except UnicodeDecodeError:
        return Record(arrival, "opaque")
    if text.startswith("{"):
        return _message(arrival, "json", parse_object(text))
    if len(text) <= LINE_BYTES and "\n" not in text:
        message = _decode_text(arrival, text)
        # A topic may carry any text, so pairs count as readings only under a name that is known.
        if message and (message.form != "text" or any(map(meaning_of, message.body))):
            return message
    return Record(arrival, "opaque")


class LineDecoder:
    """Reads the lines of one stream, in any mix of formats."""

    def __init__(self, dialect: Dialect, near_s: float | None = None) -> None:
        self.fixes = FixAssembler(near_s)
        self._rows = Rows(dialect.columns)
        self._gpsd = GpsdReports()
        self._is_receiver = False

    def decode(self, arrival: Arrival) -> list[Record]:
        line = arrival.payload
        if len(line) > LINE_BYTES:
            raise Unreadable(f"longer than {LINE_BYTES} bytes", "line_length")
        text = _text(line)
        if text.startswith("{") and (text.endswith("}") or not self._is_receiver):
            body = parse_object(text)
            if not arrival.dialect.gpsd:
                return [_message(arrival, "json", body)]
            reports = self._gpsd.parse(body)
        elif nmea.looks_like_nmea(line):
            reports = nmea.parse_line(line)
            self._is_receiver = True
        else:
            return self._decode_other(arrival, text)
        return [message for report in reports for message in self.fixes.push(report, arrival)]

    def _decode_other(self, arrival: Arrival, text: str) -> list[Record]:
        if not text or text.startswith("#"):
            return []
        if not text.replace("\t", " ").isprintable():
            if self._is_receiver:
                return []  # Receivers mix their maker's binary frames with the sentences.
            raise Unreadable("not text; if every line is like this, the baud rate is wrong")
        message = _decode_text(arrival, text)
        # A piece of a binary frame or of a broken sentence can look like a number or a row.
        if self._is_receiver and not (message and any(map(meaning_of, message.body))):
            raise Unreadable("not an NMEA sentence")
        if message and not (message.form == "bare" and arrival.dialect.columns):
            return [message]
        if (measure := parse_measure(text)) is not None:
            return [Record(arrival, "bare", {"value": measure})]
        body = self._rows.parse(text)
        return [_message(arrival, "text", body)] if body else []


def _text(line: bytes) -> str:
    try:
        return line.decode().lstrip("\ufeff").strip()
    except UnicodeDecodeError:
        return line.decode("latin-1").strip()  # As a sketch prints a degree sign.


def _decode_text(arrival: Arrival, text: str) -> Record | None:
    if (number := parse_number(text)) is not None:
        return Record(arrival, "bare", {"value": number})
    if "=" in text and (parsed := influx.parse_line(text)):
        series, body = parsed
        message = Record(arrival, "influx", body, device=series.key, series=series)
        _set_time(message, series.timestamp or None)
        return message
    pairs = parse_pairs(text)
    return _message(arrival, "text", pairs) if pairs else None


def _message(arrival: Arrival, form: Form, body: Body) -> Record:
    message = Record(arrival, form, body, None, device_of(body))
    _set_time(message, own_time(body, arrival.dialect.time))
    return message


def _set_time(message: Record, written: object) -> None:
    """A time that cannot be read becomes NaN, which the device's timeline reports once."""
    dialect = message.arrival.dialect
    if written is not None and dialect.time != "arrival":
        time_s = parse_time(written, dialect.timezone)
        message.time_s = math.nan if time_s is None else time_s
