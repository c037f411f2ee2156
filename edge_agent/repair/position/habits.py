"""What is normal for one receiver, learned from how far its fixes miss dead reckoning."""

import math
from collections.abc import Mapping
from typing import Any

from edge_agent.repair.constraints import Interval
from edge_agent.repair.method import State
from edge_agent.repair.ring import Ring
from edge_agent.repair.settings import Settings

# The lower ends, a steady walk and 7 cm, keep a parked receiver from learning that nothing moves.
WANDER = Interval(0.01, 1e3)
NOISE = Interval(0.005, 1e6)
FIRST_WANDER, FIRST_NOISE = 1.0, 9.0  # Before anything is learned: a car with a cheap receiver.
LEARNING_RATE = 0.05  # Remembers some twenty fixes, since a motorway turns into a town quickly.
LARGEST_LESSON = 2.7  # In usual misses. A wild fix teaches no more than a miss of this size.
PACE_RISE = 0.2  # The pace follows a rise in speed within a few fixes,
PACE_FALL = 0.002  # and outlasts a stop of some hundreds.
WALK_M_S = 1.0  # Added to the pace: anything may move off at a walk.

SUSPECT_SIGMAS = 5.5  # Real misses have heavy tails; fewer than this would hold every corner.
LEAST_MISS_M = 3.0  # A healthy receiver corrects itself by this much.
# Any vehicle may do this, whatever it has done so far: pull away briskly, up to motorway speed.
FREE_ACCELERATION_M_S2 = 2.0
FREE_SPEED_M_S = 30.0
FREE_TURN_RAD_S = 0.06  # It may also turn, a little faster than an aircraft's standard 3°/s.

ERROR_RANGES = 16  # The fixes whose accuracy is remembered.
GOOD_RANGE_SHARE = 0.25  # Low, because most of a phone's fixes may come from cell towers.


class Habits:
    """`wander` is the growth of the velocity's variance, in m²/s³, and `noise` the variance of a
    fix, in m²; both are per axis. `pace_m_s` is the speed of the faster recent stretches."""

    __slots__ = ("_last_miss", "_lessons", "_ranges", "_settings", "noise", "pace_m_s", "wander")

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.wander, self.noise = FIRST_WANDER, FIRST_NOISE
        self.pace_m_s = 0.0
        self._lessons = 0
        self._last_miss = 0j
        self._ranges = Ring(ERROR_RANGES)

    def learn(self, miss: complex, spread: float, speed_m_s: float) -> None:
        """Take the miss of an observed fix, for which a variance of `spread` was expected.

        Large misses raise both variances. Misses that keep their direction mean that the filter
        lags, and favour `wander`; misses that alternate favour `noise`.
        """
        miss /= max(math.sqrt(2 * spread), abs(miss) / LARGEST_LESSON)
        excess = abs(miss) ** 2 - 1
        lag = (miss * self._last_miss.conjugate()).real
        self._last_miss = miss
        self._lessons += 1
        rate = max(LEARNING_RATE, 2 / (self._lessons + 4))  # The first fixes count for more.
        self.wander = _scaled(self.wander, rate * (excess + lag), WANDER)
        self.noise = _scaled(self.noise, rate * (excess - lag), NOISE)
        gain_m_s = speed_m_s - self.pace_m_s
        self.pace_m_s += gain_m_s * (PACE_RISE if gain_m_s > 0 else PACE_FALL)

    def learn_error_range(self, error_range_m: float) -> None:
        self._ranges.append(error_range_m)

    @property
    def error_range_m(self) -> float:
        """The accuracy of a good fix: as stated, or as the fixes say, or else 0."""
        return self._settings.error_range or self._ranges.quantile(GOOD_RANGE_SHARE)

    @property
    def top_speed_m_s(self) -> float:
        """Any faster is unusual, though not impossible."""
        return self.pace_m_s + WALK_M_S

    def leeway_m(self, elapsed_s: float) -> float:
        """How far from dead reckoning an ordinary manoeuvre leads in this time.

        It is a·t², not half of it, since the velocity reckoned with is already half a step old.
        """
        stated, pace_m_s = self._settings, self.pace_m_s
        speed = stated.speed.high if stated.speed else max(FREE_SPEED_M_S, pace_m_s)
        acceleration = max(FREE_ACCELERATION_M_S2, FREE_TURN_RAD_S * pace_m_s)
        if stated.acceleration:
            acceleration = stated.acceleration.high
        return elapsed_s * min(acceleration * elapsed_s, 2 * speed)  # At most, it turns right back.

    def tolerance_m(self, spread: float, elapsed_s: float) -> float:
        """The largest miss that raises no suspicion."""
        return max(LEAST_MISS_M, SUSPECT_SIGMAS * math.sqrt(spread), self.leeway_m(elapsed_s))

    def state(self) -> State:
        return {
            "wander": self.wander,
            "noise": self.noise,
            "pace_m_s": self.pace_m_s,
            "lessons": self._lessons,
            "error_ranges_m": list(self._ranges),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Raises KeyError, TypeError or ValueError, and changes nothing, if `state` is damaged."""
        learned = [float(state[key]) for key in ("wander", "noise", "pace_m_s", "lessons")]
        ranges_m = [float(range_m) for range_m in state["error_ranges_m"]]
        if not all(0 <= number < math.inf for number in learned + ranges_m):
            raise ValueError("what a track has learned must be finite and not negative")
        wander, noise, self.pace_m_s, lessons = learned
        self.wander, self.noise = WANDER.clamp(wander), NOISE.clamp(noise)
        self._lessons, self._ranges = int(lessons), Ring(ERROR_RANGES, ranges_m)


def _scaled(variance: float, exponent: float, limits: Interval) -> float:
    return min(max(variance * math.exp(min(exponent, 1.0)), limits.low), limits.high)
