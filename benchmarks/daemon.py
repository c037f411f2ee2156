"""What the daemon costs, beside a bare paho relay in the same run. Needs Linux and Mosquitto.

    python benchmarks/daemon.py [bursts] [steady] [soak] [outage] [wear] [channels] [idle]

Exits 1 if a figure misses its bar.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rig import Rig, wait_for

RELAY = Path(__file__).with_name("daemon_relay.py")
TOPICS, BURST, ROUNDS = 20, 200, 5
INTERVAL_S = 10  # Between one sensor's own times, which start long ago.
START_S = 1_600_000_000
SPIKE_SHARE = 0.002


class Subject:
    """A process between `raw/#` and `clean/` on a broker of its own, and sensors to feed it."""

    def __init__(self, rig, *, relay=False, broken_link=False):
        broker = rig.broker(persistent=False)
        self.client, self.sent, self._heard = rig.subscriber(broker), 0, 0
        self._chance, self._levels = random.Random(1), {}
        if relay:
            self.process = rig.process(broker.port, command=[sys.executable, RELAY]).connected()
            return
        self.link = rig.proxy(broker) if broken_link else broker
        self.process = rig.daemon("--from", f"{broker.url}/raw/#", "--to", f"{self.link.url}/clean")
        self.process.connected(2)

    def reading(self, topic):
        """Two fields under repair: slow random walks, with noise and a rare spike."""
        chance = self._chance
        level = self._levels[topic] = self._levels.get(topic, 0) + chance.gauss(0, 0.02)
        spike = 30 * (chance.random() < SPIKE_SHARE)
        return {
            "temperature": round(20 + level + chance.gauss(0, 0.05) + spike, 1),
            "humidity": round(50 + level + chance.gauss(0, 0.3)),
            "linkquality": 80,
        }

    def publish(self, topics, **extra):
        topic = self.sent % topics
        self.client.publish(f"raw/{topic}", {**self.reading(topic), **extra}, wait=False)
        self.sent += 1

    def bursts(self, count, topics=TOPICS, *, answered=True):
        for _ in range(count // BURST):
            for _ in range(BURST):
                self.publish(topics, time=START_S + INTERVAL_S * (self.sent // topics))
            if answered:  # But for the few that the repair may hold.
                wait_for(lambda: self.heard() >= self.sent - BURST // 2, "the burst")
            self.client.publish("pace", b"")

    def heard(self):
        count = len(self.client.messages)
        del self.client.messages[:count]
        self._heard += count
        return self._heard

    def _scheduler(self):
        paths = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return [[int(word) for word in path.read_text().split()] for path in paths]

    def cpu_s(self):
        return sum(on_cpu_ns for on_cpu_ns, _, _ in self._scheduler()) / 1e9

    def wakeups(self):
        return sum(runs for _, _, runs in self._scheduler())

    def mib(self, key="VmRSS"):
        return self.process.proc("status", key) / 1024


def compare_cpu(agent, relay, load, count, bar=None):
    """They take turns, so that a change in the machine's speed touches both."""
    costs = {agent: [], relay: []}
    for _ in range(ROUNDS):
        for subject, costs_us in costs.items():
            before_s = subject.cpu_s()
            load(subject, count)
            costs_us.append((subject.cpu_s() - before_s) / count * 1e6)
    ratio = statistics.median(ours / theirs for ours, theirs in zip(*costs.values()))
    ours, theirs = map(statistics.median, costs.values())
    return "CPU per message", ratio, bar, f"x the relay ({ours:.0f} against {theirs:.0f} µs)"


def bursts(rig):
    agent, relay = Subject(rig), Subject(rig, relay=True)
    yield compare_cpu(agent, relay, Subject.bursts, 10_000, bar=2)
    ours, theirs = agent.mib("VmHWM"), relay.mib("VmHWM")
    yield "peak memory", ours / theirs, 1.5, f"x the relay ({ours:.1f} against {theirs:.1f} MiB)"


def steady(rig):
    def at_100_hz(subject, count):
        start_s = time.monotonic()
        for n in range(count):
            time.sleep(max(0, start_s + n / 100 - time.monotonic()))
            subject.publish(5, sent_s=time.monotonic())

    def median_delay_ms(subject):
        heard = zip(subject.client.messages, subject.client.bodies())
        return 1000 * statistics.median(m.timestamp - body["sent_s"] for m, body in heard)

    agent, relay = Subject(rig), Subject(rig, relay=True)
    yield compare_cpu(agent, relay, at_100_hz, 400)
    ours, theirs = median_delay_ms(agent), median_delay_ms(relay)
    yield "median delay", ours, 2, f"ms, the broker's share included (the relay: {theirs:.2f} ms)"


def soak(rig):
    agent = Subject(rig)
    agent.bursts(20_000)
    before = agent.mib()
    agent.bursts(500_000)
    yield "growth over a million samples", agent.mib() - before, 1, f"MiB (from {before:.1f})"


def outage(rig):
    agent = Subject(rig, broken_link=True)
    agent.bursts(20_000)
    before = agent.mib()
    agent.link.cut()
    agent.bursts(10_000, answered=False)
    agent.process.logged("retrying")
    wait_for((rig.state_dir / "outbox.sqlite").exists, "the outbox")
    time.sleep(2)
    storing = agent.mib()
    agent.bursts(90_000, answered=False)
    disk_bytes, earlier_bytes = 0, None
    while disk_bytes != earlier_bytes:  # The agent may still be catching up.
        time.sleep(2)
        sizes = (path.stat().st_size for path in rig.state_dir.glob("outbox*"))
        disk_bytes, earlier_bytes = sum(sizes), disk_bytes
    agent.link.mend()
    wait_for(lambda: agent.heard() >= agent.sent, "the backlog", seconds=300)
    notes = f"MiB (from {storing:.1f}, or {before:.1f} before SQLite is loaded)"
    yield "growth to 100,000 queued, and delivered", agent.mib("VmHWM") - storing, 2, notes
    yield "disk for each queued message", disk_bytes / 100_000, None, "bytes"


def wear(rig):
    def write_for(seconds):
        start_s = time.monotonic()
        for n in range(6 * seconds):
            time.sleep(max(0, start_s + n / 6 - time.monotonic()))
            agent.publish(5)
        return agent.process.proc("io", "write_bytes")

    agent = Subject(rig, broken_link=True)
    agent.link.cut()
    before = write_for(30)
    hourly_mb = (write_for(120) - before) * 30 / 1e6
    yield "written in an outage, at 6 messages a second", hourly_mb, None, "MB an hour"


def channels(rig):
    agent = Subject(rig)
    before = agent.mib()
    agent.bursts(400_000, topics=1000)
    each_kib = (agent.mib() - before) * 1024 / 2000
    yield "memory per channel, at 2,000", each_kib, 16, f"KiB ({agent.mib():.1f} MiB in all)"


def idle(rig):
    subjects = Subject(rig), Subject(rig, relay=True)
    for subject in subjects:
        subject.bursts(BURST)
    time.sleep(15)  # For the last status, and the first save.
    before = [subject.wakeups() for subject in subjects]
    time.sleep(60)
    ours, theirs = (subject.wakeups() - count for subject, count in zip(subjects, before))
    yield "wake-ups in a minute", ours, 12, f"(the relay: {theirs})"


PARTS = {part.__name__: part for part in (bursts, steady, soak, outage, wear, channels, idle)}


def main(names):
    if not set(names) <= set(PARTS):
        sys.exit(__doc__)
    missed = False
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
            for what, figure, bar, unit in PARTS[name](rig):
                is_short = bar is not None and figure > bar
                verdict = "" if bar is None else f"; {'OVER' if is_short else 'within'} {bar}"
                print(f"{name}: {what}: {figure:.3g} {unit}{verdict}", flush=True)
                missed |= is_short
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
