"""Describes a field: first from its name, then from what the user has written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

from edge_agent.repair.settings import Settings
from edge_agent.schema.catalogue import PASS, SMOOTH, SWITCHING, Meaning, meaning_of
from edge_agent.schema.spec import FieldSpec, Origin, Sighting
from edge_agent.schema.units import stated_unit

# These say when to publish, not that a field is a measurement.
TIMING = frozenset(("max_delay", "max_lateness"))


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
        untouched = FieldSpec(seen.name, Settings("pass"))
        matching = [rule for rule in self.rules if rule.applies(seen)]
        stated = {key: value for rule in matching for key, value in rule.settings.items()}
        meaning = Meaning("position") if seen.is_position else _meaning(seen, matching)
        if self.only:
            if not any(name_matches(pattern, seen.name) for pattern in self.only):
                return untouched
            meaning = SMOOTH if meaning is PASS else meaning
        if meaning is not PASS or "kind" in stated:
            stated |= self.overrides
        if seen.is_position and (stated.get("kind") == "pass" or not trusts_name):
            return untouched
        if seen.is_position != (stated.get("kind") == "position") and stated.get("kind") != "pass":
            stated.pop("kind", None)  # A wildcard cannot make a pair of a number, or the reverse.
        if not trusts_name:
            meaning = SWITCHING if meaning.kind == "counter" else Meaning(meaning.kind)
        chosen = {**meaning._asdict(), **stated}
        guess: Origin = "name" if trusts_name else "readings"
        origins: dict[str, Origin] = {key: "config" if key in stated else guess for key in chosen}
        if chosen["kind"] in ("position", "angle"):
            chosen["method"] = "auto"
        if chosen["kind"] == "pass" and not stated.keys() & {"range", "invalid"}:
            return replace(untouched, origins=origins)
        device_class, unit = stated_unit(seen) or ("", "")
        return FieldSpec(seen.name, Settings(**chosen), origins, unit, device_class)


def _meaning(seen: Sighting, matching: Sequence[Rule]) -> Meaning:
    # The items of a list may be anything, and in any order.
    is_listed = "[" in seen.name and seen.form == "json"
    meaning = None if is_listed else meaning_of(seen.name, seen.context)
    asking = [rule for rule in matching if rule.settings.keys() - TIMING or not rule.settings]
    if meaning is PASS:
        return SMOOTH if any("*" not in rule.match for rule in asking) else PASS
    if seen.is_time:
        return PASS
    return meaning or (SMOOTH if asking or seen.form in ("bare", "text") else PASS)
