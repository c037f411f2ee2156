"""Local against the examples of Song et al. 2021, and against its problem's own definition."""

import json
import math
import random
from itertools import combinations

import pytest
from signals import clean, waits

from edge_agent import Cleaner
from edge_agent.repair.constraints import ANYTHING, Constraints, Interval, Point
from edge_agent.repair.published.local import (
    Local,
    median_repair,
    three_sigma,
)
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings

PAPER = {"speed": [-5, 5], "acceleration": [-1, 1], "window": 2}
PAPER_LIMITS = Constraints(Interval(-5, 5), Interval(-1, 1), window_s=2)
SPEED, ACCELERATION = Interval(-1.0, 1.5), Interval(-0.6, 0.4)


def local(**settings):
    return Local(make_settings({"method": "local", **settings}))


def repair(method, times, values):
    """The method alone, with no channel to enforce stated limits after it."""
    samples = list(map(Sample, times, values))
    for sample in samples:
        method.push(sample, 1.0)
    while not samples[-1].decided:
        method.decide_oldest()
    return [sample.value for sample in samples]


def spiky(seed, count):
    rng, points = random.Random(seed), [Point(0.0, 0.0)]
    for _ in range(count - 1):
        time_s = points[-1].time_s + rng.choice([0.5, 1, 1, 1.75, 5])
        points.append(Point(time_s, rng.gauss(0, 20 if rng.random() < 0.2 else 1)))
    return points


def noise(count, deviation=0.1):
    rng = random.Random(1)
    return [rng.gauss(20, deviation) for _ in range(count)]


def test_example_2_1_is_repaired_as_the_global_optimum_is():
    cleaner = Cleaner(method="local", **PAPER)
    series = zip([1, 2, 3, 5, 6, 7], [0, 0.5, 2, 12, 10, 12])

    readings = [r for point in series for r in cleaner.push(*point)] + cleaner.flush()

    assert [r.value for r in readings] == [0, 0.5, 2, 8, 10, 12]
    assert [(r.raw, r.reason) for r in readings if r.modified] == [(12, "acceleration")]


def test_example_3_2_gives_the_top_of_the_candidate_range():
    assert PAPER_LIMITS.reachable([Point(2, 0.5), Point(3, 2)], 5) == (1, 9)


def test_example_3_7_takes_the_median_of_the_candidates():
    past, ahead = [Point(2, 0.5), Point(3, 2)], [Point(5, 6), Point(6, 7), Point(7, 8)]

    assert PAPER_LIMITS.candidates(past[-1], 4, ahead[0]) == pytest.approx((3.5, 4.5))
    assert PAPER_LIMITS.candidates(past[-1], 4, ahead[1]) == pytest.approx((7 / 3, 5))
    assert median_repair(PAPER_LIMITS, past, Point(4, 6.3), ahead) == 4.5


def test_example_3_9_keeps_the_median_within_the_candidate_range():
    """The paper prints 1.33 and 4 for x5's candidates, as if x5 were 7. The median is the same."""
    past, ahead = [Point(1, 0), Point(2, 0.5)], [Point(4, 6.9), Point(5, 6)]

    assert PAPER_LIMITS.reachable(past, 3) == (0, 2)
    assert PAPER_LIMITS.candidates(past[-1], 3, ahead[0]) == pytest.approx((3.2, 4.2))
    assert PAPER_LIMITS.candidates(past[-1], 3, ahead[1]) == pytest.approx((1, 11 / 3))
    assert median_repair(PAPER_LIMITS, past, Point(3, 2.5), ahead) == 2
    assert median_repair(PAPER_LIMITS, [past[-1], Point(3, 2)], ahead[0], ahead[1:]) == 4.5


@pytest.mark.parametrize(
    ("values", "second"), [([0, 0.5, 2, 6.3, 6, 7, 8], 0.767), ([0, 0.5, 2.5, 6.9, 6], 0.967)]
)
def test_examples_3_7_and_3_9_also_move_the_second_point_when_run_from_the_start(values, second):
    assert repair(local(**PAPER), range(7), values)[1] == pytest.approx(second, abs=0.001)


@pytest.mark.parametrize("seed", range(10))
def test_under_a_speed_limit_no_reachable_value_changes_the_window_less(seed):
    """Proposition 3.8, against formula 30 tried all over the candidate range.

    It does not hold for acceleration: there later points pull harder, and the median ignores that.
    """
    limits = Constraints(SPEED)
    previous, point, *ahead = spiky(seed, 7)

    def distance(value):
        moved = [Point(point.time_s, value)]
        nearest = [limits.reachable(moved, t).clamp(x) for t, x in ahead]
        return abs(value - point.value) + sum(abs(p.value - x) for p, x in zip(ahead, nearest))

    low, high = limits.reachable([previous], point.time_s)
    best = min(distance(low + (high - low) * step / 200) for step in range(201))
    assert distance(median_repair(limits, [previous], point, ahead)) <= best + 1e-9


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("stated", [["speed"], ["acceleration"], ["speed", "acceleration"]])
@pytest.mark.parametrize("seed", range(3))
def test_every_pair_in_a_window_keeps_the_stated_limits(seed, stated, skip):
    limits = {name: {"speed": SPEED, "acceleration": ACCELERATION}[name] for name in stated}
    t, values = zip(*spiky(seed, 60))

    x = repair(local(window=4, skip_consistent=skip, **limits), t, values)

    for i, j in combinations(range(len(t)), 2):
        if t[j] - t[i] <= 4:
            speed = (x[j] - x[i]) / (t[j] - t[i])
            assert limits.get("speed", ANYTHING).holds(speed)
            if i and t[i] - t[i - 1] <= 4:
                change = speed - (x[i] - x[i - 1]) / (t[i] - t[i - 1])
                assert limits.get("acceleration", ANYTHING).holds(change / (t[j] - t[i]))


def test_limits_do_not_bind_across_a_gap_longer_than_the_window():
    assert repair(local(speed=1, window=2), [0, 1, 4, 5], [0, 0, 50, 50]) == [0, 0, 50, 50]


def test_the_skip_rule_spares_a_good_point_that_later_errors_would_pull():
    values = [0, 0, 0, 9, 0, 0, 0]

    printed = repair(local(speed=1, window=2), range(7), values)
    skipping = repair(local(speed=1, window=2, skip_consistent=True), range(7), values)

    assert printed == [0, 1, 2, 1, 0, 0, 0]
    assert skipping == [0, 0, 1, 1, 0, 0, 0]


def test_a_sample_is_decided_as_soon_as_its_window_is_complete():
    cleaner = Cleaner(method="local", speed=1, window=2)

    assert [[r.time for r in cleaner.push(t, 0.0)] for t in range(4)] == [[], [], [0], [1]]


def test_a_window_fuller_than_the_ring_is_decided_early():
    cleaner = Cleaner(method="local", speed=1, window=1e9)

    assert sum(len(cleaner.push(t, 0.0)) for t in range(300)) == 300 - 256


def test_three_deviations_always_allow_standing_still():
    assert three_sigma([-1, 3] * 10) == pytest.approx((-5, 7))
    assert three_sigma([9, 11] * 10) == pytest.approx((0, 13))


@pytest.mark.parametrize("rates", [[-1, 1], [0.0] * 50, [math.inf, 0.0] * 25])
def test_rates_with_no_usable_deviation_give_no_limit(rates):
    assert three_sigma(rates) == ANYTHING


@pytest.mark.parametrize(("calm_for", "is_repaired"), [(350, False), (600, True)])
def test_learned_limits_follow_the_last_500_samples(calm_for, is_repaired):
    values = [t % 2 * height for t, height in enumerate([10] * 1000 + [1] * (calm_for + 20))]
    values[-20] = 8

    assert clean(values, method="local")[-20].modified == is_repaired


@pytest.mark.parametrize(("at", "is_repaired"), [(17, False), (35, True)])
def test_limits_are_learned_from_no_fewer_than_20_samples(at, is_repaired):
    values = [8 if t == at else t % 2 for t in range(60)]

    assert clean(values, method="local")[at].modified == is_repaired


def test_with_no_window_a_sample_waits_for_four_more():
    assert set(waits(range(20), method="local", speed=2)) == {4}


def test_with_nothing_stated_a_spike_is_repaired_to_learned_limits():
    values = noise(100)
    values[80] = 85

    assert max(repair(local(), range(100), values)) < 23


def test_under_stated_limits_samples_at_one_time_get_one_value():
    assert repair(local(speed=1), [0, 1, 1, 2], [0, 0.5, 0.7, 1]) == [0, 0.5, 0.5, 1]


def test_under_learned_limits_a_second_sample_at_one_time_drags_no_later_one():
    times, values = [*range(81), *range(80, 99)], noise(100)
    values[81] = 85

    repaired = repair(local(), times, values)

    assert repaired[81] == 85
    assert repaired[82:] == pytest.approx(values[82:], abs=0.2)


def test_a_late_spike_is_repaired_against_its_neighbours():
    cleaner = Cleaner(method="local", speed=1, window=1)
    for t in (0, 1, 3, 4, 5):
        cleaner.push(t, 20.0)

    (late,) = cleaner.push(2, 85.0)

    assert (late.value, late.reason, late.flags) == (21, "speed", ("late",))


def test_restored_limits_are_in_force_before_the_first_sample():
    first, second = local(), local()
    repair(first, range(101), noise(101))

    second.restore(json.loads(json.dumps(first.state())))

    assert set(second.describe()) == {"speed", "acceleration"}
    assert second.describe() == first.describe()


def test_a_lopsided_limit_is_not_described_as_one_number():
    assert local(speed=[0, math.inf], acceleration=2).describe() == {"acceleration": 2}
