"""UG and Adaptive-UG: Algorithm 1 and section 5.3.3 of Wang et al. 2023.

The heap holds only each point's best move, which is the only one that could reach the top. An
entry that a neighbour's repair has made stale is left in place, and skipped when it surfaces.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from edge_agent.batch.budget import worth_taking
from edge_agent.batch.problem import Budget, Problem, Solution
from edge_agent.repair.constraints import Point
from edge_agent.repair.gain import best_repair
from edge_agent.repair.method import Progress

SURVEY_SHARE = 0.5  # About this much of the work is finding each point's first offer.


class Offer(NamedTuple):
    """Sorts the largest gain first."""

    minus_gain: float
    at: int
    move: int


def ug(problem: Problem, budget: Budget, progress: Progress) -> Solution:
    greedy = Greedy(problem, budget.most)
    gains = greedy.run(progress)
    count = worth_taking(gains) if budget.adaptive else len(list(gains))
    moves = [0] * len(problem.points)
    for offer in greedy.taken[:count]:
        moves[offer.at] = offer.move
    return Solution(moves, sum(map(abs, moves)) if budget.adaptive else budget.most)


class Greedy:
    def __init__(self, problem: Problem, budget: int) -> None:
        self.taken: list[Offer] = []
        self._problem = problem
        self._left = budget
        self._points = list(problem.points)
        self._spent = [0] * len(problem.points)
        self._offers: dict[int, Offer] = {}
        self._heap: list[Offer] = []

    def run(self, progress: Progress) -> Iterator[float]:
        """Make the best repair that the budget allows, again and again, and yield each gain."""
        count = len(self._points)
        for at in range(count):
            self._make_offer(at)
            progress(SURVEY_SHARE * at / count)
        most_offers = fewest_offers = len(self._offers)
        while self._heap and self._left:
            offer = heapq.heappop(self._heap)
            if self._offers.get(offer.at) is not offer:
                continue
            if abs(offer.move) - self._spent[offer.at] > self._left:
                self._make_offer(offer.at)
                continue
            self._take(offer)
            fewest_offers = min(fewest_offers, len(self._offers))
            progress(1 - (1 - SURVEY_SHARE) * fewest_offers / most_offers)
            yield -offer.minus_gain

    def _take(self, offer: Offer) -> None:
        _, at, move = offer
        self.taken.append(offer)
        self._left -= abs(move) - self._spent[at]
        self._spent[at] = abs(move)
        self._points[at] = Point(self._points[at].time_s, self._moved(at, move))
        for near in range(max(0, at - 2), min(len(self._points), at + 3)):
            self._make_offer(near)

    def _make_offer(self, at: int) -> None:
        """Only a move that takes a point further from its raw value has a gain (equation 8)."""
        points, spent = self._points, self._spent[at]
        sizes = range(spent + 1, min(self._problem.reaches[at], spent + self._left) + 1)
        moves = {self._moved(at, move): move for size in sizes for move in (-size, size)}
        before, after = points[max(0, at - 2) : at], points[at + 1 : at + 3]
        log_p = self._problem.distribution.log_probability
        gain, value = best_repair(before, points[at], after, moves, log_p)
        self._offers.pop(at, None)
        if gain > 0:
            self._offers[at] = Offer(-gain, at, moves[value])
            heapq.heappush(self._heap, self._offers[at])

    def _moved(self, at: int, move: int) -> float:
        return self._problem.points[at].value + move * self._problem.step
