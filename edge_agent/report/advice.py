"""The `[[field]]` tables that make the daemon treat each field as this recording was treated.

Learned limits are only remarked on. A stated limit always holds, so it would slow real steps.
"""

import glob
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from edge_agent.files.tally import FieldTally, Tally
from edge_agent.logs import printable
from edge_agent.repair.settings import CHECKS, FILE_METHODS, Settings
from edge_agent.report.traces import Trace
from edge_agent.schema.rules import Rules
from edge_agent.schema.spec import FieldKey, Sighting

CODE_REPEATS = 3  # The same wrong value this often is no accident,
CODE_SHARE = 0.1  # unless it is one among very many.


def config_block(tally: Tally, traces: Mapping[FieldKey, Trace]) -> str:
    many_topics = len({topic for topic, _, _ in tally.fields}) > 1
    devices: dict[tuple[str, str], dict[str, list[str]]] = {}
    # A name also matches the end of a longer path, and a later table overrides an earlier one.
    for key in sorted(traces, key=lambda key: key[2].count(".")):
        (topic, device, name), field = key, tally.fields[key]
        if field.settings:
            lines = list(_lines(key, field, field.settings, traces[key]))
            topic = topic if field.has_topic or many_topics else ""
            devices.setdefault((topic, name), {})[device] = lines
    tables = []
    for (topic, name), by_device in devices.items():
        if len({tuple(filter(_is_setting, lines)) for lines in by_device.values()}) == 1:
            by_device = {"": next(iter(by_device.values()))}
        for device, lines in by_device.items():
            selectors = {
                "match": name.strip() or "?",
                "topic": topic,
                "device": glob.escape(device),
            }
            head = [f"{key} = {_toml(text)}" for key, text in selectors.items() if text.strip()]
            tables.append("\n".join(["[[field]]", *head, *lines]))
    return "\n\n".join(tables)


def _is_setting(line: str) -> bool:
    return not line.startswith("#")


def _lines(key: FieldKey, field: FieldTally, settings: Settings, trace: Trace) -> Iterator[str]:
    named = Rules().describe(Sighting(*key, "text", key[0] if field.has_topic else "")).settings
    codes = _error_codes(trace) - settings.invalid if settings.kind == "smooth" else frozenset()
    yield f"kind = {_toml(settings.kind)}"
    for setting in (each for each in CHECKS if each != "kind"):
        value = getattr(settings, setting)
        if setting == "invalid" and codes:
            yield f"# Repaired again and again, like an error code: {_toml(codes)[1:-1]}"
            yield f"invalid = {_toml(value | codes)}"
        elif value in FILE_METHODS:
            yield f"# The method {_toml(value)} needs a whole recording, so the daemon has its own."
        elif value not in (getattr(named, setting), getattr(Settings(), setting)):
            yield f"{setting} = {_toml(value)}"
    for setting, limit in field.limits.items():
        if getattr(settings, setting, False) is None:
            yield f"# {setting} = {limit:.3g} was learned"


def _error_codes(trace: Trace) -> frozenset[float]:
    """Values that were repaired often, and lie far outside all that was published."""
    cleaned = trace.cleaned[~np.isnan(trace.cleaned)]
    if not len(cleaned):
        return frozenset()
    low, high = cleaned.min(), cleaned.max()
    often = max(CODE_REPEATS, CODE_SHARE * trace.codes.total())
    # Zero is left out, since a reading that never went there in this file may do so next winter.
    return frozenset(
        raw
        for raw, count in trace.codes.items()
        if count >= often and raw and not 2 * low - high <= raw <= 2 * high - low
    )


def _toml(value: Any) -> str:
    r"""
    >>> _toml(frozenset((85.0, -127))), _toml((0, float("inf"))), _toml('a"\n')
    ('[-127, 85]', '[0, inf]', '"a\\"?"')
    """
    if isinstance(value, str):  # A wildcard stands in for what cannot be typed.
        value = "".join(char if printable(char) == char else "?" for char in value)
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, tuple | frozenset):
        return f"[{', '.join(map(_toml, sorted(value)))}]"
    return repr(float(value)).removesuffix(".0")
