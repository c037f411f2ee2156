"""Signals that the tests generate, and ways to put them through a Cleaner."""

import math
import random

from edge_agent import Cleaner

ROOM = {"quantity": "temperature", "unit": "°C"}


def calm(level, count=60, step=0.1, seed=0):
    """A quiet sensor that flickers by one step."""
    rng = random.Random(seed)
    return [round(level + step * rng.choice((0, 0, 0, 1)), 4) for _ in range(count)]


def noisy(level, count, noise=0.1, seed=0):
    rng = random.Random(seed)
    return [round(level + rng.gauss(0, noise), 2) for _ in range(count)]


def wave(count=2000, noise=0.1, period=600, height=3, digits=2, seed=0):
    rng = random.Random(seed)
    return [
        round(20 + height * math.sin(math.tau * i / period) + rng.gauss(0, noise), digits)
        for i in range(count)
    ]


def clean(values, every=10.0, times=None, **settings):
    cleaner = Cleaner(**settings)
    times = times or [every * i for i in range(len(values))]
    readings = [r for time, value in zip(times, values) for r in cleaner.push(time, value)]
    return readings + cleaner.flush()


def live(values, every=60, **settings):
    """With no look-ahead, as a slow sensor is repaired by the daemon."""
    return clean(values, every, max_delay=0, **(settings or ROOM))


def modified(readings):
    return [i for i, r in enumerate(readings) if r.modified]


def flagged(readings, flag):
    return [i for i, r in enumerate(readings) if flag in r.flags and not r.modified]


def changes(values, **settings):
    """What each modified reading became, by its index."""
    readings = clean(values, **settings)
    assert len(readings) == len(values)
    return {i: r.value for i, r in enumerate(readings) if r.modified}


def waits(values, **settings):
    """How many later samples each reading waited for."""
    cleaner, waited = Cleaner(**settings), []
    for i, value in enumerate(values):
        for _ in cleaner.push(float(i), value):
            waited.append(i - len(waited))
    return waited
