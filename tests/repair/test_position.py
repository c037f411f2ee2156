"""GPS faults that must be repaired, and real journeys that must be left alone.

Tracks are written in metres, as `east + north * 1j`, and pushed through a `Cleaner`.
"""

import cmath
import json
import math
import random
import tracemalloc
from itertools import accumulate

import pytest

from edge_agent import Cleaner
from edge_agent.methods import open_channel
from edge_agent.repair.position import Track, distance_m
from edge_agent.repair.position.plane import Plane
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings

HOME = Plane((48.1234567, 11.7654321))
SEEDS = range(5)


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


def changed(readings):
    return [i for i, reading in enumerate(readings) if reading.modified]


def worst_m(readings, truth, plane=HOME):
    return max(abs(plane.point(r.value) - point) for r, point in zip(readings, truth))


def straight(speed, count=100):
    return [speed * i + 0j for i in range(count)]


def travel(velocities):
    return list(accumulate(velocities, initial=0j))


def scattered(points, sigma_m, seed=0):
    rng = random.Random(seed)
    return [p + complex(rng.gauss(0, sigma_m), rng.gauss(0, sigma_m)) for p in points]


def displaced(points, start, offsets):
    moved = dict(enumerate(offsets, start))
    return [p + moved.get(i, 0) for i, p in enumerate(points)]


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


# Faults


@pytest.mark.parametrize("speed", [0, 1.4, 14, 80, 250])
@pytest.mark.parametrize("length", [1, 3, 10, 20])
def test_a_displaced_run_is_put_back(speed, length):
    truth = scattered(straight(speed), 0.2)

    readings = clean(displaced(truth, 50, [120 - 90j] * length))

    assert changed(readings) == list(range(50, 50 + length))
    assert worst_m(readings, truth) < 1.5


def test_a_displaced_run_keeps_its_bend():
    truth = [cmath.rect(100, i / 10) for i in range(100)]

    readings = clean(displaced(truth, 50, [300j] * 10))

    assert changed(readings) == list(range(50, 60))
    assert worst_m(readings, truth) < 3  # The chord is 14 m from the arc.


def test_scattered_wild_fixes_are_replaced():
    truth = straight(12)

    readings = clean(displaced(truth, 50, [400, -250j, 9e6 + 2e6j, -80]))

    assert changed(readings) == [50, 51, 52, 53]
    assert worst_m(readings, truth) < 0.5


def test_an_error_that_fades_is_repaired_to_its_end():
    truth = scattered(straight(1.4), 0.1)

    readings = clean(displaced(truth, 50, [20j, 16j, 12j, 8j, 4j]))

    assert changed(readings) == [50, 51, 52, 53, 54]
    assert worst_m(readings, truth) < 1


def test_a_stale_point_that_keeps_returning_is_repaired_each_time():
    truth = straight(8)
    stale = [50, 52, 54, 57]

    readings = clean([-4000 if i in stale else p for i, p in enumerate(truth)])

    assert changed(readings) == stale
    assert worst_m(readings, truth) < 0.5


def test_a_short_freeze_is_moved_along_the_track():
    truth = straight(15)

    readings = clean(truth[:51] + [truth[50]] * 6 + truth[57:])

    assert changed(readings) == list(range(51, 57))
    assert worst_m(readings, truth) < 1


def test_catching_up_after_a_long_freeze_is_believed():
    truth = straight(15, 150)

    assert changed(clean(truth[:51] + [truth[50]] * 40 + truth[91:])) == []


def test_stale_positions_after_a_tunnel_are_repaired():
    times = [*range(50), *range(70, 100)]
    truth = [12.0 * t + 0j for t in times]

    readings = clean(truth[:50] + [truth[49]] * 3 + truth[53:], times)

    assert changed(readings) == [50, 51, 52]
    assert worst_m(readings, truth) < 2


@pytest.mark.parametrize("index", [1, 2, 3])
def test_a_jump_among_the_first_fixes_is_repaired(index):
    truth = straight(8, 30)

    readings = clean(displaced(truth, index, [900j]))

    assert changed(readings) == [index]
    assert worst_m(readings, truth) < 1


def test_a_bad_first_fix_spoils_nothing_after_it():
    readings = clean(displaced(displaced(straight(8), 0, [70_000j]), 30, [200j]))

    assert changed(readings) == [30]


def test_a_jump_soon_after_a_change_of_place_is_repaired_alone():
    truth = straight(8, 50) + [40_000 + p for p in straight(8, 50)]

    readings = clean(displaced(truth, 58, [300j]))

    assert changed(readings) == [58]
    assert worst_m(readings, truth) < 0.5


@pytest.mark.parametrize("origin", [(-17.0, 179.996), (89.9965, 30.0), (-90.0, 0.0), (0.0, 100.0)])
def test_repairs_work_at_the_date_line_and_the_poles(origin):
    plane = Plane(origin)
    for heading in (8, 8j):
        truth = straight(heading)

        readings = clean(displaced(truth, 48, [100 + 100j] * 5), plane=plane)

        assert changed(readings) == [48, 49, 50, 51, 52]
        assert worst_m(readings, truth, plane) < 0.5


def test_a_long_flight_is_followed_from_plane_to_plane():
    truth = straight(240 + 70j, 1000)
    jumps = range(100, 1000, 25)

    readings = clean([p + 500j * (i in jumps) for i, p in enumerate(truth)])

    assert changed(readings) == list(jumps)
    assert worst_m(readings, truth) < 0.5


def test_a_repair_has_the_receivers_own_decimals():
    fixes = [(round(48.12345 + 7e-5 * i, 5), 11.54321) for i in range(60)]

    readings = clean([*fixes[:40], (48.2, 11.6), *fixes[41:]])

    assert (readings[40].value, readings[40].reason) == (fixes[40], "speed")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("top_speed", "acceleration", "every_s", "sigma_m"),
    [(1.6, 0.8, 1, 0.3), (25, 2.5, 1, 0.3), (25, 2.5, 0.1, 0.05), (4, 0.3, 1, 2), (0, 1, 1, 3)],
    ids=["walk", "car", "car at 10 Hz", "boat", "parked"],
)
def test_jumps_go_and_the_journey_stays(seed, top_speed, acceleration, every_s, sigma_m):
    rng = random.Random(seed)
    dirty = truth = scattered(journey(seed, top_speed, acceleration, every_s), sigma_m, seed)
    for start in range(40, 380, 45):
        offset = cmath.rect(rng.uniform(50, 500), rng.uniform(0, math.tau))
        dirty = displaced(dirty, start, [offset] * rng.randint(1, 5))

    readings = clean(dirty, [i * every_s for i in range(len(dirty))])

    assert changed(readings) == [i for i, point in enumerate(dirty) if point != truth[i]]
    assert worst_m(readings, truth) < 3 + 4 * sigma_m


# Real events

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


def test_fixes_stamped_in_clumps_are_left_alone():
    times = [i + 0.999 * (i > 50 and i % 17 == 0) for i in range(150)]

    assert changed(clean(straight(20, 150), times)) == []


def test_ten_fixes_under_each_timestamp_are_left_alone_but_a_jump_is_not():
    truth = straight(1.5, 400)

    readings = clean(displaced(truth, 305, [400j]), [i // 10 for i in range(400)])

    assert changed(readings) == [305]
    assert worst_m(readings, truth) < 15


def test_nothing_is_repaired_across_an_outage():
    times = [*range(55), *range(3600, 3645)]

    readings = clean(displaced([0j] * 100, 50, [300] * 5), times)

    assert changed(readings) == []
    assert readings[50].flags == ("unconfirmed",)


# Phones, and stated accuracy

QUARTERS = [900.0 * i for i in range(60)]


def test_a_phones_errand_is_left_alone():
    points = displaced(scattered([0j] * 60, 10), 30, [9000, 0, 0, 4000j, 4000j])

    assert changed(clean(points, QUARTERS, [15] * 60)) == []


def test_a_phone_on_another_continent_for_one_report_is_repaired():
    readings = clean(displaced([0j] * 60, 30, [6e6, 0, 9000]), QUARTERS)

    assert changed(readings) == [30]


def test_cell_tower_fixes_between_good_ones_are_brought_home():
    truth = scattered([0j] * 60, 5)
    ranges = [15] * 30 + [1500] * 2 + [15] * 28

    readings = clean(displaced(truth, 30, [1200, 900j]), QUARTERS, ranges)

    assert [(i, readings[i].reason) for i in changed(readings)] == [
        (30, "unlikely"),
        (31, "unlikely"),
    ]
    assert worst_m(readings, truth) < 30


def test_a_vague_fix_on_the_way_somewhere_is_left_alone():
    points = [0j] * 30 + [1200 + 500j] + [3000] * 29

    assert changed(clean(points, QUARTERS, [15] * 30 + [1500] + [15] * 29)) == []


def test_a_miss_within_the_receivers_accuracy_is_no_error():
    points = displaced(displaced(straight(1.4), 40, [12j]), 70, [60j])

    assert changed(clean(points)) == [40, 70]
    assert changed(clean(points, ranges=[20] * 100)) == [70]
    assert changed(clean(points, error_range=20)) == [70]


# Waiting


def test_fixes_that_fit_go_out_at_once_and_a_spike_waits_for_one():
    cleaner = Cleaner("position")
    points = displaced(straight(8, 60), 50, [300j])

    counts = [len(cleaner.push(float(i), HOME.position(p))) for i, p in enumerate(points)]

    assert counts == [1] * 50 + [0, 2] + [1] * 8


def test_a_suspect_that_cannot_wait_goes_out_unchanged_and_unconfirmed():
    readings = clean(displaced(straight(8), 50, [300j]), max_delay=0)

    assert changed(readings) == []
    assert readings[50].flags == ("unconfirmed",)
    assert not any(r.flags for r in readings[:50] + readings[52:])


def test_a_confirmed_new_place_has_no_flag():
    assert not any(r.flags for r in clean(REAL["a ferry"]))


@pytest.mark.parametrize(("offset", "reason"), [(300j, "speed"), (2j, None)])
def test_a_late_fix_is_judged_by_its_neighbours(offset, reason):
    times = [*range(40), *range(41, 45), 40]

    late = clean([8 * t + offset * (t == 40) for t in times], times)[-1]

    assert (late.reason, late.flags) == (reason, ("late",))
    assert abs(HOME.point(late.value) - 320) < 2.1


# What is not a position


@pytest.mark.parametrize(
    ("fix", "reason"),
    [
        ((0.0, 0.0), "no_fix"),
        ((0.0131, -0.0131), "no_fix"),
        ((math.nan, math.nan), "no_fix"),
        ((48.0, math.inf), "no_fix"),
        ((91.0, 11.0), "range"),
        ((48.0, -181.0), "range"),
    ],
)
def test_what_is_not_a_position_is_withheld_and_never_bridged(fix, reason):
    truth = straight(8)

    readings = clean([*truth[:40], *[fix] * 10, *truth[50:]])

    assert changed(readings) == list(range(40, 50))
    assert {(r.value, r.reason) for r in readings[40:50]} == {(None, reason)}


def test_the_equator_and_the_prime_meridian_are_places():
    assert changed(clean([(0.0, 32.5)] * 5) + clean([(51.4778, 0.0)] * 5)) == []


# Stated limits


@pytest.mark.parametrize("seed", SEEDS)
def test_stated_limits_hold_between_published_fixes(seed):
    points = scattered(journey(seed, 12, 2), 0.5, seed)

    readings = clean(displaced(points, 100, [300j] * 30), speed=10, acceleration=2)

    places = [r.value and HOME.point(r.value) for r in readings]
    triples = [t for t in zip(places, places[1:], places[2:]) if None not in t]
    assert len(triples) > 150
    assert max(abs(c - b) for _, b, c in triples) <= 10 + 1e-5
    assert max(abs(c - 2 * b + a) for a, b, c in triples) <= 2 + 1e-5


def test_a_place_that_stays_out_of_reach_is_withheld_once_and_then_believed():
    readings = clean([0j] * 30 + [5000] * 40, speed=10)

    assert [r.reason for r in readings[29:36]] == [None, *["speed"] * 4, "out_of_reach", None]
    assert changed(readings) == [30, 31, 32, 33, 34]
    assert readings[34].value is None


def test_stated_limits_do_not_bind_beyond_the_window():
    times = [*range(30), *range(50, 80)]

    assert changed(clean([0j] * 30 + [5000] * 30, times, speed=10, window=15)) == []


def test_a_stated_speed_catches_a_trip_that_would_otherwise_be_believed():
    points = displaced([0j] * 60, 30, [9000])

    readings = clean(points, QUARTERS, speed=2)

    assert changed(readings) == [30]
    assert worst_m(readings, [0j] * 60) < 50


def test_a_late_fix_keeps_the_stated_speed_to_both_neighbours():
    times = [*range(40), *range(41, 45), 40]

    readings = clean([8 * t + 7j * (t == 40) for t in times], times, speed=9)

    assert readings[-1].reason == "speed"
    assert max(distance_m(readings[-1].value, readings[i].value) for i in (39, 40)) <= 9


# Learning, and bounds


def taught(points):
    channel = open_channel(Settings(kind="position"))
    for i, point in enumerate(points):
        channel.push(Sample(float(i), HOME.position(point)))
    return channel.method


def test_the_limits_learned_tell_a_walk_from_a_drive():
    walk = taught(scattered(straight(1.4), 0.1)).describe()
    drive = taught(scattered(straight(25), 2)).describe()

    assert 1.4 < walk["speed"] < 4 < 25 < drive["speed"] < 35
    assert walk["acceleration"] < drive["acceleration"]


def test_what_was_learned_survives_a_restart_but_the_place_does_not():
    state = json.loads(json.dumps(taught(straight(1.4)).state()))
    repaired = []
    for saved in (None, state):
        track = Track(Settings(kind="position"))
        if saved:
            track.restore(saved)
        points = displaced([90_000 + p for p in straight(1.4, 20)], 3, [10j])
        samples = [Sample(float(i), HOME.position(p)) for i, p in enumerate(points)]
        for sample in samples:
            track.push(sample, 1.0)
        repaired.append([i for i, sample in enumerate(samples) if sample.reason])

    assert repaired == [[], [3]]


def test_damaged_state_is_refused():
    track = Track(Settings(kind="position"))
    fresh = track.state()

    with pytest.raises(ValueError, match="finite"):
        track.restore({**fresh, "pace_m_s": 5.0, "noise": math.nan})

    assert track.state() == fresh


@pytest.mark.parametrize("seed", range(20))
def test_any_input_comes_out_once_as_a_real_position(seed):
    rng = random.Random(seed)
    times = list(accumulate(rng.choice((0, 1e-9, 0.1, 1, 1, 1, 20, 900, 1e9)) for _ in range(120)))
    poles = [(90.0, 0.0), (-90.0, 180.0), (-48.1234567, -168.2345679)]
    points = [
        rng.choice(poles) if rng.random() < 0.1 else cmath.rect(10 ** rng.uniform(-2, 7), i)
        for i in range(120)
    ]
    ranges = [rng.choice((None, 0, 5, 5, 3000, 1e300)) for _ in points]
    limits = rng.choice(({}, {}, {"speed": 30}, {"acceleration": 3, "window": 10}))

    readings = clean(points, times, ranges, **limits)

    assert [r.time for r in readings] == times
    assert all(abs(r.value[0]) <= 90 and abs(r.value[1]) <= 180 for r in readings if r.value)


def test_memory_does_not_grow():
    fixes = [HOME.position(8 * i + 500j * (i % 53 == 20)) for i in range(4000)]
    cleaner, sizes = Cleaner("position"), []
    tracemalloc.start()
    for i, fix in enumerate(fixes):
        cleaner.push(float(i), fix)
        if i in (999, 3999):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()

    assert sizes[1] - sizes[0] < 2048
