"""Sensors that freeze or begin to scatter, and sound ones that only seem to."""

import pytest
from signals import flagged, live, modified, noisy, wave


def zigzag(count, leg):
    """A signal that climbs and falls between 20 and 20 + leg / 10, with no jitter."""
    return [round(20 + abs(i % (2 * leg) - leg) / 10, 1) for i in range(count)]


def test_a_frozen_sensor_is_marked_then_withheld_and_free_once_it_moves():
    readings = live([*wave(600), *[20.55] * 60, *wave(20)], every=900)

    assert flagged(readings, "stuck") == list(range(610, 616))
    assert [(r.value, r.reason) for r in readings if r.modified] == [(None, "stuck")] * 44
    assert modified(readings)[-1] == 659


@pytest.mark.parametrize(
    "values",
    [
        [max(18.0, value) for value in wave(900, period=300, height=5)],
        [*range(100, 30, -1), *range(30, 60), *[60] * 200],
        [value for value in wave(200, height=0) for _ in range(40)],
    ],
    ids=["at an extreme", "after a steady ramp", "by habit"],
)
def test_a_signal_that_can_rest_is_never_withheld_for_it(values):
    assert modified(live(values, every=900)) == []


@pytest.mark.parametrize(("every", "first"), [(30, 630), (300, 610)])
def test_a_sensor_is_stuck_after_ten_readings_and_a_quarter_of_an_hour(every, first):
    assert flagged(live([*wave(600), *[20.55] * 40], every), "stuck")[0] == first


def test_a_frozen_sensor_is_withheld_only_after_three_hours():
    assert modified(live([*wave(600), *[20.55] * 200], every=60))[0] == 780


@pytest.mark.parametrize(("standstill", "withheld"), [(6, True), (12, False)])
def test_only_a_sensor_that_seldom_stands_still_is_withheld_for_it(standstill, withheld):
    values = [*wave(20), *[20.5] * standstill, *wave(600), *[20.55] * 150]

    assert live(values, every=900)[-1].modified == withheld


def test_a_standstill_is_marked_at_three_times_the_longest_and_withheld_at_six():
    before = [*wave(20), *[20.5] * 8, *wave(600)]

    readings = live([*before, *[20.55] * 60], every=900)[len(before) :]

    assert flagged(readings, "stuck") == list(range(21, 42))
    assert modified(readings) == list(range(42, 60))


@pytest.mark.parametrize(("known_for", "is_marked"), [(35, False), (70, True)])
def test_a_sensor_that_is_hardly_known_is_not_called_stuck(known_for, is_marked):
    assert bool(live([*wave(known_for), *[20.55] * 30], every=300)[-1].flags) == is_marked


@pytest.mark.parametrize(
    ("before", "level", "is_withheld"),
    [
        (zigzag(1500, leg=13), 20.65, True),
        (zigzag(1500, leg=30), 21.55, False),
        (zigzag(1500, leg=13), 21.1, False),
        (zigzag(1500, leg=13), 20.85, True),
        ([*wave(600), *(20 + i / 1000 for i in range(600))], 20.0, True),
        ([*wave(600), *(20 + i / 1000 for i in range(1200))], 20.0, False),
    ],
    ids=["restless", "steady", "near its top", "below its top", "lately restless", "long steady"],
)
def test_only_a_restless_sensor_away_from_its_extremes_cannot_rest(before, level, is_withheld):
    assert live([*before, *[level] * 30], every=900)[-1].modified == is_withheld


def test_a_sensor_that_begins_to_scatter_is_marked_until_it_calms_down():
    readings = live([*noisy(20, 300, 0.02), *noisy(20, 100, 1), *noisy(20, 100, 0.02)])

    assert modified(readings) == []
    assert set(range(310, 400)) <= set(flagged(readings, "noisy")) <= set(range(300, 425))


@pytest.mark.parametrize(
    ("swing", "swings", "is_marked"), [(0.6, 20, False), (1.2, 3, False), (1.2, 5, True)]
)
def test_it_takes_several_swings_far_beyond_the_usual_to_be_noisy(swing, swings, is_marked):
    values = [*zigzag(300, leg=1), *(20 + swing * (1 - i % 2) for i in range(swings))]

    assert bool(flagged(live(values), "noisy")) == is_marked


def test_scatter_that_lasts_for_a_day_or_two_becomes_the_sensors_habit():
    readings = live([*noisy(20, 1000, 0.02), *noisy(20, 4000, 0.5)])

    assert 1300 < flagged(readings, "noisy")[-1] - 1000 < 2500
