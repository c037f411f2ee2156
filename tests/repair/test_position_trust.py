"""Where a jump becomes impossible, and what it takes for a doubted place to be believed."""

import pytest
from repair.journeys import OCEAN, at_rest, changed, clean, decide, displaced, straight

from edge_agent.repair.position.receiver import Receiver

STANDS = Receiver(speed=0.0)


@pytest.mark.parametrize(
    ("speed", "every_s", "said", "error_range", "possible_m", "impossible_m"),
    [
        (15, 1, None, None, 800, 1300),
        (0, 30, None, None, 2500, 3500),
        (0, 30, None, 200, 3500, 4000),
        (150, 30, None, None, 800, 2000),
        (0, 3600, None, None, 1.2e6, 2e6),
        (0, 6, STANDS, None, 800, 1300),
        (0, 10, STANDS, None, 200, 260),
    ],
    ids=["car", "at rest", "vague", "aircraft", "hourly", "stands", "stands, and reports slowly"],
)
def test_with_no_wait_only_an_impossible_jump_is_withheld(
    speed, every_s, said, error_range, possible_m, impossible_m
):
    def reason(jump_m):
        points = displaced(straight(speed * every_s, 31), 30, [jump_m])
        return decide(points, every_s, [said] * 31, [error_range] * 31, max_delay=0)[-1].reason

    assert (reason(possible_m), reason(impossible_m)) == (None, "speed")


def abroad(count):
    return [OCEAN + point for point in at_rest(count)]


def elsewhere(speed):
    return displaced(straight(speed, 80), 30, [3000j] * 50)


DOUBTED = {
    "a new place, for six hours at most": (at_rest(30) + abroad(50), 600, 36),
    "after a brief freeze, throughout": (at_rest(30) + [0j] * 4 + abroad(30), 15, 30),
    "after a long freeze, until it outvotes that": (at_rest(30) + [0j] * 7 + abroad(30), 15, 9),
    "an exact repeat, until it outvotes three fixes": (at_rest(3) + [OCEAN] * 30, 30, 8),
    "a car that drives on, for four steps": (elsewhere(40), 1, 4),
    "a runner who runs on, for 50 m": (elsewhere(4), 1, 13),
    "a leap after standing for 15 minutes": (straight(600, 20) + [11_400] * 30 + [30_000], 30, 1),
}


@pytest.mark.parametrize("name", DOUBTED)
def test_how_many_fixes_are_withheld_with_no_wait(name):
    points, every_s, withheld = DOUBTED[name]

    assert len(changed(decide(points, every_s, max_delay=0))) == withheld


@pytest.mark.parametrize(("gap_s", "is_bridged"), [(45, True), (90, False)])
def test_a_false_fix_is_put_on_the_way_unless_an_outage_follows(gap_s, is_bridged):
    times = [i + gap_s * (i > 30) for i in range(40)]

    false = clean(displaced(at_rest(40), 30, [OCEAN]), times)[30]

    assert (false.reason, false.value is not None) == ("speed", is_bridged)
