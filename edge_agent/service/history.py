"""The latest repairs. A run of them is one entry, so a dead sensor does not push out the rest."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from edge_agent.formats.encoder import finite
from edge_agent.repair.decision import Decision
from edge_agent.schema.spec import FieldKey

MOST_RUNS = 500


@dataclass(slots=True)
class Run:
    """Readings of a field in a row that were repaired for one reason. The values are the last."""

    key: FieldKey
    reason: str
    first_s: float
    last_s: float = 0.0
    count: int = 0
    raw: Any = None
    value: Any = None
    next_reading: int | None = None  # The number of the reading that would extend it.


class History:
    def __init__(self, runs: Iterable[Run] = ()) -> None:
        self.runs = deque(runs, MOST_RUNS)  # By when they began.
        self.has_news = False

    def add(self, key: FieldKey, decision: Decision, time_s: float, reading: int) -> None:
        """`reading` is its number among the field's, or 0 if those are not counted."""
        assert decision.reason
        run = next((each for each in reversed(self.runs) if each.key == key), None)
        if not run or (run.reason, run.next_reading) != (decision.reason, reading):
            self.runs.append(run := Run(key, decision.reason, time_s))
        run.last_s, run.raw, run.value = time_s, finite(decision.raw), decision.value
        run.count += 1
        run.next_reading, self.has_news = reading and reading + 1, True
