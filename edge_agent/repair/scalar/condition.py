"""Tells when a sensor has frozen, or has begun to scatter, by what is usual for that sensor."""

import math
from collections.abc import Mapping
from typing import Any

from edge_agent.repair.decision import Strength
from edge_agent.repair.method import State
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar import params


class Condition:
    __slots__ = (
        "_baseline",
        "_high",
        "_jitter",
        "_longest",
        "_low",
        "_move",
        "_moves",
        "_repeats",
        "_since_s",
        "_value",
        "_wild",
    )

    def __init__(self, state: Mapping[str, Any]) -> None:
        saved = state.get("condition", (0, 0, 0, 0, 0, 0))
        self._moves, self._longest, self._jitter, self._baseline, self._low, self._high = map(
            float, saved
        )
        self._value, self._since_s, self._repeats = math.nan, 0.0, 0
        self._move = self._wild = 0.0

    def observe(self, sample: Sample[float], is_shifted: bool) -> None:
        """Flag the sample `stuck` or `noisy`, or withhold it, if it is so."""
        value = sample.raw
        if value == self._value:
            self._repeats += 1
            if self._repeats >= params.STUCK_READINGS:
                self._judge_standstill(sample, is_shifted)
            return
        if self._repeats > self._longest:
            is_known = self._moves >= params.KNOWN_MOVES  # Then one fault may not teach too much.
            self._longest = min(self._repeats, 2 * self._longest + 1) if is_known else self._repeats
        move, before = value - self._value, self._move
        self._value, self._since_s, self._repeats = value, sample.time_s, 0
        if move != move:  # The first reading.
            return
        self._move, size = move, abs(move)
        self._moves += 1
        if self._moves == 1:
            self._baseline, self._low, self._high = size, value, value
        # A quantile that needs no memory: each move pushes it up or down by a fixed share.
        weight = (
            2 / self._moves if self._moves * params.BASELINE_WEIGHT < 2 else params.BASELINE_WEIGHT
        )
        self._baseline *= (
            1 + weight * params.BASELINE
            if size > self._baseline
            else 1 / (1 + weight * (1 - params.BASELINE))
        )
        if value < self._low:
            self._low = value
        elif value > self._high:
            self._high = value
        self._wild *= params.NOISY_FADE
        self._jitter -= params.JITTER_WEIGHT * self._jitter
        if move * before < 0:
            self._jitter += params.JITTER_WEIGHT
            if size > params.WILD * self._baseline < abs(before):
                self._wild += 1
        if self._wild > params.NOISY and self._moves >= params.KNOWN_MOVES:
            sample.flag("noisy")

    def _judge_standstill(self, sample: Sample[float], is_shifted: bool) -> None:
        """Nothing stands as still as a true 0. Ice, fog and a full tank do so at an extreme."""
        value, repeats, lasted_s = sample.raw, self._repeats, sample.time_s - self._since_s
        if not value or self._moves < params.KNOWN_MOVES:
            return
        is_long = repeats >= max(params.DEAD_READINGS, params.DEAD * self._longest)
        is_extreme = min(value - self._low, self._high - value) <= params.EXTREME * self._baseline
        is_lively = self._jitter > params.JITTER and self._longest <= params.LIVELY
        if is_long and lasted_s >= params.DEAD_S and (is_shifted or (is_lively and not is_extreme)):
            sample.withhold("stuck")
            sample.strength = Strength.PROBABLE
        elif repeats >= params.STUCK * self._longest and lasted_s >= params.STUCK_S:
            sample.flag("stuck")

    def accept(self) -> None:
        self._longest, self._wild = max(self._longest, self._repeats), 0.0

    def state(self) -> State:
        saved = self._moves, self._longest, self._jitter, self._baseline, self._low, self._high
        return {"condition": list(saved)}
