"""The competing accounts of a few held fixes, and what each costs.

A story gives every fix a `Step`. Its cost is its negative log-likelihood, in nats, so the cheapest
story is the likeliest. A jump costs much, and the more the longer it is; landing back on the track
costs little. That is why a jump out and a jump back are read as one error, while a jump that stays
is read as a new place.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from edge_agent.repair.position.belief import Belief
from edge_agent.repair.position.habits import Habits

# The prior cost of each event. Those of free jumps include spreading the odds over all lengths.
STRAY = 5.0  # The reports leave the track.
STRAY_IN_DOUBT = 2.0  # The same, for a fix that is vague or the first after a gap.
HOLD = 0.45  # They keep their offset for one more fix.
SHIFT = 4.5  # They jump again.
FADE = 0.75  # They jump part of the way back, as a receiver's own filter sheds an error.
FREEZE = 3.0  # They repeat the last position. From on the track, it costs twice this.
RETURN = 0.7  # They are back on the track.
RELOCATE = 10.0  # The receiver really is somewhere else.
MANOEUVRE = 3.0  # It uses its leeway, against its habits.
SPEEDING = 3.0  # For each factor of e above the top speed,
MOST_SPEEDING = 6.0  # up to this, since a walker may board a train.

FREEDOM = 4.5  # The degrees of freedom of Student's t, which misses follow.
SWERVE_SIGMAS = 3.0  # A larger miss is a swerve, which the filter follows at once.
FROZEN_M2 = 0.03  # The variance of a position that is being repeated.

# The stories kept. Those on track have their own share, or cheap open ones would crowd them out.
ASTRAY_STORIES = 7
ON_TRACK_STORIES = 4
HOPELESS = 8.0  # This far behind the best, a story is dropped.


class Step(IntEnum):
    GOOD = 0  # The fix is on the track.
    JUMPED = 1  # It is off the track, by a new offset.
    HELD = 2  # It is off the track, by the same offset as the fix before.
    RELOCATED = 3  # It starts a new track.


WRONG = (Step.JUMPED, Step.HELD)


class Fix(NamedTuple):
    point: complex
    elapsed_s: float  # Since the fix before.
    swerve_s: float  # The least time that a change of velocity is spread over. Never 0.
    in_doubt: bool


class Story(NamedTuple):
    cost: float
    steps: bytes  # A `Step` for each held fix.
    belief: Belief

    @property
    def verdicts(self) -> list[bool]:
        """Which of the fixes it calls wrong."""
        return [step in WRONG for step in self.steps]


def continued(stories: Sequence[Story], fix: Fix, habits: Habits) -> list[Story]:
    """The likeliest ways for the stories to go on, best first. At least one ends on track."""
    branches = []
    for cost, steps, belief in stories:
        for step in (Step.GOOD, Step.JUMPED, Step.HELD if belief.astray else Step.RELOCATED):
            expected, after = take(belief, fix, step, habits)
            added = _cost(belief, expected, after, fix, step, habits)
            branches.append(Story(cost + added, steps + bytes([step]), after))
    branches.sort(key=_by_cost)
    most = branches[0].cost + HOPELESS
    astray = [story for story in branches if story.belief.astray and story.cost < most]
    best, *others = (story for story in branches if not story.belief.astray)
    on_track = [best, *(story for story in others if story.cost < most)]
    return sorted(astray[:ASTRAY_STORIES] + on_track[:ON_TRACK_STORIES], key=_by_cost)


def take(belief: Belief, fix: Fix, step: Step, habits: Habits) -> tuple[Belief, Belief]:
    """What the step leads one to expect of the fix, and the belief once it has been seen."""
    expected = belief.ahead(fix.elapsed_s, habits.wander)
    if step == Step.JUMPED:
        return expected, expected.jumped(fix.point, habits.noise)
    if step == Step.RELOCATED:
        return expected, expected.relocated(fix.point, habits.noise)
    if step == Step.GOOD and belief.astray:
        expected = expected.on_track()
    return expected, allowing_for(expected, fix, habits).corrected(fix.point, habits.noise)


def allowing_for(expected: Belief, fix: Fix, habits: Habits) -> Belief:
    """The expectation, widened if the fix can only be reached by a swerve."""
    needed = (abs(fix.point - expected.report) / SWERVE_SIGMAS) ** 2
    lacking = needed - expected.rr - habits.noise
    return expected.shaken(lacking, fix.swerve_s) if lacking > 0 else expected


def _cost(
    before: Belief, expected: Belief, after: Belief, fix: Fix, step: Step, habits: Habits
) -> float:
    miss, spread = fix.point - expected.report, expected.rr + habits.noise
    if step == Step.RELOCATED:
        return RELOCATE + _any_length(miss, spread)
    if step == Step.JUMPED:
        frozen = FREEZE + _student(fix.point - before.report, 2 * habits.noise + FROZEN_M2)
        if before.astray:
            shifted = SHIFT + _any_length(miss, spread)
            return min(shifted, frozen, FADE + _fading(miss, spread, expected.offset))
        strayed = (STRAY_IN_DOUBT if fix.in_doubt else STRAY) + _any_length(miss, spread)
        return min(strayed, FREEZE + frozen)
    cost, leeway_m = _student(miss, spread), habits.leeway_m(fix.elapsed_s)
    if spread < abs(miss) ** 2 < leeway_m**2:
        cost = min(cost, MANOEUVRE + math.log(leeway_m**2 / 2))
    if (speeding := abs(after.velocity) / habits.top_speed_m_s) > 1:
        cost += min(SPEEDING * math.log(speeding), MOST_SPEEDING)
    if before.astray:
        cost += HOLD if step == Step.HELD else RETURN
    return cost


def _student(miss: complex, spread: float) -> float:
    return math.log(spread) + (FREEDOM / 2 + 1) * math.log1p(abs(miss) ** 2 / (FREEDOM * spread))


def _any_length(miss: complex, spread: float) -> float:
    """A jump in any direction, as likely to be 10 to 100 m long as 1 to 10 km."""
    return math.log(abs(miss) ** 2 + 2 * spread)


def _fading(miss: complex, spread: float, offset: complex) -> float:
    """A jump to anywhere on the straight way back to the track."""
    if not offset or not -1 < (share := miss / offset).real < 0:
        return math.inf
    sideways = _student(share.imag * abs(offset), spread)
    return sideways + math.log1p(abs(offset) / math.sqrt(spread))


def _by_cost(story: Story) -> float:
    return story.cost
