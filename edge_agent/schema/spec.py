"""The one description of a field, which the pipeline, discovery and the report all use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from edge_agent.repair.constraints import ANYTHING
from edge_agent.repair.settings import Settings

FieldKey = tuple[str, str, str]
"""Topic, device and field name."""

Origin = Literal["config", "name", "readings"]
"""Where a setting came from. The readings can only overrule the name."""


class Sighting(NamedTuple):
    """A field as it is first seen: all that its description can go by."""

    topic: str
    device: str
    name: str
    form: str  # Of its record.
    context: str = ""  # The MQTT topic or the measurement, which names a bare number.
    body: Mapping[str, Any] = {}
    is_position: bool = False
    is_time: bool = False


@dataclass(frozen=True, slots=True)
class FieldSpec:
    name: str
    settings: Settings
    origins: Mapping[str, Origin] = field(default_factory=dict)  # By the setting's name.
    unit: str = ""  # Only where it is known for certain.
    device_class: str = ""  # Home Assistant's.

    @property
    def kind(self) -> str:
        return self.settings.kind

    @property
    def is_repaired(self) -> bool:
        """A field of the kind `pass` is still held to a stated range and stated codes."""
        settings = self.settings
        return settings.kind != "pass" or settings.range != ANYTHING or bool(settings.invalid)

    def __str__(self) -> str:
        if not self.is_repaired:
            return f"{self.name} passes untouched"
        settings, text = self.settings, f"{self.name} is {self.kind}"
        if settings.method != "auto":
            text += f", repaired by {settings.method}"
        if settings.range != ANYTHING:
            text += f", from {settings.range.low:g} to {settings.range.high:g}"
        return text
