"""Tracks for the position tests, written in metres as `east + north * 1j`, and their cleaning."""

import cmath
import random
from itertools import accumulate

from edge_agent import Cleaner
from edge_agent.methods import open_channel
from edge_agent.repair.position.plane import Plane
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings

HOME = Plane((48.1234567, 11.7654321))
OCEAN = 6e6
SEEDS = range(5)
QUARTERS = [900.0 * i for i in range(60)]  # The times of a phone's reports.


def clean(points, times=None, ranges=None, plane=HOME, **settings):
    """The readings, in order. No fix may have waited for more than 20 others."""
    fixes = [plane.position(p) if isinstance(p, complex | float | int) else p for p in points]
    cleaner, readings = Cleaner("position", **settings), []
    for i, fix in enumerate(fixes):
        time_s = times[i] if times else float(i)
        readings += cleaner.push(time_s, fix, error_range=ranges[i] if ranges else None)
        assert len(readings) >= i + 1 - 20
    readings += cleaner.flush()
    assert [r.raw for r in readings] == fixes
    assert all(r.value is r.raw for r in readings if not r.modified)
    return readings


def decide(points, every_s, said=None, ranges=None, **settings):
    """The decisions on fixes that come with what their receiver says."""
    channel, decisions = open_channel(Settings("position", **settings)), []
    for i, point in enumerate(points):
        fix = HOME.position(point)
        decisions += channel.push(Sample(i * every_s, fix, ranges and ranges[i], said and said[i]))
    return decisions + channel.flush()


def changed(readings):
    return [i for i, reading in enumerate(readings) if reading.reason]


def worst_m(readings, truth, plane=HOME):
    return max(abs(plane.point(r.value) - point) for r, point in zip(readings, truth))


def straight(speed, count=100):
    return [speed * i + 0j for i in range(count)]


def travel(velocities):
    return list(accumulate(velocities, initial=0j))


def scattered(points, sigma_m, seed=0):
    rng = random.Random(seed)
    return [p + complex(rng.gauss(0, sigma_m), rng.gauss(0, sigma_m)) for p in points]


def at_rest(count, seed=0):
    return scattered([0j] * count, 4, seed)


def displaced(points, start, offsets):
    moved = dict(enumerate(offsets, start))
    return [p + moved.get(i, 0) for i, p in enumerate(points)]


def with_faults(rng, points):
    """Spikes, displaced runs, errors that fade and frozen positions, from 6 m to 600 m."""
    points = list(points)
    for start in range(25, len(points) - 25, 35):
        offset, length = cmath.rect(6 * 100 ** rng.random(), rng.uniform(0, 7)), rng.randint(2, 14)
        run = points[start : start + length]
        points[start : start + length] = rng.choice((
            [run[0] + offset, *run[1:]],
            [point + offset for point in run],
            [point + offset * 0.7**i for i, point in enumerate(run)],
            [run[0]] * length,
        ))  # fmt: skip
    return points


def journey(seed, top_speed, acceleration, every_s=1.0, count=400):
    """Stop-and-go with corners, as a driver would do it."""
    rng, velocities = random.Random(seed), []
    speed = heading = 0.0
    while len(velocities) < count:
        target = rng.choice((0, 0.5, 1)) * top_speed
        turn = rng.uniform(-1, 1) * acceleration
        for _ in range(round(rng.uniform(5, 25) / every_s) + 1):
            speed += max(-acceleration * every_s, min(acceleration * every_s, target - speed))
            heading += turn * every_s / max(speed, 2 * acceleration)
            velocities.append(cmath.rect(speed * every_s, heading))
    return travel(velocities)[:count]
