"""The outbox on a real SQLite file, with the clocks in the test's hands."""

import json
import math
import random

import pytest

from edge_agent.formats.record import Instant
from edge_agent.pipeline import Counters
from edge_agent.service import outbox as outbox_module
from edge_agent.service.outbox import Outbox
from edge_agent.transports import clock

SKEW_S = 1_700_000_000.0


class Bench:
    def __init__(self, folder):
        self.path, self.counters = folder / "outbox.sqlite", Counters()
        self.now_s, self.skew_s, self.count = 100.0, SKEW_S, 0

    def open(self, cap_bytes=10**8):
        self.box = Outbox(self.path, cap_bytes, self.counters)
        return self.box

    def put(self, count, padding=0):
        for _ in range(count):
            body = {"n": self.count, "p": "x" * padding, "qc": {"time": self.now_s + self.skew_s}}
            self.box.put("clean/a", json.dumps(body).encode(), False, self.skew_s)
            self.count += 1

    def wait(self, seconds):
        """As the agent would, committing at each deadline."""
        until_s = self.now_s + seconds
        self.box.note_clock()
        while self.box.deadline_s <= until_s:
            self.now_s = max(self.now_s, self.box.deadline_s)
            self.box.commit(self.now_s)
        self.now_s = until_s

    def cut_power(self):
        self.box._store.close()

    def deliver(self, most=math.inf):
        bodies = []
        while len(bodies) < most and (entry := self.box.take()):
            self.box.done(entry.id)
            bodies.append(json.loads(entry.payload))
        return bodies


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    monkeypatch.setattr(clock, "steady", lambda: bench.now_s)
    monkeypatch.setattr(clock, "now", lambda: Instant(bench.now_s + bench.skew_s, bench.now_s))
    bench.open()
    yield bench
    bench.cut_power()


def numbers(bodies):
    return [body["n"] for body in bodies]


@pytest.mark.parametrize("sent", [0, 3, 10])
def test_whatever_is_unanswered_is_on_disk_within_a_second(bench, sent):
    bench.put(10)
    for _ in range(sent):
        bench.box.take()

    bench.wait(0.9)
    bench.cut_power()

    bench.open()
    assert numbers(bench.deliver()) == list(range(10))


def test_writing_stops_after_an_outage_though_something_is_always_in_flight(bench):
    bench.put(10)
    bench.wait(1)
    bench.deliver()
    flying, existed = [], []

    for _ in range(100):  # Each message is answered 0.2 s after it was sent.
        bench.put(1)
        flying.append(bench.box.take())
        if len(flying) > 2:
            bench.box.done(flying.pop(0).id)
        bench.wait(0.1)
        existed.append(bench.path.exists())

    assert existed[0]
    assert not any(existed[10:])


def test_an_idle_outbox_has_no_deadline(bench):
    bench.put(10)
    bench.wait(1)

    assert (len(bench.box), bench.box.deadline_s) == (10, math.inf)


def test_the_file_stays_within_its_cap_and_keeps_the_newest(bench):
    bench.open(cap_bytes=200_000)

    for _ in range(50):
        bench.put(40, padding=300)
        bench.wait(1)
    bench.box.close()

    assert bench.path.stat().st_size < 230_000
    dropped = bench.counters.causes["outbox_full"]
    bench.open()
    assert 1000 < dropped < 1700
    assert numbers(bench.deliver()) == list(range(dropped, 2000))


def test_a_clock_that_was_set_is_remembered_across_a_reboot(bench, monkeypatch):
    bench.put(1)
    bench.wait(1)
    bench.skew_s += 5000
    bench.wait(1)
    bench.cut_power()

    monkeypatch.setattr(outbox_module, "_boot", lambda: "another")
    bench.now_s, bench.skew_s = 5.0, 1.0e9
    bench.open()

    assert bench.deliver()[0]["qc"] == {"time": SKEW_S + 100 + 5000, "flags": ["restamped"]}


def test_damage_met_during_delivery_is_counted_and_the_file_kept(bench):
    bench.put(2000, padding=100)
    bench.box.close()
    bench.open()
    with bench.path.open("r+b") as file:
        file.seek(40 * 4096)
        file.write(b"\xff" * 4096)
    bench.put(5)

    arrived = numbers(bench.deliver())

    lost = bench.counters.causes["damaged"]
    assert 0 < lost < 2000
    assert arrived == [*range(2000 - lost), *range(2000, 2005)]
    assert bench.path.with_name("outbox.sqlite.damaged-1").exists()


@pytest.mark.parametrize("seed", range(8))
def test_no_order_of_events_loses_or_reorders_a_message(bench, seed):
    chance, flying, answered, newest = random.Random(seed), [], set(), -1

    def send():
        nonlocal newest
        if entry := bench.box.take():
            n = json.loads(entry.payload)["n"]
            assert n <= newest + 1, "it overtook an earlier message"
            newest = max(newest, n)
            flying.append((entry.id, n))
        return entry

    def answer():
        entry_id, n = flying.pop(chance.choice([0, 0, 0, -1]))
        bench.box.done(entry_id)
        answered.add(n)

    for _ in range(300):
        event = chance.choice("ppssssaaaawwlrk")
        if event == "p":
            bench.put(chance.randint(1, 3))
        elif event == "s":
            send()
        elif event == "a" and flying:
            answer()
        elif event == "w":
            bench.wait(chance.random())
        elif event == "l":
            bench.box.rewind()
        elif event == "r":
            bench.box.close()
            bench.open()
        elif event == "k":
            bench.wait(1)
            bench.cut_power()
            bench.open()
        if event in "lrk":
            flying.clear()
    while send() or flying:
        answer()
    bench.wait(1)

    assert answered == set(range(bench.count))
    assert (len(bench.box), bench.counters.dropped, bench.path.exists()) == (0, 0, False)
