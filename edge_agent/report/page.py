"""Puts the page together: the totals, a section for each field, and the config block."""

import base64
import hashlib
from collections.abc import Mapping
from typing import BinaryIO

from edge_agent import __version__
from edge_agent.files import Recording
from edge_agent.files.summary import labels, remarks, totals
from edge_agent.files.tally import Tally
from edge_agent.report.advice import config_block
from edge_agent.report.markup import Html, asset, fill, join, tag
from edge_agent.report.section import section
from edge_agent.report.timescale import Timescale
from edge_agent.report.traces import TIME, collect
from edge_agent.schema.spec import FieldKey

MOST_PLOTS = 200  # Tracks, then the most repaired fields. The others are listed with their counts.
SCRIPTS = ("trace.js", "axes.js", "marks.js", "timeplot.js", "trackplot.js", "viewer.js", "main.js")


def write_report(recording: Recording, out: BinaryIO) -> None:
    traces, tally = collect(recording), recording.tally
    names = labels(tally)
    keys = sorted(traces, key=lambda key: (not traces[key].is_position, -tally.fields[key].repairs))
    anchors = {key: f"field-{number}" for number, key in enumerate(keys[:MOST_PLOTS], 1)}
    sections = []
    for key, anchor in anchors.items():
        times_s = traces[key].points[:, TIME]
        timescale = Timescale.of(times_s, recording.hints.timezone, recording.times_of_day)
        sections.append(section(anchor, names[key], tally.fields[key], traces[key], timescale))
    script = Html("\n".join(map(asset, SCRIPTS)))
    page = fill(
        "page.html",
        name=recording.source.name,
        version=__version__,
        totals=totals(tally),
        contents=_contents(tally, {key: names[key] for key in keys}, anchors),
        sections=join(*sections),
        remarks=join(*(tag("li", each) for each in remarks(tally))),
        config=config_block(tally, traces) or "# No field was repaired.",
        style=asset("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    out.write(page.encode())


def _contents(tally: Tally, names: Mapping[FieldKey, str], anchors: Mapping[FieldKey, str]) -> Html:
    if len(names) < 2:
        return Html()
    items = []
    for key, name in names.items():
        field = tally.fields[key]
        count = tag("b", f"{field.repairs:,}", class_="some" if field.repairs else "none")
        link = {"href": f"#{anchors[key]}"} if key in anchors else {}
        items.append(tag("a", name, " ", count, **link))
    return tag("nav", *items, aria_label="Fields, with their repairs")
