"""The median-based Local method, for limits that were learned and so are evidence, not law.

As printed, the past has a veto: whatever the median says, a value is clamped to what the past can
reach, which flattens real steps. Here the past only votes, like each later reading.
"""

from collections.abc import Sequence
from typing import NamedTuple

from edge_agent.repair.constraints import Constraints, Interval, Point
from edge_agent.repair.decision import Reason
from edge_agent.repair.published.local import median_candidate
from edge_agent.repair.scalar.habits import Course, Habits

LONGEST_RUN = 4  # More wrong readings in a row than this are a new level.
BRISK_MARGIN = 3  # Local is for what no distribution should excuse, so its limits are wide:
SCALE_MARGIN = 6  # this many times a brisk move, and this many scales.
RETURN_SURPRISE = 3  # A reading no more surprising than this has come back to the course,
RETURN_SHARE = 1 / 3  # if it is also this much nearer to it than each reading in between.


class Breach(NamedTuple):
    """Limits, per beat, that a suspect breaks, and where they would have it."""

    limits: Constraints
    past: tuple[Point, Point]
    reach: Interval
    reason: Reason


def learned_limits(habits: Habits, course: Course) -> tuple[float, float]:
    """The most speed and acceleration, per beat."""
    least = SCALE_MARGIN * habits.scale(course)
    return (
        max(least, BRISK_MARGIN * habits.brisk_speed),
        max(least, BRISK_MARGIN * habits.brisk_acceleration),
    )


def breach_of_learned(habits: Habits, course: Course, suspect: Point) -> Breach | None:
    speed, acceleration = learned_limits(habits, course)
    step = abs(suspect.value - course[1])
    if step <= speed and step + abs(course[2]) <= acceleration:
        return None  # As most suspects are, which spares building the constraints.
    limits = Constraints(Interval(-speed, speed), Interval(-acceleration, acceleration))
    return breach_of(limits, course, suspect)


def breach_of(limits: Constraints, course: Course, suspect: Point) -> Breach | None:
    beat, value, speed, _ = course
    past = Point(beat - 1, value - speed), Point(beat, value)
    reach = limits.reachable(past, suspect.time_s)
    if reach.holds(suspect.value):
        return None
    is_too_fast = not limits.speed.holds((suspect.value - value) / (suspect.time_s - beat))
    return Breach(limits, past, reach, "speed" if is_too_fast else "acceleration")


def excursion(breach: Breach, habits: Habits, course: Course, held: Sequence[Point]) -> int:
    """How many of the first held readings jump out and come back."""
    last = course[1]
    nearest = abs(held[0].value - last)
    for run, (beat, value) in enumerate(held[1 : LONGEST_RUN + 1], 1):
        if habits.follow(course, beat, value)[0] <= RETURN_SURPRISE:
            is_back = abs(value - last) <= RETURN_SHARE * nearest
            return run if is_back and _is_outvoted(breach, held) else 0
        nearest = min(nearest, abs(value - last))
    return 0


def _is_outvoted(breach: Breach, held: Sequence[Point]) -> bool:
    limits, past, reach, _ = breach
    value = held[0].value
    median = median_candidate(limits, past, held[0], held[1:], reach)
    return median < value if value > reach.high else median > value
