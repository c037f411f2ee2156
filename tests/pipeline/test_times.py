"""Clocks that jump, reset or lie must neither cause a repair nor stall a channel."""

from datetime import timezone
from itertools import pairwise

import pytest
from flow import NOON, Flow, repairs, rule

RAMP = [round(20 + i / 10, 1) for i in range(60)]


def send(own_time, *rules):
    """A ramp with a spike at 50, stamped by `own_time(index, true time)`."""
    values = [27 if i == 50 else value for i, value in enumerate(RAMP)]
    payloads = [{"time": own_time(i, NOON + 10 * (i + 1)), "temp": v} for i, v in enumerate(values)]
    return Flow(*rules).send(*payloads)


@pytest.mark.parametrize("step_s", [-86_400, 86_400])
def test_a_step_of_the_wall_clock_causes_no_repair(step_s):
    flow = Flow(rule(speed=0.011))
    before = flow.send(*RAMP[:30])
    flow.wall_s += step_s

    messages = before + flow.all(*RAMP[30:])

    assert repairs(messages) == {}
    assert messages[30]["qc"]["time"] - messages[29]["qc"]["time"] == step_s + 10


@pytest.mark.parametrize(
    "own_time",
    [
        lambda i, now: 10_000 * i,
        lambda i, now: "yesterday",
        lambda i, now: now + 1e9 * (i == 30),
        lambda i, now: now + 1e9 * (i == 0),
        lambda i, now: now - 3600 * (i >= 30),
        lambda i, now: now + 3600 * (i >= 30),
        lambda i, now: now if i < 30 else 10 * (i - 30),
    ],
    ids=[
        "an uptime",
        "unreadable",
        "once in the far future",
        "first in the far future",
        "summer time ends",
        "summer time begins",
        "reset",
    ],
)
def test_a_bad_clock_gives_way_to_arrival_times_and_says_so_once(own_time, caplog):
    messages = send(own_time, rule(speed=0.011))

    assert [each["temp"] for each in messages] == RAMP
    assert [each["qc"]["time"] for each in messages] == [NOON + 10 * i for i in range(1, 61)]
    assert caplog.text.count("the payload's time") == 1


def test_a_backlog_keeps_its_own_times():
    payloads = [{"time": NOON - 600 * (60 - i), "temp": value} for i, value in enumerate(RAMP)]

    messages = Flow().all(*payloads, every=0.001)

    assert [each["qc"]["time"] for each in messages] == [each["time"] for each in payloads]
    assert repairs(messages) == {}


def test_a_late_message_is_marked_unless_it_was_waited_for():
    order = [*range(20), 21, 20, *range(22, 30)]
    payloads = [{"time": NOON + 10 * i, "temp": RAMP[i]} for i in order]

    prompt, patient = Flow().all(*payloads), Flow(rule(max_lateness=25)).all(*payloads)

    assert [i for i, each in enumerate(prompt) if each["qc"].get("flags") == ["late"]] == [21]
    assert all(a["time"] < b["time"] and "flags" not in b["qc"] for a, b in pairwise(patient))


def test_a_clock_that_stands_still_divides_nothing_by_zero():
    assert [each["temp"] for each in send(lambda i, now: NOON)][:50] == RAMP[:50]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time", "25.12.2026 12:00:10"),
        ("time", "2026/12/25 12:00:10"),
        ("Timestamp", "25 Dec 2026 12:00:10 PM"),
        ("Date,Time", "2026-12-25,12:00:10"),
        ("Time (GMT-04:00)", "2026-12-25 08:00:10"),
        ("Date,Time [Europe/Berlin]", "25.12.2026,13:00:10"),
        ("time", "12/25/2026 12:00:10"),
        ("time", "25.12.26 12:00:10"),
        ("time", "26-12-25 12:00:10"),
        ("Datum,Zeit", "25/12/26,12:00:10"),
        ("date", "2026-12-25 12:00:10"),
        ("last_changed", "2026-12-25T12:00:10Z"),
    ],
)
def test_a_live_row_is_timed_as_in_a_file(header, cells):
    (message,) = Flow(timezone=timezone.utc).all(f"{header},temperature", f"{cells},20.5")

    assert message["qc"] == {"modified": 0, "time": NOON + 10, "seq": 0}


@pytest.mark.parametrize("written", ["12/11/2026 12:00", "11.12.26 12:00", "2026-12-25"])
def test_a_live_date_that_no_order_makes_today_s_gives_way_to_arrival(written):
    (message,) = Flow().all("time,temperature", f"{written},20.5")

    assert (message["qc"]["time"], message["qc"]["flags"]) == (NOON + 20, ["restamped"])
