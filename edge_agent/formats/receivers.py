"""Keeps apart the receivers that share a stream.

The stream's own topic belongs to the first receiver that has a fix, and is lent to another while
that one has none. The others publish below it, under their names.
"""

import math

from edge_agent.formats.fixes import FixAssembler
from edge_agent.formats.nmea import Report
from edge_agent.formats.reader import Reader
from edge_agent.formats.record import Arrival, Dialect, Instant, Record

MOST_RECEIVERS = 8  # Beyond that the one that came first is forgotten.
SILENT_S = 5.0  # A receiver has died once another's fixes have gone on for this long without it.
GONE_S = 15.0  # Or once it has said nothing for this long, as when it is replugged.


class ReceiversReader(Reader):
    def __init__(self, dialect: Dialect) -> None:
        self.fixed_s: float | None = None  # The time of the newest fix on the stream's own topic.
        self._receivers: dict[str, FixAssembler] = {}
        self._owner: str | None = None
        self._main: str | None = None  # The one that has the topic, while it has a fix.
        self._heard: Instant | None = None  # When it last had one.
        self._missed_s: float | None = None  # The time of the first other fix since its last.

    def push(self, name: str, report: Report, arrival: Arrival) -> list[Record]:
        if name not in self._receivers:
            if len(self._receivers) == MOST_RECEIVERS:
                del self._receivers[next(iter(self._receivers))]
            self._receivers[name] = FixAssembler(arrival.dialect.near_s)
        return self._route(name, self._receivers[name].push(report, arrival))

    @property
    def deadline_s(self) -> float:
        return min((each.deadline_s for each in self._receivers.values()), default=math.inf)

    def flush(self) -> list[Record]:
        receivers = self._receivers.items()
        return [record for name, each in receivers for record in self._route(name, each.flush())]

    def _route(self, name: str, records: list[Record]) -> list[Record]:
        out = []
        for record in records:
            has_fix = not math.isnan(record.body["lat"])
            if name != self._main and not (has_fix and self._may_take_over(name, record)):
                out.append(record._replace(below=f"/{name or 'first'}"))
                continue
            # While another receiver is giving fixes, the position is not lost.
            if has_fix or not any(each.has_fix for each in self._receivers.values()):
                out.append(record)
            self.fixed_s, self._heard = record.time_s or self.fixed_s, record.arrival.clock
            self._owner = name if self._owner is None else self._owner
            self._main, self._missed_s = name if has_fix else None, None
        return out

    def _may_take_over(self, name: str, other: Record) -> bool:
        clock = other.arrival.clock
        time_s = other.time_s or (clock.steady_s if clock else 0.0)
        if self._missed_s is None:
            self._missed_s = time_s
        is_gone = clock and self._heard and clock.steady_s - self._heard.steady_s >= GONE_S
        is_silent = abs(time_s - self._missed_s) >= SILENT_S
        return name == self._owner or self._main is None or bool(is_gone) or is_silent
