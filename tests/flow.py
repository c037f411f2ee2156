"""The pipeline between text in and JSON out, on a clock that the test holds."""

import itertools
import json
from functools import reduce
from operator import xor

from edge_agent.formats.encoder import Encoder
from edge_agent.formats.record import Arrival, Dialect, Instant
from edge_agent.pipeline import Pipeline, Rule, Rules
from edge_agent.schema.stated import check_settings

NOON = 1_798_200_000.0  # 2026-12-25T12:00:00Z


def rule(match="*", topic="*", device="*", **settings):
    problems = []
    checked = check_settings(settings, problems, streaming=True)
    assert not problems
    return Rule(checked, match, topic, device)


def sentence(text):
    return f"${text}*{reduce(xor, text.encode()):02X}"


def _refuse(constant):
    raise AssertionError(f"{constant} was written")


class Flow:
    def __init__(self, *rules, encoder=None, pipeline=None, **dialect):
        self.pipeline = Pipeline(Rules(rules), **(pipeline or {}))
        self.counters = self.pipeline.counters
        self.wall_s, self.steady_s = NOON, 1000.0
        self.published = []  # Each topic and payload so far.
        self._dialect, self._encoder = Dialect("port", **dialect), Encoder(**(encoder or {}))
        self._seq = itertools.count()

    def send(self, *payloads, topic=None, every=10.0, **arrival):
        """What comes out meanwhile. With no topic the payloads are lines. A dict goes as JSON."""
        out = []
        for payload in payloads:
            out += self.wait(every)
            data = json.dumps(payload) if isinstance(payload, dict | int | float) else payload
            data = data.encode() if isinstance(data, str) else data
            now = Instant(self.wall_s, self.steady_s)
            out += self._emit(
                self.pipeline.feed(Arrival(self._dialect, data, now, topic, **arrival))
            )
        return out

    def wait(self, seconds):
        self.wall_s, self.steady_s = self.wall_s + seconds, self.steady_s + seconds
        return self._emit(self.pipeline.tick(self.steady_s))

    def all(self, *payloads, **options):
        return self.send(*payloads, **options) + self._emit(self.pipeline.flush())

    def _emit(self, results):
        out = []
        for result in results:
            for topic, payload in self._encoder.encode(result, next(self._seq)):
                self.published.append((topic, payload))
                is_json = result.record.form != "opaque" and payload.startswith(b"{")
                is_json = is_json and self._encoder.format == "json"
                out.append(json.loads(payload, parse_constant=_refuse) if is_json else payload)
        return out


def bodies(messages):
    return [{key: value for key, value in each.items() if key != "qc"} for each in messages]


def repairs(messages):
    """Each repaired field's raw value, by the index of its message."""
    return {
        i: {name: repair["raw"] for name, repair in each["qc"]["repairs"].items()}
        for i, each in enumerate(messages)
        if each["qc"]["modified"]
    }
