"""IG's probability gain, taken over every way to tell the held readings.

As printed, IG moves one reading and trusts its neighbours, so two errors in a row vouch for each
other. Here a story keeps or rejects each held reading. The gain of a repair is the log probability
of the best story that makes it, less that of the best story that keeps the oldest reading.
"""

import math

from edge_agent.repair.scalar.excursion import LONGEST_RUN, RETURN_SURPRISE
from edge_agent.repair.scalar.habits import Course, Habits
from edge_agent.repair.scalar.odds import Errors, SpeedChanges

SAME_FAULT = 0.3  # The chance that a fault goes on, and shifts the next reading as much.
# A signal that often jumps, such as a heater's, may do so however calm it has just been.
JUMP_CHANCE = 0.02
HOPELESS = 10  # In nats behind the best story.
IMPOSSIBLE = 1e-300

Story = tuple[float, int, int, float, Course]
"""Its log probability; how many readings it rejects before the first that it keeps; how many since
the last that it kept; the last reading; and the course of the signal."""


class Stories:
    __slots__ = ("_changes", "_errors", "_habits", "_stories", "_suspect", "told")

    def __init__(
        self, course: Course, suspect: float, habits: Habits, changes: SpeedChanges, errors: Errors
    ) -> None:
        self._habits, self._changes, self._errors = habits, changes, errors
        self._stories: list[Story] = [(0.0, 0, 0, 0.0, course)]
        self._suspect = suspect
        self.told = 0

    def tell(self, beat: float, value: float) -> None:
        """Carry each story on over the next reading, once keeping it and once rejecting it."""
        follow, density = self._habits.follow, self._changes.density
        jump = self._habits.brisk_speed
        branches: list[Story] = []
        for log_p, repaired, run, last, course in self._stories:
            surprise, scale, onward = follow(course, beat, value)
            ends_first_run = 0 < repaired == self.told
            if not ends_first_run or self._comes_back(course[1], value, surprise):
                jumps = abs(value - course[1]) / jump
                right = density(surprise) / scale + IMPOSSIBLE
                right += JUMP_CHANCE / jump / (1 + jumps**6) if jumps < 10 else 0
                branches.append((log_p + math.log(right), repaired, 0, value, onward))
            if run < LONGEST_RUN:
                wrong = self._errors.density(surprise, scale) + IMPOSSIBLE
                if run:
                    wrong, course = self._go_on_wrong(wrong, course, value - last)
                repaired += repaired == self.told
                branches.append((log_p + math.log(wrong), repaired, run + 1, value, course))
        self.told += 1
        self._prune(branches)

    def _comes_back(self, before: float, after: float, surprise: float) -> bool:
        """False if the suspect is on the edge of a real step, even one that overshoots."""
        sticks_out = abs(self._suspect - (before + after) / 2) > abs(after - before)
        return sticks_out or surprise <= RETURN_SURPRISE

    def _go_on_wrong(self, new_fault: float, course: Course, step: float) -> tuple[float, Course]:
        """A reading that the same fault has shifted still shows how the true signal moves."""
        beat, value, speed, volatility = course
        surprise, scale, onward = self._habits.follow((0.0, 0.0, 0.0, volatility), 1.0, step)
        same_fault = SAME_FAULT * self._changes.density(surprise) / scale
        if same_fault > new_fault:
            foreseen = max(0.0, self._habits.momentum) ** 2 * speed
            course = beat, value + step - foreseen, speed, onward[3]
        return new_fault + same_fault, course

    def _prune(self, branches: list[Story]) -> None:
        """Of the stories that begin and end alike, only the best can win (Viterbi's rule)."""
        branches.sort(reverse=True)
        least = branches[0][0] - HOPELESS
        self._stories, seen, has_as_is = [], set(), False
        for story in branches:
            ends = story[1:3]
            # However hopeless, the best story that repairs nothing is needed for the gain.
            if ends not in seen and (story[0] > least or not (has_as_is or story[1])):
                self._stories.append(story)
                seen.add(ends)
                has_as_is = has_as_is or not story[1]

    def verdict(self) -> tuple[int, float, float]:
        """How many readings to repair, the gain of that, and its lead over any other number."""
        best = {story[1]: story[0] for story in reversed(self._stories)}
        threshold = self._errors.threshold
        ranked = sorted([(log_p - threshold if n else log_p, n) for n, log_p in best.items()])
        score, repaired = ranked.pop()
        return repaired, best[repaired] - best[0], score - ranked[-1][0] if ranked else math.inf
