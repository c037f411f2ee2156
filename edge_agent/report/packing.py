"""A trace as `assets/trace.js` reads it: JSON, gzipped, in Base64."""

import base64
import gzip
import io
import json
from collections.abc import Iterator

import numpy as np

from edge_agent.report.timescale import Timescale
from edge_agent.report.traces import ORDINAL, REASON, TIME, Trace

# A silence this many times as long as all but the longest twentieth is drawn as a gap.
GAP_FACTOR, GAP_PERCENTILE = 20, 95
PIECE = 10_000  # Numbers.
COMPRESSION = 6  # The highest level takes several times as long, to save a few per cent.


def pack(trace: Trace, timescale: Timescale) -> str:
    order = np.argsort(trace.points[:, TIME], kind="stable")  # Late readings go where they belong.
    times_s, reasons = trace.points[order, TIME], trace.points[order, REASON]
    repaired = np.flatnonzero(reasons)
    steps_us = np.diff(np.round((times_s - times_s[0]) * 1e6), prepend=0)
    waits_us = steps_us[steps_us > 0]
    period_s = np.percentile(waits_us, GAP_PERCENTILE) / 1e6 if len(waits_us) else 1
    parts: dict[str, object] = {
        "style": timescale.style,
        "offsets": timescale.offsets(times_s),
        "start": times_s[0],
        "steps": steps_us,
        "gap": GAP_FACTOR * period_s,
        "raw": trace.raw[order].T,
        "repaired": repaired,
        "ordinals": trace.points[order[repaired], ORDINAL],
        "cleaned": trace.cleaned[order[repaired]].T,
        "reasons": [trace.reasons[int(number) - 1] for number in reasons[repaired]],
    }
    packed = io.BytesIO()
    with gzip.GzipFile(mode="wb", compresslevel=COMPRESSION, fileobj=packed, mtime=0) as file:
        for number, (key, value) in enumerate(parts.items()):
            file.write(f'{"," if number else "{"}"{key}":'.encode())
            file.writelines(map(str.encode, _json(value)))
        file.write(b"}")
    return base64.b64encode(packed.getvalue()).decode()


def _json(value: object) -> Iterator[str]:
    """In pieces, since a million of Python's floats take many times the room of their array.

    >>> "".join(_json(np.array([[1.5, np.nan], [0, 2]])))
    '[[1.5,null],[0.0,2.0]]'
    """
    if not isinstance(value, np.ndarray):
        yield json.dumps(value)
        return
    yield "["
    for at in range(0, len(value), PIECE if value.ndim == 1 else 1):
        yield "," * (at > 0)
        if value.ndim == 1:
            numbers = json.dumps(value[at : at + PIECE].tolist(), separators=(",", ":"))
            yield numbers[1:-1].replace("NaN", "null")
        else:
            yield from _json(value[at])
    yield "]"
