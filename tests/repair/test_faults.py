"""Faults that last, on quantities whose physics is known, and the way out of each distrust."""

import json

import pytest
from flow import Flow, repairs
from signals import ROOM, calm, changes, clean, flagged, live, modified, noisy, waits, wave

from edge_agent.methods import open_channel
from edge_agent.repair.sample import Sample
from edge_agent.schema.stated import make_settings


@pytest.mark.parametrize(
    ("quantity", "level", "code"),
    [
        ("temperature", 19, 85.0),
        ("temperature", 21, 0.0),
        ("temperature", 7, -1.0),
        ("pressure", 1013, 0.0),
        ("co2", 800, 65535),
        ("conductivity", 480, 7999),
        ("conductivity", 480, 0.3),
        ("dissolved_oxygen", 8, 0.0),
    ],
)
def test_a_code_is_bridged_briefly_and_then_null_for_as_long_as_it_lasts(quantity, level, code):
    before, after = calm(level), calm(level, 9)

    readings = live([*before, *[code] * 100, *after], quantity=quantity)

    assert [r.value for r in readings] == [*before, *[before[-1]] * 3, *[None] * 97, *after]
    assert {r.reason for r in readings[60:160]} == {"invalid"}


@pytest.mark.parametrize("fault", [85.0, 40.0])
def test_an_impossible_reading_waits_for_nothing(fault):
    assert set(waits([*calm(20), fault, *calm(20, 9)], **ROOM)) == {0}


@pytest.mark.parametrize(
    "values",
    [
        [max(0.0, round(3 - i / 50, 1)) for i in range(300)],
        [round(80 + 0.1 * i, 1) for i in range(100)],
        [85.0] * 20 + calm(19),
        [0.0] * 20 + calm(19),
        [60.5, *calm(19)],
    ],
    ids=["freezing", "through 85", "a code from the start", "zeros from the start", "a bad first"],
)
def test_a_signal_that_walks_to_a_code_or_leaves_a_false_start_is_real(values):
    assert modified(live(values)) == []


def test_85_is_an_ordinary_humidity():
    assert modified(live([*calm(40, step=1), 85, 85, 60, 45], every=600, quantity="humidity")) == []


@pytest.mark.parametrize(("every", "repaired"), [(60, [60]), (600, [])])
def test_what_is_possible_depends_on_the_time_that_has_passed(every, repaired):
    assert modified(live([*calm(24), 16.0, *calm(24, 9)], every)) == repaired


def test_what_the_sensor_has_just_done_is_possible():
    speeding_up = [round(20 + 0.4 * i * i, 1) for i in range(30)]

    assert modified(live([*calm(20), *speeding_up])) == []


def test_a_level_that_lives_on_is_published_as_shifted_until_it_returns():
    readings = live([*noisy(20, 60), *noisy(-8, 100), *noisy(20, 20)])

    assert modified(readings) == [60, 61, 62]
    assert flagged(readings, "shifted") == list(range(63, 160))


def test_on_a_fast_sensor_the_next_readings_judge_an_impossible_jump():
    readings = clean([*noisy(20, 60), 60.0, *noisy(20, 9), *noisy(-8, 20)], 0.1, **ROOM)

    assert modified(readings) == [60]
    assert flagged(readings, "shifted") == list(range(70, 90))


@pytest.mark.parametrize(
    ("settings", "level", "ramp"),
    [
        (ROOM, 20, [35, 52, 66, 76, 82, 85, 85, 84, 70, 55, 42, 33, 27, 24, 22]),
        (
            {"quantity": "pressure", "unit": "hPa"},
            1000,
            [1000 - 3 * i for i in (*range(1, 40), *range(40, 0, -1))],
        ),
    ],
    ids=["a sauna", "a van on a pass"],
)
def test_a_change_with_inertia_is_believed_at_its_third_reading_and_at_once_thereafter(
    settings, level, ramp
):
    assert modified(live([*noisy(level, 60), *ramp] * 3, **settings)) == [60, 61]


def test_a_pulse_that_tails_off_is_cut_only_the_first_time():
    assert modified(live([*noisy(-20, 40), -4.0, -14.0, -18.0] * 5, every=900)) == [40]


def test_a_tank_that_drains_quickly_may_be_empty():
    assert modified(live([*noisy(120, 60), 60.0, *[0.0] * 20], quantity="water_level")) == []


def test_a_stated_limit_holds_from_the_first_reading():
    assert changes([100.0, 106.0, 100.2, 100.3, 100.4], every=300, speed=0.001) == {1: 100.1}


def test_a_shifted_level_is_trusted_after_two_days():
    readings = live([*noisy(20, 60), *noisy(-8, 400)], every=600)

    assert flagged(readings, "shifted") == list(range(63, 352))


def test_a_jump_that_proved_real_is_possible_the_next_time():
    cooling = [round(20 + 40 * 0.97**i, 2) for i in range(250)]

    assert modified(live([*noisy(20, 60), *cooling, *cooling])) == [60, 61, 62]


def test_a_repeat_is_no_sign_of_life_but_is_believed_after_an_hour():
    assert modified(live([*calm(20), *[41.5] * 100])) == list(range(60, 121))


def test_a_false_level_is_remembered_and_still_has_a_way_back():
    false, good = noisy(55, 50), noisy(20, 60)

    readings = live([*good, *false[:2], *good, *false[:10], *good, *false])

    assert modified(readings) == [60, 61, *range(122, 132), *range(192, 223)]


def test_a_possible_excursion_teaches_no_false_level():
    shower = [*calm(40, 30, 1), 90, 91, 90, 92, 41]

    assert modified(live(shower * 5, every=600, quantity="humidity")) == []


def test_good_readings_inside_a_fault_are_never_moved_towards_it():
    values = [false if i % 9 else 20.0 for i, false in enumerate(noisy(55, 200))]

    readings = clean([*calm(20), *values], 60, **ROOM)

    assert {r.value for r in readings if r.raw == 20.0} == {20.0}
    assert all(r.modified for r in readings[70:] if r.raw > 50)


def test_the_return_from_a_possible_error_is_always_possible():
    assert modified(live([*calm(20), 24.9, 15.5, *calm(16, 9)])) == []


def test_a_fault_that_drifts_into_range_is_still_a_fault():
    drift = [round(15.5 - 0.05 * i, 2) for i in range(60)]

    readings = live([*noisy(8.5, 60, 0.01), *drift, 8.5], every=900, quantity="ph")

    assert modified(readings) == list(range(60, 120))


def test_a_zero_that_could_be_true_is_published_after_a_day():
    readings = live([*calm(80), *[0.0] * 40], every=3600, quantity="water_level")

    assert modified(readings) == list(range(60, 85))


@pytest.mark.parametrize("shower", [[91], [90, 80], [92, 89, 93, 71]], ids=len)
def test_a_shower_is_kept_even_with_hindsight(shower):
    day = [*calm(40, 140, 1), *shower]

    readings = clean([*day * 5, 40, 40], 600, quantity="humidity")

    assert modified(readings) == []
    assert 140 in flagged(readings, "unconfirmed")


def test_a_pulse_too_brief_for_any_room_is_repaired():
    assert changes([*calm(40, step=1), 52, *calm(40, 9, 1)], quantity="humidity") == {60: 40}


def test_pulses_are_errors_on_a_sensor_that_has_them_all_the_time():
    values = [value + 5 * (i % 15 == 14) for i, value in enumerate(calm(20, 600))]

    assert set(range(314, 590, 15)) <= changes(values, every=600, **ROOM).keys()


def test_local_repairs_what_both_the_past_and_the_median_reject():
    values = [*noisy(1013, 99), 1016.5, *noisy(1013, 9)]

    readings = clean(values, 900, quantity="pressure")

    assert [(i, r.reason) for i, r in enumerate(readings) if r.modified] == [(99, "speed")]


@pytest.mark.parametrize("rest", [1014.5, 1011.0])
def test_the_median_keeps_a_front_that_overshoots(rest):
    values = [*noisy(1013, 99, 0.03), 1016.4, *noisy(rest, 9, 0.03)]

    assert changes(values, every=900, quantity="pressure") == {}


@pytest.mark.parametrize(("spike", "least", "most"), [(0, 0, 0), (2, 25, 40)])
def test_ig_repairs_small_errors_only_on_a_sensor_that_has_shown_many_errors(spike, least, most):
    values, small = wave(noise=0.05), range(410, 2000, 40)
    for i in range(19, 2000, 20):
        values[i] = round(values[i] + spike * (i < 400 or i % 40 == 39), 2)
    for i in small:
        values[i] = round(values[i] + 0.4, 2)

    assert least <= sum(r.reason == "unlikely" for r in clean(values, **ROOM)) <= most


def test_the_gain_set_spares_small_surprises_on_a_sensor_whose_errors_are_large():
    values = wave(3000, noise=0.05)
    errors, blips = range(19, 3000, 20), range(1010, 2990, 40)
    for i in errors:
        values[i] = round(values[i] + 0.6, 2)
    for i in blips:
        values[i] = round(values[i] + 0.28, 2)

    assert len(changes(values).keys() & blips) <= 25  # Of 50. With no threshold it is 38.


def test_under_a_stated_limit_no_good_reading_is_dragged_towards_a_fault():
    values = [*calm(20), *calm(35, 3), *calm(20, 9), *calm(35, 20), *calm(20, 9)]

    readings = clean(values, speed=0.1, max_delay=0)

    assert {r.value for r in readings if r.raw < 21} <= {20.0, 20.1, None}


def test_a_shift_outlives_a_restart():
    before, after = (open_channel(make_settings({**ROOM, "max_delay": 0})) for _ in range(2))
    for i, value in enumerate([*noisy(20, 60), *noisy(-8, 20)]):
        before.push(Sample(60.0 * i, value))
    after.restore(json.loads(json.dumps(before.state())))

    out = [d for i, v in enumerate([-8.1, -8.0, 20.1]) for d in after.push(Sample(60.0 * i, v))]

    assert [(d.value, "shifted" in d.flags) for d in out] == [
        (-8.1, True),
        (-8.0, True),
        (20.1, False),
    ]


@pytest.mark.parametrize(("every", "repaired"), [(70, [60]), (80, [])])
def test_a_real_pulse_takes_at_least_150_seconds(every, repaired):
    assert modified(clean([*calm(20), 22.5, *calm(20, 9)], every, **ROOM)) == repaired


@pytest.mark.parametrize(("every", "replaced"), [(0.4, 0), (0.6, 3)])
def test_a_sensor_is_fast_at_over_two_readings_a_second(every, replaced):
    assert len(modified(clean([*noisy(20, 60), *noisy(-8, 9)], every, **ROOM))) == replaced


@pytest.mark.parametrize(("value", "reason"), [(5.0, "invalid"), (15.0, "speed")])
def test_a_concentration_under_a_fiftieth_of_its_level_is_a_dry_probe(value, reason):
    assert live([*calm(480), value], quantity="conductivity")[-1].reason == reason


def test_the_four_latest_false_levels_are_remembered():
    levels, good = [-60, 40, 70, 130, 260], noisy(20, 40)
    values = [value for level in levels for value in (*good, level)]

    def replaced_at(level):
        return sum(r.modified for r in live([*values, *good, *noisy(level, 9)])[-9:])

    assert [replaced_at(level) for level in levels] == [3, 9, 9, 9, 9]


@pytest.mark.parametrize(("agreeing", "is_replaced"), [(2, False), (4, True)])
def test_a_new_sensor_is_protected_once_a_few_readings_agree(agreeing, is_replaced):
    assert live([*calm(20, agreeing), 60.0])[-1].modified == is_replaced


@pytest.mark.parametrize(
    ("rest", "value", "is_replaced"), [(3, 64, False), (3, 72, True), (20, 64, True)]
)
def test_a_rise_like_a_recent_one_is_possible_for_a_while(rest, value, is_replaced):
    values = [*calm(20), 24, 30, 39, 52, *calm(52, rest), value]

    assert live(values)[-1].modified == is_replaced


@pytest.mark.parametrize(("level", "reason"), [(55, None), (35, "invalid")])
def test_85_is_a_code_of_an_unknown_quantity_only_if_the_jump_is_huge(level, reason):
    assert live([*calm(level, step=1), 85.0], kind="smooth")[-1].reason == reason


@pytest.mark.parametrize(("again", "replaced"), [(48, 9), (42, 3)])
def test_a_false_level_is_known_again_though_it_is_not_quite_the_same(again, replaced):
    values = [*noisy(20, 60), 55.0, *noisy(20, 60), *noisy(again, 9)]

    assert len(modified(live(values)[-9:])) == replaced


@pytest.mark.parametrize(("move", "repaired"), [(0.25, []), (0.5, ["humidity"])])
def test_beside_a_code_a_move_is_corrupt_once_it_is_beyond_the_noise(move, repaired):
    sent = [{"temperature": 20, "humidity": value} for value in [*noisy(50, 200), 50.0]]

    messages = Flow().all(*sent, {"temperature": -127, "humidity": 50 + move}, topic="shed")

    assert sorted(repairs(messages)[201]) == [*repaired, "temperature"]
