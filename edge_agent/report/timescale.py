"""How a field's times are shown: as the file wrote them, whatever zone the reader is in."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Literal

import numpy as np

from edge_agent.report.traces import Floats

DATED_S = 1e8  # Three years. A smaller time counts from a device's start, not from 1970.
QUARTER_HOUR_S = 900  # Every zone changes its offset on one.
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class Timescale:
    style: Literal["date", "clock", "seconds"]
    zone: tzinfo | None = None  # By default, the machine's.

    @classmethod
    def of(cls, times_s: Floats, zone: tzinfo | None, times_of_day: bool) -> "Timescale":
        if abs(np.median(times_s)) >= DATED_S:
            return cls("date", zone)
        return cls("clock" if times_of_day else "seconds")

    def label(self, time_s: float) -> str:
        """
        >>> Timescale("clock").label(38281.25), Timescale("seconds").label(1200.0)
        ('10:38:01.25', '1200 s')
        """
        if self.style != "seconds":
            try:
                moment = _EPOCH + timedelta(seconds=round(time_s + self._offset_s(time_s), 3))
            except OverflowError:
                return f"{time_s:g} s"
            text = moment.isoformat(" ", "milliseconds").rstrip("0").rstrip(".")
            return text if self.style == "date" else text.partition(" ")[2]
        return f"{round(time_s, 6):.15g} s"

    def zone_names(self, times_s: Floats) -> set[str]:
        """What may follow "Times are".

        >>> Timescale("date", timezone.utc).zone_names(np.array([2e9]))
        {'in UTC'}
        """
        if self.style != "date":
            return {"as the file gives them, in no zone"}
        if self.zone:
            return {f"in {self.zone}"}
        offsets = (timedelta(seconds=offset_s) for _, offset_s in self.offsets(times_s))
        return {f"in {timezone(offset)}" for offset in offsets}

    def offsets(self, times_s: Floats) -> list[tuple[float, float]]:
        """Each offset from UTC among these times, after the time from which it holds."""
        changes: list[tuple[float, float]] = []
        for time_s in (np.unique(times_s // QUARTER_HOUR_S) * QUARTER_HOUR_S).tolist():
            offset_s = self._offset_s(time_s)
            if not changes or offset_s != changes[-1][1]:
                changes.append((time_s, offset_s))
        return changes

    def _offset_s(self, time_s: float) -> float:
        if self.style != "date":
            return 0.0
        try:
            local = datetime.fromtimestamp(time_s, self.zone).replace(tzinfo=None)
        except (ValueError, OverflowError):
            return 0.0
        return round((local - _EPOCH).total_seconds() - time_s)
