"""Watches the numbers that pass untouched, for any that move like a meter or a sensor."""

import math
from dataclasses import dataclass

from edge_agent.formats.objects import leaves
from edge_agent.formats.result import Result
from edge_agent.formats.text import finite_number
from edge_agent.pipeline.health import shown_time_s
from edge_agent.schema.checks import SMALL_STEP, TOTAL_RISES
from edge_agent.schema.spec import FieldKey

# A sample of the messages is enough, and keeps a busy agent's cost down.
LOOK_EVERY_S, BURST_S = 0.1, 50
METER_RISES_PER_FALL = 20  # It may be reset now and then.
SENSOR_CHANGES = 10


@dataclass(slots=True)
class Movement:
    value: float
    last_s: float = 0.0
    rises: int = 0
    falls: int = 0
    measured: int = 0  # Changes that are small, or to a value with decimals. A code's are neither.

    def observe(self, value: float, time_s: float) -> None:
        step, self.value, self.last_s = value - self.value, value, time_s
        self.rises += step > 0
        self.falls += step < 0
        self.measured += bool(step) and (abs(step) <= SMALL_STEP * abs(value) or bool(value % 1))

    @property
    def looks_like(self) -> str | None:
        if self.rises >= max(TOTAL_RISES, METER_RISES_PER_FALL * self.falls):
            return "meter"
        changes = self.rises + self.falls
        return "sensor" if changes >= SENSOR_CHANGES and self.measured > changes / 2 else None


class Untouched:
    def __init__(self, most_fields: int) -> None:
        self.fields: dict[FieldKey, Movement] = {}  # The idlest first.
        self.most_fields = most_fields
        self.due_s = -math.inf  # When to `add` the next result.

    def add(self, result: Result, now_s: float) -> None:
        self.due_s = max(self.due_s, now_s - BURST_S) + LOOK_EVERY_S
        record, repaired = result.record, {cell.name for cell in result.cells}
        for name, _, _, written in leaves(record.body):
            if name not in repaired and (value := finite_number(written)) is not None:
                key = record.topic, record.device, name
                self.fields[key] = movement = self.fields.pop(key, None) or Movement(value)
                movement.observe(value, shown_time_s(result))
        while len(self.fields) > self.most_fields:
            del self.fields[next(iter(self.fields))]
