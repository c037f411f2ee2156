"""Each field's readings and repairs, kept for the page in bounded memory.

Invariant: however far a trace is thinned, every stretch of it keeps its highest and lowest value,
raw and cleaned, and its largest repair. So a spike stays in the picture.
"""

import heapq
import math
from array import array
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_agent.files.recording import Recording
from edge_agent.formats.encoder import finite
from edge_agent.repair.decision import Decision
from edge_agent.repair.position.plane import distance_m
from edge_agent.schema.spec import FieldKey

Floats = NDArray[np.float64]

MOST_POINTS = 1_200_000  # In the whole page: a field of a million readings is kept whole.
THINNED_SHARE = 0.75  # Of that, after thinning, so that it is seldom needed.
LEAST_STRETCH = 8  # Readings. A shorter stretch would be nearly all extremes.
MOST_LARGEST = 10
MOST_CODES = 256  # Different raw values that are counted, in search of a sensor's error codes.

# A point's columns. The raw value follows, then the cleaned one: two columns each for a position.
ORDINAL, TIME, REASON, SIZE, VALUES = range(5)


class Repair(NamedTuple):
    size: float  # How far the raw value lay from the cleaned one, or from the last one published.
    ordinal: int
    time_s: float
    raw: Any  # None if it was no number.
    value: Any  # None if it was withheld.
    reason: str


class Trace:
    def __init__(self, is_position: bool = False, is_angle: bool = False) -> None:
        self.is_position = is_position
        self._is_angle = is_angle
        self.readings = 0
        self.reasons: list[str] = []  # The REASON column counts from 1 along these.
        self.codes: Counter[float] = Counter()  # The raw values that were repaired.
        self._largest: list[Repair] = []  # A heap.
        self._blank = (math.nan,) * (2 if self.is_position else 1)
        self._width = VALUES + 2 * len(self._blank)
        self._flat = array("d")
        self._stretch = LEAST_STRETCH
        self._published: Any = None

    def __len__(self) -> int:
        return len(self._flat) // self._width

    @property
    def points(self) -> Floats:
        """A row for each reading that is kept. NaN stands for no value."""
        return np.frombuffer(self._flat).reshape(-1, self._width)

    @property
    def raw(self) -> Floats:
        return self.points[:, VALUES : VALUES + len(self._blank)]

    @property
    def cleaned(self) -> Floats:
        return self.points[:, VALUES + len(self._blank) :]

    @property
    def largest(self) -> list[Repair]:
        return sorted(self._largest, key=lambda repair: (-repair.size, repair.ordinal))

    def add(self, time_s: float, decision: Decision) -> None:
        raw, value, reason, size = decision.raw, decision.value, 0, 0.0
        if decision.reason:
            # Where a receiver thinks it is without a fix is no place to draw a line to.
            raw = None if decision.reason == "no_fix" else finite(raw)
            size = self._distance(raw, self._published if value is None else value)
            reason = self._note(Repair(size, self.readings, time_s, raw, value, decision.reason))
        if value is not None:
            self._published = value
        point = (self.readings, time_s, reason, size, *self._axes(raw), *self._axes(value))
        self._flat.extend(point)
        self.readings += 1

    def _axes(self, value: Any) -> Iterable[float]:
        return self._blank if value is None else value if self.is_position else (value,)

    def _distance(self, raw: Any, value: Any) -> float:
        if raw is None or value is None:
            return 0.0
        if self.is_position:
            return distance_m(raw, value)
        return abs(math.remainder(raw - value, 360) if self._is_angle else float(raw - value))

    def _note(self, repair: Repair) -> int:
        heapq.heappush(self._largest, repair)
        if len(self._largest) > MOST_LARGEST:
            heapq.heappop(self._largest)
        is_number = repair.raw is not None and not self.is_position
        if is_number and (repair.raw in self.codes or len(self.codes) < MOST_CODES):
            self.codes[repair.raw] += 1
        if repair.reason not in self.reasons:
            self.reasons.append(repair.reason)
        return 1 + self.reasons.index(repair.reason)

    def thin(self, most: int) -> None:
        """Keep at most `most` points, or else one stretch's. All repairs stay if there is room."""
        points = self.points
        repaired = points[:, REASON] > 0
        keep = self._extremes(points) | (repaired & (repaired.sum() <= most // 2))
        self._flat = array("d", points[keep].tobytes())
        if len(self) > most and self._stretch < self.readings:
            self._stretch *= 2
            self.thin(most)

    def _extremes(self, points: Floats) -> NDArray[np.bool_]:
        stretches = points[:, ORDINAL] // self._stretch
        starts = np.flatnonzero(np.diff(stretches, prepend=-1))
        lengths = np.diff(starts, append=len(points))
        keep = np.zeros(len(points), dtype=np.bool_)
        keep[[0, -1]] = True
        sizes = np.where(points[:, REASON] > 0, points[:, SIZE], np.nan)
        values = [(each, pick) for each in points.T[VALUES:] for pick in (np.fmin, np.fmax)]
        for column, pick in [(sizes, np.fmax), *values]:
            ties = np.flatnonzero(column == np.repeat(pick.reduceat(column, starts), lengths))
            keep[ties[np.diff(stretches[ties], prepend=-1) > 0]] = True
        return keep


def collect(recording: Recording, most_points: int = MOST_POINTS) -> dict[FieldKey, Trace]:
    """Repair the recording, and keep a trace of each field that its tally knows."""
    traces: dict[FieldKey, Trace] = {}
    points = 0
    for result in recording.results():
        message = result.record
        for cell in result.cells:
            key, is_position = (message.topic, message.device, cell.name), len(cell.keys) == 2
            trace = traces.get(key)
            if trace is None and key in recording.tally.fields:
                trace = traces[key] = Trace(is_position, cell.spec.kind == "angle")
            if trace is not None and trace.is_position == is_position:
                trace.add(result.time_s, cell.decision)
                points += 1
        if points > most_points:
            points = _make_room(list(traces.values()), int(THINNED_SHARE * most_points))
    for trace in traces.values():
        if len(trace) < trace.readings:  # Its end would otherwise look noisier than the rest.
            trace.thin(len(trace))
    return traces


def _make_room(traces: list[Trace], room: int) -> int:
    """Short traces stay whole, and the long ones share what is left. Returns the points kept."""
    for done, trace in enumerate(sorted(traces, key=len)):
        share = room // (len(traces) - done)
        if len(trace) > share:
            trace.thin(share)
        room -= len(trace)
    return sum(map(len, traces))
