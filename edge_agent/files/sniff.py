"""Tells a file's format from its first lines. Its name is never asked."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from edge_agent import capture
from edge_agent.files.envelopes import split_stamp, split_topic
from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.progress import ProgressBar
from edge_agent.files.recording import Recording
from edge_agent.files.source import Source
from edge_agent.files.streams import Capture, Log
from edge_agent.files.table import Table
from edge_agent.files.table.layout import find_layout
from edge_agent.formats import influx, nmea
from edge_agent.formats.record import Unreadable
from edge_agent.formats.text import parse_number, parse_pairs
from edge_agent.pipeline import Rules

FIRST_LINES = 300  # Room for a long preamble, with as many rows again below it.
GLANCE_BYTES = 4096  # Of each line.

_OTHER_FORMATS = (
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "a workbook or an archive; save the sheet as CSV"),
    (rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd", "compressed; unpack it, or pipe it to `-`"),
    (rb"SQLite format|PAR1", "a database; export the readings as CSV"),
    (rb"\s*<(\?xml|gpx|kml|!DOCTYPE|html)", "XML or HTML; convert it to CSV or NMEA"),
    (rb'\s*(\[\s*[{\[]|\{\s*\n\s*")', "one JSON document; `jq -c '.[]'` makes JSON lines of it"),
)


def open_recording(source: Source, rules: Rules, hints: Hints, progress: ProgressBar) -> Recording:
    for pattern, what in _OTHER_FORMATS:
        if re.match(pattern, source.head[len(source.mark) :]):
            raise Unclear(f"it is {what}")
    lines = [line[:GLANCE_BYTES] for line in islice(source.byte_lines(), FIRST_LINES)]
    if not any(line.strip() for line in lines):
        raise Unclear("it is empty")
    if any(line.startswith(capture.MARK) for line in lines):
        return Capture(source, rules, hints, progress)
    lines = [line for line in lines if line.strip() and not line.startswith(b"#")]
    stamped = _mostly(_is_stamped, lines)
    lines = [split_stamp(line)[1] for line in lines] if stamped else lines
    topical = _mostly(_has_topic, lines)
    is_stream = any(map(nmea.looks_like_nmea, lines)) or _mostly(_is_message, lines)
    if not (stamped or topical or is_stream):
        layout = find_layout(list(islice(source.text_lines(), FIRST_LINES)), hints)
        if layout:
            return Table(source, layout, rules, hints, progress)
    return Log(source, rules, hints, progress, stamped=stamped, topical=topical)


def _mostly(test: Callable[[bytes], bool], lines: Sequence[bytes]) -> bool:
    """Judged on the later lines, which are past any banner or export details."""
    later = lines[len(lines) // 2 :]
    return sum(map(test, later)) * 2 > len(later)


def _has_topic(line: bytes) -> bool:
    return split_topic(line)[0] is not None


def _is_message(line: bytes) -> bool:
    text = line.decode(errors="replace").strip()
    try:
        return text.startswith("{") or bool(influx.parse_line(text) or parse_pairs(text))
    except Unreadable:
        return True


def _is_stamped(line: bytes) -> bool:
    """A table's rows start with a time too, so what follows it must be a line in its own right."""
    stamp, rest = split_stamp(line)
    if not stamp:
        return False
    words = rest.decode(errors="replace").split(" ")
    are_numbers = all(parse_number(word) is not None for word in words if word)
    is_line = _has_topic(rest) or _is_message(rest) or nmea.looks_like_nmea(rest)
    return are_numbers or is_line or b" -> " in line
