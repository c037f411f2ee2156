"""However a table is saved, it gives the same times, the same values and the same repairs."""

import math
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from files.command import save
from rig import edge_agent

from edge_agent.files import Hints, open_recording
from edge_agent.files.input_file import open_input
from edge_agent.pipeline import Rules

START = datetime(2026, 3, 14, 23, 45, tzinfo=timezone.utc)  # The rows cross midnight.
TIMES = [START + timedelta(minutes=n) for n in range(30)]
VALUES = [-127.0 if n == 11 else round(1020 + math.sin(n / 5), 2) for n in range(30)]
PLAIN = "%Y-%m-%d %H:%M:%S"


def table(header="time,temperature", row="{t},{v}", time=PLAIN, number=str, top="", end="\n"):
    spell = time if callable(time) else lambda moment: moment.strftime(time)
    rows = [row.format(t=spell(t), v=number(v), n=n) for n, (t, v) in enumerate(zip(TIMES, VALUES))]
    return top + end.join([*filter(None, [header]), *rows, ""])


def comma(value):
    return str(value).replace(".", ",")


def newest_first(text):
    header, *rows = text.splitlines(keepends=True)
    return header + "".join(reversed(rows))


@pytest.fixture
def read(tmp_path):
    def read(content, **hints):
        with open_input(str(save(tmp_path, content))) as source:
            hints = Hints(**{"timezone": timezone.utc, **hints})
            results = open_recording(source, Rules(), hints).results()
            return [(r.time_s, c.decision.raw, c.decision.value) for r in results for c in r.cells]

    return read


SAVED = {
    "semicolons and decimal commas": table("time;temperature", "{t};{v}", number=comma),
    "quoted decimal commas": table(row='{t},"{v}"', number=comma),
    "thousands": table(row='{t},"{v}"', number="{:,.2f}".format),
    "spaced thousands": table(number=lambda v: f"{v:_}".replace("_", "\xa0")),
    "semicolons in every note": table("time,temperature,note", "{t},{v},shut; locked"),
    "exponents": table(number="{:.5E}".format),
    "units in cells": table(row="{t},{v} °C"),
    "true minus signs": table(number=lambda v: str(v).replace("-", "−")),
    "tabs": table("time\ttemperature", "{t}\t{v}"),
    "tabs and decimal commas": table("time\ttemperature", "{t}\t{v}", number=comma),
    "bars": table("time|temperature", "{t}|{v}"),
    "all in quotes": table('"time","temperature"', '"{t}","{v}"'),
    "spaces around cells": table(" time , temperature ", " {t} , {v} "),
    "upper case and a unit": table("TIME,Temperature (°C)"),
    "a separator line": table("time;temperature", "{t};{v}", top="sep=;\n"),
    "title rows": table(top="Shed logger, export\nSerial,4711\n\n"),
    "a row of units": table("time,temperature\n,°C"),
    "comments": table("# time,temperature", top="# written by the shed\n"),
    "no header": table(header=None),
    "an unnamed index": table(",time,temperature", "{n},{t},{v}"),
    "the time last": table("temperature,time", "{v},{t}"),
    "trailing delimiters": table("time,temperature,", "{t},{v},"),
    "empty rows": table(row="{t},{v}\n\n,"),
    "notes over two lines": table("time,note,temperature", '{t},"shut,\n""ok""",{v}'),
    "a row of totals": table() + "Average,1020.1\n",
    "CRLF": table(end="\r\n"),
    "CR": table(end="\r"),
    "no last line end": table().rstrip(),
    "newest first": newest_first(table()),
    **{
        encoding: table("time,température °C temp").encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
    **{
        f"times as {spelling}": table(row='"{t}",{v}', time=spelling)
        for spelling in (
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y-%m-%dT%H:%M:%S.000+00:00",
            "%Y/%m/%d %H:%M",
            "%Y%m%d%H%M%S",
            "%Y-%m-%d_%H-%M-%S",
            "%d.%m.%Y %H.%M.%S",
            "%Y-%m-%d %H:%M:%S +0000 UTC",
            "%Y-%m-%dT%H:%M+00:00[Europe/London]",
            "%a %b %d %Y %H:%M:%S GMT+0000 (Greenwich Mean Time)",
            "%d.%m.%Y %H:%M",
            "%d/%m/%Y %H:%M:%S",
            "%m/%d/%Y %I:%M %p",
            "%m/%d/%y, %I:%M:%S %p",
            "%d-%b-%Y %H:%M",
            "%B %d, %Y at %I:%M%p",
            "%a, %d %b %Y %H:%M:%S GMT",
            "%a %b %d %H:%M:%S UTC %Y",
        )
    },
    "an offset": table(time=lambda t: t.astimezone(ZoneInfo("Asia/Kolkata")).isoformat()),
    "date beside time": table("Date,Time,temperature", time="%d/%m/%Y,%H:%M"),
    "epoch seconds": table(time=lambda t: int(t.timestamp())),
    "epoch milliseconds": table("ts,temperature", time=lambda t: int(t.timestamp()) * 1000),
    "epoch nanoseconds": table(time=lambda t: int(t.timestamp()) * 10**9),
    "spreadsheet days": table(time=lambda t: repr(t.timestamp() / 86400 + 25569)),
}  # fmt: skip


def test_the_plain_table_is_read_as_written_and_its_error_code_is_repaired(read):
    times, raws, published = zip(*read(table()))

    assert list(times) == [moment.timestamp() for moment in TIMES]
    assert list(raws) == VALUES
    assert [n for n in range(30) if published[n] != raws[n]] == [11]


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_table_gives_the_plain_one_s_result(read, how):
    if how == "no header":  # Without its name, nothing says that -127 is an error code.
        assert [each[:2] for each in read(SAVED[how])] == [each[:2] for each in read(table())]
    else:
        assert read(SAVED[how]) == read(table())


@pytest.mark.parametrize("how", SAVED)
def test_cleaning_the_output_again_changes_nothing(clean, how):
    once = clean(SAVED[how], "--set", "invalid=-127")

    assert once.status == 0
    assert clean(once.data, "--set", "invalid=-127").data == once.data


def test_times_without_a_zone_are_in_the_stated_one(read):
    times = [time for time, _, _ in read(table(), timezone=ZoneInfo("Europe/Berlin"))]

    assert times == [moment.timestamp() - 3600 for moment in TIMES]


def test_the_hour_that_comes_twice_stays_in_order(read):
    berlin, start = ZoneInfo("Europe/Berlin"), datetime(2026, 10, 24, 23, tzinfo=timezone.utc)
    moments = [start + timedelta(minutes=10 * n) for n in range(24)]
    rows = [f"{moment.astimezone(berlin):{PLAIN}},20" for moment in moments]

    for order in (rows, rows[::-1]):
        times = [time for time, _, _ in read(["time,temperature", *order], timezone=berlin)]
        assert times == [moment.timestamp() for moment in moments]


def test_times_of_day_go_on_past_midnight(read):
    times = [time for time, _, _ in read(table(time="%H:%M:%S"))]

    assert times == [85_500 + 60 * n for n in range(30)]


def test_elapsed_hours_go_on_past_a_day(read):
    assert [each[0] for each in read(["time,temp", "23:00:00,20", "25:00:00,20"])] == [82800, 90000]


def test_a_zone_s_abbreviation_is_not_passed_over_in_silence(tmp_path):
    said = edge_agent("clean", save(tmp_path, table(time=f"{PLAIN} IST"))).stderr

    assert "with IST taken for this machine's zone (see --timezone)" in said
    assert "in this machine's zone" in edge_agent("clean", save(tmp_path, table())).stderr


def test_an_arduino_s_millis_are_milliseconds(read):
    times = [time for time, _, _ in read(["millis,temp", *(f"{500 * n},20" for n in range(5))])]

    assert times == [0, 0.5, 1, 1.5, 2]


def test_without_a_time_column_the_rows_are_a_second_apart(read, clean):
    content = table("temperature,note", "{v},ok")

    assert [each[:2] for each in read(content)] == list(enumerate(VALUES))
    assert "with no time column, each row counts as one second" in clean(content).said


AMBIGUOUS = ["time,temperature", *(f"01/02/2026 10:0{n},20" for n in range(5))]


def test_an_ambiguous_date_is_refused_with_its_line_and_the_option(clean):
    outcome = clean(AMBIGUOUS)

    assert (outcome.status, outcome.data) == (65, None)
    assert 'line 2: "01/02/2026 10:00" is ambiguous' in outcome.said
    assert "--date-order dmy or --date-order mdy" in outcome.said


@pytest.mark.parametrize(("order", "month"), [("dmy", 2), ("mdy", 1)])
def test_the_option_settles_an_ambiguous_date(read, order, month):
    time_s, _, _ = read(AMBIGUOUS, date_order=order)[0]

    assert datetime.fromtimestamp(time_s, timezone.utc).month == month


def test_a_date_order_that_the_file_contradicts_is_refused(clean):
    outcome = clean(table(time="%d/%m/%Y %H:%M"), "--date-order", "mdy")

    assert outcome.status == 65
    assert '"14/03/2026 23:45" is not month first; give --date-order dmy' in outcome.said


def test_the_last_row_of_a_long_file_can_settle_the_date_order(read):
    start = datetime(2026, 2, 1, tzinfo=timezone.utc)
    moments = [start + timedelta(seconds=90 * n) for n in range(12 * 960 + 1)]

    result = read(["time,temp", *(f"{moment:%d/%m/%Y %H:%M:%S},20" for moment in moments)])

    assert [time for time, _, _ in result] == [moment.timestamp() for moment in moments]


def test_an_ambiguous_number_is_refused_until_the_option_settles_it(read, clean):
    content = ["time\tpressure", "1\t1,013", "2\t1,014"]

    assert '"1,013" is ambiguous' in clean(content).said
    assert "--decimal comma or --decimal point" in clean(content).said
    assert read(content, decimal_mark=",")[0][1] == 1.013
    assert read(content, decimal_mark=".")[0][1] == 1013


@pytest.mark.parametrize(
    ("header", "hours"),
    [
        ('"Date Time, GMT-04:00",temperature', -4),
        ("Time (UTC+1),temperature", 1),
        ("DateTimeUTC,temperature", 0),
        ("Time [Asia/Tokyo],temperature", 9),
        ("Time zone: GMT +0530\ntime,temperature", 5.5),
        ("time,temperature (UTC lab)", 1),
    ],
)
def test_a_zone_that_the_header_states_for_the_time_is_used(read, header, hours):
    time_s, _, _ = read(table(header), timezone=ZoneInfo("Europe/Berlin"))[0]

    assert time_s == START.timestamp() - 3600 * hours
