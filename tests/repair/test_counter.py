"""The `counter` kind."""

import json
import random
from itertools import accumulate, pairwise

import pytest
from flow import Flow, repairs
from signals import changes, clean, waits

from edge_agent import Cleaner
from edge_agent.methods import open_channel
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings


def meter(start, count=40):
    return [round(start + 0.1 * i, 1) for i in range(count)]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ([0.0], "decrease"),
        ([0.0] * 50, "decrease"),
        ([655.35] * 6, "decrease"),
        ([1503.8], "decrease"),
        ([150.4], "decrease"),
        ([2503.9], "speed"),
        ([1514.0, 1514.1], "speed"),
    ],
    ids=str,
)
def test_a_false_dip_or_leap_is_replaced_by_the_last_good_total(fault, reason):
    readings = clean([*meter(1500), *fault, *meter(1504)], kind="counter")

    assert [(r.raw, r.value, r.reason) for r in readings if r.modified] == [
        (raw, 1503.9, reason) for raw in fault
    ]


@pytest.mark.parametrize(("start", "after"), [(1500, meter(0)), (1500, [0.2] * 20), (8, meter(0))])
def test_a_reset_passes_with_a_flag(start, after):
    readings = clean([*meter(start), *after], kind="counter")

    assert not any(r.modified for r in readings)
    assert [(i, r.flags) for i, r in enumerate(readings) if r.flags] == [(40, ("reset",))]


@pytest.mark.parametrize(
    ("after", "repaired"), [(meter(0, 3), 0), (meter(9000, 3), 0), ([0] * 3, 3)]
)
def test_at_the_end_of_a_stream_a_new_total_is_believed_only_if_it_counts_on(after, repaired):
    assert len(changes([*meter(1500), *after], kind="counter")) == repaired


def test_the_total_stands_still_until_a_restarted_meter_has_caught_up():
    repaired = changes([*meter(1500), *meter(1502.9)], kind="counter")

    assert repaired == dict.fromkeys(range(40, 50), 1503.9)


@pytest.mark.parametrize("false", [0.0, 9.6, 56_789.1])
def test_a_cached_repeat_is_believed_only_after_a_day(false):
    repaired = changes([*meter(1500), *[false] * 200], every=600, kind="counter")

    assert repaired == dict.fromkeys(range(40, 185), 1503.9)


def test_a_false_first_total_is_never_published_in_place_of_the_good_ones():
    readings = clean([99_999.9, *meter(1500, 9)], kind="counter", max_delay=0)

    assert [r.value for r in readings[1:]] == [None, None, *meter(1500, 9)[2:]]


def test_the_return_from_a_leap_that_had_to_be_let_through_is_not_repaired():
    values = [*meter(1500), 1515.0, *meter(1504, 9)]

    readings = clean(values, kind="counter", max_delay=0)

    assert [r.value for r in readings] == values
    assert [(i, r.flags) for i, r in enumerate(readings) if r.flags] == [(40, ("unconfirmed",))]


@pytest.mark.parametrize("false", [meter(0, 20), meter(15_040, 20)], ids=["restart", "tenfold"])
def test_the_true_total_is_believed_at_once_after_a_false_one_that_counted_on(false):
    after = meter(1506)

    readings = clean([*meter(1500), *false, *after], kind="counter", max_delay=0)

    assert [r.value for r in readings[60:]] == after


def test_a_meter_catches_up_at_once_after_an_outage():
    values, times = [*meter(1500), *meter(4000)], [10 * i + 250_000 * (i >= 40) for i in range(80)]

    readings = clean(values, times=times, kind="counter", max_delay=0)

    assert [(r.value, r.flags) for r in readings] == [(value, ()) for value in values]


def test_from_the_second_midnight_on_a_daily_reset_passes_at_once():
    values = [round(0.01 * ((i + 100) % 288), 2) for i in range(1000)]

    readings = clean(values, every=300, kind="counter", max_delay=0)

    assert [i for i, r in enumerate(readings) if r.modified] == [188]
    assert [i for i, r in enumerate(readings) if "reset" in r.flags] == [189, 476, 764]


def test_a_daily_total_that_rests_at_zero_is_believed_once_it_is_known_to_be_daily():
    day = [0.0] * 72 + [round(0.1 * i, 1) for i in range(72)]

    repaired = changes((day * 5)[72:], every=600, kind="counter", max_delay=0)

    assert repaired and max(repaired) < 3 * 144 + 72


def test_an_absurd_leap_of_an_idle_meter_is_not_let_through_by_haste():
    assert changes([1500.0] * 9 + [42949672.95, 1500.0], kind="counter", max_delay=0) == {9: 1500}


def test_only_the_first_kettle_waits():
    rises = ([0.001] * 50 + [0.15]) * 2 + [0.001] * 9

    waited = waits([round(total, 3) for total in accumulate(rises)], kind="counter")

    assert (waited[50], waited[101]) == (2, 0)


def test_rain_after_a_dry_week_passes():
    assert changes([578.4] * 99 + [578.7, 581.1, 586.5] + [587.1] * 9, kind="counter") == {}


def test_a_steady_meter_never_waits():
    assert set(waits(meter(1500, 500), kind="counter")[5:]) == {0}


def test_a_total_does_not_fall_on_silence_but_a_slow_sensors_reset_is_believed_in_the_end():
    cleaner = Cleaner(kind="counter", max_delay=0)

    out = [r for i, v in enumerate([*meter(1500), *meter(0, 9)]) for r in cleaner.push(i, v)]

    assert [r.value for r in out[40:]] == [1503.9, *meter(0, 9)[1:]]
    assert [r.flags for r in out[40:43]] == [("unconfirmed",), ("reset",), ()]


def test_a_dip_in_the_first_reading_after_a_restart_is_repaired():
    before, after = (open_channel(Settings(kind="counter")) for _ in range(2))
    for i, total in enumerate(meter(1500)):
        before.push(Sample(i, total))
    after.restore(json.loads(json.dumps(before.state())))

    out = after.push(Sample(0, 0.0)) + after.push(Sample(1, 1504.1))

    assert [s.value for s in out] == [1503.9, 1504.1]


def test_a_late_total_lies_between_its_neighbours():
    order = [*range(9), 10, 9]

    assert changes([0 if i == 9 else 100 + i for i in order], times=order, kind="counter") == {
        10: 108
    }


@pytest.mark.parametrize("seed", range(10))
def test_the_sum_of_the_rises_is_what_was_really_used(seed):
    rng, total, values = random.Random(seed), 1500.0, []
    for i in range(2000):
        total = round(total + rng.choice((0, 0, 0.01, 0.02, 0.2)), 2)
        is_false = 20 < i < 1990 and rng.random() < 0.03
        values.append(rng.choice((0.0, total / 10, total + 1000, 2.0**32)) if is_false else total)

    totals = [r.value for r in clean(values, kind="counter")]

    assert all(a <= b for a, b in pairwise(totals))
    assert totals[-1] == total


@pytest.mark.parametrize(
    ("change", "reason", "flags"),
    [
        (0.3, None, ()),
        (0.6, None, ("unconfirmed",)),
        (15, None, ("unconfirmed",)),
        (30, "speed", ("unconfirmed",)),
        (-8, "decrease", ()),
        (-15, "decrease", ("unconfirmed",)),
    ],
)
def test_a_change_is_usual_plausible_a_leap_a_setback_or_a_fall_by_its_size(change, reason, flags):
    last = clean([*meter(1500), 1503.9 + change], kind="counter", max_delay=0)[-1]

    assert (last.reason, last.flags) == (reason, flags)


@pytest.mark.parametrize(("rise", "repaired"), [(12, False), (20, True)])
def test_an_idle_meters_first_rise_may_be_a_hundredth_of_its_total(rise, repaired):
    values = [1500.01] * 9 + [1500.01 + rise]

    assert bool(changes(values, kind="counter", max_delay=0)) == repaired


@pytest.mark.parametrize(("late_h", "repaired"), [(1, False), (2, True)])
def test_midnight_may_move_by_an_hour_as_summer_time_ends(late_h, repaired):
    first, second = ([round(0.01 * i, 2) for i in range(n)] for n in (288, 289 + 12 * late_h))
    values = [*first, *second, 0.0]

    assert clean(values, 300, kind="counter", max_delay=0)[-1].modified == repaired


@pytest.mark.parametrize(("fall", "flags"), [(1.5, ()), (3, ("unconfirmed",))])
def test_a_small_total_that_loses_over_a_tenth_may_have_been_reset(fall, flags):
    assert clean([*meter(16), 19.9 - fall], kind="counter", max_delay=0)[-1].flags == flags


@pytest.mark.parametrize(("quiet", "is_replaced"), [(20, False), (30, True)])
def test_a_leap_is_plausible_only_soon_after_a_busy_spell(quiet, is_replaced):
    totals = list(accumulate([1500, *[1] * 10, *[0.01] * quiet, 50]))

    assert clean(totals, kind="counter", max_delay=0)[-1].modified == is_replaced


@pytest.mark.parametrize(("idle_days", "is_replaced"), [(7, False), (14, True)])
def test_a_meter_may_catch_up_at_the_rate_of_the_last_weeks(idle_days, is_replaced):
    totals = list(accumulate([1500, *[1] * 24 * 28, *[0.01] * 24 * idle_days, 240]))
    times = [3600 * i for i in range(len(totals))]
    times[-1] += 3600 * 240

    assert clean(totals, times=times, kind="counter", max_delay=0)[-1].modified == is_replaced


@pytest.mark.parametrize(("watts", "is_replaced"), [(3000, False), (6000, True)])
def test_a_kettle_may_boil_between_two_reports_of_the_power(watts, is_replaced):
    totals = accumulate([1500, *[0.01] * 40, watts / 12_000])

    sent = [{"energy": round(total, 2), "power": 120} for total in totals]

    assert bool(repairs(Flow().all(*sent, topic="plug", every=300))) == is_replaced


def test_a_total_that_is_named_daily_is_believed_at_its_fourth_zero():
    sent = [{"energy_today": total} for total in [*meter(5), *[0.0] * 9]]

    messages = Flow(pipeline={"max_hold_s": 30}).all(*sent, topic="plug", every=300)

    assert list(repairs(messages)) == [40, 41, 42]


def test_a_total_of_three_days_has_no_midnight():
    values = [*meter(1500), *(round(0.1 * i, 1) for i in range(73)), 0.0]

    assert clean(values, every=3600, kind="counter", max_delay=0)[-1].modified
