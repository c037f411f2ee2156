#!/usr/bin/env python3
"""Measure the published methods, and print the tables of docs/methods.md.

Usage: methods.py DATA [small] [spikes] [room] [scale] [late] [drift] [stall]

DATA holds labelled/stock_small_errors.csv and labelled/stock_spikes.csv, each with the columns
time, value and truth, and series/room_temperature.csv, with time and value. Times are CPU time,
and every random choice is seeded.
"""

import argparse
import time
from collections.abc import Iterable, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent import Cleaner
from edge_agent.methods import open_channel
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings

Floats = NDArray[np.float64]
Row = Sequence[object]

STOCK_GRID = {"error_range": 0.5, "resolution": 0.1}  # The paper's θ = 5 and H = 1, in tenths.
STOCK_LIMITS = {"speed": 0.5, "acceleration": 0.4}  # Section 5.2 of Song et al. 2021.
SCROLL = ("scroll-dp", "scroll-dpc", "scroll-ug")
STREAMING = (*SCROLL, "ig")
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
    return Series(*np.loadtxt(data / name, delimiter=",", skiprows=1).T)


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


def table(header: Sequence[str], rows: Iterable[Row]) -> None:
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def paper(figure: float | None) -> str:
    return "" if figure is None else f"{figure:.3f}"


def small(data: Path) -> None:
    """Sections 7.2 and 7.3 of Wang et al. 2023, beside their text and Table 5."""
    series = load(data, "labelled/stock_small_errors.csv")
    clean = series._replace(values=series.truth)
    cases = [
        ("dp", {**STOCK_GRID, "budget": 150}, 0.119, ""),
        ("dpc", {**STOCK_GRID, "budget": 150}, 0.119, ""),
        ("ug", {**STOCK_GRID, "budget": 120}, None, ""),
        ("adaptive-dp", STOCK_GRID, 0.122, 127),
        ("adaptive-dpc", STOCK_GRID, 0.120, 77.7),
        ("adaptive-ug", STOCK_GRID, 0.138, 0.053),
        *((method, STOCK_GRID, None, "") for method in STREAMING),
        *((method, STOCK_LIMITS, None, "") for method in ("global", "local")),
        ("auto", {}, None, ""),
    ]

    def row(method: str, settings: dict[str, Any], figure: float | None, time_s: Any) -> Row:
        done, harm = run(series, method, **settings), run(clean, method, **settings)
        budget = f"{done.settings['budget']:g}" if "budget" in done.settings else ""
        measured = rms(done.errors), paper(figure), f"{done.cpu_s:.2f}", time_s
        return [f"`{method}`", budget, *measured, f"{harm.changed:.1%}"]

    header = ["Method", "Budget", "RMS", "Paper", "Seconds", "Paper", "Changed when clean"]
    unrepaired = ["unrepaired", "", rms(series.values - series.truth), "", "", "", ""]
    table(header, [unrepaired, *starmap(row, cases)])


def spikes(data: Path) -> None:
    """Figure 14 of Song et al. 2021, at its error rate of 0.1."""
    series = load(data, "labelled/stock_spikes.csv")
    both, speed = {**STOCK_LIMITS, "window": 5}, {"speed": STOCK_LIMITS["speed"], "window": 5}
    cases = [
        ("global", both, 0.367),
        ("global", speed, 0.967),
        ("local", both, 0.7),
        ("local", speed, 1.146),
        ("local", {"speed": 6, "window": 1}, None),
        *((method, {}, None) for method in ("global", "local", "adaptive-ug", "ig", "auto")),
    ]

    def errors(each: Floats) -> Row:
        return [rms(each), f"{np.abs(each).mean():.3f}"]

    def row(method: str, settings: dict[str, Any], figure: float | None) -> Row:
        done = run(series, method, **settings)
        stated = ", ".join(f"{key} {value}" for key, value in settings.items()) or "none"
        good_changed = np.mean(done.errors[series.values == series.truth] != 0)
        measured = *errors(done.errors), paper(figure), f"{done.cpu_s:.2f}", f"{good_changed:.1%}"
        return [f"`{method}`", stated, *measured]

    header = ["Method", "Settings", "RMS", "Mean error", "Paper", "Seconds", "Good changed"]
    unrepaired = ["unrepaired", "", *errors(series.values - series.truth), "", "", ""]
    table(header, [unrepaired, *starmap(row, cases)])


def room(data: Path) -> None:
    """Table 6 of Wang et al. 2023, with errors as dense as its 1,000 in 8,143 points."""
    times, truth = np.loadtxt(data / "series/room_temperature.csv", delimiter=",", skiprows=1).T
    rng = np.random.default_rng(0)
    errors = rng.uniform(-5, 5, len(truth)) * (rng.random(len(truth)) < 1000 / 8143)
    series = Series(times, truth + errors, truth)
    figures = {"scroll-dp": 0.544, "scroll-dpc": 0.558, "scroll-ug": 0.344, "ig": 0.4, "auto": None}

    def row(method: str, figure: float | None) -> Row:
        done = run(series, method, **({} if method == "auto" else {"error_range": 5}))
        return [f"`{method}`", rms(done.errors), paper(figure), f"{done.cpu_s:.2f}"]

    unrepaired = ["unrepaired", rms(errors), "", ""]
    table(["Method", "RMS", "Paper", "Seconds"], [unrepaired, *starmap(row, figures.items())])


def scale(data: Path) -> None:
    """Seconds for ever longer recordings, made by playing one forwards and backwards in turn."""
    series = load(data, "labelled/stock_small_errors.csv")
    cases = {"adaptive-ug": STOCK_GRID, "global": STOCK_LIMITS}

    def row(count: int) -> Row:
        values = np.resize([series.values, series.values[::-1]], count)
        longer = Series(np.arange(float(count)), values, values)
        return [f"{count:,}", *(f"{run(longer, m, **cases[m]).cpu_s:.2f}" for m in cases)]

    table(["Points", *(f"`{m}`" for m in cases)], map(row, (1200, 12_000, 120_000)))


def late(data: Path) -> None:
    """Section 7.4.1: a share of the points arrives up to some delay after its time."""
    series = load(data, "labelled/stock_small_errors.csv")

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
        [f"{share:.0%}", delay_s, wait_s, *(cell(m, share, delay_s, wait_s) for m in STREAMING)]
        for share, delay_s, wait_s in cases
    )
    table(["Delayed", "By up to", "`max_lateness`", *(f"`{m}`" for m in STREAMING)], rows)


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
    series = drifting_series()
    print(f"Unrepaired: {rms(series.values - series.truth)}\n")

    def cell(method: str, beta: float) -> str:
        errors = run(series, method, error_range=5, resolution=1, forgetting=beta).errors
        return f"{rms(errors)} ({rms(errors[5000:10_000])})"

    rows = ([beta, *(cell(m, beta) for m in STREAMING)] for beta in (0, 0.001, 0.01))
    table(["`forgetting`", *(f"`{m}`" for m in STREAMING)], rows)


def stall(data: Path) -> None:
    """The longest that one window keeps the daemon from its other channels, in milliseconds."""
    series = load(data, "labelled/stock_small_errors.csv")
    cases = {
        "Windows of 30": STOCK_GRID,
        "Windows of 100": {**STOCK_GRID, "window": 100},
        "Windows of 30, `resolution = 0.0001`": {**STOCK_GRID, "resolution": 0.0001},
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


EXPERIMENTS = {each.__name__: each for each in (small, spikes, room, scale, late, drift, stall)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the published methods.")
    parser.add_argument("data", type=Path, help="the folder that holds labelled/ and series/")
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
