#!/usr/bin/env python3
"""Measure `clean` and `report` on long files, and print the tables of docs/files.md and report.md.

Usage: files.py [clean] [report] [--rows N]

The files are generated and seeded. Times are CPU time, beside a bare copy through Python's `csv`
in the same run. `report` needs Chromium.
"""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from report.browser import Browser

START_S = 1_780_000_000
COPY = "import csv, os, sys; csv.writer(open(os.devnull, 'w')).writerows(csv.reader(open(sys.argv[1])))"  # noqa: E501
# Reading a pixel back makes the browser finish the painting too.
REDRAW_MS = """(async () => {
    const [canvas, times] = [document.querySelector("canvas"), []];
    for (const key of "+++-+-----") {
        await new Promise(requestAnimationFrame);
        const start = performance.now();
        canvas.dispatchEvent(new KeyboardEvent("keydown", {key}));
        await new Promise(requestAnimationFrame);
        canvas.getContext("2d").getImageData(0, 0, 1, 1);
        times.push(performance.now() - start);
    }
    return times.sort((a, b) => a - b)[times.length >> 1];
})()"""


def write_series(path: Path, rows: int, *, newest_first: bool = False) -> None:
    draw = random.Random(1)
    with path.open("w") as file:
        file.write("time,temperature\n")
        for n in reversed(range(rows)) if newest_first else range(rows):
            value = 20 + 5 * math.sin(n / 13_751) + draw.gauss(0, 0.03) + 30 * (n % 9973 == 5000)
            file.write(f"{START_S + n},{value:.2f}\n")


def write_track(path: Path, rows: int) -> None:
    draw, lat, lon, heading = random.Random(1), 48.0, 11.0, 0.0
    with path.open("w") as file:
        file.write("time,lat,lon\n")
        for n in range(rows):
            heading += draw.gauss(0, 0.05)
            lat, lon = lat + 1e-5 * math.cos(heading), lon + 1.5e-5 * math.sin(heading)
            file.write(f"{START_S + n},{lat + 0.01 * (n % 9973 == 5000):.6f},{lon:.6f}\n")


def measure(*words: object) -> tuple[float, float]:
    """The CPU seconds and the peak MiB of one run of Python."""
    process = subprocess.Popen([sys.executable, *map(str, words)], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def clean(folder: Path, rows: int) -> None:
    print("| File | Rows | CPU | Against a bare copy | Peak memory |\n|---|---|---|---|---|")
    path = folder / "series.csv"
    for count, newest_first in ((rows // 10, False), (rows, False), (rows, True)):
        write_series(path, count, newest_first=newest_first)
        copy_s, _ = measure("-c", COPY, path)
        cpu_s, mib = measure("-m", "edge_agent", "clean", path, "-o", os.devnull)
        order = "Newest first" if newest_first else "Oldest first"
        print(f"| {order} | {count:,} | {cpu_s:.1f} s | {cpu_s / copy_s:.0f}x | {mib:.0f} MiB |")


def report(folder: Path, rows: int) -> None:
    print("| File | Rows | CPU | Peak memory | Page | Opens in | Zooms in |\n" + "|---" * 7 + "|")
    path, page = folder / "long.csv", folder / "long.html"
    for name, write in (("Temperature", write_series), ("Track", write_track)):
        write(path, rows)
        cpu_s, mib = measure("-m", "edge_agent", "report", path, "-o", page)
        browser = Browser(folder / "profile")
        try:
            browser.call("Browser.getVersion")  # Its own start is not the page's.
            start_s = time.monotonic()
            browser.open(page)
            open_s, redraw_ms = time.monotonic() - start_s, browser.run(REDRAW_MS)
        finally:
            browser.close()
        made = f"{cpu_s:.0f} s | {mib:.0f} MiB | {page.stat().st_size / 1e6:.1f} MB"
        print(f"| {name} | {rows:,} | {made} | {open_s:.1f} s | {redraw_ms:.0f} ms |")


def main() -> None:
    tables = {"clean": clean, "report": report}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=" or ".join(tables))
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.tables or tables:
            tables[name](Path(folder), args.rows)


if __name__ == "__main__":
    main()
