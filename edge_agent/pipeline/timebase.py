"""Gives each of a device's messages two times: one to repair by, and one to publish.

The repair's clock never jumps. It follows the device's own times while they are believable, and
the steady clock otherwise, so neither a wall-clock step nor a device's reset looks like a speed.
"""

import logging
import math
from dataclasses import dataclass

from edge_agent.formats.fixes import CLOCK_BEHIND_S
from edge_agent.formats.record import Instant
from edge_agent.formats.timestamps import EARLIEST_S

log = logging.getLogger(__name__)

JUMP_S = 25 * 60  # Just under the smallest change for summer time. Less is lateness or a pause.
AGREEMENT_S = 60
# After this many late samples in a row, it is the device's clock that has been set back.
LATE_RUN = 8


@dataclass(slots=True)
class Placed:
    repair_s: float
    published_s: float
    by_arrival: bool = False
    restamped: bool = False


@dataclass(slots=True)
class Timebase:
    name: str
    lead_s: float = 0.0  # The repair's clock less the steady clock.
    _newest_s: float = -math.inf  # On the repair's clock.
    _step_s: float = 1.0
    _own_s: float | None = None  # The newest believed time of the device's own,
    _own_at_s: float = 0.0  # and when it came, on the steady clock.
    _shift_s: float = 0.0  # The repair's clock less the device's.
    _doubted: int = 0  # Messages since then that were placed by their arrival.
    _late: int = 0
    _told: bool = False

    def place(self, own_s: float | None, clock: Instant | None, lateness_s: float) -> Placed:
        """`own_s` is NaN if the payload has a time that cannot be read."""
        if clock is None:
            return self._place_recorded(own_s, lateness_s)
        doubt = None if own_s is None else self._doubt(own_s, clock, lateness_s)
        if own_s is not None and not doubt:
            if self._doubted:
                self._resume(own_s, max(self._newest_s, clock.steady_s + self.lead_s))
            placed = self._follow(own_s)
            if placed.repair_s == self._newest_s:
                self.lead_s, self._own_at_s = placed.repair_s - clock.steady_s, clock.steady_s
            return placed
        self._doubted += 1
        self._newest_s = max(self._newest_s, clock.steady_s + self.lead_s)
        if doubt:
            self._tell(doubt, "arrival times")
        if doubt and self._own_s is not None:
            # A device that ran ahead of this machine must not now seem to go back.
            onward_s = self._own_s + clock.steady_s - self._own_at_s
            if onward_s > clock.wall_s:
                return Placed(self._newest_s, onward_s, restamped=True)
        return Placed(self._newest_s, clock.wall_s, True, bool(doubt))

    def _doubt(self, own_s: float, clock: Instant, lateness_s: float) -> str | None:
        if not own_s >= EARLIEST_S:
            return "cannot be read" if math.isnan(own_s) else "is an uptime or an unset clock"
        ahead_s = own_s - clock.wall_s
        if self._own_s is None:
            far_ahead = ahead_s > CLOCK_BEHIND_S and clock.wall_s >= EARLIEST_S
            return "is far in the future" if far_ahead else None
        step_s = own_s - self._own_s
        drift_s = step_s - (clock.steady_s - self._own_at_s)
        if self._runs_late(step_s, lateness_s) and not self._doubted:
            return "went back"
        if abs(drift_s) < AGREEMENT_S or abs(ahead_s) < AGREEMENT_S:
            return None
        # A backlog also outruns the arrival clock, but it never gets ahead of the present.
        if drift_s > JUMP_S and ahead_s > JUMP_S:
            return "jumped ahead"
        set_back = drift_s < 0 if self._doubted else step_s < -max(JUMP_S, lateness_s)
        return "went back" if set_back else None

    def _place_recorded(self, own_s: float | None, lateness_s: float) -> Placed:
        """With no arrival times to check them by, a file's times are published as they are."""
        if own_s is None or math.isnan(own_s):
            if own_s is not None:
                self._tell("cannot be read", "the order of the lines")
            if self._own_s is None:
                self._newest_s = max(0.0, self._newest_s + 1)
            return Placed(self._newest_s, self._newest_s - self._shift_s, False, own_s is not None)
        if self._own_s is not None and self._runs_late(own_s - self._own_s, lateness_s):
            self._shift_s = self._newest_s + self._step_s - own_s
        if self._own_s is None and self._newest_s > -math.inf:
            self._resume(own_s, self._newest_s + self._step_s)
        return self._follow(own_s)

    def _runs_late(self, step_s: float, lateness_s: float) -> bool:
        self._late = self._late + 1 if step_s < -lateness_s else 0
        return self._late > LATE_RUN

    def _resume(self, own_s: float, at_s: float) -> None:
        """Take up the device's clock at `at_s`, unless it simply goes on from where it was left."""
        if self._own_s is None or own_s + self._shift_s <= self._newest_s:
            self._shift_s = at_s - own_s

    def _follow(self, own_s: float) -> Placed:
        repair_s = own_s + self._shift_s
        if repair_s >= self._newest_s:
            if self._own_s is not None and 0 < own_s - self._own_s < JUMP_S:
                self._step_s = own_s - self._own_s
            self._newest_s, self._own_s, self._late = repair_s, own_s, 0
        self._doubted = 0
        return Placed(repair_s, own_s)

    def _tell(self, doubt: str, instead: str) -> None:
        if not self._told:
            self._told = True
            log.warning("%s: the payload's time %s; using %s for now", self.name, doubt, instead)
