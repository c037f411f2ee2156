"""Chooses a field's settings: first from its name, then from what the user has written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from edge_agent.formats.message import Message
from edge_agent.formats.names import PASS, SMOOTH, SWITCHING, Meaning, meaning_of
from edge_agent.repair.settings import Settings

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

    def applies(self, message: Message, name: str) -> bool:
        topic = self.topic.replace("+", "*").replace("#", "*").replace("[", "[[]")
        return (
            name_matches(self.match, name)
            and fnmatchcase(message.topic, topic)
            and fnmatchcase(message.device, self.device)
        )


@dataclass(frozen=True, slots=True)
class Rules:
    rules: Sequence[Rule] = ()  # A later one overrides an earlier one, key by key.
    only: Sequence[str] = ()  # If given, these fields are repaired and no others.
    overrides: Mapping[str, Any] = field(default_factory=dict)  # For all that are repaired.

    def choose(
        self, message: Message, name: str, *, position: bool = False, trusts_name: bool = True
    ) -> Settings | None:
        """The field's settings, or None if it is to pass untouched.

        A name that has proved misleading implies no range, and no counter.
        """
        matching = [rule for rule in self.rules if rule.applies(message, name)]
        stated = {key: value for rule in matching for key, value in rule.settings.items()}
        meaning = Meaning("position") if position else self._meaning(message, name, matching)
        if self.only:
            if not any(name_matches(pattern, name) for pattern in self.only):
                return None
            meaning = SMOOTH if meaning is PASS else meaning
        if meaning is not PASS or "kind" in stated:
            stated |= self.overrides
        if position != (stated.get("kind") == "position") and stated.get("kind") != "pass":
            stated.pop("kind", None)  # A wildcard cannot make a pair of a number, or the reverse.
        if not trusts_name:
            meaning = SWITCHING if meaning.kind == "counter" else Meaning(meaning.kind)
        chosen = {**meaning._asdict(), **stated}
        if chosen["kind"] in ("position", "angle"):
            chosen["method"] = "auto"
        if chosen["kind"] == "pass" and (position or not stated.keys() & {"range", "invalid"}):
            return None
        return Settings(**chosen)

    @staticmethod
    def _meaning(message: Message, name: str, matching: Sequence[Rule]) -> Meaning:
        context = message.series.measurement if message.series else message.arrival.topic or ""
        # The items of a list may be anything, and in any order.
        meaning = None if "[" in name and message.form == "json" else meaning_of(name, context)
        asking = [rule for rule in matching if rule.settings.keys() - TIMING or not rule.settings]
        if meaning is PASS:
            return SMOOTH if any("*" not in rule.match for rule in asking) else PASS
        if name == message.arrival.dialect.time:
            return PASS
        return meaning or (SMOOTH if asking or message.form in ("bare", "text") else PASS)
