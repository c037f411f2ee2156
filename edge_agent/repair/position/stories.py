"""The competing accounts of a few held fixes, and what each costs.

A story gives every fix a `Step`. Its cost is its negative log-likelihood, in nats, so the cheapest
story is the likeliest. A jump costs much, and the more the longer it is; landing back on the track
costs little. That is why a jump out and a jump back are read as one error, while a jump that stays
is read as a new place.
"""

import math
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from edge_agent.repair.position.belief import Belief
from edge_agent.repair.position.habits import Habits

# The prior cost of each event, in nats. Round numbers, fitted to the tracks of docs/gps.md.
STRAY = 6.0  # The reports leave the track.
HOLD = 1.0  # They keep their offset for one more fix,
MOST_HOLDS = 10  # until the run is so long that it may as well go on.
SHIFT = 4.0  # They jump again.
FADE = 1.0  # They jump part of the way back, as a receiver's own filter sheds an error.
FREEZE = 2.5  # They repeat the last position. From on the track, it costs twice this.
RETURN = 0.5  # They are back on the track.
RELOCATE = 9.0  # The receiver really is somewhere else.
SPEEDING = 6.0  # It speeds up to far beyond its pace. That is no dearer: walkers board trains.

FREEDOM = 5.0  # The degrees of freedom of Student's t, which real misses follow.
SWERVE_SIGMAS = 4.0  # A larger miss is a swerve, which the filter follows at once.
FROZEN_M2 = 0.03  # The variance of a repeated position, which may still creep by some 20 cm.
BRAKING_S = 3.0  # A vehicle can stop between fixes this far apart, which looks like a freeze.
MOVING_M = 1.0  # A position that should have moved less than this cannot be seen to freeze.

NEAR_TIE = 1.0  # Stories this close in cost are as good as each other.
STORIES_PER_GROUP = 4  # With the four groups of `continued`, this bounds time and memory.
HOPELESS = 8.0  # This far behind the best, only the first story of each group is kept.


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
    period_s: float  # The usual time between fixes, or 0 while that is unknown.


class Story(NamedTuple):
    cost: float
    steps: bytes  # A `Step` for each held fix.
    belief: Belief

    @property
    def verdicts(self) -> list[bool]:
        """Which of the fixes it calls wrong."""
        return [step in WRONG for step in self.steps]


def continued(stories: Sequence[Story], fix: Fix, habits: Habits) -> list[Story]:
    """The likeliest ways for the stories to go on, best first. At least one ends on track.

    They are kept in groups, by their verdict on the first fix and by whether they end on track.
    Otherwise variants of one idea would crowd out the rival that later fixes prove right.
    """
    branches = []
    for cost, steps, belief in stories:
        for step in (Step.GOOD, Step.JUMPED, Step.HELD if belief.astray else Step.RELOCATED):
            expected, after = take(belief, fix, step, habits)
            added = _cost(belief, expected, after, fix, step, habits)
            if step == Step.HELD and steps.count(step) < MOST_HOLDS:
                added += HOLD
            if added < math.inf:
                branches.append(Story(cost + added, steps + bytes([step]), after))
    branches.sort(key=_by_cost)
    kept: list[Story] = []
    counts: Counter[tuple[bool, bool]] = Counter()
    for story in branches:
        group = (story.steps[0] in WRONG, story.belief.astray)
        counts[group] += 1
        hopeful = story.cost < branches[0].cost + HOPELESS
        if counts[group] == 1 or (hopeful and counts[group] <= STORIES_PER_GROUP):
            kept.append(story)
    return kept


def winner(stories: Sequence[Story]) -> Story:
    """The best story that ends on track. In a near tie, the one that calls fewest fixes wrong."""
    on_track = [story for story in stories if not story.belief.astray]
    tied = [story for story in on_track if story.cost <= on_track[0].cost + NEAR_TIE]
    return min(tied, key=lambda story: sum(story.verdicts))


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
        return _jump_cost(before, after, miss, spread, fix, habits)

    cost = _student(miss, spread)
    # Only the gain is charged. Were it the speed, a drive after a stop would cost more with every
    # fix, until calling the whole drive an error was cheaper.
    gain = abs(after.velocity) / max(habits.top_speed_m_s, abs(before.velocity))
    if gain > 1:
        cost += SPEEDING * min(math.log(gain), 1.0)
    if step == Step.HELD or not before.astray:
        return cost
    if abs(miss) > max(SWERVE_SIGMAS * math.sqrt(spread), abs(miss - before.offset)):
        return math.inf  # It is nearer to where the run was heading than to the track.
    return cost + RETURN


def _jump_cost(
    before: Belief, after: Belief, miss: complex, spread: float, fix: Fix, habits: Habits
) -> float:
    """The cost of the likeliest kind of jump."""
    frozen = math.inf
    if fix.period_s < BRAKING_S and abs(before.velocity) * fix.elapsed_s > MOVING_M:
        frozen = FREEZE + _student(fix.point - before.report, 2 * habits.noise + FROZEN_M2)
    if not before.astray:
        return min(STRAY + _any_length(miss, spread), FREEZE + frozen)
    # An offset that more than doubles is a new fault, so it is no excuse for the fix before it.
    prior = STRAY if abs(after.offset) > 2 * abs(before.offset) else SHIFT
    # The new offset may be measured from the old one, or be a fresh draw around the track.
    length = min(_any_length(miss, spread), _any_length(after.offset, after.oo))
    return min(prior + length, FADE + _fading(miss, spread, before.offset), frozen)


def _student(miss: complex, spread: float) -> float:
    """An ordinary miss: Student's t on the plane. Here and below, the constant 2π is left out."""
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
