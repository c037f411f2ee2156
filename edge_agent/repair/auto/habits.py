"""How a smooth signal moves, learned from the readings that were kept and never from repairs.

Time is counted in beats: usual intervals, and at least one between any two readings. So lines that
arrive in one transfer are not infinitely fast, and nothing learned depends on the rate.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from edge_agent.repair.auto.precision import first_grain
from edge_agent.repair.method import State
from edge_agent.repair.ring import Ring

RECENT = 200  # Readings, for the limits.
BRISK = 0.97  # The quantile of speeds and accelerations that the limits rest on.
MOVES = 48  # Steps other than zero, for the grain.
FIRST_MOVES = 3  # Fewer could all be real steps, which say nothing about the grain.
REFRESH = 8  # Readings or moves between two sortings of a ring.
VOLATILITY_WEIGHT = 0.1
GRAIN_WEIGHT = 0.2  # Keeps the scale above zero on a quantised sensor that stands still.
MOMENTUM_WEIGHT = 0.02
LEAST_MOMENTUM = -0.5  # That of pure noise, where half of each step is taken back by the next.
LEAST_SCALE = 1e-100


class Course(NamedTuple):
    """Where the signal was last seen, and how it was moving."""

    beat: float
    value: float
    speed: float
    volatility: float  # The recent mean size of a surprise.


class Habits:
    __slots__ = (
        "_accelerations",
        "_brisk",
        "_brisk_until",
        "_carried",
        "_moved",
        "_moves",
        "_seen",
        "_speeds",
        "_squared",
        "grain",
        "momentum",
    )

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._speeds = Ring(RECENT, state.get("speeds", ()))
        self._accelerations = Ring(RECENT, state.get("accelerations", ()))
        self._moves = Ring(MOVES, state.get("moves", ()))
        self._seen, self._moved = len(self._speeds), len(self._moves)
        self._brisk, self._brisk_until = (0.0, 0.0), 0
        self.grain = max(LEAST_SCALE, float(state.get("grain", 0)))
        """The median step, of those that moved at all. On a quiet sensor, its resolution."""
        self.momentum = max(LEAST_MOMENTUM, min(1.0, state.get("momentum", 0.0)))
        """The share of a step that the next one repeats: 1 for a ramp, 0 for a random walk."""
        self._carried, self._squared = self.momentum, 1.0

    def begin(self, beat: float, value: float) -> Course:
        self.grain = max(LEAST_SCALE, first_grain(value))
        return Course(beat, value, 0.0, self.grain)

    def foresee(self, course: Course, beat: float) -> tuple[float, float]:
        """The value expected at a later beat, and the scale of the surprise to expect."""
        then, value, speed, volatility = course
        gap, momentum = beat - then, self.momentum
        scale = volatility + GRAIN_WEIGHT * self.grain
        if gap == 1:
            return value + momentum * speed, scale
        # A random walk spreads as the root of the gap, and a trend in proportion to it.
        trend = max(0.0, momentum)
        drift = momentum * speed * (1 + trend * (gap - 1))
        return value + drift, scale * gap ** ((1 + trend) / 2)

    def agitate(self, course: Course, surprise: float) -> float:
        """The volatility after a surprise, given in scales. At first it is a plain mean."""
        volatility, seen = course.volatility, self._seen + 1
        size = surprise * (volatility + GRAIN_WEIGHT * self.grain)
        weight = VOLATILITY_WEIGHT if seen * VOLATILITY_WEIGHT > 1 else 1 / seen
        return volatility + weight * (size - volatility)

    def follow(self, course: Course, beat: float, value: float, surprise: float) -> Course:
        speed = (value - course.value) / (beat - course.beat)
        return Course(beat, value, speed, self.agitate(course, surprise))

    def learn(self, before: Course, after: Course) -> None:
        gap, speed, earlier = after.beat - before.beat, after.speed, before.speed
        self._seen += 1
        self._speeds.append(abs(speed))
        self._accelerations.append(abs(speed - earlier) / gap)
        if speed:
            self._learn_grain(abs(speed) * (gap if gap <= 2 else math.sqrt(gap)))
        if earlier and gap < 2:
            # A regression of each step on the last, in which no one jump can outweigh the rest.
            unit = max(before.volatility, abs(speed) / 2, abs(earlier) / 2, LEAST_SCALE)
            speed, earlier = speed / unit, earlier / unit
            self._carried += MOMENTUM_WEIGHT * (speed * earlier - self._carried)
            self._squared += MOMENTUM_WEIGHT * (earlier * earlier - self._squared)
            momentum = self._carried / (self._squared + MOMENTUM_WEIGHT)
            self.momentum = max(LEAST_MOMENTUM, min(1.0, momentum))

    def _learn_grain(self, move: float) -> None:
        self._moves.append(move)
        self._moved += 1
        if self._moved < FIRST_MOVES:
            self.grain = max(min(self.grain, move), self.grain / 4, LEAST_SCALE)
        elif self._moved < 2 * REFRESH or self._moved % REFRESH == 0:
            self.grain = max(self._moves.quantile(0.5), LEAST_SCALE)

    def brisk(self) -> tuple[float, float]:
        """A speed and an acceleration that the signal reaches now and then, not just once."""
        if self._seen >= self._brisk_until:
            self._brisk_until = self._seen + min(REFRESH, self._seen)
            share = max(0.0, BRISK - 2 / max(1, len(self._speeds)))
            self._brisk = (
                max(self.grain, self._speeds.quantile(share)),
                max(self.grain, self._accelerations.quantile(share)),
            )
        return self._brisk

    def state(self) -> State:
        rings = {"speeds": self._speeds, "accelerations": self._accelerations, "moves": self._moves}
        short = {name: [float(f"{each:.4g}") for each in ring] for name, ring in rings.items()}
        return {**short, "grain": self.grain, "momentum": self.momentum}
