"""A trace as `assets/trace.js` reads it: JSON, gzipped, in Base64."""

import base64
import gzip
import json

import numpy as np

from edge_agent.report.timescale import Timescale
from edge_agent.report.traces import ORDINAL, REASON, TIME, Floats, Trace

# A silence this many times as long as all but the longest twentieth is drawn as a gap.
GAP_FACTOR, GAP_PERCENTILE = 20, 95
COMPRESSION = 6  # The highest level takes several times as long, to save a few per cent.


def pack(trace: Trace, timescale: Timescale) -> str:
    order = np.argsort(trace.points[:, TIME], kind="stable")  # Late readings go where they belong.
    times_s, reasons = trace.points[order, TIME], trace.points[order, REASON]
    repaired = np.flatnonzero(reasons)
    steps_us = np.diff(np.round((times_s - times_s[0]) * 1e6), prepend=0)
    waits_us = steps_us[steps_us > 0]
    usual_s = np.percentile(waits_us, GAP_PERCENTILE) / 1e6 if len(waits_us) else 1
    data = {
        "style": timescale.style,
        "offsets": timescale.offsets(times_s),
        "start": times_s[0],
        "steps": steps_us.tolist(),
        "gap": GAP_FACTOR * usual_s,
        "raw": _columns(trace.raw[order]),
        "repaired": repaired.tolist(),
        "ordinals": trace.points[order[repaired], ORDINAL].tolist(),
        "cleaned": _columns(trace.cleaned[order[repaired]]),
        "reasons": [trace.reasons[int(number) - 1] for number in reasons[repaired]],
    }
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), COMPRESSION, mtime=0)).decode()


def _columns(values: Floats) -> list[list[float | None]]:
    return [[None if each != each else each for each in column.tolist()] for column in values.T]
