"""Sends fewer messages over a metered link, judged on the values after repair."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from edge_agent.formats.message import Result
from edge_agent.repair.position import distance_m

DEVICES = 4096  # Beyond this the idlest is forgotten, so its next message is sent.


@dataclass(frozen=True, slots=True)
class Thinning:
    """Named as in the config file. All are off by default."""

    min_interval: float = 0.0
    deadband: float | None = None
    distance: float | None = None
    heartbeat: float = math.inf


class Thinner:
    def __init__(self, thinning: Thinning) -> None:
        self._thinning = thinning
        self._sent: OrderedDict[tuple[str, str], tuple[float, dict[str, Any]]] = OrderedDict()

    def keeps(self, result: Result) -> bool:
        """Events, messages with no repaired field, and a value lost or regained always pass."""
        if not result.cells or result.message.arrival.stale:
            return True
        key = (result.message.topic, result.message.device)
        values = {cell.name: cell.sample.published for cell in result.cells}
        sent_s, sent = self._sent.get(key, (-math.inf, {}))
        if not (result.event or self._is_news(values, sent, result.time_s - sent_s)):
            return False
        self._sent[key] = (result.time_s, values if values.keys() - sent.keys() else sent | values)
        self._sent.move_to_end(key)
        if len(self._sent) > DEVICES:
            self._sent.popitem(last=False)
        return True

    def _is_news(self, values: dict[str, Any], sent: dict[str, Any], elapsed_s: float) -> bool:
        thinning = self._thinning
        if any(
            name not in sent or (sent[name] is None) != (v is None) for name, v in values.items()
        ):
            return True
        if not 0 <= elapsed_s < thinning.heartbeat:
            return True
        if elapsed_s < thinning.min_interval:
            return False
        # A fix's speed and altitude flicker even when parked, so `distance` alone judges a fix.
        places = [(v, sent[name]) for name, v in values.items() if isinstance(v, tuple)]
        if places and thinning.distance is not None:
            return any(distance_m(*pair) >= thinning.distance for pair in places)
        if places or thinning.deadband is None:
            return True
        moves = (abs(v - sent[name]) for name, v in values.items() if v is not None)
        return any(move > 0 and move >= thinning.deadband - 1e-9 for move in moves)
