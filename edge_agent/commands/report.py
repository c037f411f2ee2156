"""`edge-agent report`: what `clean` would repair, as one web page."""

import argparse
import sys
from pathlib import Path

from edge_agent.commands import recording
from edge_agent.logs import printable
from edge_agent.report import write_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recording.add_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT.html", help="default: NAME.report.html in this folder"
    )


def run(args: argparse.Namespace) -> int:
    name = "stdin" if args.file == "-" else Path(args.file).stem
    output = args.output or f"{name}.report.html"
    with recording.opened(args, output) as (source, out):
        write_report(source, out)
    if output != "-":
        print(f"wrote {printable(output)}", file=sys.stderr)
    return 0
