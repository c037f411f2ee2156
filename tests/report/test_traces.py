import random

import numpy as np
import pytest
from files.command import save

from edge_agent.files import Hints, open_recording
from edge_agent.files.input_file import open_input
from edge_agent.pipeline import Rules
from edge_agent.repair.decision import Decision
from edge_agent.repair.settings import Settings
from edge_agent.report.traces import NTH, ORDINAL, OUTAGE, SIZE, WAIT, Trace, collect
from edge_agent.schema.spec import FieldSpec


def trace_of(raws, repairs=(), kind="smooth"):
    trace, repairs = Trace(FieldSpec("x", Settings(kind))), dict(repairs)
    for n, raw in enumerate(raws):
        trace.add(n, Decision(n, raw, repairs.get(n, raw), "speed" if n in repairs else None))
    return trace


@pytest.mark.parametrize("seed", range(5))
def test_thinning_keeps_every_repair_and_every_spike_that_passed(seed):
    draw = random.Random(seed)
    raws = [draw.gauss(0, 1) for _ in range(20_000)]
    passed = {n + draw.randrange(500): draw.choice((-9, 9)) for n in range(0, 20_000, 1000)}
    repairs = {n: raws[n] + 0.01 for n in draw.sample(range(20_000), 100) if n not in passed}
    trace = trace_of([passed.get(n, raw) for n, raw in enumerate(raws)], repairs)

    for most in (5000, 900, 400):
        trace.thin(most)

        assert most / 3 < len(trace) <= most
        assert {0, 19_999, *passed, *repairs} <= set(trace.points[:, ORDINAL])


def test_of_too_many_repairs_the_largest_of_each_stretch_stays():
    raws = [float(n % 7) for n in range(5000)]
    trace = trace_of(raws, {n: raw + (2 if n == 2502 else 0.1) for n, raw in enumerate(raws)})

    trace.thin(100)

    assert len(trace) <= 100
    assert 2502 in trace.points[:, ORDINAL]


def test_a_track_keeps_its_extremes_on_both_axes():
    fixes = [(48.0, 11.0)] * 5000
    fixes[1234], fixes[1236] = (48.1, 11.0), (48.0, 10.9)
    trace = trace_of(fixes, kind="position")

    trace.thin(50)

    assert {(48.1, 11.0), (48.0, 10.9)} <= set(map(tuple, trace.raw))


def test_a_run_peaks_at_its_largest_repair_and_a_withheld_value_counts_from_the_last_good_one():
    trace = trace_of([20, 25, 20, 60, 900, np.nan], {1: 20, 3: 20, 4: None, 5: None})

    assert np.array(trace.runs()).T.tolist() == [[1, 1, 1], [3, 5, 4]]
    assert trace.points[trace.having(SIZE), SIZE].tolist() == [5, 40, 880, 0]


def test_thinning_neither_joins_runs_nor_shortens_them():
    trace = trace_of([90] * 9000, {n: None for n in range(9000) if n % 3000 != 1234})

    trace.thin(100)

    assert trace.points[trace.runs().last[[0, -1]], NTH].tolist() == [1234, 1765]
    assert len(trace.runs().last) == 4


def test_thinning_keeps_a_lone_suspect_wait_and_outage():
    trace = Trace(FieldSpec("x", Settings()))
    for n in range(9000):
        time_s, flags = n + 100 * (n >= 7007), ("unconfirmed",) * (n == 1001)
        trace.add(time_s, Decision(time_s, 20, 20, flags=flags), held_s=5 if n == 4004 else 0.2)

    trace.thin(50)

    kept = [trace.points[trace.having(column), ORDINAL].tolist() for column in (NTH, WAIT, OUTAGE)]
    assert kept == [[1001], [4004], [7007]]


def test_an_angle_s_repair_is_measured_the_short_way_round():
    assert trace_of([350], {0: 10}, kind="angle").points[0, SIZE] == 20


def test_long_fields_share_the_page_s_room_and_short_ones_stay_whole(tmp_path):
    rows = [f"{n},{-127 if n == 777 else 20},40,{1000 if n < 50 else ''}" for n in range(3000)]

    with open_input(str(save(tmp_path, ["time,temp,hum,pressure", *rows]))) as source:
        traces = collect(open_recording(source, Rules(), Hints()), 500)

    temp, hum, pressure = traces.values()
    assert len(temp) + len(hum) + len(pressure) <= 500
    assert (temp.readings, hum.readings, len(pressure)) == (3000, 3000, 50)
    assert np.diff(hum.points[:-1, ORDINAL]).std() == 0  # Evenly, up to the end.
    assert temp.raw[temp.having(SIZE)].tolist() == [[-127]]
