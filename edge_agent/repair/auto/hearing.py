"""The case against one suspect reading: Local hears it first, and then IG."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_agent.repair.auto.excursion import (
    LONGEST_RUN,
    breach_of,
    breach_of_learned,
    excursion,
)
from edge_agent.repair.auto.habits import Course, Habits
from edge_agent.repair.auto.odds import Errors, SpeedChanges
from edge_agent.repair.auto.stories import Stories
from edge_agent.repair.constraints import Constraints, Point
from edge_agent.repair.sample import Reason

SETTLED = 3  # A lead in nats, or 20 to 1.


class Verdict(NamedTuple):
    run: int = 0  # How many of the first held readings are wrong. The next one is right.
    reason: Reason = "unlikely"
    gain: float | None = None


KEEP = Verdict()


class Hearing:
    __slots__ = ("_breach", "_course", "_habits", "_stories")

    def __init__(
        self,
        course: Course,
        suspect: Point,
        stated: Constraints | None,
        habits: Habits,
        changes: SpeedChanges,
        errors: Errors,
    ) -> None:
        self._course, self._habits = course, habits
        self._stories = Stories(course, suspect.value, habits, changes, errors)
        self._breach = breach_of(stated, course, suspect) if stated else None
        self._breach = self._breach or breach_of_learned(habits, course, suspect)

    def verdict(self, held: Sequence[Point], *, final: bool) -> Verdict | None:
        """None means to wait for another reading. `held` starts with the suspect."""
        breach, stories = self._breach, self._stories
        if breach and (run := excursion(breach, self._habits, self._course, held)):
            return Verdict(run, breach.reason)
        for beat, value in held[stories.told :]:
            stories.tell(beat, value)
        run, gain, lead = stories.verdict()
        may_come_back = run == len(held) or (breach and not run and len(held) <= LONGEST_RUN)
        if not final and (may_come_back or lead < SETTLED):
            return None
        if 0 < run < len(held):
            return Verdict(run, breach.reason if breach else "unlikely", gain)
        return KEEP
