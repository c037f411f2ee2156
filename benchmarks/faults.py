#!/usr/bin/env python3
"""Score the default repair on real faults, and print the first table of docs/repair.md.

Usage: faults.py DATA

DATA holds faults/*.csv. Each has a `time` in seconds, fields, and for some of them `bad_<field>`:
1 for a fault, 0 for good, empty for unsure. Each row is one message, and only names are given.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

SHORT = 4  # Readings. A longer fault is long.
ERROR, WRECKED = 4, 10  # In typical steps.
SHOWER = 20  # Points of humidity in one step.


def cleaned(rows: list[dict], fields: list[str], flags: list[str]) -> list[dict]:
    lines = (json.dumps({k: float(row[k]) for k in ("time", *fields) if row[k]}) for row in rows)
    command = [sys.executable, "-m", "edge_agent", "clean", "-", "--fields", ",".join(fields)]
    done = subprocess.run(
        command + flags, input="\n".join(lines), capture_output=True, text=True, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def shares(name, times, raw, labels, out, marked) -> Iterator[tuple[str, float]]:
    """A faulty reading is mended if it is withheld, or its error is at least halved."""
    good, bad, withheld = labels == 0, labels == 1, np.isnan(out)
    moves = np.abs(np.diff(raw))[good[1:] & good[:-1]]
    typical = np.minimum(moves, np.quantile(moves, 0.99)).mean()
    step = max(typical, np.quantile(moves[moves > 1e-9], 0.1))
    truth = np.where(bad, np.interp(times, times[good], raw[good]), raw)
    if "rain" in name:  # A total stands still through a fault.
        truth = raw[np.maximum.accumulate(np.where(bad, 0, np.arange(len(raw))))]
    error, changed = np.abs(raw - truth), withheld | (out != raw)
    mended = withheld | (changed & (np.abs(out - truth) <= error / 2))
    short, long, edges = [], [], np.diff(np.r_[0, bad.astype(int), 0])
    for start, end in zip(np.flatnonzero(edges == 1), np.flatnonzero(edges == -1)):
        is_long = end - start > SHORT
        is_frozen = is_long and np.mean(np.abs(np.diff(raw[start:end])) < 1e-4) >= 0.7
        at = [i for i in range(start, end) if is_frozen or error[i] > ERROR * step]
        if is_long:
            long += at
        elif at:
            short.append(mended[at].mean() >= 0.5)
    if len(long) >= 20:
        yield "Long faults mended", mended[long].mean()
        yield "Long faults mended or marked", (mended | (marked == 1))[long].mean()
    if short:
        yield "Short faults mended", np.mean(short)
    yield "Good readings changed", changed[good].mean()
    yield "Good readings wrecked", (withheld | (np.abs(out - raw) > WRECKED * step))[good].mean()
    yield "Good readings marked", marked[good].mean()


def halved_showers(raw, out) -> Iterator[bool]:
    for i in range(2, len(raw)):
        if raw[i] - raw[i - 1] >= SHOWER > raw[i - 1] - raw[i - 2]:
            shown, true = np.nan_to_num(out[i : i + SHORT]).max(), raw[i : i + SHORT].max()
            yield shown - raw[i - 1] < (true - raw[i - 1]) / 2


def measure(paths: list[Path], flags: list[str]) -> dict[str, str]:
    """Each share is a mean over the fields, so that one long fault cannot outweigh the others."""
    found, waits = defaultdict(list), []
    for path in paths:
        with path.open() as file:
            rows = list(csv.DictReader(file))
        fields = [key for key in rows[0] if key != "time" and not key.startswith("bad_")]
        messages = cleaned(rows, fields, flags)
        waits += [message["qc"].get("held", 0) for message in messages]
        for name in (name for name in fields if f"bad_{name}" in rows[0]):
            cells = [
                (row["time"], row[name], row[f"bad_{name}"] or None, message[name],
                 name in message["qc"].get("suspect", ()))
                for row, message in zip(rows, messages) if row[name]
            ]  # fmt: skip
            times, raw, labels, out, marked = np.array(cells, dtype=float).T
            for what, share in shares(name, times, raw, labels, out, marked):
                found[what].append(share)
            if "bathroom" in path.name and name == "humidity":
                found["Showers halved"] += halved_showers(raw, out)
    figures = {what: f"{100 * np.mean(each):.3g}%" for what, each in found.items()}
    waited = f"{np.count_nonzero(waits)} of {len(waits):,}, at most {max(waits):.0f} s"
    return figures | {"Messages that waited a second or more": waited if flags else ""}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    paths = sorted((parser.parse_args().data / "faults").glob("*.csv"))
    if not paths:
        parser.error("found no faults/*.csv there")
    live, hindsight = measure(paths, ["--live"]), measure(paths, [])
    print("| | Live | With hindsight |\n|---|---|---|")
    for what in live:
        print(f"| {what} | {live[what]} | {hindsight[what]} |")


if __name__ == "__main__":
    main()
