"""Tells a file's format from its first lines. Its name is never asked."""

import codecs
import re
from itertools import islice

from edge_agent import capture
from edge_agent.files.envelopes import Envelopes, mostly
from edge_agent.files.gpx import Gpx
from edge_agent.files.hints import Hints, Unclear
from edge_agent.files.input_file import FIRST_LINES, InputFile
from edge_agent.files.recording import Recording
from edge_agent.files.streams import Capture, Log
from edge_agent.files.table.layout import find_layout
from edge_agent.files.table.table import Table
from edge_agent.formats.registry import format_of
from edge_agent.pipeline import Rules

_GPX = re.compile(rb"\s*(<[?!].*)?<([\w.-]{1,32}:)?gpx")
_OTHER_FORMATS = (
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "a workbook or an archive; save the sheet as CSV"),
    (rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd", "compressed; unpack it, or pipe it to `-`"),
    (rb"SQLite format|PAR1", "a database; export the readings as CSV"),
    (rb"\s*<(\?xml|kml|!DOCTYPE|html)", "XML or HTML; convert it to CSV, NMEA or GPX"),
    (rb'\s*(\[\s*[{\[]|\{\s*\n\s*")', "one JSON document; `jq -c '.[]'` makes JSON lines of it"),
)


def open_recording(file: InputFile, rules: Rules, hints: Hints) -> Recording:
    if _GPX.match(b"".join(file.first_lines)):
        return Gpx(file, rules, hints)
    for pattern, what in _OTHER_FORMATS:
        if re.match(pattern, file.head.removeprefix(codecs.BOM_UTF8)):
            raise Unclear(f"it is {what}")
    lines = [line for line in file.first_lines if line.strip()]
    if not lines:
        raise Unclear("it is empty")
    if any(line.startswith(capture.MARK) for line in lines):
        return Capture(file, rules, hints)
    formats = [format_of(line) for line in lines if not line.startswith(b"#")]
    is_log = "nmea" in formats or mostly([each not in ("csv", "number", None) for each in formats])
    is_log = is_log or any(Envelopes.around(lines))
    if not is_log and (layout := find_layout(list(islice(file.text_lines(), FIRST_LINES)), hints)):
        return Table(file, layout, rules, hints)
    return Log(file, rules, hints)
