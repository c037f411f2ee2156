"""Puts the page together: the totals, a section for each field, and the config block."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from edge_agent import __version__
from edge_agent.files import Recording
from edge_agent.files.summary import labels, percent, remarks, totals
from edge_agent.files.tally import MOST_UNTOUCHED, Tally
from edge_agent.report.advice import config_block
from edge_agent.report.markup import Html, asset, fill, join, tag
from edge_agent.report.section import badge, section
from edge_agent.report.timescale import Timescale
from edge_agent.report.traces import TIME, collect
from edge_agent.schema.spec import FieldKey

MOST_PLOTS = 200  # Of the worst fields. The others are listed with their health and share.
SCRIPTS = ("trace.js", "axes.js", "marks.js", "timeplot.js", "trackplot.js", "viewer.js", "main.js")


def write_report(recording: Recording, out: BinaryIO) -> None:
    traces, tally = collect(recording), recording.tally
    names = labels(tally)
    suspect = {key: trace.doubts.total() / trace.readings for key, trace in traces.items()}
    keys = sorted(traces, key=lambda key: (tally.health(key).rank, -suspect[key]))
    anchors = {key: f"field-{number}" for number, key in enumerate(keys[:MOST_PLOTS], 1)}
    times_s = {key: trace.points[:, TIME] for key, trace in traces.items()}
    end_s = max((each.max() for each in times_s.values()), default=0.0)
    sections, zones = [], set()
    for key, anchor in anchors.items():
        timescale = Timescale.of(times_s[key], recording.hints.timezone, recording.times_of_day)
        zones |= timescale.zone_names(times_s[key])
        sections.append(section(anchor, names[key], key, tally, traces[key], timescale, end_s))
    script = Html("\n".join(map(asset, SCRIPTS)))
    page = fill(
        "page.html",
        name=recording.source.name,
        version=__version__,
        totals=totals(tally),
        mode=_mode(recording, sorted(zones)),
        contents=_contents(tally, {key: names[key] for key in keys}, anchors),
        sections=join(*sections),
        left_out=_left_out(tally),
        remarks=join(*(tag("li", each) for each in remarks(tally))),
        config=config_block(recording, traces) or "# No field was repaired.",
        style=asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    out.write(page.encode())


def _mode(recording: Recording, zones: Iterable[str]) -> str:
    text = "Repaired with hindsight. The daemon cannot wait as long: --live shows what it would do."
    if (max_hold_s := recording.hints.max_hold_s) is not None:
        text = f"Replayed with --live, as the daemon would decide with max_hold = {max_hold_s:g} s."
    elif recording.is_live:
        text = "A capture, replayed live as the daemon ran it."
    return f"{text} Times are {' or '.join(zones)}." if zones else text


def _left_out(tally: Tally) -> Html:
    if not tally.untouched:
        return Html()
    names = ", ".join(tally.untouched) + " and more" * (len(tally.untouched) >= MOST_UNTOUCHED)
    why = "These pass untouched. To repair a field of numbers, name it in --fields or in a config."
    parts = tag("h2", "Left out"), tag("p", why, class_="quiet"), tag("p", names)
    return tag("section", *parts, id="left-out")


def _contents(tally: Tally, names: Mapping[FieldKey, str], anchors: Mapping[FieldKey, str]) -> Html:
    if len(names) < 2:
        return Html()
    items = []
    for key, name in names.items():
        field, health = tally.fields[key], tally.health(key).health
        share = tag("b", percent(field.repairs, field.readings)) if field.repairs else ""
        link = {"href": f"#{anchors[key]}"} if key in anchors else {}
        items.append(tag("a", name, " ", badge(health), " ", share, **link))
    return tag("nav", *items, aria_label="Fields, worst first, with their share of repairs")
