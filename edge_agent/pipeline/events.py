"""Tells the records that must not wait from the others, and those that are not news at all."""

import math

from edge_agent.formats.caps import NAME_CHARS
from edge_agent.formats.objects import Leaf
from edge_agent.formats.record import Record
from edge_agent.formats.timestamps import parse_time

EVENT_KEYS = ("action", "state")
STALE_S = 120  # Far longer than a live message takes, or than two set clocks disagree.


class Events:
    """What one device last said of its states, and of when it was last heard."""

    __slots__ = ("_seen_s", "states")

    def __init__(self) -> None:
        self.states: dict[str, int] = {}
        self._seen_s = math.inf

    def is_event(self, leaves: list[Leaf]) -> bool:
        """Whether a boolean or a state has changed, or a button is pressed."""
        is_event = False
        for name, _, key, value in leaves:
            if type(value) is bool or (key in EVENT_KEYS and not isinstance(value, int | float)):
                name, state = name[:NAME_CHARS], hash(value)
                before, self.states[name] = self.states.get(name, state), state
                is_event |= before != state or (key == "action" and bool(value))
        return is_event

    def is_replay(self, record: Record) -> bool:
        """Whether it comes from a broker's retained store, or from a bridge's cache.

        A backlog is old too, but its `last_seen` moves on.
        """
        arrival = record.arrival
        if arrival.stale or "last_seen" not in record.body or not arrival.clock:
            return arrival.stale
        seen_s = parse_time(record.body["last_seen"], arrival.dialect.timezone)
        if seen_s is None:
            return False
        before_s, self._seen_s = self._seen_s, seen_s
        return seen_s <= before_s and seen_s < arrival.clock.wall_s - STALE_S
