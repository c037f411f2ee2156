"""The public functions: what they accept, return and refuse."""

import numpy as np
import pytest

from edge_agent import Cleaner, batch

GRID = {"error_range": 0.3, "resolution": 0.1}


def test_the_public_names_are_these():
    assert batch.__all__ == ["Repair", "dp", "dpc", "global_optimum", "scroll", "ug"]


@pytest.mark.parametrize("function", [batch.dp, batch.dpc, batch.ug])
def test_estimated_settings_give_the_same_repair_when_stated(function, wave):
    estimated = function(*wave[:2])

    assert set(estimated.settings) == {"error_range", "resolution", "budget"}
    assert estimated.modified.any()
    assert (function(*wave[:2], **estimated.settings).values == estimated.values).all()


def test_results_follow_the_order_given_and_the_input_is_left_alone(wave):
    times, values, _ = wave
    order = np.random.default_rng(0).permutation(len(times))
    shuffled = values[order]

    repair = batch.ug(times[order], shuffled, **GRID)

    assert (repair.values == batch.ug(times, values, **GRID).values[order]).all()
    assert (repair.modified == (repair.values != shuffled)).all()
    assert (shuffled == values[order]).all()


def test_dates_are_read_as_seconds():
    times = np.datetime64("2024-01-01", "ns") + np.arange(5) * np.timedelta64(1, "m")

    repair = batch.global_optimum(times, [0, 0, 100, 0, 0], speed=np.array([-1, 1]))

    assert repair.values.tolist() == [0, 0, 60, 0, 0]


def test_each_point_may_have_its_own_error_range(wave):
    times, values, _ = wave

    repair = batch.dp(times, values, error_range=0.3 * (times < 100), resolution=0.1)

    assert repair.modified[:100].any()
    assert not repair.modified[100:].any()


def test_a_fine_resolution_repairs_as_well_as_a_coarse_one(wave):
    times, values, truth = wave

    repair = batch.ug(times, values, error_range=0.3, resolution=0.004)

    assert np.linalg.norm(repair.values - truth) < 0.7 * np.linalg.norm(values - truth)


def test_scroll_gives_what_a_cleaner_would_in_order_of_arrival(wave):
    times, values, _ = wave
    order = np.argsort(times + 5.5 * (times % 10 == 0))
    cleaner = Cleaner(method="scroll-dp", **GRID)
    readings = [r for at in order for r in cleaner.push(float(times[at]), float(values[at]))]
    by_time = {r.time: r.value for r in readings + cleaner.flush()}

    repair = batch.scroll(times[order], values[order], method="scroll-dp", **GRID)

    assert repair.values.tolist() == [by_time[t] for t in times[order]]


@pytest.mark.parametrize(
    ("times", "values", "options", "message"),
    [
        ([1, 2], [1], {}, "values: expected one for each of 2 times, got 1"),
        ([1, 2], [1, np.nan], {}, "values: expected finite numbers.* at index 1"),
        ([1, 2], np.ma.array([1, 2], mask=[1, 0]), {}, "values: .* at index 0"),
        ([1, np.inf], [1, 2], {}, "times: expected finite numbers"),
        ([1, 2], [[1, 2], [3, 4]], {}, r"values: expected one dimension, got shape \(2, 2\)"),
        ([1, 2], ["1", "2"], {}, "values: expected an array of real numbers"),
        ([1, 2], [1j, 2], {}, "values: expected an array of real numbers"),
        ([1, 2], [1, 2], {"error_range": [1]}, "error_range: expected one number or 2"),
        ([1, 2], [1, 2], {"error_range": [1, -1]}, "error_range: expected numbers, 0 or more"),
        ([1, 2], [1, 2], {"resolution": 0}, "resolution: expected a number above 0"),
        ([1, 2], [1, 2], {"method": "dp"}, "method: expected one of scroll-dp"),
    ],
)
def test_bad_input_is_named(times, values, options, message):
    with pytest.raises(ValueError, match=message):
        batch.scroll(times, values, **options)
