"""IG and its parts against the examples of Wang et al. 2023."""

import json
import math
import random

import pytest
from signals import clean, wave

from edge_agent import Cleaner
from edge_agent.methods import open_channel
from edge_agent.repair.constraints import Point
from edge_agent.repair.distribution import BINS_EACH_SIDE, Distribution, Histogram, speed_change
from edge_agent.repair.gain import ALPHA, GAIN_SET, GainSet, best_repair, fit_exponential
from edge_agent.repair.grid import MOST_STEPS, Grid, estimate_grid
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings

EXAMPLE_2 = [Point(t, x) for t, x in enumerate([11, 12, 15, 14, 15, 15, 17], 1)]
EXAMPLE_3 = [EXAMPLE_2[t - 1] for t in (1, 2, 4, 3, 5, 7, 6)]
GRID = {"error_range": 0.3, "resolution": 0.1}


def figure_3():
    """Bins of width 2, with counts so large that neither smoothing nor learning shows."""
    empty = [0.0] * (BINS_EACH_SIDE - 2)
    return Distribution(2.0, counts=[*empty, 1e8, 2e8, 3e8, 2.5e8, 1.5e8, *empty])


def ig(**settings):
    return open_channel(make_settings({"method": "ig", **settings}))


def example_10(threshold, **settings):
    """A gain set that is full of one gain has converged, and holds the threshold nearly still."""
    channel = ig(**settings)
    channel.method.model.grid, channel.method.model.distribution = Grid(2, 1), figure_3()
    channel.method.gains = GainSet([threshold / ALPHA] * GAIN_SET)
    return channel


def feed(channel, points):
    return [out for point in points for out in channel.push(Sample(*point))] + channel.flush()


def flat(count, errors):
    return [Point(t, errors.get(t, 0.0)) for t in range(count)]


def test_example_2_has_these_probabilities():
    changes = map(speed_change, EXAMPLE_2, EXAMPLE_2[1:], EXAMPLE_2[2:])

    probabilities = [math.exp(figure_3().log_probability(change)) for change in changes]

    assert probabilities == pytest.approx([0.25, 0.1, 0.25, 0.2, 0.25])


@pytest.mark.parametrize(
    ("at", "value", "gain"),
    [(3, 13, 1.46), (3, 14, 1.06), (4, 16, 0.88), (5, 14, 0.77), (5, 13, 0.59)],
)
def test_table_3_has_these_gains(at, value, gain):
    before, point, after = EXAMPLE_2[: at - 1], EXAMPLE_2[at - 1], EXAMPLE_2[at:]

    found = best_repair(before[-2:], point, after[:2], [value], figure_3().log_probability)

    assert found == pytest.approx((gain, value), abs=0.005)


def test_example_10_becomes_a_straight_line():
    """The paper ends on 14, 15, 17. But moving x5 gains only 0.18, and it never judges x6."""
    samples = feed(example_10(0.5, max_lateness=1), EXAMPLE_3)

    assert [(s.time_s, s.value) for s in samples] == [(t, 10 + t) for t in range(1, 8)]
    assert [(s.raw, s.reason) for s in samples if s.reason] == [(15, "unlikely")] * 2


@pytest.mark.parametrize(("threshold", "moved"), [(1.5, []), (1, [3]), (0.5, [3, 6])])
def test_only_a_gain_above_the_threshold_is_taken(threshold, moved):
    assert [s.time_s for s in feed(example_10(threshold), EXAMPLE_2) if s.reason] == moved


def test_the_fit_recovers_example_7s_curve_in_any_order():
    gains = [5.369 * math.exp(-0.1319 * z) for z in range(20)]
    random.Random(0).shuffle(gains)

    assert fit_exponential(gains) == pytest.approx((5.369, 0.1319))


def test_the_threshold_starts_at_0_and_follows_only_the_latest_gains():
    gains = GainSet()
    assert gains.threshold == 0

    for gain in [100.0] * 5 + [2.0] * GAIN_SET:
        gains.add(gain)

    assert len(gains.gains) == GAIN_SET
    assert gains.threshold == pytest.approx(0.4)


@pytest.mark.parametrize("beta", [0, 0.001, 1])
def test_each_count_has_the_weight_of_section_3_3(beta):
    rng, histogram = random.Random(2), Histogram([0.0] * 3, beta)
    indices = [rng.randrange(3) for _ in range(1000)]

    for index in indices:
        histogram.add(index)

    weights = [math.exp(beta * (i - len(indices))) for i in range(1, len(indices) + 1)]
    expected = [sum(w for w, index in zip(weights, indices) if index == at) for at in range(3)]
    assert histogram.counts() == pytest.approx(expected)
    assert math.exp(histogram.log_share(0, 0)) == pytest.approx(expected[0] / sum(weights))


def test_bins_are_closed_above_and_the_outermost_take_all_beyond():
    changes = [-math.inf, -1, -0.99, 1, 1.01, 1e300]

    bins = [figure_3().index(change) - BINS_EACH_SIDE for change in changes]

    assert bins == [-BINS_EACH_SIDE, -1, 0, 0, 1, BINS_EACH_SIDE]


def test_a_change_never_seen_is_unlikely_but_possible():
    assert -math.inf < figure_3().log_probability(50) < figure_3().log_probability(-4)


def test_too_fine_a_step_is_widened_to_bound_the_candidates():
    candidates = Grid(error_range=1, resolution=1e-9).candidates(0)

    assert (len(candidates), max(candidates)) == (2 * MOST_STEPS, 1)


@pytest.mark.parametrize(
    ("error_range", "resolution", "grid"),
    [(None, None, (0.5, 0.1)), (2, None, (2, 0.4)), (None, 1, (1, 1)), (3, 0.01, (3, 0.01))],
)
def test_only_what_is_missing_of_the_grid_is_estimated(error_range, resolution, grid):
    assert estimate_grid([20.0, 20.1, 20.0, 20.5] * 10, error_range, resolution) == grid


def test_small_errors_are_repaired_once_the_distribution_is_learned():
    samples = feed(ig(**GRID), flat(100, {40: 0.2, 60: 0.2, 80: -0.3}))

    assert {s.time_s: s.value for s in samples if s.reason} == {60: 0, 80: 0}


def test_errors_far_smaller_than_the_error_range_are_mostly_removed():
    truth = wave(250, noise=0.01)
    values = [round(value + 0.3 * (i > 60 and i % 20 == 10), 2) for i, value in enumerate(truth)]

    readings = clean(values, method="ig", resolution=0.02, error_range=2)

    assert math.dist([r.value for r in readings], truth) < 0.3 * math.dist(values, truth)


def test_the_distribution_is_of_the_observed_values_and_not_the_repairs():
    channel = ig(forgetting=0, **GRID)

    feed(channel, flat(100, {70: 0.2}))

    counts = channel.method.model.distribution.histogram.counts()
    assert {at - BINS_EACH_SIDE: n for at, n in enumerate(counts) if n} == {-4: 1, 0: 95, 2: 2}


def test_a_sample_waits_for_exactly_two_more():
    cleaner = Cleaner(method="ig")

    assert [[r.time for r in cleaner.push(t, 0.0)] for t in range(4)] == [[], [], [0], [1]]


def test_a_samples_own_error_range_replaces_the_common_one():
    points = [(*p, {70: 0, 90: 0.5}.get(p.time_s)) for p in flat(100, {70: 0.2, 90: 0.5})]

    samples = feed(ig(**GRID), points)

    assert (samples[70].value, samples[90].value) == (0.2, 0)


def test_reordering_within_max_lateness_gives_the_repair_of_the_ordered_stream():
    rng = random.Random(5)
    points = [Point(t, rng.choice([0.0] * 8 + [0.2, -0.3])) for t in range(200)]
    arrivals = sorted(points, key=lambda point: point.time_s + rng.uniform(0, 10))

    ordered, reordered = feed(ig(**GRID), points), feed(ig(max_lateness=10, **GRID), arrivals)

    assert any(s.reason for s in ordered)
    assert [(s.value, s.flags) for s in reordered] == [(s.value, ()) for s in ordered]


@pytest.mark.parametrize(("time_s", "value"), [(89.5, 0.0), (9.5, 0.2)])
def test_a_later_sample_is_marked_and_repaired_if_its_neighbours_are_still_known(time_s, value):
    channel = ig(**GRID)
    feed(channel, flat(100, {}))

    (late,) = channel.push(Sample(time_s, 0.2))

    assert (late.value, late.flags) == (value, ("late",))


def test_repeated_timestamps_pass_in_their_place_and_spoil_no_repair():
    points = [each for point in flat(100, {70: 0.2}) for each in (point, Point(point.time_s, 5.0))]

    assert [s.value for s in feed(ig(**GRID), points)] == [0.0, 5.0] * 100


def test_a_restored_channel_repairs_at_once_with_the_same_threshold():
    first, second = ig(**GRID), ig(**GRID)
    feed(first, flat(100, {70: 0.2}))

    second.restore(json.loads(json.dumps(first.state())))

    assert second.method.gains.threshold == first.method.gains.threshold > 0
    assert [s.value for s in feed(second, flat(7, {3: 0.3}))] == [0.0] * 7


def test_what_was_learned_at_another_resolution_is_ignored():
    first, second = ig(**GRID), ig(error_range=0.3, resolution=0.05)
    feed(first, flat(100, {}))

    second.restore(first.state())

    assert second.method.describe() == {}


@pytest.mark.parametrize("damage", [{"counts": [1.0]}, {"width": 0}, {"grid": [0, 0.1]}])
def test_a_damaged_state_is_refused_before_it_can_break_a_repair(damage):
    channel = ig(**GRID)
    feed(channel, flat(100, {}))

    with pytest.raises(ValueError, match="not a distribution"):
        ig(**GRID).method.restore(channel.method.state() | damage)
