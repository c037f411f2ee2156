#!/usr/bin/env python3
"""Draw docs/repair.svg: what the default repair decides on a simulated sensor, and when."""

import random
from pathlib import Path

from edge_agent import Cleaner

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "repair.svg"
WARM_UP, SHOWN = 300, 72
SPIKE, BURST, STEP = 10, 27, 50
INK, GREY, RED, BLUE = "#1f2933", "#7b8794", "#c2410c", "#1d4ed8"


def simulate() -> list[float]:
    rng = random.Random(2)
    values = [20 + rng.gauss(0, 0.07) for _ in range(WARM_UP + SHOWN)]
    faults = {SPIKE: 3.4, **{BURST + i: -1.6 for i in range(3)}}
    return [
        round(value + faults.get(i, 0) + 2.4 * (i >= STEP), 2)
        for i, value in enumerate(values, -WARM_UP)
    ]


def place(index: float, value: float) -> tuple[float, float]:
    return round(30 + 10 * index, 1), round(175 - 38 * (value - 20), 1)


def label(index: float, value: float, text: str, colour: str) -> str:
    x, y = place(index, value)
    return f'<text x="{x}" y="{y}" fill="{colour}">{text}</text>'


def main() -> None:
    cleaner, line, marks = Cleaner(), [], []
    for now, value in enumerate(simulate(), -WARM_UP):
        for reading in cleaner.push(now, value):
            if reading.time < 0:
                continue
            x, y = place(reading.time, reading.value)
            line.append(f"{x},{y}")
            marks.append(f'<circle cx="{x}" cy="{y}" r="2.5" fill="{BLUE}"/>')
            if reading.modified:
                raw_y = place(0, reading.raw)[1]
                marks.append(f'<path d="M{x} {y}V{raw_y}" stroke="{RED}" stroke-dasharray="2 3"/>')
                marks.append(f'<circle cx="{x}" cy="{raw_y}" r="4" fill="#fff" stroke="{RED}"/>')
            if wait := 7 * (now - reading.time):
                marks.append(f'<path d="M{x} 300v-{wait}" stroke="{GREY}" stroke-width="6"/>')
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 330"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="780" height="330" fill="#fff"/>',
        f'<polyline points="{" ".join(line)}" fill="none" stroke="{BLUE}"/>',
        *marks,
        f'<path d="M25 300H750" stroke="{GREY}"/>',
        label(SPIKE + 1, 23.3, "A spike comes back: repaired", RED),
        label(BURST + 3, 18.3, "So does a burst", RED),
        label(STEP, 22.9, "A step stays: passed unchanged", BLUE),
        label(0, 16.2, "How many readings each one waited for. The rest went out at once.", INK),
        "</svg>\n",
    ]
    PICTURE.write_text("\n".join(parts))


if __name__ == "__main__":
    main()
