"""The `auto` method for positions: publish what fits, and hold a suspect until its story is clear.

Invariants:
- `_belief` is on track, and is about `_last`, the newest decided fix.
- Undecided fixes are in `_held` or in `_vague`, never both. Each story has a step per held fix.
- Only a run that has come back to the track is repaired.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from edge_agent.repair.constraints import Interval
from edge_agent.repair.method import Method, State
from edge_agent.repair.position.belief import Belief
from edge_agent.repair.position.detour import cut_detour
from edge_agent.repair.position.habits import Habits
from edge_agent.repair.position.hindsight import errors
from edge_agent.repair.position.plane import Plane, distance_m
from edge_agent.repair.position.precision import decimals_of, grid_m, rounded
from edge_agent.repair.position.stamps import Stamps
from edge_agent.repair.position.stories import Fix, Step, Story, continued, take, winner
from edge_agent.repair.sample import Position, Sample
from edge_agent.repair.settings import Settings

FIRST_SPEED_M_S = 15.0  # The standard deviation of a velocity that has not been seen yet.
PLANE_M = 50_000.0  # Further than this from its origin, the plane is laid anew.
LONGEST_S = 1e6  # Dead reckoning has forgotten all by then, and its arithmetic stays finite.

CLEAR_LEAD = 2.5  # In nats: odds of 12 to 1 over every story with other verdicts.
CONFIRMING_FIXES = 6  # This many good fixes in a row settle a story that has no clear lead.
NEW_TRACK_FIXES = 5  # The look-ahead of a new track. Each fix that bears it out adds one.
CERTAIN_SIGMAS = 2.5  # An estimated error that is smaller than this may be no error.
LEAST_REPAIR_M = 1.0  # A smaller change is not worth a flag.
FLICKER_STEPS = 2.0  # On a coarse grid, rounding alone misses by this many steps.

GAP_INTERVALS = 5  # After this many usual intervals, a receiver may resume with stale positions,
RESUMING_FIXES = 8  # and may take this many fixes to catch up.
OUTAGE_S = 60.0  # A gap longer than this,
OUTAGE_INTERVALS = 10  # and than this many usual intervals, is never reasoned across.
SWERVE_S = Interval(0.01, 1.0)  # A change of velocity takes the usual interval, within these.

VAGUE = 3.0  # A fix is vague if its error range is this many times that of a good fix.
RANGES_OFF = 2.0  # An error range is a 68% radius, so the true place may be this many away.


class Track(Method[Position]):
    look_ahead = 20  # Reflections and stale positions come in runs of up to about this many.
    look_back = 12  # So that a channel stays within 16 KiB even while it holds all those.

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._habits = Habits(settings)
        self._period_s = 0.0
        self._stamps = Stamps()
        self._last: Sample[Position] = Sample(-math.inf, (0.0, 0.0))
        self._plane = Plane(self._last.raw)
        self._belief = Belief(0j)
        self._support = 0  # The fixes decided since the track began.
        self._held: list[Sample[Position]] = []
        self._stories: list[Story] = []
        self._vague: list[Sample[Position]] = []

    def push(self, sample: Sample[Position], period_s: float) -> None:
        self._period_s = period_s
        self._stamps.observe(sample.time_s)
        newest = (self._held or self._vague or [self._last])[-1]
        if sample.error_range is not None:
            self._habits.learn_error_range(sample.error_range)
        if self._is_outage(sample.time_s - newest.time_s):
            while self._held or self._vague:
                self.decide_oldest()
            self._support = 0
        if newest.time_s == -math.inf:
            self._plane = Plane(sample.raw)
            self._advance(sample, Belief(0j, rr=self._habits.noise, vv=FIRST_SPEED_M_S**2))
        elif self._may_have_stayed(sample):
            self._vague.append(sample)
        else:
            if self._vague:
                self._settle_vague(sample)
            self._judge(sample)
        while len(self._held) > min(self.look_ahead, NEW_TRACK_FIXES + self._support):
            self._settle_oldest()

    def decide_oldest(self) -> None:
        if self._vague:
            oldest = self._vague.pop(0)
            oldest.decided = True
        elif self._held:
            oldest = self._held[0]
            self._settle_oldest()
        else:
            return
        if not oldest.reason:
            oldest.flag("unconfirmed")

    def repair_late(
        self,
        sample: Sample[Position],
        before: Sequence[Sample[Position]],
        after: Sequence[Sample[Position]],
    ) -> None:
        habits, span_s = self._habits, after[0].time_s - before[-1].time_s
        if self._is_outage(span_s):
            return
        half_s = min(span_s / 2, LONGEST_S)
        spread = Belief(0j, rr=2 * habits.noise).ahead(half_s, habits.wander).rr
        tolerance_m = max(habits.tolerance_m(spread, half_s), self._blur_m(sample))
        cut_detour(sample, before[-1], after[0], tolerance_m, "speed")

    def describe(self) -> dict[str, float]:
        habits, period_s = self._habits, min(self._period_s, LONGEST_S)
        if not period_s:
            return {}
        spread = self._belief.ahead(period_s, habits.wander).rr + habits.noise
        speed, acceleration = self._settings.speed, self._settings.acceleration
        tolerated = habits.tolerance_m(spread, period_s) / period_s / period_s
        return {
            "speed": speed.high if speed else habits.top_speed_m_s,
            "acceleration": acceleration.high if acceleration else tolerated,
        }

    def state(self) -> State:
        return self._habits.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._habits.restore(state)

    def _judge(self, sample: Sample[Position]) -> None:
        fix = self._fix(self._held[-1] if self._held else self._last, sample)
        if not self._held:
            expected, belief = take(self._belief, fix, Step.GOOD, self._habits)
            if self._fits(sample, fix, expected):
                self._learn(fix, expected, belief)
                self._advance(sample, belief)
                return
            self._stories = [Story(0.0, b"", self._belief)]
        self._held.append(sample)
        self._stories = continued(self._stories, fix, self._habits)
        if self._is_clear():
            self._settle(winner(self._stories), len(self._held))

    def _fits(self, sample: Sample[Position], fix: Fix, expected: Belief) -> bool:
        habits, elapsed_s = self._habits, fix.elapsed_s
        miss_m, stated = abs(fix.point - expected.report), self._settings.speed
        if stated and abs(fix.point - self._belief.report) > stated.high * elapsed_s:
            return miss_m <= self._blur_m(sample)
        if self._is_gap(elapsed_s):  # Much is possible after a gap, but little is reassuring.
            elapsed_s = self._period_s
            expected = self._belief.ahead(elapsed_s, habits.wander)
        tolerance_m = habits.tolerance_m(expected.rr + habits.noise, elapsed_s)
        return miss_m <= tolerance_m or miss_m <= self._blur_m(sample)

    def _is_clear(self) -> bool:
        """Whether more fixes are unlikely to change the verdicts of the best story."""
        best, *rivals = self._stories
        resuming = self._is_gap(self._held[0].time_s - self._last.time_s)
        if best.steps[-1] != Step.GOOD or (resuming and len(self._held) < RESUMING_FIXES):
            return False
        if Step.RELOCATED in best.steps:  # Only the whole look-ahead shows that it stays there.
            return False
        if best.steps.endswith(bytes([Step.GOOD] * CONFIRMING_FIXES)):
            return True
        return all(r.cost > best.cost + CLEAR_LEAD or r.verdicts == best.verdicts for r in rivals)

    def _settle_oldest(self) -> None:
        """Decide the oldest fix, with the rest of its run, by the best story that ends on track."""
        story = winner(self._stories)
        self._settle(story, 1 + story.verdicts.index(False))

    def _settle(self, story: Story, count: int) -> None:
        """Decide the first `count` held fixes as the story says, and judge the others afresh."""
        held, habits = self._held, self._habits
        fixes = [self._fix(*pair) for pair in pairwise([self._last, *held])]
        found = self._sure_errors(story, fixes)
        decimals = decimals_of(self._last.raw, held[count - 1].raw)
        belief, lessons = self._belief, []
        for index, (sample, fix, step) in enumerate(zip(held[:count], fixes, story.steps)):
            before = belief
            expected, belief = take(before, fix, Step(step), habits)
            if not before.astray:  # A run teaches once, however long it is.
                lessons.append((fix, expected, belief))
            if step == Step.RELOCATED:
                self._support = 0
            if index in found:
                moved_m = abs(fix.point - before.on_track().report)
                fast = moved_m > habits.top_speed_m_s * fix.elapsed_s
                value = rounded(self._plane.position(fix.point - found[index]), decimals)
                sample.repair(value, "speed" if fast else "acceleration")
            sample.decided = True
        for lesson in lessons:
            self._learn(*lesson)
        self._support += count - 1
        self._advance(held[count - 1], belief)
        self._held, self._stories = [], []
        for sample in held[count:]:
            self._judge(sample)

    def _sure_errors(self, story: Story, fixes: Sequence[Fix]) -> dict[int, complex]:
        """The offsets that are beyond doubt, by the index of their fix."""
        habits = self._habits
        # A short interval may follow a fix that was stamped late, and so only seems misplaced.
        period_s = self._stamps.elapsed_s(self._period_s, self._period_s)
        jitter_s = max(0.0, period_s - min(fix.elapsed_s for fix in fixes))
        least_m = max(LEAST_REPAIR_M, habits.leeway_m(period_s)) + habits.top_speed_m_s * jitter_s
        return {
            index: error.offset
            for index, error in errors(self._belief, fixes, story.steps, habits).items()
            if abs(error.offset) > max(least_m, self._blur_m(self._held[index]))
            and abs(error.offset) ** 2 > CERTAIN_SIGMAS**2 * error.variance
        }

    def _may_have_stayed(self, sample: Sample[Position]) -> bool:
        """Whether the fix is a move that its own vagueness explains, as a cell tower's is."""
        own_m = sample.error_range
        if own_m is None or self._held or len(self._vague) == self.look_ahead:
            return False
        vague_m = VAGUE * self._habits.error_range_m
        if not 0 < vague_m < own_m:
            return False
        return vague_m < distance_m(self._last.raw, sample.raw) < RANGES_OFF * own_m

    def _settle_vague(self, after: Sample[Position]) -> None:
        vague, self._vague = self._vague, []
        for sample in vague:
            if not self._held and cut_detour(sample, self._last, after, 0.0, "unlikely"):
                sample.decided = True
            else:
                self._judge(sample)

    def _advance(self, sample: Sample[Position], belief: Belief) -> None:
        if abs(belief.report) > PLANE_M:
            old, self._plane = self._plane, Plane(sample.raw)
            report = self._plane.point(old.position(belief.report))
            second_on = self._plane.point(old.position(belief.report + belief.velocity))
            belief = Belief(report, second_on - report, belief.rr, belief.rv, belief.vv)
        self._last, self._belief, sample.decided = sample, belief, True
        self._support += 1

    def _learn(self, fix: Fix, expected: Belief, belief: Belief) -> None:
        habits = self._habits
        habits.learn(fix.point - expected.report, expected.rr + habits.noise, abs(belief.velocity))

    def _fix(self, previous: Sample[Position], sample: Sample[Position]) -> Fix:
        period_s = self._period_s
        elapsed_s = min(
            self._stamps.elapsed_s(sample.time_s - previous.time_s, period_s), LONGEST_S
        )
        swerve_s = max(elapsed_s, SWERVE_S.clamp(period_s or SWERVE_S.high))
        return Fix(self._plane.point(sample.raw), elapsed_s, swerve_s, period_s)

    def _blur_m(self, sample: Sample[Position]) -> float:
        """The miss that the receiver's good accuracy, or its rounding, accounts for."""
        good_m = self._habits.error_range_m
        own_m = good_m if sample.error_range is None else min(sample.error_range, good_m)
        return max(own_m, FLICKER_STEPS * grid_m(self._last.raw, sample.raw))

    def _is_gap(self, elapsed_s: float) -> bool:
        return 0 < GAP_INTERVALS * self._period_s < elapsed_s <= OUTAGE_S

    def _is_outage(self, elapsed_s: float) -> bool:
        return elapsed_s > OUTAGE_S and elapsed_s > OUTAGE_INTERVALS * self._period_s
