"""`edge-agent status`: each field of the running daemon, the worst first."""

import argparse

from edge_agent.commands.asking import (
    add_field_arguments,
    ask,
    chosen,
    key_of,
    none_named,
    print_json,
)
from edge_agent.commands.listing import change, local_time, number, print_table
from edge_agent.files.summary import counted, percent
from edge_agent.formats.record import Body
from edge_agent.pipeline.health import MEANINGS
from edge_agent.service.status import label, status_line

HEADINGS = ("FIELD", "HEALTH", "SINCE", "LAST VALUE", "REPAIRED", "TAKEN FOR")
KINDS = {"meter": "counter", "sensor": "smooth"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_field_arguments(parser, required=False)
    parser.add_argument("--all", action="store_true", help="also list all that passes untouched")


def run(args: argparse.Namespace) -> int:
    answer = ask(args, "status")
    rows = answer["fields"] = chosen(answer["fields"], args.words)
    if args.words and not rows:
        raise none_named(args.words)
    if args.json:
        print_json(answer)
        return 0
    status = answer["status"]
    status["problems"].pop("health", None)  # The table says it.
    print(f"edge-agent {status['version']}: {status_line(status)}\n")
    listed = [row for row in rows if row["repaired"] or row["looks_like"] or args.all or args.words]
    if listed:
        print_table([HEADINGS, *map(_cells, listed)])
    else:
        print("No field is being repaired.")
    if notes := _notes(listed, len(rows) - len(listed)):
        print("", *notes, sep="\n")
    return 0


def _cells(row: Body) -> tuple[str, ...]:
    is_sick = row["health"] not in (None, "ok")
    value = number(row["value"]) if row["raw"] == row["value"] else change(row["raw"], row["value"])
    taken = f"{row['kind'] if row['repaired'] else 'untouched'}: {row['why']}"
    if row["looks_like"]:
        taken += f", but it looks like a {row['looks_like']}"
    return (
        label(key_of(row)),
        row["health"] or "-",
        local_time(row["since"]) if is_sick else "",
        f"{value} {row['unit'] * (row['value'] is not None)}".strip() if row["time"] else "",
        f"{percent(row['repairs'], row['readings'])} of {row['readings']:,}"
        * bool(row["readings"]),
        taken if row["kind"] else "not heard since the start",
    )


def _notes(rows: list[Body], left_out: int) -> list[str]:
    states, looks = {row["health"] for row in rows} - {"ok"}, {row["looks_like"] for row in rows}
    notes = [f"{health}: {meaning}." for health, meaning in MEANINGS.items() if health in states]
    if states & {"shifted", "stuck"}:
        notes.append("If a level is true, `edge-agent accept NAME` believes it.")
    for what, kind in KINDS.items():
        if what in looks:
            notes.append(f'To have a {what} repaired, give it a [[field]] with kind = "{kind}".')
    if left_out:
        notes.append(f"Untouched and not listed: {counted(left_out, 'field')}. --all lists them.")
    return notes
