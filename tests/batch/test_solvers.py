"""DP, DPC and UG against the paper's examples, and against slow and obvious versions."""

import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from edge_agent.batch import dynamic, memory
from edge_agent.batch.budget import proper_budget, worth_taking
from edge_agent.batch.dynamic import EPSILON, dp, dpc
from edge_agent.batch.greedy import Greedy, ug
from edge_agent.batch.problem import Budget, Problem, quietly
from edge_agent.repair.constraints import Point
from edge_agent.repair.distribution import speed_change
from edge_agent.repair.gain import log_probability


def solve(solver, problem, budget):
    return solver(problem, Budget(budget, adaptive=False), quietly).moves


def moved(problem, moves):
    return [Point(t, x + move * problem.step) for (t, x), move in zip(problem.points, moves)]


def log_p(problem, moves):
    return log_probability(moved(problem, moves), problem.distribution.log_probability)


def cost(moves):
    return sum(map(abs, moves))


def printed_greedy(problem, budget):
    """Algorithm 1 with no heap: every round scores every move of every point afresh."""
    moves = [0] * len(problem.points)
    while True:
        trials = [
            [*moves[:at], move, *moves[at + 1 :]]
            for at in range(len(moves))
            for move in problem.moves(at).tolist()
            if abs(move) > abs(moves[at])
        ]
        affordable = [trial for trial in trials if cost(trial) <= budget]
        best = max([moves, *affordable], key=lambda trial: round(log_p(problem, trial), 9))
        if best == moves:
            return moves
        moves = best


def test_example_2_has_the_papers_log_probability(example_2):
    assert log_p(example_2, [0] * 7) == pytest.approx(-8.07, abs=0.005)


@pytest.mark.parametrize("solver", [dp, dpc, ug])
def test_example_4_becomes_a_straight_line(solver, example_2):
    repaired = moved(example_2, solve(solver, example_2, 3))

    assert log_p(example_2, solve(solver, example_2, 3)) == pytest.approx(5 * np.log(0.3))
    assert [point.value for point in repaired] == [11, 12, 13, 14, 15, 16, 17]


def test_ug_stops_after_one_repair_when_example_4_has_a_budget_of_2(example_2):
    assert solve(ug, example_2, 2) == [0, 0, -2, 0, 0, 0, 0]


def test_ug_makes_the_gains_of_table_3(example_2):
    assert list(Greedy(example_2, 10).run(quietly)) == pytest.approx([1.46, 0.59], abs=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_dp_finds_the_likeliest_repair_and_of_those_the_cheapest(seed, random_problem):
    problem = random_problem(seed, count=3 + seed % 5)
    every = product(*(range(-reach, reach + 1) for reach in problem.reaches))
    scored = [(round(log_p(problem, moves), 9), -cost(moves)) for moves in every]

    for budget in (0, 1, 3, 100):
        moves = solve(dp, problem, budget)
        best = max(score for score in scored if -score[1] <= budget)
        assert (round(log_p(problem, moves), 9), -cost(moves)) == best


@pytest.mark.parametrize("seed", range(8))
def test_dpc_is_within_its_bound_of_dp_and_neither_overspends(seed, random_problem):
    problem, budget = random_problem(seed, count=60), 5 * seed

    exact, close = solve(dp, problem, budget), solve(dpc, problem, budget)

    best = log_p(problem, exact)
    assert (1 + EPSILON) * best <= log_p(problem, close) <= best + 1e-6
    assert max(cost(exact), cost(close)) <= budget


@pytest.mark.parametrize("seed", range(10))
def test_ug_makes_the_printed_algorithms_repairs_within_its_budget(seed, random_problem):
    problem, budget = random_problem(seed, count=14), seed

    moves = solve(ug, problem, budget)

    assert moves == printed_greedy(problem, budget)
    assert cost(moves) <= budget


def test_arrays_and_single_values_fall_in_the_same_bins_even_on_an_edge(figure_3):
    points = [Point(0, 0.1), Point(1, 0.2), Point(2, 1.3)]
    problem = Problem(points, [40, 2, 2], 4.0, figure_3)

    every = product(*(problem.moves(at).tolist() for at in range(3)))
    expected = [figure_3.index(speed_change(*moved(problem, moves))) for moves in every]

    assert problem.bins(2).ravel().tolist() == expected


def test_the_budget_rule_takes_four_fifths_of_an_exponential_gain():
    best = 1 - np.exp(-np.arange(400) / 50)

    assert best[proper_budget(best, reach=5)] == pytest.approx(0.8, abs=0.02)
    assert proper_budget(best[:50], reach=5) is None


def test_the_budget_rule_draws_no_more_gains_than_it_needs():
    gains = iter([8.0, 4.0, 2.0, 1.0, 0.5, 0.25])

    assert worth_taking(gains) == 3
    assert list(gains) == [0.5, 0.25]


def test_the_fit_lets_repairs_go_on_past_one_outstanding_gain():
    assert worth_taking([20.0, 5.0, 4.5, 4.4, 4.2, 3.9, 3.5, 0.5]) == 7


def test_adaptive_dp_chooses_the_same_budget_however_its_passes_fall(random_problem, monkeypatch):
    problem = random_problem(1, count=150)
    monkeypatch.setattr(dynamic, "NARROWEST_PASS", 1)
    in_strides = dp(problem, Budget(), quietly)
    monkeypatch.setattr(dynamic, "NARROWEST_PASS", 10**6)

    assert in_strides == dp(problem, Budget(), quietly)
    assert 0 < cost(in_strides.moves) <= in_strides.budget < sum(problem.reaches)


@pytest.mark.parametrize("solver", [dp, dpc])
def test_the_memory_asked_for_covers_what_is_used(solver, random_problem, monkeypatch):
    problem, asked = replace(random_problem(0, count=80), reaches=[5] * 80), []
    monkeypatch.setattr(memory, "require", lambda needed, *_: asked.append(needed))

    tracemalloc.start()
    solve(solver, problem, 300)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak <= max(asked) <= 3 * peak
