"""When fixes go out, and timestamps that cannot be taken at their word."""

import pytest
from repair.journeys import HOME, changed, clean, displaced, scattered, straight, worst_m

from edge_agent import Cleaner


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


@pytest.mark.parametrize(("offset", "reason"), [(300j, "speed"), (2j, None)])
def test_a_late_fix_is_judged_by_its_neighbours(offset, reason):
    times = [*range(40), *range(41, 45), 40]

    late = clean([8 * t + offset * (t == 40) for t in times], times)[-1]

    assert (late.reason, late.flags) == (reason, ("late",))
    assert abs(HOME.point(late.value) - 320) < 2.1


def test_fixes_stamped_in_clumps_are_left_alone():
    times = [i + 0.999 * (i > 50 and i % 17 == 0) for i in range(150)]

    assert changed(clean(straight(20, 150), times)) == []


def test_ten_fixes_under_each_timestamp_are_left_alone_but_a_jump_is_not():
    truth = straight(1.5, 400)

    readings = clean(displaced(truth, 305, [400j]), [i // 10 for i in range(400)])

    assert changed(readings) == [305]
    assert worst_m(readings, truth) < 0.5


def test_a_fix_stamped_a_little_late_is_left_alone():
    times = [i + 0.3 * (i > 50 and i % 17 == 0) for i in range(150)]

    assert changed(clean(scattered(straight(25, 150), 0.2), times)) == []


def test_a_false_first_fix_holds_up_the_next_ones_only_briefly():
    cleaner = Cleaner("position")
    points = displaced(straight(8, 12), 0, [600j])

    counts = [len(cleaner.push(float(i), HOME.position(p))) for i, p in enumerate(points)]

    assert counts == [1] + [0] * 6 + [7] + [1] * 4
