"""Judges one fix by its two neighbours alone, for when dead reckoning has nothing to say."""

from edge_agent.repair.decision import Reason
from edge_agent.repair.position.plane import Plane, distance_m
from edge_agent.repair.position.quantisation import decimals_of, rounded
from edge_agent.repair.sample import Position, Sample


def on_the_way(time_s: float, before: Sample[Position], after: Sample[Position]) -> Position:
    """Where a receiver that went straight and steadily between two fixes was at this time."""
    plane, span_s = Plane(before.value), after.time_s - before.time_s
    point = plane.point(after.value) * ((time_s - before.time_s) / span_s) if span_s else 0j
    return rounded(plane.position(point), decimals_of(before.value, after.value))


def cut_detour(
    sample: Sample[Position],
    before: Sample[Position],
    after: Sample[Position],
    tolerance_m: float,
    reason: Reason,
) -> bool:
    """Move the fix onto the straight way between its neighbours, if it is a detour from it.

    A detour is more than `tolerance_m` from that way, and further from both neighbours than they
    are from each other. No corner or change of place looks like that. Says whether it was one.
    """
    on_way = on_the_way(sample.time_s, before, after)
    nearer_m = min(distance_m(sample.raw, each.value) for each in (before, after))
    if nearer_m <= distance_m(before.value, after.value):
        return False
    if distance_m(sample.raw, on_way) <= tolerance_m:
        return False
    sample.repair(on_way, reason)
    return True
