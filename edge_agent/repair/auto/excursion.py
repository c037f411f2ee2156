"""The median-based Local method, for limits that were learned and so are evidence, not law.

As printed, the past has a veto: whatever the median says, a value is clamped to what the past can
reach, which flattens real steps. Here the past only votes, like each later reading.
"""

from collections.abc import Sequence

from edge_agent.repair.auto.habits import Course, Habits
from edge_agent.repair.constraints import Constraints, Interval, Point
from edge_agent.repair.local import median_candidate

LONGEST_RUN = 4  # More wrong readings in a row than this are a new level.
BRISK_MARGIN = 3  # Local is for what no distribution should excuse, so its limits are wide:
SCALE_MARGIN = 6  # this many times a brisk move, and this many scales.
RETURN_SCALES = 3  # A reading this near to what the past foresaw has come back to it,
RETURN_SHARE = 1 / 3  # if it is also this much nearer than each reading in between.


def learned_limits(habits: Habits, course: Course) -> Constraints:
    """Per beat, and per beat squared."""
    least = SCALE_MARGIN * habits.foresee(course, course.beat + 1)[1]
    speed, acceleration = (max(least, BRISK_MARGIN * brisk) for brisk in habits.brisk())
    return Constraints(Interval(-speed, speed), Interval(-acceleration, acceleration))


def past_of(course: Course) -> tuple[Point, Point]:
    return Point(course.beat - 1, course.value - course.speed), Point(course.beat, course.value)


def excursion(limits: Constraints, habits: Habits, course: Course, held: Sequence[Point]) -> int:
    """How many of the first held readings jump out and come back. The first breaks the limits."""
    nearest = abs(held[0].value - course.value)
    for run, (beat, value) in enumerate(held[1 : LONGEST_RUN + 1], 1):
        expected, scale = habits.foresee(course, beat)
        distance = abs(value - course.value)
        if abs(value - expected) <= RETURN_SCALES * scale:
            return (
                run if distance <= RETURN_SHARE * nearest and _outvoted(limits, course, held) else 0
            )
        nearest = min(nearest, distance)
    return 0


def _outvoted(limits: Constraints, course: Course, held: Sequence[Point]) -> bool:
    past, suspect = past_of(course), held[0]
    reach = limits.reachable(past, suspect.time_s)
    median = median_candidate(limits, past, suspect, held[1:], reach)
    return median < suspect.value if suspect.value > reach.high else median > suspect.value
