"""`edge-agent repairs`: the running daemon's latest repairs."""

import argparse

from edge_agent.commands.asking import add_field_arguments, ask, chosen, key_of, print_json
from edge_agent.commands.listing import change, local_time, print_table
from edge_agent.errors import USAGE, Failure
from edge_agent.formats.record import Body
from edge_agent.service.status import label

HEADINGS = ("TIME", "FIELD", "REPAIR", "REASON", "")
LINES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_field_arguments(parser, required=False)
    parser.add_argument("-n", type=int, default=LINES, help=f"how many to list ({LINES})")


def run(args: argparse.Namespace) -> int:
    if args.n < 1:
        raise Failure("-n: expected 1 or more", USAGE)
    rows = chosen(ask(args, "repairs")["repairs"], args.words)[-args.n :]
    if args.json:
        print_json({"repairs": rows})
    elif rows:
        print_table([HEADINGS, *map(_cells, rows)])
    else:
        print(f"No repairs{' of such a field' * bool(args.words)} are on record.")
    return 0


def _cells(row: Body) -> tuple[str, ...]:
    run = f"{row['count']:,} in a row since {local_time(row['first'])}" * (row["count"] > 1)
    repair = change(row["raw"], row["value"])
    return local_time(row["time"]), label(key_of(row)), repair, row["reason"], run
