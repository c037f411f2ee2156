"""Turns away what a smooth signal cannot have done, at once, for as long as the fault lasts.

This is the past's veto in the Local method, under a speed limit that is physical and so may be
enforced. Only a believed reading moves the trusted level, so no fault can displace it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from edge_agent.repair.constraints import Point
from edge_agent.repair.decision import Reason
from edge_agent.repair.method import State
from edge_agent.repair.physics import Physics
from edge_agent.repair.scalar import params
from edge_agent.repair.scalar.codes import EVERYDAY, POWER_ON, is_sentinel
from edge_agent.repair.scalar.model import Moves
from edge_agent.repair.settings import Settings


@dataclass(slots=True)
class Fault:
    """A run of impossible readings."""

    since_s: float
    last: Point
    is_certain: bool  # It began at a code or out of range, and has only walked from there.
    readings: int = 1
    live_moves: int = 0  # Possible moves in a row. A repeat is none, however late it comes.


@dataclass(slots=True)
class Shift:
    """The signal got somewhere impossibly, and lives on there."""

    home: float
    level: float
    since_s: float | None = None  # The clock of an earlier run means nothing.
    readings: int = 0


class Trust:
    def __init__(self, settings: Settings, state: Mapping[str, Any]) -> None:
        self._physics = settings.physics or Physics()
        self._is_known = settings.physics is not None
        self._may_wake_false = not settings.quantity or settings.quantity.endswith("temperature")
        self._level, self._time_s = float(state.get("value", math.nan)), -math.inf
        self._support = params.WARM_UP if state else 0  # Readings since the level last jumped.
        self._is_proven = bool(state)
        self._former: Point | None = None  # The level before that jump.
        self._first = math.nan  # The very first reading, which nothing could check.
        self._usual_move = self._jump = 0.0  # The latter is the last abrupt move, less its fading.
        self._real_jump = float(state.get("real_jump", 0))  # An impossible one that proved real.
        self._false_levels = [float(each) for each in state.get("false_levels", ())]
        self._code = state.get("code")  # The last sentinel. Now the signal cannot walk there.
        self._fault: Fault | None = None
        self.shift = Shift(float(state["home"]), self._level) if "home" in state else None

    def judge(self, time_s: float, value: float, moves: Moves) -> Reason | None:
        """Why the next reading is impossible, if it is. One that the signal walked to never is."""
        is_abrupt = not abs(value - self._level) <= moves.abrupt or value == self._code
        if is_abrupt or self._fault or self.shift:
            self._usual_move = moves.usual
            if reason := self._examine(Point(time_s, value), is_abrupt):
                return reason
        self._level, self._time_s = value, time_s
        self._support += 1
        return None

    def _examine(self, point: Point, is_abrupt: bool) -> Reason | None:
        reason = self._objection(point) if is_abrupt else None
        if reason and not self._outlives(point, reason):
            return reason
        self._leave_fault(point.value, is_shift=bool(reason))
        if self.shift and self._comes_home(self.shift, point, is_abrupt):
            self._former, self._jump = None, 0.0  # The way back shows nothing to be possible.
        elif is_abrupt and not math.isnan(self._level):
            if self._support >= params.PROVEN:
                self._former = Point(self._time_s, self._level)
            jump = 0.0 if reason else abs(point.value - self._level)
            self._jump, self._support = max(jump, self._recent_jump), 0
        return None

    @property
    def _recent_jump(self) -> float:
        return self._jump * math.pow(params.WIDENING_FADE, self._support)

    def refused(self, time_s: float, value: float) -> None:
        """Take note of a reading that was out of range, or a stated code."""
        if self._fault and self._fault.is_certain:
            self._fault.last = Point(time_s, value)
        else:
            self._fault = Fault(time_s, Point(time_s, value), is_certain=True)

    def _objection(self, point: Point) -> Reason | None:
        level, value, fault = self._level, point.value, self._fault
        self._first = value if math.isnan(level) else self._first
        self._is_proven |= self._support >= (params.PROVEN if self._is_known else params.WARM_UP)
        if level == self._first and self._is_code(level, value) and not self._is_code(value, level):
            self._first, self._is_proven = math.nan, False  # It has been false from the start.
        if not self._is_proven or (self.shift and _is_near(value, self.shift.home, level)):
            return None
        if value == self._code or self._is_code(value, level):
            return "invalid"
        if self._is_back(point):
            return None
        last = fault.last.value if fault else 0
        if (last not in EVERYDAY and _is_near(value, last, level, 0.5)) or self._is_false_level(
            value
        ):
            return "speed"
        if fault and fault.is_certain:  # A sensor that was just broken is not excused a surge.
            physics = self._physics._replace(pulses="never")
            return None if physics.allows(level, value, point.time_s - self._time_s) else "speed"
        return None if self._allows(Point(self._time_s, level), point) else "speed"

    def _is_code(self, value: float, level: float) -> bool:
        """Of an unknown quantity, an abrupt 0 may well be true, and so may a modest jump to 85."""
        if value in POWER_ON:
            is_huge = abs(value - level) > params.HUGE * self._usual_move
            return self._may_wake_false and (self._is_known or is_huge)
        is_dry = self._physics.relative and abs(value) < params.NEARLY_ZERO * level
        if self._is_known and (value in EVERYDAY or is_dry):
            return True
        seen = params.WIDENING * max(self._recent_jump, self._usual_move)
        return is_sentinel(value) and abs(value - level) > seen

    def _is_back(self, point: Point) -> bool:
        """Whether it returns from a recent jump, which may itself have been the error."""
        former = self._former
        if former is None or self._support > params.FORMER_READINGS:
            return False
        if self._support >= params.PROVEN:
            return _is_near(point.value, former.value, self._level)
        is_nearer = abs(point.value - former.value) < abs(point.value - self._level)
        return is_nearer and self._allows(former, point)

    def _is_false_level(self, value: float) -> bool:
        return any(_is_near(value, each, self._level) for each in self._false_levels)

    def _allows(self, start: Point, end: Point) -> bool:
        """The physical limit, widened to what this sensor has been seen to do."""
        seen = max(self._usual_move, params.WIDENING * max(self._recent_jump, self._real_jump))
        is_seen = abs(end.value - start.value) <= seen
        return is_seen or self._physics.allows(start.value, end.value, end.time_s - start.time_s)

    def _outlives(self, point: Point, reason: Reason) -> bool:
        """Add an impossible reading to the fault. True once that must be believed after all."""
        fault, (time_s, value), is_code = self._fault, point, reason == "invalid"
        if is_code and is_sentinel(value):
            self._code = value
        walked = fault and fault.last.value not in EVERYDAY and self._allows(fault.last, point)
        if fault is None or (fault.is_certain != is_code and not walked):
            self._fault = Fault(time_s, point, is_code)
            return False
        if value != fault.last.value:
            fault.live_moves = fault.live_moves + 1 if walked else 0
        fault.last, fault.readings = point, fault.readings + 1
        lasted_s, is_long = time_s - fault.since_s, fault.readings >= params.LONG_RUN
        if is_code:
            could_be = value != self._code and self._physics.allows(
                self._level, value, params.HOUR_S
            )
            return could_be and lasted_s > params.CODE_PATIENCE_S
        if fault.is_certain:
            return is_long and lasted_s > params.CODE_PATIENCE_S
        if fault.live_moves < params.LIVE_MOVES:
            return is_long and lasted_s > params.PATIENCE_S
        return is_long or (
            fault.readings >= params.LIVE_READINGS and not self._is_false_level(value)
        )

    def _leave_fault(self, value: float, *, is_shift: bool) -> None:
        fault, self._fault, level = self._fault, None, self._level
        if is_shift:
            self._false_levels = [f for f in self._false_levels if not _is_near(value, f, level)]
            self.shift = self.shift or Shift(level, value)
        elif fault and not fault.is_certain and _is_near(value, level, fault.last.value):
            self._remember_false(fault.last.value, value)

    def _remember_false(self, level: float, home: float) -> None:
        """The signal reached this level impossibly, and has left it as abruptly."""
        if not any(_is_near(level, each, home) for each in self._false_levels):
            self._false_levels = [*self._false_levels, level][-params.FALSE_LEVELS :]

    def _comes_home(self, shift: Shift, point: Point, is_abrupt: bool) -> bool:
        time_s, value = point
        shift.readings += 1
        shift.since_s = time_s if shift.since_s is None else shift.since_s
        if _is_near(value, shift.home, shift.level):
            self.shift = None
            walked = not is_abrupt or _is_near(self._level, shift.home, shift.level, 0.5)
            if walked and shift.readings >= params.LONG_RUN:
                self._real_jump = abs(shift.level - shift.home)
            elif not walked and shift.readings < params.LONG_RUN:
                self._remember_false(self._level, value)
            return True
        if time_s - shift.since_s > params.SHIFT_S:
            self.shift = None
        return False

    def accept(self) -> None:
        if self._fault and math.isfinite(self._fault.last.value):
            self._time_s, self._level = self._fault.last
        self._fault = self.shift = self._code = self._former = None
        self._false_levels, self._first = [], math.nan

    def state(self) -> State:
        learned = {
            "false_levels": self._false_levels,
            "real_jump": self._real_jump,
            "code": self._code,
        }
        return {**learned, "home": self.shift.home} if self.shift else learned


def _is_near(value: float, level: float, other: float, share: float = params.SAME_LEVEL) -> bool:
    """Whether the value is at `level`, as far as can be told from as far away as `other`."""
    return abs(value - level) <= share * abs(other - level)
