"""Describes a field. The user's word beats discovery, which beats the name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from edge_agent.repair.settings import POSITION_ONLY
from edge_agent.schema.catalogue import Meaning
from edge_agent.schema.guess import Guess, guess
from edge_agent.schema.quantities import QUANTITIES
from edge_agent.schema.settings import PASS, settings_for, unit_of
from edge_agent.schema.spec import FieldSpec, Origin, Sighting

# These do not say that a number is a measurement.
NEUTRAL = frozenset(("max_delay", "max_lateness", *POSITION_ONLY))
_CONFIG: Origin = "config"
UNKNOWN = "its name is unknown"
_SOURCES = {"config": "as configured", "discovery": "by discovery", "name": "by its name"}
_SOURCES["readings"] = "its readings belie its name"


def name_matches(pattern: str, name: str) -> bool:
    """Whether a wildcard fits a field's path, or the end of it, in any letter case."""
    pattern, name = pattern.lower().replace("[", "[[]"), name.lower()
    return fnmatchcase(name, pattern) or fnmatchcase(name, f"*.{pattern}")


@dataclass(frozen=True, slots=True)
class Rule:
    """Checked settings for the fields that match."""

    settings: Mapping[str, Any]
    match: str = "*"
    topic: str = "*"  # Or the name of an input that has no topics. MQTT's + and # act as *.
    device: str = "*"

    def applies(self, seen: Sighting) -> bool:
        topic = self.topic.replace("+", "*").replace("#", "*").replace("[", "[[]")
        return (
            name_matches(self.match, seen.name)
            and fnmatchcase(seen.topic, topic)
            and fnmatchcase(seen.device, self.device)
        )


@dataclass(frozen=True, slots=True)
class Rules:
    rules: Sequence[Rule] = ()  # A later one overrides an earlier one, key by key.
    only: Sequence[str] = ()  # If given, these fields are repaired and no others.
    overrides: Mapping[str, Any] = field(default_factory=dict)  # For all that are repaired.

    def describe(self, seen: Sighting, *, trusts_name: bool = True) -> FieldSpec:
        """A name that has proved misleading implies no range, no counter and no position."""
        if self.only and not any(name_matches(pattern, seen.name) for pattern in self.only):
            return untouched(seen, "not among the chosen fields")
        matching = [rule for rule in self.rules if rule.applies(seen)]
        stated = {key: value for rule in matching for key, value in rule.settings.items()}
        unit = self.overrides.get("unit") or stated.get("unit") or seen.unit
        meaning, origin, awaits = self._asked_for(seen, guess(seen, unit), matching)
        assert meaning
        if meaning.kind != "pass" or stated.keys() & {"kind", "quantity"}:
            stated |= self.overrides
        if seen.is_position:
            if meaning.kind == "pass" or stated.get("kind") == "pass":
                return untouched(seen, meaning.what or _SOURCES["config"])
            stated = {key: stated[key] for key in stated.keys() - {"kind", "quantity", "unit"}}
        elif stated.get("kind") == "position":
            del stated["kind"]  # A wildcard cannot make a pair of a number, or the reverse.
        if quantity := QUANTITIES.get(stated.get("quantity", "")):
            meaning, origin = Meaning(quantity.kind, quantity, meaning.unit), "config"
        elif not trusts_name and not (
            seen.entity and seen.entity.state_class == "total_increasing"
        ):
            meaning, origin = _distrusted(meaning), "readings"
        if "unit" in stated:
            meaning = meaning._replace(unit=unit)
        origins = dict.fromkeys(("kind", "range"), origin) | dict.fromkeys(stated, _CONFIG)
        why = _why(meaning, origins["kind"])
        settings = settings_for(meaning, stated, seen.value)
        if origins["kind"] == "config":
            awaits = ""
        if meaning.quantity and meaning.quantity.physics and not settings.physics and not awaits:
            awaits = "usual_level" if settings.kind == "smooth" else ""
        unit, scale, device_class = unit_of(meaning, settings.kind, seen.entity)
        return FieldSpec(
            seen.name, settings, origins, unit, scale, device_class, seen.entity, why, awaits
        )

    def _asked_for(self, seen: Sighting, guessed: Guess, matching: Sequence[Rule]) -> Guess:
        """A field is repaired if the user names it. A wildcard takes in only unknown ones."""
        meaning = guessed.meaning
        asking = [rule for rule in matching if rule.settings.keys() - NEUTRAL or not rule.settings]
        if meaning and meaning.kind == "pass":
            is_named = any("*" not in rule.match for rule in asking) and not seen.is_time
            if self.only or is_named:
                kind = "position" if seen.is_position else "smooth"
                return Guess(Meaning(kind, unit=meaning.unit), "config")
        if meaning:
            return guessed
        if asking or self.only:
            return Guess(Meaning("smooth", unit=seen.unit), "config")
        if seen.form not in ("bare", "text"):
            return Guess(Meaning("pass", what=UNKNOWN))
        # Whoever pipes in bare numbers means them as readings, but a broker carries anything.
        may_be_code = type(seen.value) is int and seen.form == "bare" and bool(seen.context)
        if may_be_code and seen.shown_kind != "smooth" and not self.overrides:
            return Guess(Meaning("pass", what=UNKNOWN), awaits="measurement")
        return Guess(Meaning("smooth", unit=seen.unit, what=UNKNOWN))


def untouched(seen: Sighting, why: str) -> FieldSpec:
    return FieldSpec(seen.name, PASS, source=seen.entity, why=why)


def _distrusted(meaning: Meaning) -> Meaning:
    if meaning.kind == "counter":
        return meaning._replace(kind="switching")
    return Meaning(meaning.kind)


def _why(meaning: Meaning, origin: Origin) -> str:
    """Such as "temperature, by its name"."""
    if meaning.what == UNKNOWN and origin != "config":
        return UNKNOWN
    quantity = meaning.quantity.name.replace("_", " ") if meaning.quantity else ""
    what = meaning.what if origin != "config" else ""
    return ", ".join(filter(None, (quantity, what, _SOURCES[origin])))
