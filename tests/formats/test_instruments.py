"""What instruments print: units, patterns, VE.Direct, Telegraf's metrics and packet numbers."""

import pytest
from flow import Flow, bodies, repairs, sentence

from edge_agent.formats.lines import LineFramer
from edge_agent.formats.record import Arrival, Dialect
from edge_agent.formats.registry import Decoder


def decoded(*lines, **keys):
    dialect = Dialect("port", **keys)
    decoder = Decoder(dialect)
    return [record for line in lines for record in decoder.decode(Arrival(dialect, line.encode()))]


@pytest.mark.parametrize(
    ("lines", "fields"),
    [
        (["Turbidity: 12.3 NTU pH: 7.1"], {"Turbidity": (12.3, "NTU"), "pH": (7.1, None)}),
        (["EC:1413uS/cm"], {"EC": (1413, "uS/cm")}),
        (["PM2.5: 12 µg/m³ PM10: 20 ug/m3"], {"PM2.5": (12, "µg/m³"), "PM10": (20, "ug/m3")}),
        (["Vacuum: 1.5 Torr, Rain:5mmph"], {"Vacuum": (1.5, "Torr"), "Rain": (5, "mmph")}),
        (["Wind: 3.1 [m/s]"], {"Wind": (3.1, "m/s")}),
        (["Level: 4 Heat index: 23"], {"Level": (4, None), "Heat index": (23, None)}),
        (["tag: 12AB, fob: 04a3f1"], {"tag": ("12AB", None), "fob": ("04a3f1", None)}),
        (["Temp: 23,5"], {"Temp": (23.5, None)}),
        (["Temp: -0,125 °C; Hum: 40,1"], {"Temp": (-0.125, "°C"), "Hum": (40.1, None)}),
        (["Temp: 23.5 C / 74.3 F"], {"Temp": (23.5, "C"), "Temp F": (74.3, "F")}),
        (["Dist: 10 cm Dist: 4 in"], {"Dist": (10, "cm"), "Dist in": (4, "in")}),
        (["Temp: 23.5 °C", "Temp: 74.3 °F"], {"Temp F": (74.3, "°F")}),
        (["8.21 mg/L"], {"value": (8.21, "mg/L")}),
        (["23.5 C", "45 %"], {"value %": (45, "%")}),
        (["20.5 °C,40 %"], {"value1": (20.5, "°C"), "value2": (40, "%")}),
        (["temp (°F),n", "70,1"], {"temp (°F)": (70, "°F"), "n": (1, None)}),
    ],
    ids=str,
)
def test_a_unit_is_taken_off_its_number_and_kept(lines, fields):
    record = decoded(*lines)[-1]

    assert {name: (value, record.units.get(name)) for name, value in record.body.items()} == fields


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("Lux: 1,234", "may mark decimals or thousands"),
        ("Accel: 1,2,3", "name them with a `pattern`"),
        ("2 sensors", "give the input a `pattern`"),
        ("# 23.7658,  0.00019, 20 Oct 2026", "give the input a `pattern`"),
        ("Acc  0.01 mm, TotalAcc  12.31 mm", "give the input a `pattern`"),
        ("0.000,N,00400.00000,W,100000,A,A*43", "start was lost"),
        ('0.5,"hum":40}', "start was lost"),
    ],
)
def test_what_is_no_reading_is_counted_with_its_mend(line, said, caplog):
    flow = Flow()

    assert flow.all(*[line] * 10) == []
    assert flow.counters.unreadable >= 9  # The first may pass for a header.
    assert said in caplog.text


@pytest.mark.parametrize(
    ("pattern", "line", "body"),
    [
        (r"R(?P<distance>\d+)", "R0123", {"distance": 123}),
        (r"(?P<is>ST|US),(?P<mass>.*)kg", "\x02ST,-  1,250kg\x03", {"is": "ST", "mass": -1.25}),
        (r"# (?P<temp>[\d.]+)(, (?P<salinity>[\d.]+))?", "# 23.7658", {"temp": 23.7658}),
        (r"XDR,C,(?P<temp>[\d.]+)", sentence("WIXDR,C,19.5,C,AIR"), {"temp": 19.5}),
    ],
)
def test_a_pattern_s_groups_are_the_fields(pattern, line, body, caplog):
    flow = Flow(pattern=pattern)

    assert bodies(flow.all("temp: 20", line)) == [body]
    assert flow.counters.unreadable == 1 and "does not fit the input's `pattern`" in caplog.text


def test_a_payload_that_the_pattern_does_not_fit_is_passed_on():
    first, second = Flow(pattern=r"R(?P<distance>\d+)").all("offline", "R12", topic="tank")

    assert (first, second["distance"]) == (b"offline", 12)


def test_a_pattern_that_backtracks_without_end_costs_one_line(caplog):
    flow = Flow(pattern=r"^(?P<n>(\d|\d\d)+)$")

    assert bodies(flow.all("1" * 90 + "x", "12")) == [{"n": 12}]
    assert "takes too long" in caplog.text


def test_a_stated_format_turns_detection_off():
    lines = ("23,5", "temp=20 hum=40", "air temp=20")

    assert bodies(Flow(format="number").all(*lines)) == [{"value": 23.5}]
    assert bodies(Flow(format="pairs").all(*lines)) == [{"temp": 20, "hum": 40}, {"air temp": 20}]


def block(**values):
    text = "".join(f"\r\n{label}\t{value}" for label, value in values.items()) + "\r\nChecksum\t"
    return text.encode() + bytes([-sum(text.encode()) % 256])


def victron(*blocks):
    flow, framer = Flow(), LineFramer()
    return flow, flow.all(*framer.feed(b"".join(blocks)), *framer.finish(), every=0.1)


def test_a_victron_block_is_one_message_in_plain_units():
    values = {"PID": "0x203", "FW": "0412", "V": 12801, "I": -1500, "T": "---", "SOC": 905}

    assert bodies(victron(block(**values, Relay="OFF", H1=-5))[1]) == [
        {"PID": "0x203", "FW": "0412", "battery_voltage": 12.801, "battery_current": -1.5}
        | {"battery_temperature": None, "state_of_charge": 90.5, "Relay": "OFF", "H1": -5}
    ]


@pytest.mark.parametrize("between", [b"", b":A0102000543\n"])
def test_a_victron_checksum_may_be_any_byte(between):
    blocks = [
        block(V=12800, BMV="z" * (n // 64) + chr(48 + n % 64), FW="1" * k)
        for n in range(256)
        for k in (1, 2)
    ]
    assert {each[-1] for each in blocks} >= set(b"\r\n\t\0 :$}\xff")

    flow, messages = victron(*(each + between for each in blocks))

    assert (len(messages), flow.counters.unreadable) == (len(blocks), 0)


def test_a_damaged_victron_block_is_counted_and_costs_no_other():
    good = block(PID="0x203", V=12800, I=5)

    flow, messages = victron(good[12:], good, good.replace(b"128", b"928"), good[:-12], good)

    assert [each["battery_voltage"] for each in messages] == [12.8, 12.8]
    assert flow.counters.causes == {"checksum": 3}


def test_a_sketch_that_prints_one_of_victron_s_labels_is_still_read():
    assert len(Flow().all(*["T\t20"] * 10)) == 8


TIME = " 1798200000000000000"


@pytest.mark.parametrize(
    "fields",
    [
        "c=d,host=x temp=20.10",
        "#tag,room=Salle\xa0B temp=20",
        '{a} msg="$GPRMC,1*00, ok",n=18446744073709551615u',
        r'disk,path=C:\x C:\free\ MB=1e-07,note="a\\b\tc"',
    ],
)
def test_a_metric_comes_back_as_it_was_written(fields):
    assert Flow(encoder={"format": "influx"}).all(fields + TIME) == [
        f"{fields},qc_modified=0i,qc_seq=0i{TIME}".encode()
    ]


@pytest.mark.parametrize(
    "metric",
    [
        b'log,host=x text="one\n  42\n{\\"a\\": 1}\nend",n=1i',
        b'log text="\xff"',
        b"wide " + b",".join(b"f%d=1" % n for n in range(1001)),
        b'long text="' + b"x" * 70_000 + b'"',
        b"odd,tag= value=1",
    ],
    ids=lambda metric: ascii(metric[:12]),
)
def test_a_metric_that_cannot_be_read_comes_back_unchanged(metric):
    flow = Flow(encoder={"format": "influx", "lines": True})
    lines = (metric + TIME.encode()).split(b"\n")

    *back, after = flow.all(*lines, f"air temp=20{TIME}")

    assert (back, flow.counters.unreadable) == (lines, 1)
    assert after.startswith(b"air temp=20,qc_modified=0i")


def test_no_field_shares_its_name_with_the_time_or_a_tag():
    (line,) = Flow(encoder={"format": "influx"}).all(
        {"time": 1798200000, "device": "a", "temp": 20}
    )

    assert line.startswith(
        rb'port,device=device\=a time_field=1798200000,device_field="a",temp=20,'
    )


@pytest.mark.parametrize("first", [0, 200])
def test_an_id_that_numbers_the_packets_is_no_device(first):
    sent = [{"id": (first + n) % 256, "temp": -127 if n == 90 else 20} for n in range(100)]

    assert Flow().all(*sent, topic="node")[90]["temp"] == 20


@pytest.mark.parametrize("count", [3, 32, 60])
def test_devices_that_are_polled_in_turn_stay_apart(count):
    levels = [5 if n % 8 == 2 else 60 for n in range(count)]
    sent = [{"id": n, "temp": level} for _ in range(6) for n, level in enumerate(levels)]

    assert repairs(Flow().all(*sent, topic="bus", every=1)[count * (count > 32) :]) == {}


def test_a_thermostat_s_choice_of_sensor_is_no_device():
    def devices(extra):
        lines = (f'{{"sensor": "{each}", {extra}}}' for each in ("internal", "external"))
        return {record.device for record in decoded(*lines)}

    assert devices('"local_temperature": 20, "system_mode": "heat"') == {""}
    assert devices('"temperature": 20') == {"sensor=internal", "sensor=external"}
