"""Where the receiver really was during a run of wrong fixes, given the fixes on both sides.

This is a fixed-point Kalman smoother over the offsets. Taking the offset away, rather than drawing
a line across the run, keeps the bends of a stretch that was merely displaced.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_agent.repair.position.belief import Belief
from edge_agent.repair.position.habits import Habits
from edge_agent.repair.position.stories import WRONG, Fix, Step, allowing_for, take


@dataclass(slots=True)
class Error:
    """The offset of one past fix, its variance, and its covariances with the present belief."""

    offset: complex
    variance: float
    with_report: float
    with_velocity: float
    with_offset: float

    def follow(self, fix: Fix, step: Step, expected: Belief, noise: float) -> None:
        """Take what a later fix says about this one."""
        self.with_report += fix.elapsed_s * self.with_velocity
        with_place = self.with_report - self.with_offset
        if step == Step.JUMPED:
            self.with_report, self.with_offset = 0.0, -with_place
            return
        if step == Step.RELOCATED:
            self.with_report = 0.0
            return
        if step == Step.GOOD:
            self.with_report, self.with_offset = with_place, 0.0
        gain = self.with_report / (expected.rr + noise)
        self.offset += gain * (fix.point - expected.report)
        self.variance -= gain * self.with_report
        self.with_report -= gain * expected.rr
        self.with_velocity -= gain * expected.rv
        self.with_offset -= gain * expected.ro


def errors(belief: Belief, fixes: Sequence[Fix], steps: bytes, habits: Habits) -> dict[int, Error]:
    """The error of each fix that the steps call wrong, by its index. `belief` precedes them."""
    found: dict[int, Error] = {}
    for index, (fix, step) in enumerate(zip(fixes, map(Step, steps))):
        expected, belief = take(belief, fix, step, habits)
        expected = allowing_for(expected, fix, habits)
        for error in found.values():
            error.follow(fix, step, expected, habits.noise)
        if step in WRONG:
            found[index] = Error(belief.offset, belief.oo, belief.ro, belief.vo, belief.oo)
    return found
