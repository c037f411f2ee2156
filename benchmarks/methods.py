#!/usr/bin/env python3
"""Measure the published methods, and print the tables of docs/methods.md.

Usage: methods.py DATA [small] [spikes] [late] [drift] [stall]

DATA holds labelled/stock_small_errors.csv and labelled/stock_spikes.csv, each with the columns
time, value and truth. Times are CPU time, and every random choice is seeded.
"""

import argparse
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent import Cleaner
from edge_agent.methods import open_channel
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import make_settings

Floats = NDArray[np.float64]

STOCK_GRID = {"error_range": 0.5, "resolution": 0.1}  # The paper's θ = 5 and H = 1, in tenths.
SCROLL = ("scroll-dp", "scroll-dpc", "scroll-ug")
SEEDS = range(3)


class Series(NamedTuple):
    times: Floats
    values: Floats
    truth: Floats


class Run(NamedTuple):
    errors: Floats
    changed: float
    cpu_s: float
    settings: dict[str, float]


def load(data: Path, name: str) -> Series:
    return Series(*np.loadtxt(data / "labelled" / name, delimiter=",", skiprows=1).T)


def run(series: Series, method: str, **settings: Any) -> Run:
    """Feed a series, in the order given, to the channel that `clean` and the daemon use."""
    channel = open_channel(make_settings({"method": method, **settings}, streaming=False))
    samples = list(map(Sample, series.times.tolist(), series.values.tolist()))
    start_s = time.process_time()
    for sample in samples:
        channel.push(sample)
    channel.flush()
    cpu_s = time.process_time() - start_s
    values = np.array([sample.value for sample in samples])
    changed = float(np.mean(values != series.values))
    return Run(values - series.truth, changed, cpu_s, channel.method.describe())


def rms(errors: Floats) -> str:
    return f"{np.sqrt(np.mean(errors**2)):.3f}" if len(errors) else ""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def small(data: Path) -> None:
    """Sections 7.2 and 7.3 of Wang et al. 2023."""
    series = load(data, "stock_small_errors.csv")
    budgets = {"dp": 150, "dpc": 150, "ug": 120}
    methods = [*budgets, *(f"adaptive-{name}" for name in budgets), *SCROLL, "ig"]

    def row(method: str, **settings: Any) -> list[object]:
        done = run(series, method, **settings)
        budget = f"{done.settings['budget']:g}" if "budget" in done.settings else ""
        return [f"`{method}`", budget, rms(done.errors), f"{done.changed:.0%}", f"{done.cpu_s:.2f}"]

    rows = [["unrepaired", "", rms(series.values - series.truth), "", ""]]
    rows += [row(method, budget=budgets.get(method), **STOCK_GRID) for method in methods]
    rows += [row(method, speed=0.5, acceleration=0.4) for method in ("global", "local")]
    table(["Method", "Budget", "RMS", "Changed", "CPU s"], rows)


def spikes(data: Path) -> None:
    """Figure 14 of Song et al. 2021, at its error rate of 0.1."""
    series = load(data, "stock_spikes.csv")
    cases = {
        "speed 0.5, acceleration 0.4, window 5": {"speed": 0.5, "acceleration": 0.4, "window": 5},
        "speed 0.5, window 5": {"speed": 0.5, "window": 5},
        "speed 6, window 1": {"speed": 6, "window": 1},
        "none": {},
    }

    def row(method: str, case: str) -> list[object]:
        done = run(series, method, **cases[case])
        errors = f"{np.abs(done.errors).mean():.3f}", rms(done.errors)
        return [f"`{method}`", case, *errors, f"{done.changed:.0%}", f"{done.cpu_s:.2f}"]

    raw = series.values - series.truth
    rows = [["unrepaired", "", f"{np.abs(raw).mean():.3f}", rms(raw), "", ""]]
    rows += [row(method, case) for case in cases for method in ("global", "local")]
    table(["Method", "Settings", "Mean error", "RMS", "Changed", "CPU s"], rows)


def late(data: Path) -> None:
    """Section 7.4.1: a share of the points arrives up to some delay after its time."""
    series = load(data, "stock_small_errors.csv")
    methods = (*SCROLL, "ig")

    def cell(method: str, share: float, delay_s: int, wait_s: int) -> str:
        errors, delayed = [], []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            chosen = rng.random(len(series.times)) < share
            order = np.argsort(series.times + chosen * rng.uniform(0, delay_s, len(chosen)))
            arrived = Series(*(column[order] for column in series))
            errors.append(run(arrived, method, max_lateness=wait_s, **STOCK_GRID).errors)
            delayed.append(errors[-1][chosen[order]])
        return f"{rms(np.concatenate(errors))} ({rms(np.concatenate(delayed))})"

    cases = [(0.1, 10, 0), (0.1, 200, 0), (0.1, 500, 0), (0.3, 200, 0), (0.3, 200, 200)]
    rows = (
        [f"{share:.0%}", delay_s, wait_s, *(cell(m, share, delay_s, wait_s) for m in methods)]
        for share, delay_s, wait_s in cases
    )
    table(["Delayed", "By up to", "`max_lateness`", *(f"`{m}`" for m in methods)], rows)


def drifting_series() -> Series:
    """DRIFT, from its description in section 7.1.2.

    Speed changes come from {-1, 1}; from point 5,000, from {-1, 0, 1}; and they drift back over
    the 1,000 points around 10,000. 750 points are off by a whole number from -5 to 5.
    """
    rng = np.random.default_rng(0)
    times = np.arange(15_000.0)
    second_concept = (times >= 5000) & (rng.uniform(9500, 10_500, len(times)) > times)
    either = rng.choice([-1, 0, 1], len(times)), rng.choice([-1, 1], len(times))
    truth = np.cumsum(np.cumsum(np.where(second_concept, *either))).astype(float)
    values = truth.copy()
    values[rng.choice(len(times), 750, replace=False)] += rng.integers(-5, 6, 750)
    return Series(times, values, truth)


def drift(data: Path) -> None:
    """Section 7.4.4: how the forgetting factor β follows a change of distribution."""
    series, methods = drifting_series(), (*SCROLL, "ig")
    print(f"Unrepaired: {rms(series.values - series.truth)}\n")

    def cell(method: str, beta: float) -> str:
        errors = run(series, method, error_range=5, resolution=1, forgetting=beta).errors
        return f"{rms(errors)} ({rms(errors[5000:10_000])})"

    rows = ([beta, *(cell(m, beta) for m in methods)] for beta in (0, 0.001, 0.01))
    table(["`forgetting`", *(f"`{m}`" for m in methods)], rows)


def stall(data: Path) -> None:
    """The longest that one window keeps the daemon from its other channels, in milliseconds."""
    series = load(data, "stock_small_errors.csv")
    cases = {
        "As above": STOCK_GRID,
        "`window = 100`": {**STOCK_GRID, "window": 100},
        "`resolution = 0.0001`": {**STOCK_GRID, "resolution": 0.0001},
    }

    def longest_ms(method: str, settings: dict[str, Any]) -> str:
        cleaner, longest_s = Cleaner(method=method, **settings), 0.0
        for time_s, value in zip(series.times.tolist(), series.values.tolist()):
            start_s = time.process_time()
            cleaner.push(time_s, value)
            longest_s = max(longest_s, time.process_time() - start_s)
        return f"{longest_s * 1000:.0f}"

    rows = ([case, *(longest_ms(m, cases[case]) for m in SCROLL)] for case in cases)
    table(["Settings", *(f"`{m}`" for m in SCROLL)], rows)


EXPERIMENTS = {each.__name__: each for each in (small, spikes, late, drift, stall)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the published methods.")
    parser.add_argument("data", type=Path, help="the folder that holds labelled/")
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}")
    args = parser.parse_args()
    if unknown := set(args.experiments) - set(EXPERIMENTS):
        parser.error(f"unknown experiment: {', '.join(sorted(unknown))}")
    for name in args.experiments or EXPERIMENTS:
        print(f"## {name}\n")
        try:
            EXPERIMENTS[name](args.data)
        except FileNotFoundError as error:
            parser.error(f"{error} docs/methods.md says where the data comes from.")


if __name__ == "__main__":
    main()
