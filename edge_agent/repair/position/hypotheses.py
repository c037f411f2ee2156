"""Multiple hypothesis tracking over the held fixes.

A hypothesis gives every fix a `Step`. Its cost is its negative log-likelihood, in nats. A jump
costs much, and the more the longer it is; landing back on the track costs little. That is why a
jump out and a jump back are read as one error, while a jump that stays is read as a new place.
"""

import math
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from edge_agent.repair.position import params
from edge_agent.repair.position.kalman import KalmanState
from edge_agent.repair.position.motion import MotionModel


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


class Update(NamedTuple):
    prior: KalmanState
    innovation: complex
    posterior: KalmanState


class Hypothesis(NamedTuple):
    cost: float
    steps: bytes  # A `Step` for each held fix.
    estimate: KalmanState

    @property
    def verdicts(self) -> list[bool]:
        """Which of the fixes it calls wrong."""
        return [step in WRONG for step in self.steps]


def continued(hypotheses: Sequence[Hypothesis], fix: Fix, model: MotionModel) -> list[Hypothesis]:
    """The likeliest ways for the hypotheses to go on, best first. At least one ends on track.

    They are kept in groups, by their verdict on the first fix and by whether they end on track.
    Otherwise variants of one idea would crowd out the rival that later fixes prove right.
    """
    branches = []
    for cost, steps, estimate in hypotheses:
        for step in (Step.GOOD, Step.JUMPED, Step.HELD if estimate.off_track else Step.RELOCATED):
            update = filter_step(estimate, fix, step, model)
            added = _cost(estimate, update, fix, step, model)
            if step == Step.HELD and steps.count(step) < params.MOST_HOLDS:
                added += params.HOLD
            if added < math.inf:
                branches.append(Hypothesis(cost + added, steps + bytes([step]), update.posterior))
    branches.sort(key=_by_cost)
    kept: list[Hypothesis] = []
    counts: Counter[tuple[bool, bool]] = Counter()
    for hypothesis in branches:
        group = (hypothesis.steps[0] in WRONG, hypothesis.estimate.off_track)
        counts[group] += 1
        in_beam = hypothesis.cost < branches[0].cost + params.BEAM_WIDTH
        if counts[group] == 1 or (in_beam and counts[group] <= params.HYPOTHESES_PER_GROUP):
            kept.append(hypothesis)
    return kept


def winner(hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    """The best that ends on track. In a near tie, the one that calls fewest fixes wrong."""
    on_track = [hypothesis for hypothesis in hypotheses if not hypothesis.estimate.off_track]
    tied = [
        hypothesis
        for hypothesis in on_track
        if hypothesis.cost <= on_track[0].cost + params.NEAR_TIE
    ]
    return min(tied, key=lambda hypothesis: sum(hypothesis.verdicts))


def filter_step(estimate: KalmanState, fix: Fix, step: Step, model: MotionModel) -> Update:
    """One cycle of the filter, supposing that the fix is what `step` says."""
    prior = estimate.predicted(fix.elapsed_s, model.process_noise)
    if step == Step.JUMPED:
        after = prior.jumped(fix.point, model.noise)
    elif step == Step.RELOCATED:
        after = prior.relocated(fix.point, model.noise)
    else:
        if step == Step.GOOD and estimate.off_track:
            prior = prior.on_track()
        after = allow_swerve(prior, fix, model).corrected(fix.point, model.noise)
    return Update(prior, fix.point - prior.report, after)


def allow_swerve(prior: KalmanState, fix: Fix, model: MotionModel) -> KalmanState:
    """The prediction, widened if the fix can only be reached by a swerve."""
    needed = (abs(fix.point - prior.report) / params.SWERVE_SIGMAS) ** 2
    lacking = needed - prior.rr - model.noise
    return prior.widened(lacking, fix.swerve_s) if lacking > 0 else prior


def _cost(before: KalmanState, update: Update, fix: Fix, step: Step, model: MotionModel) -> float:
    innovation, after, variance = update.innovation, update.posterior, update.prior.rr + model.noise
    if step == Step.RELOCATED:
        return params.RELOCATE + _any_length(innovation, variance)
    if step == Step.JUMPED:
        return _jump_cost(before, after, innovation, variance, fix, model)

    cost = _student(innovation, variance)
    # Only the gain is charged. Were it the speed, a drive after a stop would cost more with every
    # fix, until calling the whole drive an error was cheaper.
    gain = abs(after.velocity) / max(model.top_speed_m_s, abs(before.velocity))
    if gain > 1:
        cost += params.SPEEDING * min(math.log(gain), 1.0)
    if step == Step.HELD or not before.off_track:
        return cost
    if abs(innovation) > max(
        params.SWERVE_SIGMAS * math.sqrt(variance), abs(innovation - before.offset)
    ):
        return math.inf  # It is nearer to where the run was heading than to the track.
    return cost + params.RETURN


def _jump_cost(
    before: KalmanState,
    after: KalmanState,
    innovation: complex,
    variance: float,
    fix: Fix,
    model: MotionModel,
) -> float:
    """The cost of the likeliest kind of jump."""
    frozen = math.inf
    if fix.period_s < params.BRAKING_S and abs(before.velocity) * fix.elapsed_s > params.MOVING_M:
        frozen = params.FREEZE + _student(
            fix.point - before.report, 2 * model.noise + params.FROZEN_M2
        )
    if not before.off_track:
        return min(params.STRAY + _any_length(innovation, variance), params.FREEZE + frozen)
    # An offset that more than doubles is a new fault, and does not explain the fix before it.
    event = params.STRAY if abs(after.offset) > 2 * abs(before.offset) else params.SHIFT
    # The new offset may be measured from the old one, or be a fresh draw around the track.
    length = min(_any_length(innovation, variance), _any_length(after.offset, after.oo))
    return min(event + length, _fading(innovation, variance, before.offset), frozen)


def _student(innovation: complex, variance: float) -> float:
    """No jump: Student's t on the plane. Here and below, the constant 2π is left out."""
    return math.log(variance) + (params.FREEDOM / 2 + 1) * math.log1p(
        abs(innovation) ** 2 / (params.FREEDOM * variance)
    )


def _any_length(innovation: complex, variance: float) -> float:
    """A jump in any direction, as likely to be 10 to 100 m long as 1 to 10 km."""
    return math.log(abs(innovation) ** 2 + 2 * variance)


def _fading(innovation: complex, variance: float, offset: complex) -> float:
    """A jump to anywhere on the way back, as a receiver's own filter sheds an error."""
    if not offset or not -1 < (share := innovation / offset).real < 0:
        return math.inf
    sideways = _student(share.imag * abs(offset), variance)
    return sideways + math.log1p(abs(offset) / math.sqrt(variance))


def _by_cost(hypothesis: Hypothesis) -> float:
    return hypothesis.cost
