"""The time between fixes, for a receiver that is faster than its timestamps."""

import math


class Stamps:
    """Spreads fixes that share a timestamp evenly, once two timestamps in a row were shared.

    A 10 Hz receiver logged in whole seconds would otherwise move in no time, and then stand still.

    >>> stamps = Stamps()
    >>> for time_s in (0, 0, 0, 0, 1, 1, 1, 1, 2):
    ...     stamps.observe(time_s)
    >>> [stamps.elapsed_s(interval_s, period_s=1.0) for interval_s in (0.0, 1.0, 5.0)]
    [0.25, 0.25, 4.25]
    """

    __slots__ = ("_count", "_last_count", "_sharing", "_time_s")

    def __init__(self) -> None:
        self._time_s = -math.inf
        self._count = self._last_count = self._sharing = 0

    def observe(self, time_s: float) -> None:
        if time_s != self._time_s:
            self._sharing = min(self._count, self._last_count)
            self._time_s, self._count, self._last_count = time_s, 0, self._count
        self._count += 1

    def elapsed_s(self, interval_s: float, period_s: float) -> float:
        """The time between two consecutive fixes whose timestamps are `interval_s` apart."""
        if self._sharing < 2:
            return interval_s
        return period_s / self._sharing + max(0.0, interval_s - period_s)
