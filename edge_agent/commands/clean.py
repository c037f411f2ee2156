"""`edge-agent clean`: a recording through the same pipeline as the daemon."""

import argparse

from edge_agent.commands import file_flags
from edge_agent.files.hints import Unclear
from edge_agent.files.table.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_flags.add_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", default="-", help="default: standard output"
    )
    parser.add_argument(
        "--qartod", action="store_true", help="add a qc_ column of flags for each field of a table"
    )


def run(args: argparse.Namespace) -> int:
    with file_flags.opened(args, args.output) as (source, out):
        if args.qartod and not isinstance(source, Table):
            raise Unclear("--qartod adds columns to a table, and this is none")
        source.write(out)
    return 0
