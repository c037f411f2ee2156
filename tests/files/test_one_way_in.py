"""A table gives the same times and repairs whether it is read line by line or as a file."""

from datetime import datetime, timezone

import pytest
from files.command import save
from flow import NOON, Flow

from edge_agent.files import Hints, open_recording
from edge_agent.files.input_file import open_input
from edge_agent.pipeline import Rules

ROWS, FAULT = 60, 41  # Two stations take turns.

TABLES = [
    ("time,station,temperature", "{t:%Y-%m-%dT%H:%M:%SZ},{name},{point}"),
    ("time;station;temperature", "{t:%d.%m.%Y %H:%M:%S};{name};{comma}"),
    ("time|station|temperature", "{t:%m/%d/%Y %I:%M:%S %p}|{name}|{point}"),
    ("time\tstation\ttemperature", "{s:.0f}\t{name}\t{comma}"),
    ("Datum;Zeit;Sensor;Temperatur", "{t:%d.%m.%y;%H:%M:%S};{name};{comma}"),
    ("date,host,temperature,note", "{t:%Y-%m-%d %H:%M:%S},{name},{point},dry; calm"),
    ("Time (UTC),Device ID,Temp (°C)", '"{t:%d %b %Y %H:%M:%S}",{name},"{comma}"'),
]


def lines(header, row):
    yield header
    for n in range(ROWS):
        name, value = ("outdoor", 3.5) if n % 2 else ("indoor", 21.5)
        point, s = str(-127.0 if n == FAULT else value), NOON + 10 * n
        t = datetime.fromtimestamp(s, timezone.utc)
        yield row.format(t=t, s=s, name=name, point=point, comma=point.replace(".", ","))


@pytest.mark.parametrize(("header", "row"), TABLES)
def test_run_and_clean_agree(header, row, tmp_path):
    table = list(lines(header, row))

    live = Flow(timezone=timezone.utc).all(*table)
    with open_input(str(save(tmp_path, table))) as file:
        results = list(open_recording(file, Rules(), Hints(timezone=timezone.utc)).results())

    expected = [(NOON + 10 * n, n == FAULT) for n in range(ROWS)]
    assert sorted((each["qc"]["time"], each["qc"]["modified"]) for each in live) == expected
    assert [(each.time_s, bool(each.repairs)) for each in results] == expected
    assert len({each.record.device for each in results}) == 2
