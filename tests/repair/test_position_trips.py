"""Seeded trips, each hard in its own way. Each limit is a little above what the repair achieves."""

import cmath
import random

import pytest
from repair.journeys import HOME, displaced, journey, scattered, straight, travel, with_faults

from edge_agent import Cleaner


def offset(rng, least_m, most_m):
    return cmath.rect(least_m * (most_m / least_m) ** rng.random(), rng.uniform(0, 7))


def cruise(rng, speed, count, sigma_m=1.0):
    return scattered(straight(speed, count), sigma_m, rng.random())


# Each trip gives the true places, the reported ones, and their times.


def a_brisk_drive(rng):
    truth = scattered(journey(rng.random(), 15, 4), 2, rng.random())
    return truth, truth, range(400)


def switched_on_at_speed(rng):
    truth = cruise(rng, rng.uniform(40, 120), 20)
    return truth, truth, range(20)


def a_false_start(rng):
    truth = cruise(rng, rng.uniform(0, 40), 30)
    return truth, displaced(truth, rng.randint(0, 4), [offset(rng, 20, 200)]), range(30)


def every_other_second(rng):
    truth = scattered(journey(rng.random(), 20, 2, every_s=2), 0.3, rng.random())
    return truth, with_faults(rng, truth), range(0, 800, 2)


def a_stroll(rng):
    truth = scattered(journey(rng.random(), 0.9, 0.3), 0.05, rng.random())
    return truth, with_faults(rng, truth), range(400)


def stale_after_a_tunnel(rng):
    route, times = journey(rng.random(), 20, 2, count=90), [*range(40), *range(60, 90)]
    truth, stale = scattered([route[t] for t in times], 0.5, rng.random()), rng.randint(1, 7)
    return truth, [*truth[:40], *[truth[39]] * stale, *truth[40 + stale :]], times


def a_fault_that_comes_and_goes(rng):
    truth, error = cruise(rng, rng.uniform(0, 15), 70), offset(rng, 8, 60)
    return (
        truth,
        displaced(truth, 40, [error * rng.choice((0, 1, 1)) for _ in range(10)]),
        range(70),
    )


def a_fault_that_fades(rng):
    truth = cruise(rng, rng.uniform(0, 3), 80, sigma_m=0.3)
    error, decay = offset(rng, 10, 100), rng.uniform(0.5, 0.85)
    return truth, displaced(truth, 40, [error * decay**i for i in range(25)]), range(80)


def a_fault_while_pulling_away(rng):
    acceleration = rng.uniform(0.5, 4)
    route = travel([0] * 120 + [min(acceleration * i, 15) for i in range(30)])
    truth, errors = scattered(route, 0.02, rng.random()), [offset(rng, 3, 30)] * rng.randint(1, 8)
    return truth, displaced(truth, rng.randint(110, 126), errors), range(151)


def stamped_in_clumps(rng):
    truth = scattered(journey(rng.random(), 15, 3, count=100), 0.3, rng.random())
    times = [i + 0.999 * (rng.random() < 0.1) for i in range(100)]
    return truth, displaced(truth, 70, [offset(rng, 10, 100)] * 3), times


def tally(trip, count):
    """Errors that were not halved, fixes that were made worse, and fixes waited for."""
    missed = harmed = waited = 0
    for seed in range(count):
        truth, reported, times = trip(random.Random(seed))
        cleaner, readings = Cleaner("position"), []
        for i, (time_s, point) in enumerate(zip(times, reported)):
            readings += cleaner.push(time_s, HOME.position(point))
            waited += i + 1 - len(readings)
        for reading, true in zip(readings + cleaner.flush(), truth):
            before_m, after_m = (abs(HOME.point(p) - true) for p in (reading.raw, reading.value))
            missed += before_m > 3 and after_m > before_m / 2
            harmed += after_m > before_m + 1
    return missed, harmed, waited


@pytest.mark.parametrize(
    ("trip", "count", "most_missed", "most_harmed", "most_waited"),
    [
        (a_brisk_drive, 6, 0, 0, 5),
        (switched_on_at_speed, 30, 0, 0, 25),
        (a_false_start, 60, 35, 0, 140),
        (every_other_second, 6, 137, 2, 3960),
        (a_stroll, 5, 44, 1, 2950),
        (stale_after_a_tunnel, 25, 15, 2, 1520),
        (a_fault_that_comes_and_goes, 40, 6, 1, 1620),
        (a_fault_that_fades, 30, 32, 1, 2840),
        (a_fault_while_pulling_away, 30, 40, 1, 3490),
        (stamped_in_clumps, 20, 29, 17, 1900),
    ],
)
def test_few_errors_are_missed_and_few_fixes_are_harmed_or_held(
    trip, count, most_missed, most_harmed, most_waited
):
    missed, harmed, waited = tally(trip, count)

    assert missed <= most_missed
    assert harmed <= most_harmed
    assert waited <= most_waited
