"""Repairs short excursions among readings that are all possible.

Invariants:
- A reading that fits the past is decided at once. Only a suspect, and those behind it, are held.
- Only an excursion is repaired: readings that jump out, and a later one that comes back.
- A suspect that had to go out unsettled stays among the held, so that it misleads no later verdict.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.cadence import GAP_PERIODS, silence_s
from edge_agent.repair.circle import unwound
from edge_agent.repair.constraints import Point
from edge_agent.repair.decision import Strength
from edge_agent.repair.method import Method, State
from edge_agent.repair.ring import Ring
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar import params
from edge_agent.repair.scalar.likelihood import Errors, SpeedChanges
from edge_agent.repair.scalar.pulses import Pulses
from edge_agent.repair.scalar.quantisation import LATTICE_VALUES, between
from edge_agent.repair.scalar.sequential import KEEP, SequentialTest, Verdict
from edge_agent.repair.scalar.signal_model import FilterState, Moves, SignalModel
from edge_agent.repair.scalar.vote import breach_of, per_step
from edge_agent.repair.settings import Settings

MOST_STEPS = 1e6  # A longer gap tells no less.


class Excursions(Method[float]):
    look_ahead = params.LOOK_AHEAD
    is_circular = False

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stated = settings.constraints
        self._period_s = 0.0
        self._newest_s = self._kept_s = -math.inf
        self._step = 0.0
        self._state: FilterState | None = None
        self._former: Point | None = None  # Where the signal was before its last jump.
        self._levels = Ring(LATTICE_VALUES + 1)
        self._speeds = [0.0]  # These three gather a block, to be learned from at its end.
        self._moves: list[float] = []
        self._innovations: list[float] = []
        self._held: list[Point] = []  # Their times are steps.
        self._samples: list[Sample[float]] = []
        self._test: SequentialTest | None = None
        self.restore({})

    def push(self, sample: Sample[float], period_s: float) -> None:
        elapsed_s = sample.time_s - self._newest_s
        self._newest_s, self._period_s = sample.time_s, period_s
        self._step += 1.0 if elapsed_s <= period_s else self._pause(elapsed_s)
        state = self._state
        if state is None:
            self._state = self._model.begin(self._step, sample.raw)
            self._levels.append(sample.raw)
            self._kept_s, sample.decided = sample.time_s, True
        elif self._held or not self._keep(state, self._step, sample, if_it_fits=True):
            self._held.append(Point(self._step, self.unwind(sample.raw, state.value)))
            self._samples.append(sample)
            self._settle()

    def decide_oldest(self) -> None:
        oldest = next(sample for sample in self._samples if not sample.decided)
        while not oldest.decided and (verdict := self._judge(final=True)) and verdict.run:
            self._carry_out(verdict)
            self._settle()
        if not oldest.decided:
            at = self._samples.index(oldest)
            agreed = [value for _, value in self._held[: at + 1]][-params.PROVEN :]
            if len(agreed) < params.PROVEN or max(agreed) - min(agreed) > self.moves.usual:
                self._doubt(oldest)
            oldest.decided = True

    def go_on_from(self, level: float) -> None:
        """Take up a level on the user's word, once every reading is decided."""
        if self._state:
            self._state = FilterState(self._step, level, 0.0, self._state.volatility)
            self._held, self._samples, self._test, self._former = [], [], None, None

    def unwind(self, value: float, near: float) -> float:
        """A reading as a place on the line, where it can be compared with `near`."""
        return unwound(value, near) if self.is_circular else value

    def _pause(self, elapsed_s: float) -> float:
        """Readings after a silence are not evidence about those before it. Returns the steps."""
        steps = self._steps(elapsed_s)
        if self._held and elapsed_s > silence_s(self._period_s) and not self._settings.max_delay:
            while not all(sample.decided for sample in self._samples):
                self.decide_oldest()
        while self._held and steps > GAP_PERIODS:
            self._carry_out(self._judge(final=True) or KEEP)
        return steps

    def _steps(self, elapsed_s: float) -> float:
        if elapsed_s == math.inf:  # Since the reading that an earlier run saved.
            return MOST_STEPS
        return max(1, round(min(elapsed_s / self._period_s, MOST_STEPS))) if self._period_s else 1

    def _keep(
        self, state: FilterState, step: float, sample: Sample[float], if_it_fits: bool
    ) -> bool:
        """Accept the next reading as it is."""
        value = unwound(sample.raw, state.value) if self.is_circular else sample.raw
        onward, move = self._model.update(state, step, value), abs(value - state.value)
        is_plain = onward.innovation <= self._errors.suspect and step - state.step <= GAP_PERIODS
        if if_it_fits and (self._stated or not is_plain) and self._is_suspect(state, onward):
            return False
        if move > self.moves.doubtful:
            if if_it_fits:
                sample.strength = Strength.DOUBTFUL
            if move > self.moves.usual:
                self._former = Point(step, value if self._is_former(value, state) else state.value)
        self._state, self._kept_s, sample.decided = onward, sample.time_s, True
        if move:
            self._moves.append(move)
            self._levels.append(sample.raw)
        self._speeds.append(onward.speed)
        self._innovations.append(onward.innovation)
        if len(self._innovations) >= self._block:
            self._learn(onward)
        return True

    def _is_suspect(self, state: FilterState, onward: FilterState) -> bool:
        if self._stated and self._breaks_stated(state, Point(onward.step, onward.value)):
            return True
        if onward.step - state.step > GAP_PERIODS:  # A sensor that has just woken often lies.
            onward = self._model.update(state, state.step + GAP_PERIODS, onward.value)
        is_surprising = onward.innovation > self._errors.suspect
        return is_surprising and not self._is_flicker(abs(onward.value - state.value))

    def _is_flicker(self, move: float) -> bool:
        return move <= params.FLICKER * (self._settings.resolution or self._model.typical_step)

    def _is_former(self, value: float, state: FilterState) -> bool:
        """Whether it is back where the signal was before a recent jump."""
        former = self._former
        if former is None or state.step - former.time_s > params.FORMER_READINGS:
            return False
        near = min(self.moves.usual, params.SAME_LEVEL * abs(state.value - former.value))
        return abs(value - former.value) < near

    def _doubt(self, sample: Sample[float]) -> None:
        assert self._state
        sample.strength = max(sample.strength, Strength.DOUBTFUL)
        offset = self.unwind(sample.raw, self._state.value) - self._state.value
        scale = self._model.scale(self._state) * self._model.caution(0)
        if abs(offset) > max(self.moves.usual, params.SMALL * scale):
            sample.doubt()

    def _learn(self, state: FilterState) -> None:
        self._model.learn(self._speeds, self._moves)
        self._changes.learn(self._innovations)
        self._errors.count(len(self._innovations))
        self._pulses.count(len(self._innovations))
        self._state = self._model.calm(state, self._speeds)
        self._speeds, self._moves, self._innovations = self._speeds[-1:], [], []
        self._block = self._model.block
        self.moves = self._model.moves(self._state)

    def _settle(self) -> None:
        held = self._held
        while len(held) > 1 and (verdict := self._judge(final=len(held) > self.look_ahead)):
            self._carry_out(verdict)

    def _judge(self, *, final: bool) -> Verdict | None:
        state, held = self._state, self._held
        assert state
        if self._is_former(held[0].value, state):
            return KEEP
        if self._model.is_warming_up:  # The readings ahead must tell how noisy the signal is.
            if not final:
                return None
            state = self._model.widen(state, [value for _, value in held])
            return self._open_test(state, held[0]).verdict(held, final=True)
        if self._test is None and self._is_mild_step(state, held):
            return KEEP
        self._test = self._test or self._open_test(state, held[0])
        return self._test.verdict(held, final=final)

    def _is_mild_step(self, state: FilterState, held: Sequence[Point]) -> bool:
        """A small error shows only by coming straight back, so most suspects need no test."""
        if len(held) < 2 or self._stated or _falls_back(state.value, *held[:2]):
            return False
        return abs(held[0].value - state.value) < params.MILD * self._model.scale(state)

    def _open_test(self, state: FilterState, suspect: Point) -> SequentialTest:
        stated = per_step(self._stated, self._period_s)
        return SequentialTest(state, suspect, stated, self._model, self._changes, self._errors)

    def _carry_out(self, verdict: Verdict) -> None:
        held, samples, state = self._held, self._samples, self._state
        assert state
        self._test, done, settled = None, verdict.run, verdict.run + 1
        if verdict.run and self._may_be_real(state, verdict):
            done = 0
            for sample in samples[: verdict.run]:
                if not sample.decided:
                    self._doubt(sample)
        elif verdict.run:
            self._repair_run(state, verdict)
        elif len(held) > 1 and not samples[0].decided and _falls_back(state.value, *held[:2]):
            self._doubt(samples[0])
        while done < len(held) and self._keep(
            state, held[done].time_s, samples[done], done >= settled
        ):
            done, state = done + 1, self._state or state
        del samples[:done]
        held[:] = [Point(step, self.unwind(value, state.value)) for step, value in held[done:]]

    def _may_be_real(self, state: FilterState, verdict: Verdict) -> bool:
        if self._stated and self._breaks_stated(state, self._held[0]):
            return False
        if self._held[0].time_s - state.step > GAP_PERIODS:  # Where it came from is unknown.
            return True
        return self._is_pulse(Point(self._kept_s, state.value), self._samples, self._held, verdict)

    def _is_pulse(
        self,
        start: Point,
        samples: Sequence[Sample[float]],
        held: Sequence[Point],
        verdict: Verdict,
    ) -> bool:
        points = [Point(s.time_s, p.value) for s, p in zip(samples, held[: verdict.run + 1])]
        return self._pulses.may_be_real(
            [start, *points], verdict.gain is not None, self._errors.rate
        )

    def _repair_run(self, state: FilterState, verdict: Verdict) -> None:
        first = self._model.update(state, *self._held[0])
        self._errors.add(first.innovation, first.scale, verdict.gain)
        end_step, end = self._held[verdict.run].time_s, self._samples[verdict.run]
        span_s = end.time_s - self._kept_s
        for (step, _), sample in zip(self._held, self._samples[: verdict.run]):
            if 0 < span_s < math.inf:
                share = (sample.time_s - self._kept_s) / span_s
            else:
                share = (step - state.step) / (end_step - state.step)
            if not sample.decided:
                sample.flags = tuple(flag for flag in sample.flags if flag != "shifted")
                sample.repair(self._between(state.value, end.raw, share), verdict.reason)
                sample.decided = True

    def _between(self, start: float, end: float, share: float) -> float:
        levels, resolution = self._levels, self._settings.resolution
        return between(start, end, share, levels, resolution, is_circular=self.is_circular)

    def _breaks_stated(self, state: FilterState, point: Point) -> bool:
        limits = per_step(self._stated, self._period_s)
        return bool(limits and breach_of(limits, state, point))

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        start, step, held = before[-1], 0.0, []
        for earlier, each in zip((start, sample, *after), (sample, *after)):
            step += self._steps(each.time_s - earlier.time_s)
            held.append(Point(step, self.unwind(each.value, start.value)))
        if self._state is None or self._is_flicker(abs(held[0].value - start.value)):
            return
        state = FilterState(0.0, start.value, 0.0, self._state.volatility)
        verdict = self._open_test(state, held[0]).verdict(held, final=True)
        origin = Point(start.time_s, start.value)
        if verdict and verdict.run and not self._is_pulse(origin, (sample, *after), held, verdict):
            end = after[verdict.run - 1]
            share = (sample.time_s - start.time_s) / (end.time_s - start.time_s)
            sample.repair(self._between(start.value, end.value, share), verdict.reason)

    def describe(self) -> dict[str, float]:
        if not (self._state and self._period_s):
            return {}
        (speed, acceleration), period_s = self._model.limits(self._state), self._period_s
        return {"speed": speed / period_s, "acceleration": acceleration / period_s / period_s}

    def state(self) -> State:
        """With the last value, because many a probe's first reading after a power cut is false."""
        if self._state is None:
            return {}
        learned = {"value": self._state.value, "volatility": self._state.volatility}
        for part in (self._model, self._changes, self._errors, self._pulses):
            learned |= part.state()
        return learned

    def restore(self, state: Mapping[str, Any]) -> None:
        self._model = SignalModel(state)
        self._changes = SpeedChanges(self._settings.forgetting, state)
        self._errors = Errors(state)
        self._pulses = Pulses(self._settings.physics, state)
        self._block = self._model.block
        self.moves = Moves()
        if state:
            self._state = FilterState(
                0.0, float(state["value"]), 0.0, abs(float(state["volatility"]))
            )
            self.moves = self._model.moves(self._state)


def _falls_back(level: float, suspect: Point, after: Point) -> bool:
    """Then the next reading has not borne the suspect out."""
    jump = suspect.value - level
    return jump * (suspect.value - after.value) > params.SAME_LEVEL * jump * jump


class Angle(Excursions):
    """Headings and wind directions, for which any move is possible and 0 is north."""

    is_circular = True
