"""Real journeys that must be left alone."""

import cmath
import math

import pytest
from repair.journeys import (
    SEEDS,
    changed,
    clean,
    displaced,
    journey,
    scattered,
    straight,
    travel,
)

REAL = {
    "parked, then drives off": travel([0] * 200 + [min(3 * i, 30) for i in range(60)]),
    "an anchor drags": travel([0] * 200 + [0.5] * 100),
    "an emergency stop": travel([30] * 60 + [21, 12, 3] + [0] * 30),
    "a dead stop, and on again": travel(([15] * 30 + [0] * 4) * 4),
    "square corners": travel([12 * 1j ** (i // 8) for i in range(120)]),
    "shuttle runs": travel([5 * (-1) ** (i // 6) for i in range(120)]),
    "a lane change": travel([30] * 60 + [30 + 2j] * 2 + [30] * 4 + [30 - 2j] * 2 + [30] * 30),
    "a roundabout": travel([10] * 60 + [cmath.rect(8, i / 2) for i in range(13)] + [10] * 30),
    "a walker boards a train": travel([1.4] * 100 + [0] * 30 + [min(i, 80) for i in range(120)]),
    "switched on in flight": scattered(straight(250), 2),
    "a ferry": straight(8) + [40_000 + p for p in straight(8)],
    "the receiver corrects itself": displaced(straight(1.4), 50, [8j] * 50),
    "a run longer than the look-ahead": displaced(straight(8, 150), 50, [200j] * 40),
}


@pytest.mark.parametrize("name", REAL)
def test_a_real_event_is_left_alone(name):
    assert changed(clean(REAL[name])) == []


@pytest.mark.parametrize("steps_per_degree", [6_000, 10_000, 60_000])
def test_flicker_on_a_coarse_grid_is_left_alone(steps_per_degree):
    steps = [0] * 100 + [1, 0, 0, 1, 1, 0] + [0] * 50 + [i // 7 for i in range(100)]
    fixes = [(48 + (7 + n) / steps_per_degree, 11 + (3 + n) / steps_per_degree) for n in steps]

    assert changed(clean(fixes)) == []


@pytest.mark.parametrize("every_s", [0.1, 1, 5])
@pytest.mark.parametrize("acceleration", [1, 3, 6])
def test_a_drive_between_two_stops_is_left_alone(acceleration, every_s):
    rise = [acceleration * every_s * i for i in range(round(30 / acceleration / every_s))]
    speeds = [0] * 80 + rise + [30] * 10 + rise[::-1] + [0] * 30
    points = scattered(travel([speed * every_s for speed in speeds]), 0.1)

    assert changed(clean(points, [i * every_s for i in range(len(points))])) == []


def test_a_red_light_is_no_freeze_when_fixes_are_far_apart():
    points = scattered(travel([230] * 30 + [105, 1, 1, 1, 25, 130, 200] + [230] * 30), 0.3)

    assert changed(clean(points, range(0, 10 * len(points), 10))) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_turns_and_stops_hidden_by_tunnels_are_left_alone(seed):
    route = scattered(journey(seed, 25, 2.5, count=600), 0.5, seed)
    times = [t for t in range(600) if t % 60 < 35]

    assert changed(clean([route[t] for t in times], times)) == []


def test_nothing_is_repaired_across_an_outage():
    times = [*range(55), *range(3600, 3645)]

    readings = clean(displaced([0j] * 100, 50, [300] * 5), times)

    assert changed(readings) == []
    assert readings[50].flags == ("unconfirmed",)


def test_a_journey_that_goes_on_from_an_impossible_place_is_marked():
    assert [r.flags for r in clean(REAL["a ferry"])] == [()] * 100 + [("shifted",)] * 100


@pytest.mark.parametrize("every_s", [1, 10, 30])
def test_an_aircraft_may_circle_after_a_long_straight_flight(every_s):
    circling = [cmath.rect(120, math.radians(3 * i)) for i in range(360)]
    points = travel([120] * 1200 + circling + [120] * 600)[::every_s]

    assert changed(clean(points, range(0, every_s * len(points), every_s))) == []
