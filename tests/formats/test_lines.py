"""The lines that microcontrollers print, and the times that payloads carry."""

import random
from zoneinfo import ZoneInfo

import pytest
from flow import NOON, Flow, bodies

from edge_agent.formats.encoder import Encoder
from edge_agent.formats.lines import LineFramer
from edge_agent.formats.record import Arrival, Dialect
from edge_agent.pipeline import Pipeline, Rules


@pytest.mark.parametrize("seed", range(5))
def test_lines_are_the_same_however_the_bytes_are_cut(seed):
    data, rng = b"23.456\r\n\r\n24\n" + b"x" * 50 + b"\r25\r26", random.Random(seed)
    framer, lines = LineFramer(most_bytes=10), []
    while data:
        size = rng.randint(1, 1 + 6 * seed)
        lines, data = lines + framer.feed(data[:size]), data[size:]

    assert lines + framer.finish() == [b"23.456", b"24", b"x" * 11, b"25", b"26"]


@pytest.mark.parametrize(
    ("line", "body"),
    [
        ("23.5", {"value": 23.5}),
        (" -4 ", {"value": -4}),
        ("1.5e3", {"value": 1500.0}),
        ("temp:23.5", {"temp": 23.5}),
        ("temp=23.5 hum=40", {"temp": 23.5, "hum": 40}),
        ("temp=23.5,hum=40", {"temp": 23.5, "hum": 40}),
        ("Sensor_1:512\tSensor_2:3", {"Sensor_1": 512, "Sensor_2": 3}),
        ("Humidity: 45.00 %\tTemperature: 23.50 *C", {"Humidity": 45.0, "Temperature": 23.5}),
        ("Temp = 21 °C".encode("latin-1"), {"Temp": 21}),
        ("door: open, volts: 12.6V", {"door": "open", "volts": 12.6}),
        ("20.5,40,1013", {"value1": 20.5, "value2": 40, "value3": 1013}),
        ("20,5;40", {"value1": 20.5, "value2": 40}),
        ("20.5\t40", {"value1": 20.5, "value2": 40}),
        ("20.5 40", {"value1": 20.5, "value2": 40}),
        ('{"a": {"temp": 20.5}, "b": [1, "x"]}', {"a": {"temp": 20.5}, "b": [1, "x"]}),
        ("23.5°C", {"value": 23.5}),
        (
            "Humidity: 45.00%  Temperature: 23.50°C 74.30°F  Heat index: nan°C nan°F",
            {"Humidity": 45, "Temperature": 23.5, "Temperature F": 74.3}
            | {"Heat index": None, "Heat index F": None},
        ),
        ('{"temp":nan,"hum":40,"s":"a nan"}', {"temp": None, "hum": 40, "s": "a nan"}),
        ("nan", {"value": None}),
        ("temp: ovf", {"temp": None}),
    ],
)
def test_a_format_is_recognised_without_being_told(line, body):
    assert bodies(Flow().all(line)) == [body]


def test_chatter_among_rows_is_no_new_header():
    lines = ("temp,hum", "20,40", "Sensor failed, retrying", "Error, retrying", "20,40")

    assert bodies(Flow().all(*lines)) == [{"temp": 20, "hum": 40}] * 2


def test_a_header_or_the_config_names_the_columns():
    assert bodies(Flow().all("temp,hum", "20.5,40")) == [{"temp": 20.5, "hum": 40}]
    assert bodies(Flow(columns=("t", "h")).all("20.5,40")) == [{"t": 20.5, "h": 40}]


@pytest.mark.parametrize(
    ("line", "cause", "said"),
    [
        ("Booting", "format", "no reading in it"),
        ("temp:20.5 temp:20.6", "format", "two lines run together"),
        ("23.423.5", "format", "no reading in it"),
        (b"\x80\x00\xfe\x01", "format", "baud rate"),
        ('{"temp": 20.', "format", "not valid JSON"),
        ("$GPRMC,1*00", "checksum", "wrong checksum"),
        ('{"a":' * 17 + "1" + "}" * 17, "nesting", "nested"),
        ('{"a":' * 9999, "nesting", "nested"),
        ("1," * 1001, "fields", "more than 1000"),
        ("1" * 70_000, "line_length", "longer than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_line_is_counted_with_its_cause_and_the_stream_goes_on(
    line, cause, said, caplog
):
    flow = Flow()

    assert bodies(flow.all(line, "temp: 20")) == [{"temp": 20}]
    assert flow.counters.causes == {cause: 1}
    assert said in caplog.text


@pytest.mark.parametrize(
    "written",
    [
        NOON,
        int(NOON) * 10**3,
        int(NOON) * 10**6,
        int(NOON) * 10**9,
        str(int(NOON)),
        "2026-12-25T12:00:00Z",
        "2026-12-25T12:00:00.000000000Z",
        "2026-12-25T07:00:00-05:00",
        "2026-12-25 17:30:00 +0530",
        "2026-12-25T13:00:00",
        "20261225T120000Z",
    ],
)
def test_a_payloads_own_time_is_used(written):
    (message,) = Flow(timezone=ZoneInfo("Europe/Berlin")).all({"time": written, "temp": 20})

    assert message["qc"] == {"modified": 0, "time": NOON, "seq": 0}


def test_the_config_may_name_the_time_field_or_ask_for_arrival_times():
    payload = {"time": NOON - 5, "at": {"utc": NOON - 7}, "temp": 20}

    assert Flow(time="at.utc").all(payload)[0]["qc"]["time"] == NOON - 7
    assert Flow(time="arrival").all(payload)[0]["qc"]["time"] == NOON + 10


def test_a_result_can_be_written_twice_since_its_record_is_left_as_it_came():
    pipeline, dialect = Pipeline(Rules()), Dialect("port")
    for value in (20, -127):
        results = pipeline.feed(Arrival(dialect, b'{"a": {"temp": %d}}' % value))
    result = (results + pipeline.flush())[-1]

    assert b'{"a":{"temp":20}' in Encoder().encode(result, 0)[0][1]
    assert b'{"a":{"temp":-127}' in Encoder(observe=True).encode(result, 0)[0][1]


def test_a_live_row_is_cut_as_a_file_s_is():
    assert bodies(Flow().all("note,temp", '"shut, locked","20,5"')) == [
        {"note": "shut, locked", "temp": 20.5}
    ]


@pytest.mark.parametrize("line", ["Weight: 1,234.5 g", "Weight: 1.234,5 g", "Weight: 1 234.5 g"])
def test_a_thousands_mark_does_not_split_a_reading(line):
    flow = Flow()

    assert (flow.all(line), flow.counters.unreadable) == ([], 1)
