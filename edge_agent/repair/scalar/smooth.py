"""The default repair of a smooth signal.

Invariants:
- A reading that fits the past is decided at once. Only a suspect, and those behind it, are held.
- Only an excursion is repaired: readings that jump out, and a later one that comes back.
- A suspect that had to go out unsettled stays among the held, so that it misleads no later verdict.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from edge_agent.repair.cadence import GAP_PERIODS
from edge_agent.repair.constraints import Constraints, Interval, Point
from edge_agent.repair.method import Method, State
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar.excursion import breach_of, learned_limits
from edge_agent.repair.scalar.habits import Course, Habits
from edge_agent.repair.scalar.hearing import KEEP, Hearing, Verdict
from edge_agent.repair.scalar.odds import Errors, SpeedChanges
from edge_agent.repair.scalar.quantisation import snap
from edge_agent.repair.settings import Settings

FLICKER = 1.3  # In grains. A step of one resolution is never an error, however rare.
LEVELS = 6  # Recent values, to tell the sensor's precision by.
RESTART_BEATS = 100  # The gap assumed since the reading that was saved.
MOST_BEATS = 1e6  # A longer gap tells no less.


class Smooth(Method[float]):
    look_ahead = 6

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stated = settings.constraints
        self._period_s = 0.0
        self._newest_s = self._kept_s = -math.inf
        self._beat = 0.0
        self._course: Course | None = None
        self._levels: deque[float] = deque(maxlen=LEVELS)
        self._speeds = [0.0]  # These three gather a stretch, to be learned from at its end.
        self._moves: list[float] = []
        self._surprises: list[float] = []
        self._held: list[Point] = []  # Their times are beats.
        self._samples: list[Sample[float]] = []
        self._hearing: Hearing | None = None
        self.restore({})

    def push(self, sample: Sample[float], period_s: float) -> None:
        elapsed_s = sample.time_s - self._newest_s
        self._newest_s, self._period_s = sample.time_s, period_s
        beats = 1.0 if elapsed_s <= period_s else self._beats(elapsed_s)
        while beats > GAP_PERIODS and self._held:  # What follows an outage bears no witness.
            self._carry_out(self._hear(final=True) or KEEP)
        self._beat += beats
        course = self._course
        if course is None:
            self._course = self._habits.begin(self._beat, sample.raw)
            self._levels.append(sample.raw)
            self._kept_s, sample.decided = sample.time_s, True
        elif self._held or not self._keep(course, self._beat, sample, if_it_fits=True):
            self._held.append(Point(self._beat, self.unwind(sample.raw, course[1])))
            self._samples.append(sample)
            self._settle()

    def decide_oldest(self) -> None:
        oldest = next(sample for sample in self._samples if not sample.decided)
        while not oldest.decided and (verdict := self._hear(final=True)) and verdict.run:
            self._carry_out(verdict)
            self._settle()
        if not oldest.decided:
            oldest.flag("unconfirmed")
            oldest.decided = True

    def unwind(self, value: float, near: float) -> float:
        """A reading as a place on the line, where it can be compared with `near`."""
        return value

    def wind(self, value: float, neighbours: Sequence[float]) -> float:
        """The reverse, written as its raw neighbours are."""
        return value

    def _beats(self, elapsed_s: float) -> float:
        """Whole ones, so that jitter counts for nothing."""
        if elapsed_s == math.inf:
            return RESTART_BEATS
        return max(1, round(min(elapsed_s / self._period_s, MOST_BEATS))) if self._period_s else 1

    def _keep(self, course: Course, beat: float, sample: Sample[float], if_it_fits: bool) -> bool:
        """Accept the next reading as it is."""
        value = self.unwind(sample.raw, course[1])
        surprise, _, onward = self._habits.follow(course, beat, value)
        step = value - course[1]
        if if_it_fits:
            doubt = surprise
            if beat - course[0] > GAP_PERIODS:  # A sensor that has just woken often lies.
                doubt = self._habits.follow(course, course[0] + GAP_PERIODS, value)[0]
            if doubt > self._errors.suspect and not self._is_flicker(step):
                return False
            if self._stated and self._breaks_stated(course, Point(beat, value)):
                return False
        self._course, self._kept_s, sample.decided = onward, sample.time_s, True
        if step:
            self._moves.append(abs(step))
            self._levels.append(sample.raw)
        self._speeds.append(onward[2])
        self._surprises.append(surprise)
        if len(self._surprises) >= self._stretch:
            self._learn()
        return True

    def _is_flicker(self, step: float) -> bool:
        return abs(step) <= FLICKER * (self._settings.resolution or self._habits.grain)

    def _learn(self) -> None:
        self._habits.learn(self._speeds, self._moves)
        self._changes.learn(self._surprises)
        self._errors.count(len(self._surprises))
        assert self._course
        self._course = self._habits.calm(self._course, self._speeds)
        self._speeds, self._moves, self._surprises = self._speeds[-1:], [], []
        self._stretch = self._habits.stretch

    def _settle(self) -> None:
        held = self._held
        while len(held) > 1 and (verdict := self._hear(final=len(held) > self.look_ahead)):
            self._carry_out(verdict)

    def _hear(self, *, final: bool) -> Verdict | None:
        assert self._course
        if self._habits.is_young:  # The readings ahead must tell how noisy the signal is.
            if not final:
                return None
            course = self._habits.widen(self._course, [value for _, value in self._held])
            return self._open_hearing(course, self._held[0]).verdict(self._held, final=True)
        self._hearing = self._hearing or self._open_hearing(self._course, self._held[0])
        return self._hearing.verdict(self._held, final=final)

    def _open_hearing(self, course: Course, suspect: Point) -> Hearing:
        stated = self._stated_per_beat()
        return Hearing(course, suspect, stated, self._habits, self._changes, self._errors)

    def _carry_out(self, verdict: Verdict) -> None:
        held, samples, run = self._held, self._samples, verdict.run
        assert self._course
        if run:
            self._repair_run(self._course, verdict)
        self._hearing, done, settled = None, run, run + verdict.kept
        while done < len(held) and self._keep(
            self._course, held[done][0], samples[done], if_it_fits=done >= settled
        ):
            done += 1
        del samples[:done]
        held[:] = [Point(beat, self.unwind(value, self._course[1])) for beat, value in held[done:]]

    def _repair_run(self, course: Course, verdict: Verdict) -> None:
        surprise, scale, _ = self._habits.follow(course, *self._held[0])
        self._errors.add(surprise, scale, verdict.gain)
        end_beat, end = self._held[verdict.run][0], self._samples[verdict.run]
        span_s = end.time_s - self._kept_s
        for (beat, _), sample in zip(self._held, self._samples[: verdict.run]):
            if 0 < span_s < math.inf:
                share = (sample.time_s - self._kept_s) / span_s
            else:
                share = (beat - course[0]) / (end_beat - course[0])
            if not sample.decided:
                sample.repair(self._between(course[1], end.raw, share), verdict.reason)
                sample.decided = True

    def _between(self, start: float, end: float, share: float) -> float:
        """The likeliest value, not the edge of what the limits allow, which would leave a stump."""
        if start == end:
            return end
        estimate = start + share * (self.unwind(end, start) - start)
        neighbours = [*self._levels, end]
        snapped = snap(self.wind(estimate, neighbours), neighbours, self._settings.resolution)
        return self.wind(snapped, neighbours)

    def _stated_per_beat(self) -> Constraints | None:
        """The guard enforces stated limits exactly. Here they only point out suspects."""
        stated, beat_s = self._stated, self._period_s
        if not (stated and beat_s):
            return None
        return Constraints(
            Interval(*[limit * beat_s for limit in stated.speed]),
            Interval(*[limit * beat_s * beat_s for limit in stated.acceleration]),
        )

    def _breaks_stated(self, course: Course, point: Point) -> bool:
        limits = self._stated_per_beat()
        return bool(limits and breach_of(limits, course, point))

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        start, beat, held = before[-1], 0.0, []
        for earlier, each in zip((start, sample, *after), (sample, *after)):
            beat += self._beats(each.time_s - earlier.time_s)
            held.append(Point(beat, self.unwind(each.value, start.value)))
        if self._course is None or self._is_flicker(held[0].value - start.value):
            return
        course = (0.0, start.value, 0.0, self._course[3])
        verdict = self._open_hearing(course, held[0]).verdict(held, final=True)
        if verdict and verdict.run:
            end = after[verdict.run - 1]
            share = (sample.time_s - start.time_s) / (end.time_s - start.time_s)
            sample.repair(self._between(start.value, end.value, share), verdict.reason)

    def describe(self) -> dict[str, float]:
        if not (self._course and self._period_s):
            return {}
        speed, acceleration = learned_limits(self._habits, self._course)
        beat_s = self._period_s
        return {"speed": speed / beat_s, "acceleration": acceleration / beat_s / beat_s}

    def state(self) -> State:
        """With the last value, because many a probe's first reading after a power cut is false."""
        if self._course is None:
            return {}
        last = {"value": self._course[1], "volatility": self._course[3]}
        return {**last, **self._habits.state(), **self._changes.state(), **self._errors.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._habits = Habits(state)
        self._changes = SpeedChanges(self._settings.forgetting, state)
        self._errors = Errors(state)
        self._stretch = self._habits.stretch
        if state:
            self._course = (0.0, float(state["value"]), 0.0, abs(float(state["volatility"])))
