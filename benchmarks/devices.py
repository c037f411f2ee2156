#!/usr/bin/env python3
"""The pipeline's CPU for a message under `max_lateness`, with few devices and with many."""

import time

from edge_agent.formats.record import Arrival, Dialect, Instant
from edge_agent.pipeline import Pipeline, Rule, Rules

ROUNDS_S, MESSAGES = 10.0, 100_000


def cost_s(devices: int) -> float:
    """Each device reports once a round, and every message waits for half of one."""
    rules = Rules([Rule({"max_lateness": ROUNDS_S / 2})])
    pipeline, dialect = Pipeline(rules, max_channels=devices, max_hold_s=30), Dialect("mqtt")
    for n in range(devices + MESSAGES):
        if n == devices:  # Every channel is open.
            start_s = time.process_time()
        now_s = ROUNDS_S * n / devices
        clock = Instant(1.8e9 + now_s, now_s)
        pipeline.feed(Arrival(dialect, b'{"temperature": 20.5}', clock, f"node/{n % devices}"))
    return (time.process_time() - start_s) / MESSAGES


if __name__ == "__main__":
    few, many = cost_s(200), cost_s(20_000)
    print(f"{few * 1e6:.0f} µs with 200 devices, {many * 1e6:.0f} with 20,000: {many / few:.1f}x")
