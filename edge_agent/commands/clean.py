"""`edge-agent clean`: a recording through the same pipeline as the daemon."""

import argparse
import csv
import io
import sys
from collections.abc import Iterator
from pathlib import Path

from edge_agent.commands import recording
from edge_agent.formats import nmea
from edge_agent.formats.encoder import Encoder
from edge_agent.formats.message import Arrival, Dialect, Message, Result
from edge_agent.formats.text import parse_number
from edge_agent.formats.timestamps import parse_time
from edge_agent.pipeline import Pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recording.add_arguments(parser)
    parser.add_argument("-o", "--output", metavar="OUT")


def run(args: argparse.Namespace) -> int:
    data = sys.stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes()
    pipeline = Pipeline(recording.read_rules(args))
    is_table = data.startswith(b"time,") and not nmea.looks_like_nmea(data)
    text = _table(data, pipeline) if is_table else "".join(_lines(data, pipeline))
    if args.output:
        Path(args.output).write_text(text)
    else:
        sys.stdout.write(text)
    return 0


def _lines(data: bytes, pipeline: Pipeline) -> Iterator[str]:
    dialect, encoder = Dialect("file"), Encoder(lines=True)
    results = [r for line in data.splitlines() for r in pipeline.feed(Arrival(dialect, line))]
    for seq, result in enumerate(results + pipeline.flush(), 1):
        yield encoder.encode(result, seq)[0][1].decode() + "\n"


def _table(data: bytes, pipeline: Pipeline) -> str:
    header, *rows = csv.reader(io.StringIO(data.decode()))
    arrival = Arrival(Dialect("file"), b"")
    results: list[Result] = []
    for number, row in enumerate(rows):
        body = {name: parse_number(cell) for name, cell in zip(header[1:], row[1:])}
        results += pipeline.push(
            Message(arrival, "text", body, parse_time(row[0], None), row=number)
        )
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*header, "modified", *(f"{name}_raw" for name in header[1:])])
    for result in sorted(results + pipeline.flush(), key=lambda result: result.message.row):
        row, raws = rows[result.message.row], [""] * (len(header) - 1)
        for cell in result.repairs:
            if cell.name in header:
                at, value = header.index(cell.name), cell.sample.published
                raws[at - 1], row[at] = row[at], "" if value is None else repr(value)
        writer.writerow([*row, int(bool(result.repairs)), *raws])
    return out.getvalue()
