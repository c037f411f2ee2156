"""`edge-agent clean`: a recording through the same pipeline as the daemon."""

import argparse

from edge_agent.commands import recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    recording.add_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", default="-", help="default: standard output"
    )


def run(args: argparse.Namespace) -> int:
    with recording.opened(args, args.output) as (source, out):
        source.write(out)
    return 0
