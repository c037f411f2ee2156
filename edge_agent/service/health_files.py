"""`health.jsonl` and `repairs.jsonl` in the state directory.

Each starts with `{"version": 1}`. Every other line is an object with a "key", which is
`[topic, device, field]`, and the attributes named below. A field's "quiet_s" is how long it had
gone unheard, so that the time for which the agent is down counts as nobody's silence.
"""

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from edge_agent.formats.encoder import finite
from edge_agent.formats.record import Body
from edge_agent.pipeline.health import MEANINGS, FieldHealth
from edge_agent.pipeline.silence import Rhythm
from edge_agent.schema.spec import FieldKey
from edge_agent.service.disk import replace_file, set_aside
from edge_agent.service.history import Run

log = logging.getLogger(__name__)

T = TypeVar("T")

VERSION = 1
HEALTH, REPAIRS = "health.jsonl", "repairs.jsonl"
_TEXTS, _VALUES = ("health", "input", "reason"), ("raw", "value")
_FIELD = ("health", "input", "since_s", "last_s", "readings", "repairs", "error_rate", *_VALUES)
_RHYTHM = ("pauses", "on_beat", "longest_s", "known_s")
_RUN = ("reason", "first_s", "last_s", "count", *_VALUES)
_LARGEST = 5e10  # As a time, it can still be written as a date.


def load_health(folder: Path, now_s: float) -> dict[FieldKey, FieldHealth]:
    def read(key: FieldKey, line: Body) -> tuple[FieldKey, FieldHealth]:
        if line["health"] not in MEANINGS:
            raise ValueError("a state of health is unknown")
        rhythm = Rhythm(now_s - _checked(line, "quiet_s"), **_take(line, _RHYTHM))
        return key, FieldHealth(rhythm=rhythm, **_take(line, _FIELD))

    return dict(_load(folder / HEALTH, read))


def save_health(folder: Path, fields: Mapping[FieldKey, FieldHealth], now_s: float) -> None:
    lines = (
        {
            "key": key,
            **_give(each, _FIELD),
            **_give(each.rhythm, _RHYTHM),
            "raw": finite(each.raw),
            "quiet_s": now_s - each.rhythm.heard_s,
        }
        for key, each in fields.items()
    )
    _save(folder / HEALTH, lines)


def load_runs(folder: Path) -> list[Run]:
    return _load(folder / REPAIRS, lambda key, line: Run(key, **_take(line, _RUN)))


def save_runs(folder: Path, runs: Iterable[Run]) -> None:
    _save(folder / REPAIRS, ({"key": run.key, **_give(run, _RUN)} for run in runs))


def _give(holder: object, names: Iterable[str]) -> Body:
    return {name: getattr(holder, name) for name in names}


def _take(line: Body, names: Iterable[str]) -> Body:
    return {name: _checked(line, name) for name in names}


def _checked(line: Body, name: str) -> Any:
    value = line[name]
    if name in _VALUES:
        return tuple(value) if isinstance(value, list) else value
    if not (isinstance(value, str) if name in _TEXTS else abs(value) < _LARGEST):
        raise ValueError(f"its {name} is impossible")
    return value


def _load(path: Path, read: Callable[[FieldKey, Body], T]) -> list[T]:
    found = []
    try:
        with path.open(encoding="utf-8") as file:
            if (version := json.loads(file.readline())["version"]) != VERSION:
                raise ValueError(f"it has version {version}, from a newer edge-agent")
            for line in map(json.loads, file):
                topic, device, name = map(str, line["key"])
                found.append(read((topic, device, name), line))
    except FileNotFoundError:
        pass
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        set_aside(path, error)
    return found


def _save(path: Path, lines: Iterable[Body]) -> None:
    texts = (
        json.dumps(line, separators=(",", ":")) for line in chain([{"version": VERSION}], lines)
    )
    try:
        replace_file(path, (f"{text}\n" for text in texts))
    except OSError as error:
        log.error("cannot save %s: %s", path, error.strerror)
