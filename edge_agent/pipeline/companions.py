"""Judges the speed, course and altitude in a message by the position that they came with."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from edge_agent.formats.result import Cell
from edge_agent.formats.text import finite_number
from edge_agent.pipeline.fields import Field
from edge_agent.pipeline.positions import SPEED_KEYS
from edge_agent.repair.decision import Decision, Strength
from edge_agent.repair.position import distance_m
from edge_agent.schema.implied import PASS
from edge_agent.schema.spec import FieldSpec

FALSE_M = 30.0  # A smaller repair does not cast doubt on the rest of the fix.


class Tolerance(NamedTuple):
    """How far from that of the last good fix a value may be, in its usual units."""

    change: float
    is_angle: bool = False

    def allows(self, value: float, last: float) -> bool:
        change = (value - last + 180) % 360 - 180 if self.is_angle else value - last
        return abs(change) <= self.change


COURSE_KEYS = ("course", "track", "cog", "bearing", "heading")
TOLERANCES = {
    **dict.fromkeys(SPEED_KEYS, Tolerance(3.0)),
    **dict.fromkeys(("alt", "altitude", "altMSL", "altHAE", "ele", "elevation"), Tolerance(10.0)),
    **dict.fromkeys(COURSE_KEYS, Tolerance(15.0, is_angle=True)),
}


class Companions:
    """Of one device's positions. It is shown the records in time order."""

    __slots__ = ("_fields", "_good")

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = fields  # By their path.
        self._good: dict[str, dict[str, float]] = {}  # Those of each position's last good fix.

    def review(self, cells: list[Cell]) -> list[Cell]:
        for position in cells:
            if len(position.keys) != 2:
                continue
            beside = {cell.keys[0]: cell for cell in cells if cell.holder is position.holder}
            for cell in self._judge(position, beside):
                cells = [each for each in cells if each is not beside.get(cell.keys[0])] + [cell]
        return cells

    def _judge(self, position: Cell, beside: dict[str, Cell]) -> Iterator[Cell]:
        holder, verdict = position.holder, position.decision
        numbers = ((key, finite_number(holder[key])) for key in holder if key in TOLERANCES)
        values = {key: value for key, value in numbers if value is not None}
        if _is_false(verdict):
            good = self._good.get(position.name, {})
            for key, value in values.items():
                name = "".join(position.name.rpartition(".")[:2]) + key
                spec = field.spec if (field := self._fields.get(name)) else FieldSpec(name, PASS)
                is_left_out = spec.kind == "pass" and spec.origins.get("kind") == "config"
                is_mended = key in beside and beside[key].decision.reason
                is_usual = TOLERANCES[key].allows(value, good.get(key, math.nan))
                if not (is_left_out or is_mended or is_usual):
                    gone = Decision(verdict.time_s, value, None, "false_fix", (), Strength.PROBABLE)
                    yield Cell(spec, holder, (key,), gone)
        elif not (verdict.withheld or verdict.doubt):
            self._good[position.name] = values
            for key in COURSE_KEYS:  # It comes from a good fix, so its swing is a real bend.
                if (cell := beside.get(key)) and _is_questioned(cell):
                    raw = cell.decision.raw
                    yield cell._replace(decision=Decision(verdict.time_s, raw, raw))


def _is_false(position: Decision) -> bool:
    if position.reason in (None, "parked", "no_fix"):
        return False
    return position.withheld or distance_m(position.raw, position.value) > FALSE_M


def _is_questioned(course: Cell) -> bool:
    """By a guess at how fast it may swing. A limit that the user stated stands."""
    is_guess = course.decision.strength in (Strength.DOUBTFUL, Strength.PROBABLE)
    return is_guess and not course.spec.settings.constraints
