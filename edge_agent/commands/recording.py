"""The flags that `clean` and `report` share: which recording, and how to repair it."""

import argparse
from typing import Any

from edge_agent.config.load import tomllib  # type: ignore[attr-defined]
from edge_agent.errors import problem_list
from edge_agent.pipeline import Rules
from edge_agent.repair.settings import check_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help='the recording, or "-" for standard input')
    parser.add_argument("--fields", metavar="A,B", help="repair these fields and no others")
    parser.add_argument("--method", metavar="M", help="the repair method (default: auto)")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[])


def read_rules(args: argparse.Namespace) -> Rules:
    table: dict[str, Any] = {"method": args.method}
    for pair in args.set:
        key, _, text = pair.partition("=")
        try:
            table[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except ValueError:
            table[key.strip()] = text.strip()
    problems: list[str] = []
    overrides = check_settings(table, problems, streaming=False)
    if problems:
        raise problem_list("the command line", problems)
    return Rules((), args.fields.split(",") if args.fields else (), overrides)
