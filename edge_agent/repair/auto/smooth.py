"""The default repair of a smooth signal: Local for what is glaring, then IG for the rest.

Invariants:
- A reading that fits the past is decided at once. Only a suspect, and those behind it, are held.
- Only an excursion is repaired: readings that jump out, and a later one that comes back.
- A suspect that had to go out unsettled stays among the held, so that it misleads no later verdict.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from edge_agent.repair.auto.excursion import LONGEST_RUN, excursion, learned_limits, past_of
from edge_agent.repair.auto.habits import Course, Habits
from edge_agent.repair.auto.odds import PRIOR_RATE, Errors, SpeedChanges
from edge_agent.repair.auto.precision import snap
from edge_agent.repair.auto.stories import LEAST_ERROR, Stories
from edge_agent.repair.constraints import ANYTHING, Constraints, Interval, Point
from edge_agent.repair.method import Method, State
from edge_agent.repair.ring import Ring
from edge_agent.repair.sample import Reason, Sample
from edge_agent.repair.settings import Settings

SUSPECT = 3.0  # The surprise, in scales, that makes a reading wait,
WARINESS = 0.15  # less as this power of the rate at which errors have been found.
FLICKER = 1.3  # In grains. A step of one resolution is never an error, however rare.
SETTLED = 3.5  # A lead in nats, or about 30 to 1.
COUNT_EVERY = 16  # Readings.
LEVELS = 8  # Recent values, to tell the sensor's precision by.
RESTART_BEATS = 100  # The gap assumed since the reading that was saved.
MOST_BEATS = 1e6  # A longer gap tells no less.


class Repair(NamedTuple):
    run: int = 0  # How many of the held readings are wrong. The next is right.
    reason: Reason = "unlikely"
    gain: float | None = None


class Smooth(Method[float]):
    look_ahead = 6

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stated = settings.constraints
        self._usual_s = 0.0
        self._last_s: float | None = None
        self._beat = 0.0
        self._uncounted = 0
        self._levels = Ring(LEVELS)
        self._held: list[Point] = []  # By beat.
        self._samples: list[Sample[float]] = []
        self._kept_s: float | None = None
        self._stories: Stories | None = None
        self._limits: Constraints | None = None  # Those that the oldest held reading breaks.
        self.restore({})

    def push(self, sample: Sample[float], usual_s: float) -> None:
        last_s, self._last_s, self._usual_s = self._last_s, sample.time_s, usual_s
        self._beat += RESTART_BEATS if last_s is None else self._beats(sample.time_s - last_s)
        if self._course is None:
            self._course = self._habits.begin(self._beat, sample.raw)
            self._kept_s, sample.decided = sample.time_s, True
        elif self._held or not self._keep(self._beat, sample, only_if_it_fits=True):
            self._held.append(Point(self._beat, self.unwind(sample.raw, self._course.value)))
            self._samples.append(sample)
            self._settle()

    def decide_oldest(self) -> None:
        oldest = next(sample for sample in self._samples if not sample.decided)
        while not oldest.decided and (repair := self._judge(final=True)) and repair.run:
            self._apply(repair)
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
        usual_s = self._usual_s
        # In whole beats, so that jitter counts for nothing and the sums stay exact.
        return round(min(elapsed_s / usual_s, MOST_BEATS)) if 0 < usual_s < elapsed_s else 1

    def _keep(self, beat: float, sample: Sample[float], *, only_if_it_fits: bool = False) -> bool:
        """Accept the reading that follows the course, and learn from it."""
        course, habits = self._course, self._habits
        assert course
        value = self.unwind(sample.raw, course.value)
        expected, scale = habits.foresee(course, beat)
        surprise, step = abs(value - expected) / scale, abs(value - course.value)
        if only_if_it_fits:
            if surprise > self._suspect and step > FLICKER * self._grain:
                return False
            if self._stated and self._breaks(self._stated_limits(), course, Point(beat, value)):
                return False
        self._course = habits.follow(course, beat, value, surprise)
        habits.learn(course, self._course)
        self._changes.observe(surprise)
        self._kept_s, sample.decided = sample.time_s, True
        if step or not self._levels:
            self._levels.append(sample.raw)
        self._uncounted += 1
        if self._uncounted >= COUNT_EVERY:
            self._count()
        return True

    @property
    def _grain(self) -> float:
        return self._settings.resolution or self._habits.grain

    def _count(self) -> None:
        self._errors.count(self._uncounted)
        self._uncounted = 0
        self._suspect = SUSPECT * (PRIOR_RATE / self._errors.rate) ** WARINESS

    def _settle(self) -> None:
        while len(self._held) > 1:
            repair = self._judge(final=len(self._held) > self.look_ahead)
            if repair is None:
                return
            self._apply(repair)

    def _judge(self, *, final: bool) -> Repair | None:
        """The verdict on the oldest held reading, or None to wait for another."""
        course, held = self._course, self._held
        assert course
        if self._stories is None:
            self._stories = Stories(course, self._habits, self._changes, self._errors)
            self._limits = self._broken_limits(course, held[0])
        return self._weigh(course, held, self._limits, self._stories, final)

    def _weigh(
        self,
        course: Course,
        held: Sequence[Point],
        broken: Constraints | None,
        stories: Stories,
        final: bool,
    ) -> Repair | None:
        if broken and (run := excursion(broken, self._habits, course, held)):
            return Repair(run, broken.broken_by(past_of(course), held[0]))
        for point in held[stories.told :]:
            stories.tell(*point)
        run, gain, lead = stories.verdict()
        is_open = run == len(held) or (not run and broken and len(held) <= LONGEST_RUN)
        if not final and (is_open or lead < SETTLED):
            return None
        if 0 < run < len(held) and self._comes_back(course, held[0], held[run]):
            reason = broken.broken_by(past_of(course), held[0]) if broken else "unlikely"
            return Repair(run, reason, gain)
        return Repair()

    def _comes_back(self, course: Course, suspect: Point, after: Point) -> bool:
        """False for a reading on the edge of a real step, even one that overshoots."""
        expected, scale = self._habits.foresee(course, after.time_s)
        middle, rise = (course.value + after.value) / 2, abs(after.value - course.value)
        return abs(suspect.value - middle) > rise or abs(after.value - expected) <= SUSPECT * scale

    def _apply(self, repair: Repair) -> None:
        course, run = self._course, repair.run
        assert course
        if run:
            expected, scale = self._habits.foresee(course, self._held[0].time_s)
            self._errors.add(abs(self._held[0].value - expected) + LEAST_ERROR * scale, repair.gain)
            self._count()
        for point, sample in zip(self._held[:run], self._samples):
            if not sample.decided:
                start, end = (course.beat, self._kept_s), self._samples[run]
                share = _share(
                    start, (point.time_s, sample.time_s), (self._held[run].time_s, end.time_s)
                )
                sample.repair(self._between(course.value, end.raw, share), repair.reason)
                sample.decided = True
        self._keep(self._held[run].time_s, self._samples[run])
        self._stories, done = None, run + 1
        while done < len(self._held) and self._keep(
            self._held[done].time_s, self._samples[done], only_if_it_fits=True
        ):
            done += 1
        assert self._course
        near, self._samples = self._course.value, self._samples[done:]
        self._held = [Point(beat, self.unwind(value, near)) for beat, value in self._held[done:]]

    def _between(self, start: float, end_raw: float, share: float) -> float:
        """The likeliest value, not the edge of what the limits allow, which would leave a stump."""
        estimate = start + share * (self.unwind(end_raw, start) - start)
        neighbours = [*self._levels, self.wind(start, [*self._levels, end_raw]), end_raw]
        snapped = snap(self.wind(estimate, neighbours), neighbours, self._settings.resolution)
        return self.wind(snapped, neighbours)

    def _broken_limits(self, course: Course, point: Point) -> Constraints | None:
        """The stated limits if the point breaks them, else the learned ones if it breaks those."""
        if self._stated and self._breaks(stated := self._stated_limits(), course, point):
            return stated
        learned = learned_limits(self._habits, course)
        return learned if self._breaks(learned, course, point) else None

    def _stated_limits(self) -> Constraints:
        """Per beat. The guard enforces them exactly; here they only point out suspects."""
        stated, beat_s = self._stated, self._usual_s
        if not (stated and beat_s):
            return Constraints()
        speed = Interval(*(limit * beat_s for limit in stated.speed))
        acceleration = Interval(*(limit * beat_s * beat_s for limit in stated.acceleration))
        return Constraints(speed, acceleration if stated.acceleration != ANYTHING else ANYTHING)

    @staticmethod
    def _breaks(limits: Constraints, course: Course, point: Point) -> bool:
        return not limits.reachable(past_of(course), point.time_s).holds(point.value)

    def repair_late(
        self, sample: Sample[float], before: Sequence[Sample[float]], after: Sequence[Sample[float]]
    ) -> None:
        if self._course is None:
            return
        start, time_s, beat, points = before[-1], before[-1].time_s, 0.0, []
        for each in (sample, *after):
            beat, time_s = beat + self._beats(each.time_s - time_s), each.time_s
            points.append(Point(beat, self.unwind(each.value, start.value)))
        course = Course(0.0, start.value, 0.0, self._course.volatility)
        stories = Stories(course, self._habits, self._changes, self._errors)
        repair = self._weigh(course, points, self._broken_limits(course, points[0]), stories, True)
        if repair and repair.run and abs(points[0].value - start.value) > FLICKER * self._grain:
            end = after[repair.run - 1]
            share = (sample.time_s - start.time_s) / (end.time_s - start.time_s)
            sample.repair(self._between(start.value, end.value, share), repair.reason)

    def describe(self) -> dict[str, float]:
        if not (self._course and self._usual_s):
            return {}
        limits = learned_limits(self._habits, self._course)
        return {
            "speed": limits.speed.high / self._usual_s,
            "acceleration": limits.acceleration.high / self._usual_s / self._usual_s,
        }

    def state(self) -> State:
        """With the last value, because many a probe's first reading after a power cut is false."""
        if self._course is None:
            return {}
        last = {"value": self._course.value, "volatility": self._course.volatility}
        return {**last, **self._habits.state(), **self._changes.state(), **self._errors.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._habits = Habits(state)
        self._changes = SpeedChanges(self._settings.forgetting, state)
        self._errors = Errors(state)
        self._course: Course | None = None
        if state:
            self._course = Course(0.0, state["value"] + 0, 0.0, abs(state["volatility"]))
        self._count()


def _share(
    start: tuple[float, float | None], middle: tuple[float, float], end: tuple[float, float]
) -> float:
    """How far `middle` lies from `start` to `end`: by time, or by beat where times do not say."""
    if start[1] is not None and start[1] < end[1]:
        return (middle[1] - start[1]) / (end[1] - start[1])
    return (middle[0] - start[0]) / (end[0] - start[0])
