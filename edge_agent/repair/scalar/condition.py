"""Tells when a sensor has frozen, or has begun to scatter, by what is usual for that sensor."""

import math
from collections.abc import Mapping
from typing import Any

from edge_agent.repair.decision import Strength
from edge_agent.repair.method import State
from edge_agent.repair.sample import Sample
from edge_agent.repair.scalar import params

_LEARNED = ("moves", "longest", "jitter", "baseline", "low", "high")


class Condition:
    def __init__(self, state: Mapping[str, Any]) -> None:
        saved = state.get("condition", {})
        self.moves = int(saved.get("moves", 0))
        self.longest = float(saved.get("longest", 0))  # Standstill, in readings.
        self.jitter = float(saved.get("jitter", 0))  # The share of moves that reverse.
        self.baseline = float(saved.get("baseline", 0))  # The long-term median size of a move.
        self.low, self.high = float(saved.get("low", 0)), float(saved.get("high", 0))
        self._value, self._since_s, self._repeats = math.nan, 0.0, 0
        self._move = self._wild = 0.0

    def observe(self, sample: Sample[float], is_shifted: bool) -> None:
        """Flag the sample `stuck` or `noisy`, or withhold it, if it is so."""
        move, before = sample.raw - self._value, self._move
        if not move:
            self._repeats += 1
            if self._repeats >= params.STUCK_READINGS:
                self._judge_standstill(sample, is_shifted)
            return
        if self._repeats > self.longest:  # Once it is known, one fault may not teach too much.
            most = 2 * self.longest + 1 if self.moves >= params.KNOWN_MOVES else math.inf
            self.longest = min(self._repeats, most)
        self._value, self._since_s, self._repeats, self._move = sample.raw, sample.time_s, 0, move
        self.moves += 1
        if self.moves < params.KNOWN_MOVES or not self.moves % params.SAMPLED_MOVE:
            self._learn(sample.raw, move, before)
        if move * before < 0.0 and abs(move) > params.WILD * self.baseline < abs(before):
            self._wild += 1.0
        if self._wild:
            if self._wild > params.NOISY and self.moves >= params.KNOWN_MOVES:
                sample.flag("noisy")
            self._wild = self._wild * params.NOISY_FADE if self._wild > 0.01 else 0.0

    def _learn(self, value: float, move: float, before: float) -> None:
        if math.isnan(move):  # The first reading.
            return
        if not self.baseline:
            self.baseline, self.low, self.high = abs(move), value, value
        # A median that needs no memory: each move pushes it up or down by a share.
        push = 1 + max(params.BASELINE_WEIGHT, 1 / self.moves)
        self.baseline *= push if abs(move) > self.baseline else 1 / push
        self.jitter += params.JITTER_WEIGHT * ((move * before < 0) - self.jitter)
        self.low, self.high = min(self.low, value), max(self.high, value)

    def _judge_standstill(self, sample: Sample[float], is_shifted: bool) -> None:
        """Nothing stands as still as a true 0. Ice, fog and a full tank do so at an extreme."""
        value, repeats, lasted_s = sample.raw, self._repeats, sample.time_s - self._since_s
        if not value or self.moves < params.KNOWN_MOVES:
            return
        is_long = repeats >= max(params.DEAD_READINGS, params.DEAD * self.longest)
        is_odd = repeats >= params.STUCK * self.longest
        is_extreme = min(value - self.low, self.high - value) <= params.EXTREME * self.baseline
        cannot_rest = (
            self.jitter > params.JITTER and self.longest <= params.LIVELY and not is_extreme
        )
        if is_long and lasted_s >= params.DEAD_S and (is_shifted or cannot_rest):
            sample.withhold("stuck")
            sample.strength = Strength.PROBABLE
        elif lasted_s >= params.STUCK_S and (is_long or (is_odd and not is_extreme)):
            sample.flag("stuck")

    def accept(self) -> None:
        self.longest, self._wild = max(self.longest, self._repeats), 0.0

    def state(self) -> State:
        return {"condition": {name: getattr(self, name) for name in _LEARNED}}
