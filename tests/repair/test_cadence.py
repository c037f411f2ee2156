"""How long a pause must be to change what the repair does."""

import pytest
from signals import calm, clean

from edge_agent import Cleaner


@pytest.mark.parametrize(
    ("every", "pause_s", "value"),
    [(10, 60, 20.0), (10, 120, None), (0.01, 0.7, 20.0), (0.01, 1.5, None)],
)
def test_the_last_good_value_stands_in_after_a_few_lost_readings_but_not_after_a_gap(
    every, pause_s, value
):
    times = [every * i for i in range(60)]

    readings = clean(
        [20.0] * 60 + [-127], times=[*times, times[-1] + pause_s], quantity="temperature"
    )

    assert readings[-1].value == value


def test_a_fast_sensors_suspect_outwaits_a_busy_machine():
    cleaner = Cleaner()
    for i, value in enumerate([*calm(20, 100), 60.0]):
        cleaner.push(i / 100, value)

    assert cleaner.tick(1.7) == []
    assert [r.raw for r in cleaner.tick(2.5)] == [60.0]
