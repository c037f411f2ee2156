"""The case against one suspect reading: Local hears it first, and then IG."""

from collections.abc import Sequence
from typing import NamedTuple

from edge_agent.repair.constraints import Constraints, Point
from edge_agent.repair.decision import Reason
from edge_agent.repair.scalar.excursion import (
    LONGEST_RUN,
    breach_of,
    breach_of_learned,
    excursion,
)
from edge_agent.repair.scalar.habits import Course, Habits
from edge_agent.repair.scalar.odds import Errors, SpeedChanges
from edge_agent.repair.scalar.stories import Stories

SETTLED = 3  # A lead in nats, or 20 to 1.
RARE_ERRORS = 0.01  # Below this rate, two unlike errors in a row are less likely than a real pulse.
FADING = (0.15, 0.8)  # The share of a pulse that is left one reading later,
FADED = 0.15  # and of its peak when it seems to be over.


class Verdict(NamedTuple):
    run: int = 0  # How many of the first held readings are wrong.
    reason: Reason = "unlikely"
    gain: float | None = None
    kept: int = 1  # How many after those are right.


KEEP = Verdict()


class Hearing:
    __slots__ = ("_breach", "_course", "_errs_rarely", "_habits", "_stories")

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
        self._errs_rarely = errors.rate < RARE_ERRORS
        self._stories = Stories(course, suspect.value, habits, changes, errors)
        self._breach = breach_of(stated, course, suspect) if stated else None
        self._breach = self._breach or breach_of_learned(habits, course, suspect)

    def verdict(self, held: Sequence[Point], *, final: bool) -> Verdict | None:
        """None means to wait for another reading. `held` starts with the suspect."""
        verdict = self._weigh(held, final)
        if verdict and verdict.run > 1 and self._errs_rarely:
            offsets = [value - self._course[1] for _, value in held[: verdict.run]]
            return Verdict(kept=verdict.run + 1) if _fades(offsets) else verdict
        return verdict

    def _weigh(self, held: Sequence[Point], final: bool) -> Verdict | None:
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


def _fades(offsets: Sequence[float]) -> bool:
    """Whether an excursion dies away, as a shower's humidity does. A fault ends abruptly.

    >>> _fades([37, 20, 7]), _fades([37, 37, 36]), _fades([66, 41])
    (True, False, False)
    """
    if not (min(offsets) > 0 or max(offsets) < 0):
        return False
    share = offsets[-1] / offsets[-2]
    is_over = share * abs(offsets[-1]) <= FADED * max(map(abs, offsets))
    return FADING[0] < share < FADING[1] and is_over
