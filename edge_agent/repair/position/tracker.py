"""Follows the fixes with a Kalman filter, and holds one that does not fit until it is explained.

Invariants:
- `_estimate` is on track, and is about `_last`, the newest decided fix.
- Each hypothesis has a step for each held fix.
- Only a run that has come back to the track is repaired.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

from edge_agent.repair.cadence import is_gap, silence_s
from edge_agent.repair.position import params
from edge_agent.repair.position.detour import cut_detour
from edge_agent.repair.position.hypotheses import (
    Fix,
    Hypothesis,
    Step,
    Update,
    continued,
    filter_step,
    winner,
)
from edge_agent.repair.position.kalman import KalmanState
from edge_agent.repair.position.motion import MotionModel
from edge_agent.repair.position.plane import Plane
from edge_agent.repair.position.quantisation import decimals_of, grid_m, rounded
from edge_agent.repair.position.smoother import errors
from edge_agent.repair.position.stamps import Stamps
from edge_agent.repair.sample import Position, Sample
from edge_agent.repair.settings import Settings


class Tracker:
    def __init__(self, settings: Settings, model: MotionModel) -> None:
        self.held: list[Sample[Position]] = []
        self._settings = settings
        self._model = model
        self._period_s = 0.0
        self._stamps = Stamps()
        self._last: Sample[Position] = Sample(-math.inf, (0.0, 0.0))
        self._plane = Plane(self._last.raw)
        self._estimate = KalmanState(0j)
        self._support = 0  # The fixes decided since the track began.
        self._hypotheses: list[Hypothesis] = []

    def push(self, sample: Sample[Position], period_s: float) -> None:
        self._period_s = period_s
        self._stamps.observe(sample.time_s)
        newest = self.held[-1] if self.held else self._last
        if is_outage(sample.time_s - newest.time_s, period_s):
            self.flush()
            self._support = 0
        if newest.time_s == -math.inf:
            self._plane = Plane(sample.raw)
            first = KalmanState(0j, rr=self._model.noise, vv=params.FIRST_SPEED_M_S**2)
            self._advance(sample, first)
        else:
            self._judge(sample)
        while len(self.held) > min(params.LOOK_AHEAD, params.NEW_TRACK_FIXES + self._support):
            self._settle_oldest()

    def decide_oldest(self) -> None:
        oldest = self.held[0]
        self._settle_oldest()
        if not oldest.reason:
            oldest.doubt()

    def flush(self) -> None:
        while self.held:
            self.decide_oldest()

    def repair_late(
        self, sample: Sample[Position], before: Sample[Position], after: Sample[Position]
    ) -> None:
        model, span_s = self._model, after.time_s - before.time_s
        if is_outage(span_s, self._period_s):
            return
        half_s = min(span_s / 2, params.LONGEST_S)
        variance = KalmanState(0j, rr=2 * model.noise).predicted(half_s, model.process_noise).rr
        tolerance_m = max(model.tolerance_m(variance, half_s), self._accuracy_m(sample))
        cut_detour(sample, before, after, tolerance_m, "speed")

    def describe(self) -> dict[str, float]:
        model, period_s = self._model, min(self._period_s, params.LONGEST_S)
        if not period_s:
            return {}
        variance = self._estimate.predicted(period_s, model.process_noise).rr + model.noise
        speed, acceleration = self._settings.speed, self._settings.acceleration
        tolerated = model.tolerance_m(variance, period_s) / period_s / period_s
        return {
            "speed": speed.high if speed else model.top_speed_m_s,
            "acceleration": acceleration.high if acceleration else tolerated,
        }

    def _judge(self, sample: Sample[Position]) -> None:
        fix = self._fix(self.held[-1] if self.held else self._last, sample)
        if not self.held:
            update = filter_step(self._estimate, fix, Step.GOOD, self._model)
            if self._fits(sample, fix, update.prior):
                self._learn(update)
                self._advance(sample, update.posterior)
                return
            self._hypotheses = [Hypothesis(0.0, b"", self._estimate)]
        self.held.append(sample)
        self._hypotheses = continued(self._hypotheses, fix, self._model)
        if self._is_clear():
            self._settle(winner(self._hypotheses), len(self.held))

    def _fits(self, sample: Sample[Position], fix: Fix, prior: KalmanState) -> bool:
        model, elapsed_s = self._model, fix.elapsed_s
        innovation_m, stated = abs(fix.point - prior.report), self._settings.speed
        if stated and abs(fix.point - self._estimate.report) > stated.high * elapsed_s:
            return innovation_m <= self._accuracy_m(sample)
        if is_outage(elapsed_s, self._period_s):  # It may just as well have stayed where it was.
            innovation_m = min(innovation_m, abs(fix.point - self._estimate.report))
        if self._is_silence(elapsed_s):  # Only a close fit shows that it is not stale.
            elapsed_s = self._period_s
            prior = self._estimate.predicted(elapsed_s, model.process_noise)
        tolerance_m = model.tolerance_m(prior.rr + model.noise, elapsed_s)
        return innovation_m <= tolerance_m or innovation_m <= self._accuracy_m(sample)

    def _is_clear(self) -> bool:
        """Whether more fixes are unlikely to change the verdicts of the best hypothesis."""
        best, *rivals = self._hypotheses
        resuming = self._is_silence(self.held[0].time_s - self._last.time_s)
        if best.steps[-1] != Step.GOOD or (resuming and len(self.held) < params.RESUMING_FIXES):
            return False
        if Step.RELOCATED in best.steps:  # Only the whole look-ahead shows that it stays there.
            return False
        if best.steps.endswith(bytes([Step.GOOD] * params.CONFIRMING_FIXES)):
            return True
        return all(
            r.cost > best.cost + params.CLEAR_LEAD or r.verdicts == best.verdicts for r in rivals
        )

    def _settle_oldest(self) -> None:
        """Decide the oldest fix and its run by the best hypothesis that ends on track."""
        hypothesis = winner(self._hypotheses)
        self._settle(hypothesis, 1 + hypothesis.verdicts.index(False))

    def _settle(self, hypothesis: Hypothesis, count: int) -> None:
        """Decide the first `count` held fixes by the hypothesis, and judge the others afresh."""
        held, model = self.held, self._model
        fixes = [self._fix(*pair) for pair in pairwise([self._last, *held])]
        found = self._sure_errors(hypothesis, fixes)
        decimals = decimals_of(self._last.raw, held[count - 1].raw)
        estimate, updates = self._estimate, []
        for index, (sample, fix) in enumerate(zip(held[:count], fixes)):
            before, step = estimate, Step(hypothesis.steps[index])
            update = filter_step(before, fix, step, model)
            estimate = update.posterior
            if not before.off_track:  # Only the first fix of a run is learned from.
                updates.append(update)
            if step == Step.RELOCATED:
                self._support = 0
            if index in found:
                moved_m = abs(fix.point - before.on_track().report)
                fast = moved_m > model.top_speed_m_s * fix.elapsed_s
                value = rounded(self._plane.position(fix.point - found[index]), decimals)
                sample.repair(value, "speed" if fast else "acceleration")
            sample.decided = True
        for update in updates:
            self._learn(update)
        self._support += count - 1
        self._advance(held[count - 1], estimate)
        self.held, self._hypotheses = [], []
        for sample in held[count:]:
            self._judge(sample)

    def _sure_errors(self, hypothesis: Hypothesis, fixes: Sequence[Fix]) -> dict[int, complex]:
        """The offsets that are beyond doubt, by the index of their fix."""
        model = self._model
        # A short interval may follow a fix that was stamped late, and so only seems misplaced.
        period_s = self._stamps.elapsed_s(self._period_s, self._period_s)
        jitter_s = max(0.0, period_s - min(fix.elapsed_s for fix in fixes))
        manoeuvre_m = model.manoeuvre_m(period_s, abs(hypothesis.estimate.velocity))
        least_m = max(params.LEAST_REPAIR_M, manoeuvre_m) + model.top_speed_m_s * jitter_s
        return {
            index: error.offset
            for index, error in errors(self._estimate, fixes, hypothesis.steps, model).items()
            if abs(error.offset) > max(least_m, self._accuracy_m(self.held[index]))
            and abs(error.offset) ** 2 > params.CERTAIN_SIGMAS**2 * error.variance
        }

    def _advance(self, sample: Sample[Position], estimate: KalmanState) -> None:
        if abs(estimate.report) > params.PLANE_M:
            old, self._plane = self._plane, Plane(sample.raw)
            report = self._plane.point(old.position(estimate.report))
            second_on = self._plane.point(old.position(estimate.report + estimate.velocity))
            estimate = KalmanState(
                report, second_on - report, estimate.rr, estimate.rv, estimate.vv
            )
        self._last, self._estimate, sample.decided = sample, estimate, True
        self._support += 1

    def _learn(self, update: Update) -> None:
        variance = update.prior.rr + self._model.noise
        self._model.learn(update.innovation, variance, abs(update.posterior.velocity))

    def _fix(self, previous: Sample[Position], sample: Sample[Position]) -> Fix:
        period_s = self._period_s
        elapsed_s = min(
            self._stamps.elapsed_s(sample.time_s - previous.time_s, period_s), params.LONGEST_S
        )
        swerve_s = max(elapsed_s, params.SWERVE_S.clamp(period_s or params.SWERVE_S.high))
        return Fix(self._plane.point(sample.raw), elapsed_s, swerve_s, period_s)

    def _accuracy_m(self, sample: Sample[Position]) -> float:
        """The innovation that the receiver's good accuracy, or its rounding, accounts for."""
        good_m = self._model.error_range_m
        own_m = good_m if sample.error_range is None else min(sample.error_range, good_m)
        return max(own_m, params.FLICKER_STEPS * grid_m(self._last.raw, sample.raw))

    def _is_silence(self, elapsed_s: float) -> bool:
        return self._period_s > 0 and elapsed_s > silence_s(self._period_s)


def is_outage(elapsed_s: float, period_s: float) -> bool:
    """A gap so long that no run of fixes is repaired across it."""
    return elapsed_s > params.OUTAGE_S and is_gap(elapsed_s, period_s)
