"""One field's part of the page: its plot, and the three tables under it."""

from typing import Any

from edge_agent.files.summary import counted, percent
from edge_agent.files.tally import FieldTally
from edge_agent.repair.constraints import ANYTHING, Interval
from edge_agent.report.markup import Html, fill, tag
from edge_agent.report.packing import pack
from edge_agent.report.timescale import Timescale
from edge_agent.report.traces import Trace

REASONS = {
    "speed": "moved faster than the signal can",
    "acceleration": "turned more sharply than the signal can",
    "unlikely": "another value is far more probable",
    "decrease": "a total fell and did not stay down",
    "range": "not a possible value",
    "invalid": "one of the sensor's error codes",
    "not_a_number": "NaN, infinite or absurd",
    "no_fix": "the receiver had no fix",
    "out_of_reach": "kept breaking a stated limit",
}
KINDS = {
    "smooth": "spikes are repaired, and steps that stay pass",
    "switching": "steps and pulses pass at once",
    "counter": "never falls, except at a reset",
    "angle": "smooth, around the circle",
    "position": "both axes together, in metres",
    "pass": "only impossible values are repaired",
}
_PER = {"speed": "/s", "acceleration": "/s²"}


def section(anchor: str, label: str, field: FieldTally, trace: Trace, timescale: Timescale) -> Html:
    share = percent(field.repairs, field.readings)
    thinned = (
        f"Thinned to {len(trace):,} readings: the highest, the lowest "
        "and the most repaired of every stretch."
    )
    return fill(
        "field.html",
        anchor=anchor,
        label=label,
        tally=f"{field.repairs:,} of {counted(field.readings, 'reading')} repaired ({share})",
        plot="track" if trace.is_position else "time",
        data=pack(trace, timescale),
        thinned=thinned if len(trace) < trace.readings else "",
        reasons=_reasons(field),
        largest=_largest(trace, timescale),
        settings=_settings(field),
    )


def _reasons(field: FieldTally) -> Html:
    if not field.reasons:
        return tag("p", "Every reading went out as it came.", class_="quiet")
    rows = (
        _row(reason, f"{count:,}", REASONS.get(reason, ""))
        for reason, count in field.reasons.most_common()
    )
    return tag("table", *rows, class_="facts reasons")


def _row(name: str, value: str, remark: str) -> Html:
    return tag("tr", tag("th", name, scope="row"), tag("td", value, " ", tag("small", remark)))


def _largest(trace: Trace, timescale: Timescale) -> Html:
    if not trace.largest:
        return tag("p", "None.", class_="quiet")
    heads = ["Time", *(["Off by"] if trace.is_position else ["Raw", "Cleaned"]), "Reason"]
    rows = [tag("tr", *(tag("th", head, scope="col") for head in heads))]
    for repair in trace.largest:
        values = [_value(repair.raw, "no number"), _value(repair.value, "withheld")]
        if trace.is_position:
            values = [f"{repair.size:,.1f} m" if repair.value else "withheld"]
        where = {"data_time": repr(repair.time_s), "data_ordinal": str(repair.ordinal)}
        time = tag("button", timescale.label(repair.time_s), **where)
        rows.append(tag("tr", *(tag("td", cell) for cell in (time, *values, repair.reason))))
    return tag("table", *rows, class_="largest")


def _value(value: Any, otherwise: str) -> str:
    return f"{value:.10g}" if isinstance(value, int | float) else otherwise


def _settings(field: FieldTally) -> Html:
    settings = field.settings
    if settings is None:
        return tag("p", "It had no repair of its own when the file ended.", class_="quiet")
    rows = [_row("kind", settings.kind, KINDS[settings.kind])]
    if settings.method != "auto":
        rows.append(_row("method", settings.method, ""))
    if settings.range != ANYTHING:
        rows.append(_row("range", _span(settings.range), ""))
    if settings.invalid:
        rows.append(_row("invalid", ", ".join(f"{n:g}" for n in sorted(settings.invalid)), ""))
    for name in dict.fromkeys([*_PER, *field.limits]):
        unit = " m" * (settings.kind == "position") + _PER.get(name, "")
        stated, learned = getattr(settings, name, None), field.limits.get(name)
        if isinstance(stated, Interval):
            rows.append(_row(name, _span(stated) + unit, "stated"))
            stated = max(-stated.low, stated.high)
        elif stated is not None:
            rows.append(_row(name, f"{stated:g}{unit}", "stated"))
        if learned is not None and learned != stated:
            rows.append(_row(name, f"{float(f'{learned:.3g}'):g}{unit}", "learned"))
    return tag("table", *rows, class_="facts settings")


def _span(interval: Interval) -> str:
    low, high = (f"{end:g}".replace("inf", "∞") for end in interval)
    return f"±{high}" if interval.low == -interval.high else f"{low} to {high}"
