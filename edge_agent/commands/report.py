"""`edge-agent report`: what `clean` would repair, as one web page."""

import argparse
import importlib
import sys
from pathlib import Path

from edge_agent.commands import file_flags
from edge_agent.errors import UNAVAILABLE, Failure
from edge_agent.logs import printable

NO_NUMPY = (
    "report needs numpy, which cannot be loaded. Run `sudo apt install python3-numpy`; or, in a "
    "virtual environment, `pip install numpy`, and on a 32-bit Pi `sudo apt install libopenblas0`."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_flags.add_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT.html", help="default: NAME.report.html in this folder"
    )


def run(args: argparse.Namespace) -> int:
    try:
        importlib.import_module("numpy")
    except ImportError:
        raise Failure(NO_NUMPY, UNAVAILABLE) from None
    from edge_agent.report import write_report

    name = "stdin" if args.file == "-" else Path(args.file).stem
    output = args.output or f"{name}.report.html"
    with file_flags.opened(args, output) as (source, out):
        write_report(source, out)
    if output != "-":
        print(f"wrote {printable(output)}", file=sys.stderr)
    return 0
