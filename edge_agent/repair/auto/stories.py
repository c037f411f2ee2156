"""IG's probability gain, taken over every way to tell the held readings.

As printed, IG moves one reading and trusts its neighbours, so two errors in a row vouch for each
other. Here a story keeps or rejects each held reading. The gain of a repair is the log probability
of the best story that makes it, less that of the best story that keeps the oldest reading.
"""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from edge_agent.repair.auto.excursion import LONGEST_RUN
from edge_agent.repair.auto.habits import Course, Habits
from edge_agent.repair.auto.odds import Errors, SpeedChanges

SAME_FAULT = 0.3  # The chance that a fault goes on, shifting the next reading as much.
# A signal that often jumps, such as a heater's, may do so however calm it has just been.
JUMP_CHANCE = 0.02
JUMP_MARGIN = 1.5  # Times a brisk speed.
LEAST_ERROR = 1.5  # In scales, added to an error's size, since a smaller one cannot be told.
HOPELESS = 16  # In nats behind the best story.
MOST_STORIES = 12
IMPOSSIBLE = 1e-300

_log_p = attrgetter("log_p")


class Story(NamedTuple):
    log_p: float
    course: Course
    repaired: int = 0  # The readings that it rejects before the first that it keeps.
    run: int = 0  # The readings that it has rejected since the last that it kept.
    wrong: float = 0.0  # The last of those.


class Verdict(NamedTuple):
    repaired: int
    gain: float
    lead: float  # Over the likeliest other verdict, in nats.


class Stories:
    __slots__ = ("_changes", "_errors", "_habits", "_jump", "_stories", "told")

    def __init__(
        self, course: Course, habits: Habits, changes: SpeedChanges, errors: Errors
    ) -> None:
        self._habits, self._changes, self._errors = habits, changes, errors
        self._jump = JUMP_MARGIN * habits.brisk()[0]
        self._stories = [Story(0.0, course)]
        self.told = 0

    def tell(self, beat: float, value: float) -> None:
        """Carry each story on over the next reading."""
        stories = [each for story in self._stories for each in self._branch(story, beat, value)]
        stories.sort(key=_log_p, reverse=True)
        least = stories[0].log_p - HOPELESS
        # Whatever else is dropped, the gain needs the best story that keeps the oldest reading.
        as_is = next(story for story in stories if not story.repaired)
        self._stories = [story for story in stories[:MOST_STORIES] if story.log_p > least]
        if as_is not in self._stories:
            self._stories.append(as_is)
        self.told += 1

    def _branch(self, story: Story, beat: float, value: float) -> Iterator[Story]:
        log_p, course, repaired, run, wrong = story
        habits = self._habits
        expected, scale = habits.foresee(course, beat)
        miss = abs(value - expected)

        jump = min(abs(value - course.value) / self._jump, 1e9)
        right = self._changes.density(miss / scale) / scale
        right += JUMP_CHANCE / self._jump / (1 + jump**6)
        followed = habits.follow(course, beat, value, miss / scale)
        yield Story(log_p + math.log(right + IMPOSSIBLE), followed, repaired)

        if run == LONGEST_RUN:
            return
        new_fault, same_fault = self._errors.density(miss + LEAST_ERROR * scale), 0.0
        if run:
            expected, scale = habits.foresee(course, course.beat + 1)
            surprise = abs(value - wrong) / scale
            same_fault = SAME_FAULT * self._changes.density(surprise) / scale
            if same_fault > new_fault:  # A shifted signal still shows how the true one moves.
                moved = (
                    course.value
                    + value
                    - wrong
                    - max(0.0, habits.momentum) * (expected - course.value)
                )
                course = Course(course.beat, moved, course.speed, habits.agitate(course, surprise))
        log_p += math.log(new_fault + same_fault + IMPOSSIBLE)
        yield Story(log_p, course, repaired + (repaired == self.told), run + 1, value)

    def verdict(self) -> Verdict:
        """The likeliest number of readings to repair, when a repair must clear the threshold."""
        best = {story.repaired: story.log_p for story in reversed(self._stories)}
        threshold, as_is = self._errors.threshold, best[0]
        ranked = sorted((log_p - (threshold if n else 0), n) for n, log_p in best.items())
        score, repaired = ranked.pop()
        return Verdict(
            repaired, best[repaired] - as_is, score - ranked[-1][0] if ranked else math.inf
        )
