"""Places that cannot have been reached, with hindsight and with no time to wait."""

import pytest
from repair.journeys import (
    HOME,
    OCEAN,
    SEEDS,
    at_rest,
    changed,
    clean,
    decide,
    displaced,
    journey,
    scattered,
    straight,
    travel,
)

from edge_agent.methods import open_channel
from edge_agent.repair.position.receiver import Receiver
from edge_agent.repair.sample import Sample
from edge_agent.repair.settings import Settings

waits = pytest.mark.parametrize("max_delay", [None, 0])


def near_or_withheld(decisions, truth, within_m):
    return all(
        d.value is None or abs(HOME.point(d.value) - p) < within_m for d, p in zip(decisions, truth)
    )


@waits
@pytest.mark.parametrize("every_s", [1, 30, 120])
@pytest.mark.parametrize("length", [1, 8, 100])
@pytest.mark.parametrize("speed", [0, 15])
def test_another_continent_is_false_however_long_it_lasts(speed, length, every_s, max_delay):
    truth = scattered(straight(speed * every_s, 160), 1)

    out = decide(displaced(truth, 30, [OCEAN * 1j] * length), every_s, max_delay=max_delay)

    assert changed(out) == list(range(30, 30 + length))
    assert near_or_withheld(out, truth, 10)


@waits
def test_a_false_place_stays_false_once_the_time_passed_would_allow_it(max_delay):
    points = at_rest(30) + [12_000] * 12 + at_rest(20, 1)

    assert changed(decide(points, 30, max_delay=max_delay)) == list(range(30, 42))


@pytest.mark.parametrize(("again", "false"), [(9000, [30, 41]), (9007, [30, 41]), (9015, [30])])
def test_a_false_place_is_known_again_when_it_could_have_been_reached(again, false):
    points = [*at_rest(30), 9000, *at_rest(10, 1), again, *at_rest(5, 2)]
    times = [30 * i + 300 * (i >= 41) + 300 * (i >= 42) for i in range(len(points))]

    assert changed(clean(points, times)) == false


@pytest.mark.parametrize("gap_before", [True, False])
def test_an_ocean_is_impossible_next_to_a_gap(gap_before):
    times = [i + 3000 * (i >= (30 if gap_before else 35)) for i in range(60)]

    assert changed(clean(displaced(at_rest(60), 30, [OCEAN] * 5), times)) == list(range(30, 35))


@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("offset", [300j, 2000j, 50_000j])
def test_a_false_fix_on_leaving_a_tunnel_is_mended(offset, length):
    times = [*range(60), *range(130, 180)]
    truth = scattered([20.0 * t for t in times], 1)

    readings = clean(displaced(truth, 60, [offset] * length), times)

    assert changed(readings) == list(range(60, 60 + length))
    assert near_or_withheld(readings, truth, 20)


@pytest.mark.parametrize("false", [1, 3, 8])
def test_false_first_fixes_are_outvoted(false):
    points = displaced(at_rest(60), 0, [OCEAN] * false)

    assert changed(decide(points, 30)) == []
    assert changed(decide(points, 30, max_delay=0)) == list(range(false, 2 * false - 1))


def test_a_stale_place_gives_way_to_a_live_one():
    points = [OCEAN] * 200 + at_rest(60)

    assert changed(decide(points, 30)) == []
    assert changed(decide(points, 30, max_delay=0)) == list(range(200, 209))


def test_a_place_that_stays_is_believed_once_a_slow_journey_could_have_reached_it():
    points = displaced(at_rest(100), 30, [5900] * 70)

    assert changed(decide(points, 30, max_delay=0)) == list(range(30, 49))


def test_the_user_can_accept_a_place():
    channel, reasons = open_channel(Settings("position", max_delay=0)), []
    for i, point in enumerate(displaced(at_rest(40), 30, [OCEAN] * 10)):
        reasons += [d.reason for d in channel.push(Sample(30.0 * i, HOME.position(point)))]
        if i == 32:
            channel.method.accept_level()

    assert reasons[30:] == ["speed"] * 3 + [None] * 7


def test_the_return_from_a_shifted_place_is_believed_at_once():
    out = decide(displaced(straight(15, 150), 50, [3000j] * 50), 1)

    assert changed(out) == []
    assert [d.flags for d in out] == [()] * 50 + [("shifted",)] * 50 + [()] * 50


def test_the_end_of_a_freeze_in_a_subway_is_believed():
    truth = scattered(straight(20 * 30, 40), 5)
    points = truth[:20] + [truth[19]] * 10 + truth[30:]

    assert changed(decide(points, 30, max_delay=0)) == []


FLIGHT = [0] * 1800 + [2 * i for i in range(40)] + [min(80 + 0.35 * i, 330) for i in range(6000)]
TRAIN = ([0] * 300 + [min(0.7 * i, 95) for i in range(900)] + [95 - i for i in range(95)]) * 5


@waits
@pytest.mark.parametrize("says_speed", [True, False])
@pytest.mark.parametrize("every_s", [5, 30, 60, 300, 900])
@pytest.mark.parametrize("speeds", [FLIGHT + FLIGHT[::-1], TRAIN], ids=["flight", "train"])
def test_fast_vehicles_pass(speeds, every_s, says_speed, max_delay):
    points = scattered(travel(speeds)[:-1:every_s], 5)
    said = says_speed and [Receiver(speed) for speed in speeds[::every_s]]

    assert changed(decide(points, every_s, said, max_delay=max_delay)) == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("every_s", [10, 30, 60])
def test_a_drive_passes_though_its_receiver_always_says_that_it_stands(every_s, seed):
    points = journey(seed, 25, 2, count=3000)[::every_s]

    assert changed(decide(points, every_s, [Receiver(0.0)] * len(points), max_delay=0)) == []


@waits
@pytest.mark.parametrize(("every_s", "offset"), [(10, 400), (30, 1500), (60, 3000)])
def test_a_tracker_that_says_it_stands_has_not_been_away(every_s, offset, max_delay):
    points = displaced(at_rest(60), 40, [offset] * 3)

    out = decide(points, every_s, [Receiver(0.0)] * 60, max_delay=max_delay)

    assert changed(out) == [40, 41, 42]
    assert near_or_withheld(out, [0j] * 60, 30)


def test_a_cell_tower_fix_is_replaced_without_waiting():
    ranges = [20] * 30 + [900] * 3 + [20] * 10

    out = decide(displaced(at_rest(43), 30, [2500] * 3), 60, ranges=ranges, max_delay=0)

    assert changed(out) == [30, 31, 32]
    assert {d.value for d in out[30:33]} == {out[29].value}


def test_a_phone_that_is_left_with_cell_towers_is_soon_followed():
    out = decide(at_rest(30) + [2500] * 30, 60, ranges=[20] * 30 + [900] * 30, max_delay=0)

    assert changed(out) == list(range(30, 42))


GOOD, POOR = Receiver(hdop=0.9, satellites=9), Receiver(hdop=25.0, satellites=3)


@waits
def test_a_poor_first_fix_is_withheld(max_delay):
    out = decide(displaced(at_rest(30), 0, [600]), 1, [POOR] + [GOOD] * 29, max_delay=max_delay)

    assert changed(out) == [0]
    assert (out[0].value, out[0].reason) == (None, "poor_fix")


def test_a_poor_first_fix_that_is_a_street_away_from_the_good_ones_passes():
    assert changed(decide(displaced([0j] * 30, 0, [140]), 1, [POOR] + [GOOD] * 29)) == []


def test_a_good_fix_outvotes_several_poor_ones():
    said = [POOR] * 4 + [GOOD] * 26

    assert changed(decide(displaced(at_rest(30), 0, [50_000] * 4), 30, said, max_delay=0)) == [0]


@pytest.mark.parametrize("poor", [3, 60])
def test_poor_first_fixes_that_are_borne_out_pass(poor):
    assert changed(decide(at_rest(60), 1, [POOR] * poor + [GOOD] * (60 - poor))) == []


@pytest.mark.parametrize(
    ("said", "settings", "reason"),
    [
        (POOR, {}, None),
        (POOR, {"min_satellites": 4}, "poor_fix"),
        (POOR, {"max_hdop": 5}, "poor_fix"),
        (Receiver(speed=0.0), {"min_satellites": 4, "max_hdop": 5}, None),
        (Receiver(is_reckoned=True), {}, "no_fix"),
        (Receiver(is_reckoned=True), {"dead_reckoning": True, "min_satellites": 4}, None),
    ],
)
def test_the_settings_say_which_fixes_count(said, settings, reason):
    out = decide(at_rest(30), 1, [GOOD] * 20 + [said] + [GOOD] * 9, **settings)

    assert [d.reason for d in out] == [None] * 20 + [reason] + [None] * 9


@pytest.mark.parametrize(
    ("said", "error_range", "reason"),
    [
        (Receiver(hdop=9), 45, None),
        (Receiver(hdop=11), 55, "poor_fix"),
        (Receiver(satellites=4), None, None),
        (Receiver(satellites=3), None, "poor_fix"),
        (Receiver(satellites=0), None, None),
        (None, 200, None),
        (None, 300, "poor_fix"),
    ],
)
def test_what_makes_a_first_fix_poor(said, error_range, reason):
    assert decide([0j], 1, [said], [error_range])[0].reason == reason


@pytest.mark.parametrize(("offset", "shifted"), [(80_000j, 600), (130_000j, 0)])
def test_only_a_journey_nearby_is_believed_and_it_is_marked_for_ten_minutes(offset, shifted):
    out = decide(displaced(straight(15, 800), 50, [offset] * 750), 1)

    assert sum("shifted" in d.flags for d in out) == shifted
    assert len(changed(out)) == (0 if shifted else 750)
