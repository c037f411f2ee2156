"""Global keeps every limit, and no repair that does so changes less."""

import sys
from itertools import combinations

import numpy as np
import pytest

from edge_agent import Cleaner
from edge_agent.batch import global_optimum, linear
from edge_agent.methods import open_channel
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings
from edge_agent.validation import SettingsError

SPEED, ACCELERATION = [-1.0, 1.5], [-0.6, 0.4]
LIMITS = [
    {"speed": SPEED},
    {"acceleration": ACCELERATION},
    {"speed": SPEED, "acceleration": ACCELERATION},
]


def spiky(seed, count=40):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.choice([0.5, 1, 1, 1.7, 5], count))
    spikes = rng.normal(0, 20, count) * (rng.random(count) < 0.1)
    return times, np.round(np.cumsum(rng.normal(0, 0.2, count)) + spikes, 2)


def within(limits, rate):
    return limits[0] - 1e-9 <= rate <= limits[1] + 1e-9


def test_example_2_1_moves_only_the_fourth_point():
    times, values = [1, 2, 3, 5, 6, 7], [0, 0.5, 2, 12, 10, 12]

    repair = global_optimum(times, values, speed=[-5, 5], acceleration=[-1, 1], window=2)

    assert repair.values.tolist() == [0, 0.5, 2, 8, 10, 12]
    assert np.flatnonzero(repair.modified).tolist() == [3]


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("seed", range(4))
def test_every_pair_in_a_window_keeps_the_limits(seed, limits):
    t, values = spiky(seed)

    x = global_optimum(t, values, window=4, **limits).values

    for i, j in combinations(range(len(t)), 2):
        if t[j] - t[i] <= 4:
            speed = (x[j] - x[i]) / (t[j] - t[i])
            assert "speed" not in limits or within(SPEED, speed)
            if "acceleration" in limits and i and t[i] - t[i - 1] <= 4:
                before = (x[i] - x[i - 1]) / (t[i] - t[i - 1])
                assert within(ACCELERATION, (speed - before) / (t[j] - t[i]))


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("seed", range(4))
def test_it_never_changes_more_than_local_and_makes_no_tiny_changes(seed, limits):
    times, values = spiky(seed)
    cleaner = Cleaner(method="local", window=4, **limits)
    local = [r for t, x in zip(times.tolist(), values.tolist()) for r in cleaner.push(t, x)]

    repair = global_optimum(times, values, window=4, **limits)

    changes = np.abs(repair.values - values)
    assert changes.sum() <= sum(abs(r.value - r.raw) for r in local + cleaner.flush()) + 1e-9
    assert (changes[repair.modified] > 1e-6).all()


@pytest.mark.parametrize("limits", LIMITS)
def test_solving_in_pieces_costs_the_same_as_solving_whole(limits, monkeypatch):
    times, values = spiky(9, count=200)
    values[100:] += 60  # A step, whose repair must run through several pieces.
    whole = global_optimum(times, values, **limits).values
    monkeypatch.setattr(linear, "PIECE", 12)

    pieced = global_optimum(times, values, **limits).values

    assert np.abs(pieced - values).sum() == pytest.approx(np.abs(whole - values).sum())


@pytest.mark.parametrize("spike", [85, 4294967295, 3.4e38, 1e99])
def test_the_size_of_a_spike_does_not_blur_its_repair(spike):
    repair = global_optimum(range(5), [20.1, 20.2, spike, 20.3, 20.4], speed=0.5)

    assert repair.values.tolist() == [20.1, 20.2, 20.7, 20.3, 20.4]


def test_a_true_far_level_is_not_mistaken_for_an_absurd_value():
    times, values = [0, 1, 2, 3, 4, 1e9, 1e9 + 1], [0, 0, 5, 0, 0, 1e8, 1e8]

    assert global_optimum(times, values, speed=1).values.tolist() == [0, 0, 1, 0, 0, 1e8, 1e8]


def test_samples_at_one_time_get_the_value_of_most_of_them():
    repair = global_optimum([0, 1, 1, 1, 2], [0, 0.9, 0.5, 0.5, 1], speed=1)

    assert repair.values.tolist() == [0, 0.5, 0.5, 0.5, 1]


def test_estimated_limits_are_reported_and_give_the_same_repair_when_stated():
    times, values = spiky(2, count=100)

    estimated = global_optimum(times, values)

    assert set(estimated.settings) == {"speed", "acceleration"}
    assert estimated.modified.any()
    assert (global_optimum(times, values, **estimated.settings).values == estimated.values).all()


def repaired_samples(values, **settings):
    channel = open_channel(make_settings({"method": "global", **settings}, streaming=False))
    assert not [out for t, x in enumerate(values) for out in channel.push(Sample(t, x))]
    return channel.flush()


def test_each_repair_names_the_limit_that_was_broken():
    samples = repaired_samples([0, 0, 0, 9, 0, 0, 0, 0, 1, 0, 0, 0], speed=2, acceleration=1.5)

    assert {s.time_s: s.reason for s in samples if s.reason} == {3: "speed", 8: "acceleration"}


def test_limits_that_no_series_in_the_range_can_keep_are_refused():
    with pytest.raises(SettingsError, match="loosen speed, acceleration or range"):
        repaired_samples([1, 1, 1, 1, 1], speed=[1, 2], range=[0, 2])


def test_without_scipy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.optimize", None)

    with pytest.raises(SettingsError, match="pip install scipy"):
        open_channel(make_settings({"method": "global"}, streaming=False))
