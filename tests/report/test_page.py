"""What the page says, read without a browser."""

import html
import re
from typing import get_args

import pytest
from files.command import run, save
from rig import edge_agent

from edge_agent.config.load import load_config, tomllib
from edge_agent.repair.decision import Reason
from edge_agent.repair.settings import KINDS
from edge_agent.report import page, section

STEADY = ["time,temperature", *(f"{n},{-127 if n == 10 else 20}" for n in range(30))]


def block_of(text):
    return html.unescape(re.search(r"<pre>(.*?)</pre>", text, re.DOTALL)[1])


def tables_of(text, folder):
    """The block's tables, once the daemon's own loader has accepted them."""
    load_config(save(folder, f'[[input]]\nfrom = "-"\n{block_of(text)}', "config.toml"))
    return tomllib.loads(block_of(text))["field"]


def test_the_page_is_named_after_the_file_by_default(tmp_path):
    done = edge_agent("report", save(tmp_path, STEADY, "shed.csv"), cwd=tmp_path)

    assert done.stderr.endswith("wrote shed.report.html\n")
    assert "30 rows, 1 modified (3.33%)" in (tmp_path / "shed.report.html").read_text("utf-8")


def test_the_same_file_gives_the_same_page(report):
    assert report(STEADY) == report(STEADY)


def test_every_reason_and_kind_is_explained():
    assert set(section.REASONS) == set(get_args(Reason))
    assert set(section.KINDS) == set(KINDS)


def test_the_block_gives_each_field_its_kind_and_topic(report, tmp_path):
    lines = ['tele/plug/SENSOR {"ENERGY": {"Total": 5.5, "Period": [3, 4]}}'] * 3
    lines += ['owntracks/van {"lat": 48.1, "lon": 11.2, "batt": 80}'] * 3

    assert tables_of(report(lines), tmp_path) == [
        {"match": "position", "topic": "owntracks/van", "kind": "position"},
        {"match": "ENERGY.Total", "topic": "tele/plug/SENSOR", "kind": "counter"},
    ]


def test_the_block_reproduces_the_flags_that_the_report_was_made_with(report, tmp_path):
    lines = [{"time": n, "level[0]": 90 if n == 10 else 20 + n % 3, "other": 5} for n in range(40)]
    flags = ["--fields", "level*", "--method", "local", "--set", "speed=[-2, 3]"]
    flags += ["--set", "range=[0, inf]", "--set", "skip_consistent=true"]
    tables_of(report(lines, *flags), tmp_path)

    configured = run("clean", tmp_path / "log.txt", "-c", tmp_path / "config.toml").messages

    assert configured == run("clean", tmp_path / "log.txt", *flags).messages
    assert configured[10]["qc"]["modified"] == 1


def test_learned_limits_and_whole_file_methods_are_remarks_and_not_settings(report, tmp_path):
    text = report(["time,x", *(f"{n},{n % 7 + n / 10}" for n in range(100))], "--method", "global")

    assert tables_of(text, tmp_path) == [{"match": "x", "kind": "smooth"}]
    assert re.search(r"^# speed = [\d.]+ was learned$", block_of(text), re.MULTILINE)
    assert '# The method "global" needs a whole recording' in block_of(text)


@pytest.mark.parametrize(("spikes", "invalid"), [((85, 85, 85), [85]), ((85, 86, 87), None)])
def test_a_wrong_value_that_keeps_coming_is_offered_as_an_error_code(
    report, tmp_path, spikes, invalid
):
    faults = dict(zip((20, 40, 60), spikes))
    rows = [f"{n},{faults.get(n, 20)}" for n in range(80)]

    (table,) = tables_of(report(["time,x", *rows], "--set", "speed=1"), tmp_path)

    assert table.get("invalid") == invalid


def test_devices_get_a_table_each_only_where_they_differ(report, tmp_path):
    def lines(fault):
        return [
            {"time": n, "id": name, "temp": fault if name == "[a]" and n % 20 == 9 else 20}
            for n in range(80)
            for name in ("[a]", "b")
        ]

    assert len(tables_of(report(lines(20), "--set", "speed=1"), tmp_path)) == 1
    first, second = tables_of(report(lines(85), "--set", "speed=1"), tmp_path)
    assert (first["device"], second["device"]) == ("id=[[]a]", "id=b")
    assert 85 in first["invalid"] and "invalid" not in second


@pytest.mark.parametrize("name", ['a"\\', "a\n[[input]]", "\0", " ", "😀\ud800", "\x7f"])
def test_no_name_can_break_the_block(report, tmp_path, name):
    (table,) = tables_of(report([{name: 20}] * 3, "--fields", "*"), tmp_path)

    assert table.keys() == {"match", "kind"}


def test_beyond_the_cap_on_plots_the_most_repaired_fields_get_them(report, monkeypatch):
    monkeypatch.setattr(page, "MOST_PLOTS", 1)

    text = report(["time,hum,temp", *(row.replace(",", ",40,") for row in STEADY[1:])])

    assert re.findall("<h2>(hum|temp)</h2>", text) == ["temp"]
    assert '<a>hum <b class="none">0</b></a>' in text
