#!/usr/bin/env python3
"""Make docs/report.png: Chromium's view of `edge-agent report` on a simulated sensor.

Usage: picture.py [OUT.png]

The sensor is a thermometer in a hot-water tank. It has spikes, a burst and an error code, all of
which should be repaired, and one true step, when a bath is run, which should pass.
"""

import math
import random
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from report.browser import Browser  # noqa: E402

START = datetime(2026, 3, 14, 12)
MINUTES = 600
BATH = 385  # The minute of the true step.
ERRORS = {70: 7, 128: -9, 205: 5.5, 206: 6.5, 207: 6, 322: -6.5, 468: 11, 545: -7}
ERROR_CODES = {268: -127}
WIDTH, SCALE = 980, 1.75


def true_temperature(minute: int) -> float:
    if minute < BATH:
        return 55 - 13 * math.exp(-minute / 70) - minute / 200
    return 52 - 15 * math.exp(-(minute - BATH) / 190)


def write_log(path: Path) -> None:
    draw, rows = random.Random(1), ["time,temperature"]
    for minute in range(MINUTES + 1):
        value = true_temperature(minute) + draw.gauss(0, 0.07) + ERRORS.get(minute, 0)
        rows.append(f"{START + timedelta(minutes=minute)},{ERROR_CODES.get(minute, value):.1f}")
    path.write_text("\n".join([*rows, ""]))


def photograph(page: Path) -> bytes:
    """The field's heading and plot."""
    browser = Browser(page.with_name("profile"))
    try:
        browser.open(page, WIDTH, scale=SCALE)
        card, plot = browser.box(".field"), browser.box("figure")
        clip = {"x": card["x"] + 6, "y": card["y"] + 6, "width": card["width"] - 12, "scale": 1}
        return browser.screenshot(clip={**clip, "height": plot["bottom"] - card["y"] + 6})
    finally:
        browser.close()


def main() -> None:
    out = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "report.png"
    with tempfile.TemporaryDirectory() as folder:
        log, page = Path(folder, "tank.csv"), Path(folder, "tank.html")
        write_log(log)
        subprocess.run([sys.executable, "-m", "edge_agent", "report", log, "-o", page], check=True)
        out.write_bytes(photograph(page))
    print(f"{out}: {out.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
