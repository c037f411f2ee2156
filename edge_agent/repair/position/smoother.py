"""Where the receiver really was during a run of wrong fixes, given the fixes on both sides.

This is a fixed-point Kalman smoother over the offsets. Taking the offset away, rather than drawing
a line across the run, keeps the bends of a stretch that was merely displaced.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_agent.repair.position.hypotheses import WRONG, Fix, Step, allow_swerve, filter_step
from edge_agent.repair.position.kalman import KalmanState
from edge_agent.repair.position.motion import MotionModel


@dataclass(slots=True)
class Error:
    """The offset of one past fix, its variance, and its covariances with the present estimate."""

    offset: complex
    variance: float
    with_report: float
    with_velocity: float
    with_offset: float

    def follow(self, fix: Fix, step: Step, prior: KalmanState, noise: float) -> None:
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
        gain = self.with_report / (prior.rr + noise)
        self.offset += gain * (fix.point - prior.report)
        self.variance -= gain * self.with_report
        self.with_report -= gain * prior.rr
        self.with_velocity -= gain * prior.rv
        self.with_offset -= gain * prior.ro


def errors(
    estimate: KalmanState, fixes: Sequence[Fix], steps: bytes, model: MotionModel
) -> dict[int, Error]:
    """The error of each fix that the steps call wrong, by its index. `estimate` precedes them."""
    found: dict[int, Error] = {}
    for index, (fix, step) in enumerate(zip(fixes, map(Step, steps))):
        update = filter_step(estimate, fix, step, model)
        prior, estimate = allow_swerve(update.prior, fix, model), update.posterior
        for error in found.values():
            error.follow(fix, step, prior, model.noise)
        if step in WRONG:
            found[index] = Error(
                estimate.offset, estimate.oo, estimate.ro, estimate.vo, estimate.oo
            )
    return found
