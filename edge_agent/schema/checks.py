"""Tells when a field is not what its name says, so that a guess never ruins good data for long."""

from typing import Protocol

from edge_agent.repair.constraints import ANYTHING, Interval
from edge_agent.repair.settings import Settings
from edge_agent.repair.validation import is_number
from edge_agent.schema.spec import FieldSpec

# An error code repeats. This many different impossible values, and no possible one before them,
# mean another unit: hundredths of a degree, say, or a raw ADC count.
OTHER_UNIT = 3
# Falls, less half the rises. Amounts per interval fall as often as they rise, and even a meter read
# by a camera falls far less. A field that has long counted up needs more evidence against it.
NEW_FALLS, OLD_FALLS = 2.5, 12
NEW_CHANGES = 40


class SchemaCheck(Protocol):
    finding: str  # Follows the field's name in the log.

    def is_failed_by(self, value: float) -> bool:
        """Take the next value. True once the name has proved misleading."""


class OtherUnit:
    finding = "is not in its usual unit; ignoring its range"
    __slots__ = ("_settings", "_strays")

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._strays: set[float] | None = set()

    def is_failed_by(self, value: float) -> bool:
        if self._strays is None:
            return False
        low, high = self._settings.range
        if low <= value <= high and value not in self._settings.invalid:
            self._strays = None
            return False
        if is_number(value):
            self._strays.add(value)
        return len(self._strays) >= OTHER_UNIT


class ScaledLatitude:
    """Such as degrees times ten million. Zero is how these too say that there is no fix."""

    finding = "is not in degrees; passing it untouched"
    __slots__ = ("_unit",)

    def __init__(self) -> None:
        self._unit = OtherUnit(Settings(range=Interval(-90, 90)))

    def is_failed_by(self, value: float) -> bool:
        return bool(value) and self._unit.is_failed_by(value)


class NoTotal:
    """Energy may be an amount per interval, or a battery's charge. False dips mostly repeat."""

    finding = "keeps falling, so it is no counter"
    __slots__ = ("_changes", "_falls", "_fell_to", "_last")

    def __init__(self, *, is_new: bool) -> None:
        self._last: float | None = None
        self._fell_to = self._falls = 0.0
        self._changes = 0 if is_new else NEW_CHANGES

    def is_failed_by(self, value: float) -> bool:
        last, self._last = self._last, value
        if last is None or value == last:
            return False
        self._changes += 1
        if value > last:
            self._falls = max(0.0, self._falls - 0.5)
        elif value < last and value not in (0, self._fell_to):
            self._falls, self._fell_to = self._falls + 1, value
        return self._falls >= (NEW_FALLS if self._changes <= NEW_CHANGES else OLD_FALLS)


def check_for(spec: FieldSpec, *, is_new: bool) -> SchemaCheck | None:
    """What could show a guess from the name to be wrong. The user's word is never checked."""
    if spec.kind == "position":
        return ScaledLatitude()
    if spec.kind == "counter" and spec.origins["kind"] == "name":
        return NoTotal(is_new=is_new)
    if spec.settings.range != ANYTHING and spec.origins["range"] == "name":
        return OtherUnit(spec.settings)
    return None
