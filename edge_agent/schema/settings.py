"""A field's settings: what the user has stated, over what its quantity implies in its unit."""

from collections.abc import Mapping
from typing import Any

from edge_agent.repair import settings as written
from edge_agent.repair.settings import Settings
from edge_agent.schema.catalogue import DERIVED, Meaning
from edge_agent.schema.guess import by_unit
from edge_agent.schema.quantities import QUANTITIES
from edge_agent.schema.spec import Entity
from edge_agent.schema.units import unit_in
from edge_agent.validation import SettingsError, check_table, one_of

PASS = Settings("pass")
_TOTAL_CLASSES = ("energy", "water", "gas")  # Home Assistant takes these only as totals.


def check_settings(
    table: Mapping[str, Any], problems: list[str], prefix: str = "", *, streaming: bool
) -> dict[str, Any]:
    """The valid entries, with `quantity` and `unit` held to the catalogue too."""
    passed = written.check_settings(table, problems, prefix, streaming=streaming)
    name, unit = passed.get("quantity"), passed.get("unit", "")
    if check_table({"quantity": name}, {"quantity": one_of(*QUANTITIES)}, problems, prefix):
        units = QUANTITIES[passed["quantity"]].units
        if units and by_unit(unit) and not unit_in(units, unit):
            problems.append(
                f'{prefix}unit: "{unit}" is no unit of {name}; choose from {", ".join(units)}'
            )
    return passed


def stated_settings(table: Mapping[str, Any]) -> Settings:
    """For a field that has no name to go by."""
    problems: list[str] = []
    stated = check_settings(table, problems, streaming=True)
    if problems:
        raise SettingsError(problems)
    unit = stated.get("unit", "")
    if quantity := QUANTITIES.get(stated.get("quantity", "")):
        return settings_for(Meaning(quantity.kind, quantity, unit), stated)
    return settings_for(told, stated) if (told := by_unit(unit)) else Settings(**stated)


def settings_for(
    meaning: Meaning, stated: Mapping[str, Any], reading: float | None = None
) -> Settings:
    chosen: dict[str, Any] = {"kind": meaning.kind}
    if quantity := meaning.quantity:
        unit = unit_in(quantity.units, meaning.unit) or meaning.unit
        chosen["quantity"] = quantity.name
        if meaning.what != DERIVED:
            chosen["range"] = quantity.range_in(unit, reading)
            chosen["invalid"] = frozenset(quantity.codes)
            chosen["physics"] = quantity.physics_in(unit, reading)
    chosen |= stated
    if chosen["kind"] in ("position", "angle"):
        chosen["method"] = "auto"
    if chosen["kind"] == "pass" and not stated.keys() & {"range", "invalid"}:
        return PASS
    return Settings(**chosen)


def unit_of(meaning: Meaning, kind: str, entity: Entity | None) -> tuple[str, str]:
    """The unit as Home Assistant writes it, and a device class that it would accept with it."""
    quantity, device_class = meaning.quantity, ""
    known = unit_in(quantity.units, meaning.unit) if quantity else ""
    if quantity and (known or not (quantity.units or meaning.unit)):
        device_class = quantity.device_class
    if entity and meaning.unit == entity.unit and not (quantity and quantity.units and not known):
        device_class = entity.device_class or device_class
    is_total = kind == "counter" or bool(entity and entity.state_class == "total")
    if device_class in _TOTAL_CLASSES and not is_total:
        device_class = ""
    if kind == "counter" and not (quantity and quantity.kind == "counter"):
        device_class = ""
    return known or meaning.unit, device_class
