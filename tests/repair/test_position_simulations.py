"""Seeded journeys with faults. Each limit is a little above what the repair achieves."""

import random
from statistics import fmean

import pytest
from repair.journeys import HOME, journey, scattered, with_faults

from edge_agent import Cleaner

# Top speed, acceleration, seconds between fixes, and noise in metres.
VEHICLES = {"walk": (1.5, 0.5, 1, 0.3), "car": (25, 3, 1, 1.0), "tracker": (20, 1.5, 5, 3.0)}


def simulate(vehicle, seed):
    """For each fix: its error before and after the repair, and how many fixes it waited for."""
    top_speed, acceleration, every_s, sigma_m = VEHICLES[vehicle]
    truth = scattered(journey(seed, top_speed, acceleration, every_s), sigma_m, seed)
    cleaner, rows = Cleaner("position"), []
    for i, point in enumerate(with_faults(random.Random(seed), truth)):
        for reading in cleaner.push(float(i * every_s), HOME.position(point)):
            errors_m = [abs(HOME.point(p) - truth[len(rows)]) for p in (reading.raw, reading.value)]
            rows.append((*errors_m, i - len(rows)))
    return rows


@pytest.mark.parametrize(
    ("vehicle", "error_left", "missed", "harmed", "wait"),
    [("walk", 0.03, 133, 1, 1.4), ("car", 0.226, 265, 1, 1.34), ("tracker", 0.737, 481, 1, 1.44)],
)
def test_errors_and_delay_stay_within_limits(vehicle, error_left, missed, harmed, wait):
    rows = [row for seed in range(12) for row in simulate(vehicle, seed)]
    faulty = [(before, after) for before, after, _ in rows if before > 3]

    assert sum(after for _, after, _ in rows) <= error_left * sum(before for before, _ in faulty)
    assert sum(after > before / 2 for before, after in faulty) <= missed
    assert sum(after > before + 1 for before, after, _ in rows) <= harmed
    assert fmean(waited for *_, waited in rows) <= wait
