"""What every speed-change method promises when it runs in a channel."""

import json

import numpy as np
import pytest

from edge_agent import Cleaner
from edge_agent.batch import memory, scrolling, whole
from edge_agent.methods import open_channel
from edge_agent.repair.grid import Grid
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings
from edge_agent.validation import SettingsError

WHOLE = ["dp", "dpc", "ug", "adaptive-dp", "adaptive-dpc", "adaptive-ug"]
SCROLL = ["scroll-dp", "scroll-dpc", "scroll-ug"]
GRID = {"error_range": 0.3, "resolution": 0.1}


def channel_for(method, progress=None, **settings):
    return open_channel(make_settings({"method": method, **settings}, streaming=False), progress)


def feed(channel, times, values, ranges=None):
    columns = [np.asarray(column).tolist() for column in (times, values)]
    samples = map(Sample, *columns, ranges or [None] * len(values))
    return [out for sample in samples for out in channel.push(sample)] + channel.flush()


@pytest.mark.parametrize("method", WHOLE + SCROLL)
def test_small_errors_shrink_and_other_values_are_untouched(method, wave):
    times, values, truth = wave

    samples = feed(channel_for(method, **GRID), times, values)

    repaired = np.array([s.value for s in samples])
    assert np.linalg.norm((repaired - truth)[60:]) < 0.7 * np.linalg.norm((values - truth)[60:])
    assert np.abs(repaired - values).max() < 0.3 + 1e-9
    assert all(s.reason == "unlikely" or s.value is s.raw for s in samples)
    assert all(s.value == round(s.value, 1) for s in samples)


@pytest.mark.parametrize("method", ["global", *WHOLE, *SCROLL])
@pytest.mark.parametrize("values", [[], [1.5], [1.5, 9.0], [7.0] * 70, list(range(70))])
def test_short_constant_and_straight_series_pass_unchanged(method, values):
    samples = feed(channel_for(method), range(len(values)), values)

    assert [(s.value, s.reason) for s in samples] == [(value, None) for value in values]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["dp", "dpc", "ug", *SCROLL])
@pytest.mark.parametrize("interval_s", [1e-310, 1, 1e300])
def test_absurd_values_and_times_stay_within_the_error_range(method, interval_s):
    rng = np.random.default_rng(3)
    values = rng.choice([0.0, 0.1, 0.3, 1e15 + 0.25, -9e99, 9e99], 90)
    times = np.cumsum(rng.integers(0, 4, 90)) * interval_s

    samples = feed(channel_for(method, **GRID), times, values)

    assert [s.value for s in samples] == pytest.approx(values, rel=0, abs=0.3 + 1e-9)


@pytest.mark.parametrize("method", ["dp", "dpc", "ug", *SCROLL])
def test_a_samples_own_error_range_replaces_the_common_one(method):
    values, ranges = [0.0] * 120, [None] * 120
    values[70], values[100] = 0.2, 0.5
    ranges[70], ranges[100] = 0, 0.5

    samples = feed(channel_for(method, **GRID), range(120), values, ranges)

    assert (samples[70].value, samples[100].value) == (0.2, 0.0)


@pytest.mark.parametrize("method", ["ug", "scroll-ug"])
def test_a_second_sample_at_one_time_passes_in_its_place(method):
    times, values = [*range(71), *range(70, 99)], [0.0] * 100
    values[71], values[80] = 0.3, 0.3

    samples = feed(channel_for(method, **GRID), times, values)

    assert [s.raw for s in samples] == values
    assert (samples[71].value, samples[80].value) == (0.3, 0.0)


@pytest.mark.parametrize("method", WHOLE)
def test_a_stated_budget_is_never_exceeded(method, wave):
    samples = feed(channel_for(method, budget=1.25, **GRID), *wave[:2])

    assert 0.9 < sum(abs(s.value - s.raw) for s in samples) < 1.25


@pytest.mark.parametrize("method", ["global", "adaptive-dp", "dpc", "ug"])
def test_progress_rises_to_one(method, wave):
    shares = []

    feed(channel_for(method, shares.append), *wave[:2])

    assert shares == sorted(set(shares))
    assert shares[0] > 0 and shares[-1] == 1


@pytest.mark.parametrize("method", ["dp", "dpc", "adaptive-dp"])
def test_a_job_too_big_for_memory_is_refused_before_it_starts(method, wave):
    shares = []
    channel = channel_for(method, shares.append, error_range=2, resolution=0.01, budget=100)

    with pytest.raises(SettingsError, match=r"method: needs .* GiB.*raise resolution.*adaptive-ug"):
        feed(channel, *wave[:2])
    assert shares == []


def test_a_recording_too_long_to_hold_is_refused_as_it_is_read(monkeypatch):
    monkeypatch.setattr(whole, "CHECK_EVERY", 10)
    monkeypatch.setattr(memory, "spare_bytes", lambda: 50 * whole.SAMPLE_BYTES)

    with pytest.raises(SettingsError, match="split the recording"):
        feed(channel_for("ug"), range(60), range(60))


def test_a_whole_recording_method_refuses_a_delay_it_cannot_keep():
    with pytest.raises(SettingsError, match="max_delay"):
        channel_for("dp", max_delay=5)


def test_example_9_repairs_the_window_and_then_the_late_point(figure_3):
    channel = channel_for("scroll-ug")
    channel.method.model.grid, channel.method.model.distribution = Grid(2, 1), figure_3

    window = feed(channel, [1, 2, 3, 4, 5, 7], [11, 12, 15, 14, 15, 17])
    (late,) = channel.push(Sample(6, 15))

    assert [s.value for s in window] == [11, 12, 13, 14, 15, 17]
    assert (late.value, late.flags) == (16, ("late",))


@pytest.mark.parametrize("method", ["global", "ug", *SCROLL])
def test_a_late_point_joins_the_open_window_and_is_repaired_as_if_on_time(method, wave):
    times, values, truth = wave
    values[103] = round(truth[103] + 0.3, 1)
    order = np.argsort(times + 3.5 * (times % 10 == 3))
    settings = {"speed": 0.2} if method == "global" else {**GRID, "forgetting": 0}
    on_time = feed(channel_for(method, **settings), times, values)

    samples = feed(channel_for(method, **settings), times[order], values[order])

    late = [s for s in samples[60:] if s.flags == ("late",)]
    assert [s.time_s for s in samples[60:]] == times[60:].tolist()
    assert len(late) == 14 and any(s.reason for s in late)
    assert [s.value for s in late] == [s.value for s in on_time[63::10]]


@pytest.mark.parametrize("method", ["auto", "local", "ig", "global", "ug", *SCROLL])
@pytest.mark.parametrize("late_s", [-1, 13, 14])
def test_a_late_point_does_not_bind_the_earlier_ones_that_are_still_held(method, late_s):
    times = [*range(14), 15, late_s, 16, 17]

    samples = feed(channel_for(method, speed=1), times, [20.0] * len(times))

    assert [(s.value, s.reason) for s in samples] == [(20.0, None)] * len(times)


@pytest.mark.parametrize(
    ("settings", "size"),
    [({}, scrolling.DEFAULT_WINDOW), ({"window": 12}, 12), ({"window": 1e6}, 100)],
)
def test_a_scroll_method_releases_a_window_at_a_time(settings, size):
    cleaner = Cleaner(method="scroll-ug", **settings)

    assert {len(cleaner.push(t, 0.0)) for t in range(250)} == {0, size}


@pytest.mark.parametrize("method", SCROLL)
def test_silence_releases_a_partial_window_repaired(method):
    cleaner = Cleaner(method=method, **GRID)
    for t in range(67):
        cleaner.push(t, 0.3 if t == 63 else 0.0)

    readings = cleaner.tick(100)

    assert [(r.time, r.value) for r in readings] == [(t, 0.0) for t in range(60, 67)]


@pytest.mark.parametrize("method", SCROLL)
def test_a_fine_grid_is_thinned_to_bound_a_windows_work(method):
    cleaner = Cleaner(method=method, error_range=1, resolution=1e-9)
    for t in range(57):
        cleaner.push(t, 0.0)
    cleaner.flush()
    for t in range(57, 67):
        cleaner.push(t, 0.73 if t == 62 else 0.0)

    (repair,) = [r for r in cleaner.flush() if r.time == 62]

    assert 1e-4 < abs(repair.value) < 0.1


def test_a_restored_scroll_method_repairs_its_first_window(wave):
    first, second = channel_for("scroll-ug", **GRID), channel_for("scroll-ug", **GRID)
    feed(first, *wave[:2])

    second.restore(json.loads(json.dumps(first.state())))

    samples = feed(second, range(9), [5.0] * 4 + [5.3] + [5.0] * 4)
    assert [s.value for s in samples] == [5.0] * 9
    assert second.method.describe() == GRID
