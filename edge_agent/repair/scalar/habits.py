"""How a smooth signal moves, learned from the readings that were kept and never from repairs.

Time is counted in beats: usual intervals, and at least one between any two readings. So lines that
arrive in one transfer are not infinitely fast, and nothing learned depends on the rate.
"""

import math
from collections.abc import Mapping, Sequence
from operator import sub
from typing import Any

from edge_agent.repair.method import State
from edge_agent.repair.ring import Ring
from edge_agent.repair.scalar.quantisation import first_grain

STRETCH = 16  # Readings that are learned from together.
PEAKS = 12  # Stretches whose highest speed and acceleration are remembered.
BRISK = 0.75  # The quantile of those peaks that the limits rest on.
MOVES = 48  # Steps other than zero, for the grain.
FIRST_MOVES = 3  # Fewer could all be real steps, which say nothing about the grain.
YOUTH = 12  # Readings. Fewer say too little about the noise to judge a suspect by.
VOLATILITY_WEIGHT = 0.1
GRAIN_WEIGHT = 0.25  # Keeps the scale above zero on a quantised sensor that stands still.
MOMENTUM_WEIGHT = 0.02  # Of one reading.
LEAST_MOMENTUM = -0.5  # That of pure noise, where the next step takes back half of this one.
LEAST_GRAIN = 1e-50  # With values below 1e100, no ratio can overflow.

Course = tuple[float, float, float, float]
"""The beat and value last seen, the speed then, and the volatility: a recent mean of the misses."""


class Habits:
    __slots__ = (
        "_accelerations",
        "_floor",
        "_moves",
        "_seen",
        "_speeds",
        "_weight",
        "brisk_acceleration",
        "brisk_speed",
        "grain",
        "momentum",
    )

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._speeds = Ring(PEAKS, state.get("speeds", ()))
        self._accelerations = Ring(PEAKS, state.get("accelerations", ()))
        self._moves = Ring(MOVES, state.get("moves", ()))
        self._seen = abs(int(state.get("seen", 0)))
        self.momentum = max(LEAST_MOMENTUM, min(1.0, float(state.get("momentum", 0))))
        """The share of a step that the next one repeats: 1 for a ramp, 0 for a random walk."""
        self.grain = float(state.get("grain", 0))
        """The median step, of those that moved at all. On a quiet sensor, its resolution."""
        self._derive()

    def _derive(self) -> None:
        self.grain = grain = max(LEAST_GRAIN, self.grain)
        self._floor = GRAIN_WEIGHT * grain
        self._weight = max(VOLATILITY_WEIGHT, 1 / (self._seen + 1))  # At first, a plain mean.
        self.brisk_speed = max(grain, self._speeds.recurring(BRISK))
        self.brisk_acceleration = self._accelerations.recurring(BRISK)

    @property
    def stretch(self) -> int:
        """How many readings to learn from next. The first ones cannot wait for company."""
        return min(STRETCH, 1 + self._seen // 4)

    @property
    def is_young(self) -> bool:
        return self._seen < YOUTH

    def begin(self, beat: float, value: float) -> Course:
        self.grain = first_grain(value)
        self._derive()
        return beat, value, 0.0, self.grain

    def widen(self, course: Course, ahead: Sequence[float]) -> Course:
        """The course, at least as volatile as the readings ahead are, errors aside."""
        steps = sorted(map(abs, map(sub, [*ahead, course[1]], [course[1], *ahead])))
        calmer = steps[(len(steps) - 1) // 3]  # In noise, about half the mean step.
        return (*course[:3], max(course[3], 2 * calmer))

    def scale(self, course: Course) -> float:
        """The size of miss to expect one beat on."""
        return course[3] + self._floor

    def follow(self, course: Course, beat: float, value: float) -> tuple[float, float, Course]:
        """A reading's surprise, which is its miss in scales; the scale; and the course after it.

        The miss is the speed change, with the old speed weighted by the momentum.
        """
        then, last, speed, volatility = course
        gap, step, scale = beat - then, value - last, volatility + self._floor
        if gap == 1.0:
            miss = abs(step - self.momentum * speed)
            return (
                miss / scale,
                scale,
                (beat, value, step, volatility + self._weight * (miss - volatility)),
            )
        # A random walk spreads as the root of the gap, and a trend in proportion to it.
        trend = self.momentum if self.momentum > 0.0 else 0.0
        spread = gap ** (0.5 + 0.5 * trend)
        miss = abs(step - self.momentum * speed * (1.0 + trend * (gap - 1.0))) / spread
        volatility += self._weight * (miss - volatility)
        return miss / scale, scale * spread, (beat, value, step / gap, volatility)

    def learn(self, speeds: Sequence[float], moves: Sequence[float]) -> None:
        """From a stretch: its speeds, after the one before it, and the sizes of its moves."""
        earlier, later = speeds[:-1], speeds[1:]
        self._seen += len(later)
        self._speeds.append(max(map(abs, later)))
        self._accelerations.append(max(map(abs, map(sub, later, earlier))))
        if moves:
            self._learn_grain(moves)
        if size := math.hypot(*earlier, *later):
            # Each stretch gives its own correlation, so that no one jump outweighs the rest.
            unlike = math.dist(earlier, later) / size
            self.momentum += MOMENTUM_WEIGHT * len(later) * (1 - unlike**2 - self.momentum)
            self.momentum = max(LEAST_MOMENTUM, self.momentum)
        self._derive()

    def calm(self, course: Course, speeds: Sequence[float]) -> Course:
        """A step is over once it has been taken. Only further movement keeps the volatility up."""
        most = max(self.brisk_speed, *sorted(map(abs, speeds))[-2:-1])
        return (*course[:3], most) if course[3] > most else course

    def _learn_grain(self, moves: Sequence[float]) -> None:
        self._moves.extend(moves)
        if len(self._moves) >= FIRST_MOVES:
            self.grain = self._moves.quantile(0.5)
        else:
            self.grain = max(min(self.grain, *moves), self.grain / 4)

    def state(self) -> State:
        rings = {"speeds": self._speeds, "accelerations": self._accelerations, "moves": self._moves}
        short = {name: [float(f"{each:.4g}") for each in ring] for name, ring in rings.items()}
        return {**short, "seen": self._seen, "grain": self.grain, "momentum": self.momentum}
