"""Spaces messages evenly, under a rate limit that was stated or has been run into."""

import math

MARGIN = 1.05  # Stay this far below a limit, so that catching up on `SLACK_S` does not break it.
SLACK_S = 0.02
DECREASE = 0.8
LEAST_RATE = 0.5
FIRST_GUESS = 10  # Messages a second, if a limit is met before that many have been seen to pass.
DOUBLING_S = 180  # A limit that was found may have gone, or never have been one.


class Pacer:
    """Multiplicative decrease, from the most that the broker was seen to take in a second.

    >>> pacer = Pacer()
    >>> for _ in range(100):
    ...     pacer.accepted(0.5)
    >>> pacer.slow_down(3.0)
    >>> pacer.rate(3.0), pacer.rate(3.0 + DOUBLING_S)
    (80.0, 160.0)
    """

    def __init__(self, max_rate: float = math.inf) -> None:
        self.next_s = 0.0  # The earliest time for the next message.
        self._max_rate = max_rate
        self._found, self._found_s = math.inf, 0.0
        self._second_ends_s = 0.0
        self._this_second = self._busiest = 0

    def rate(self, now_s: float) -> float:
        doublings = min((now_s - self._found_s) / DOUBLING_S, 64)
        return min(self._max_rate, self._found * math.pow(2, doublings))

    def sent(self, now_s: float) -> None:
        if self._max_rate < math.inf or self._found < math.inf:
            self.next_s = max(self.next_s, now_s - SLACK_S) + MARGIN / self.rate(now_s)

    def accepted(self, now_s: float) -> None:
        if now_s >= self._second_ends_s:
            self._second_ends_s, self._this_second = now_s + 1, 0
        self._this_second += 1
        self._busiest = max(self._busiest, self._this_second)

    def slow_down(self, now_s: float) -> None:
        """A broker that has taken nothing since the last time has some other trouble."""
        if self._busiest:
            rate = self.rate(now_s)
            passed = max(self._busiest, min(FIRST_GUESS, rate / 2))
            self._found, self._found_s = max(LEAST_RATE, DECREASE * min(rate, passed)), now_s
            self._this_second = self._busiest = 0

    def reset(self) -> None:
        self._found = math.inf
