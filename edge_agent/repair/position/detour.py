"""Judges one fix by its two neighbours alone, for when dead reckoning has nothing to say."""

from edge_agent.repair.decision import Reason
from edge_agent.repair.position.plane import Plane
from edge_agent.repair.position.quantisation import decimals_of, rounded
from edge_agent.repair.sample import Position, Sample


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
    plane = Plane(before.value)
    point, end = plane.point(sample.raw), plane.point(after.value)
    span_s = after.time_s - before.time_s
    on_way = end * ((sample.time_s - before.time_s) / span_s) if span_s else 0j
    if abs(point - on_way) <= tolerance_m or min(abs(point), abs(point - end)) <= abs(end):
        return False
    sample.repair(rounded(plane.position(on_way), decimals_of(before.value, after.value)), reason)
    return True
