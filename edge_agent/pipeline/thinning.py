"""Sends fewer messages over a metered link, judged on the values after repair.

Invariants:
- A message is left out only once newer ones have given a value for each of its fields. So the
  last value of a field always goes: when its device is next due, falls silent, or is flushed.
- A device's messages leave in the order that they came.
"""

import math
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from edge_agent.formats.result import Result
from edge_agent.pipeline.counters import Counters
from edge_agent.repair.position import distance_m

KEPT_BYTES = 4 * 1024 * 1024  # Beyond this the idlest device is sent and forgotten.
NAME_BYTES = 256  # What it costs to remember a device, or one of its fields.
ROUNDING = 1e-9  # In floating point, 20.3 - 20.1 falls short of a deadband of 0.2.

Values = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Thinning:
    """Named as in the config file."""

    min_interval: float = 0.0
    deadband: float | None = None
    distance: float | None = None
    heartbeat: float = 900.0

    def has_moved(self, values: Values, sent: Values) -> bool:
        pairs = [(value, sent[name]) for name, value in values.items() if value is not None]
        # A fix's speed and altitude flicker even when parked, so `distance` alone judges a fix.
        if places := [pair for pair in pairs if isinstance(pair[0], tuple)]:
            return any(distance_m(*pair) >= (self.distance or 0) for pair in places)
        if self.deadband is None:
            return bool(pairs)
        return any(a != b and abs(a - b) >= self.deadband - ROUNDING for a, b in pairs)


@dataclass(slots=True)
class _Device:
    sent_s: float = -math.inf  # On the samples' clock,
    arrived_s: float = math.inf  # and on the steady one, in case the device's own stands still.
    sent: Values = field(default_factory=dict)
    unsent: Values = field(default_factory=dict)
    held: list[Result] = field(default_factory=list)  # Each has the newest value of some field.
    due_s: float = math.inf  # When those go if nothing more comes, on the steady clock.

    @property
    def size(self) -> int:
        payloads = sum(len(result.record.arrival.payload) for result in self.held)
        return payloads + NAME_BYTES * (1 + len(self.sent))

    def hold(self, result: Result, values: Values) -> int:
        """Returns how many messages this one makes needless."""
        newer, needed = set(values), [result]
        for older in reversed(self.held):
            if not newer.issuperset(names := [cell.name for cell in older.cells]):
                newer.update(names)
                needed.append(older)
        needless = len(self.held) + 1 - len(needed)
        self.held = needed[::-1]
        self.unsent |= values
        return needless

    def release(self) -> list[Result]:
        out, self.held, self.due_s = self.held, [], math.inf
        if out:
            clock = out[-1].record.arrival.clock
            self.sent_s, self.arrived_s = out[-1].time_s, clock.steady_s if clock else math.inf
            self.sent |= self.unsent
            self.unsent = {}
        return out


class Thinner:
    def __init__(self, thinning: Thinning, counters: Counters) -> None:
        self._thinning = thinning
        self._counters = counters
        self._devices: OrderedDict[tuple[str, str], _Device] = OrderedDict()  # The idlest first.
        self._size = 0
        self.deadline_s = math.inf
        """On the steady clock: `tick` has nothing to do before then."""

    def push(self, result: Result) -> list[Result]:
        """What is to be sent now."""
        if "late" in result.flags:  # It fills a gap, and replaces nothing.
            return [result]
        key = (result.record.topic, result.record.device)
        if result.record.form == "opaque":  # Such as "offline", which must not overtake a reading.
            devices = [each for (topic, _), each in self._devices.items() if topic == key[0]]
            return [*self._release(devices), result]
        device = self._devices.pop(key, None)
        self._size -= device.size if device else 0
        self._devices[key] = device = device or _Device()
        out = self._judge(device, result)
        self._size += device.size
        while self._size > KEPT_BYTES:
            _, idlest = self._devices.popitem(last=False)
            self._size -= idlest.size
            out += idlest.release()
        return out

    def tick(self, now_s: float) -> list[Result]:
        """The last messages of the devices that have fallen silent."""
        out: list[Result] = []
        if now_s >= self.deadline_s:
            out = self._release([each for each in self._devices.values() if each.due_s <= now_s])
            self.deadline_s = min((d.due_s for d in self._devices.values()), default=math.inf)
        return out

    def flush(self) -> list[Result]:
        return self.tick(math.inf)

    def _release(self, devices: list[_Device]) -> list[Result]:
        self._size -= sum(device.size for device in devices)
        out = [result for device in devices for result in device.release()]
        self._size += sum(device.size for device in devices)
        return out

    def _judge(self, device: _Device, result: Result) -> list[Result]:
        thinning, arrival = self._thinning, result.record.arrival
        if not result.cells or arrival.stale:
            return [*device.release(), result]
        values = {cell.name: cell.decision.value for cell in result.cells}
        is_change = _is_lost_or_found(values, device.sent)
        # The last fix before a garage is the one that says where the van is.
        before = device.release() if is_change else []
        self._counters.thinned += device.hold(result, values)
        elapsed_s = result.time_s - device.sent_s
        if is_change or result.event or elapsed_s < 0:
            return before + device.release()
        if arrival.clock:
            elapsed_s = max(elapsed_s, arrival.clock.steady_s - device.arrived_s)
        wait_s = 0.0 if thinning.has_moved(device.unsent, device.sent) else thinning.heartbeat
        if elapsed_s >= max(thinning.min_interval, wait_s):
            return device.release()
        if arrival.clock:
            device.due_s = arrival.clock.steady_s + max(thinning.min_interval, wait_s - elapsed_s)
            self.deadline_s = min(self.deadline_s, device.due_s)
        return []


def _is_lost_or_found(values: Values, sent: Values) -> bool:
    return any(
        name not in sent or (sent[name] is None) != (value is None)
        for name, value in values.items()
    )
