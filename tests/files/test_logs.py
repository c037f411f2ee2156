"""Recordings that are not tables come out as the JSON lines that the daemon would have printed."""

import json
import signal
from datetime import datetime, timedelta, timezone

import pytest
from files.command import run, save
from flow import sentence
from rig import Rig, wait_for

START = datetime(2026, 3, 14, 10, tzinfo=timezone.utc)
TIMES = [START + timedelta(minutes=n) for n in range(20)]
VALUES = [-127 if n == 10 else 20.5 for n in range(20)]
ROOM = "zigbee2mqtt/Living room"


def body(value):
    return json.dumps({"temperature": value})


def log(line):
    return [line(time, value) for time, value in zip(TIMES, VALUES)]


def assert_repaired(messages, field="temperature"):
    assert [each[field] for each in messages] == [20.5] * 20
    assert [each["qc"]["modified"] for each in messages] == [int(v == -127) for v in VALUES]


def times_of(messages):
    return [datetime.fromtimestamp(each["qc"]["time"], timezone.utc) for each in messages]


TIMED = {
    "ISO": lambda t, v: {"time": t.isoformat(), "temperature": v},
    "epoch": lambda t, v: {"ts": t.timestamp() * 1000, "temperature": v},
    "day first": lambda t, v: {"time": f"{t:%d/%m/%Y %H:%M}", "temperature": v},
    "month by name": lambda t, v: {"time": f"{t:%b %d, %Y %I:%M %p}", "temperature": v},
    "trailing commas": lambda t, v: json.dumps({"time": t.isoformat(), "temperature": v}) + ",",
    "Influx": lambda t, v: f"air,room=shed temperature={v} {int(t.timestamp())}000000000",
    "stamped pairs": lambda t, v: f"[{t:%Y-%m-%d %H:%M:%S}] temperature: {v} °C",
    "mosquitto_sub %I": lambda t, v: f"{t:%Y-%m-%dT%H:%M:%S%z} {ROOM} {body(v)}",
    "mosquitto_sub %U": lambda t, v: f"{t.timestamp():.9f} {ROOM} {body(v)}",
    "mosquitto_sub %j": lambda t, v: {
        "tst": f"{t:%Y-%m-%dT%H:%M:%S.%fZ%z}",
        "topic": ROOM,
        "payload": body(v),
    },
}


@pytest.mark.parametrize("how", TIMED)
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
def test_a_log_gives_its_times_and_its_repairs(clean, how, order):
    messages = clean(log(TIMED[how])[::order]).messages

    assert_repaired(messages)
    assert times_of(messages) == TIMES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_log_that_windows_saved_is_read(clean, encoding):
    text = "".join(f'zigbee2mqtt/Küche {{"temperature": {v}, "unit": "°C"}}\r\n' for v in VALUES)

    messages = clean(text.encode(encoding)).messages

    assert_repaired(messages)
    assert {(m["qc"]["topic"], m["unit"]) for m in messages} == {("zigbee2mqtt/Küche", "°C")}


def test_an_ambiguous_date_in_json_is_refused_until_the_option_settles_it(clean):
    content = log(lambda t, v: {"time": f"01/02/2026 {t:%H:%M}", "temperature": v})

    assert "--date-order dmy or --date-order mdy" in clean(content).said
    assert times_of(clean(content, "--date-order", "mdy").messages)[0].month == 1


def test_a_mosquitto_sub_log_keeps_its_topics_apart_and_passes_on_the_rest(clean):
    lines = ["zigbee2mqtt/bridge/state online", "shed/empty (null)"]
    for value in VALUES:
        lines += [f"{ROOM} {body(value)}", "oven/temperature 180"]

    outcome = clean(lines)

    by_topic = {}
    for message in outcome.messages:
        by_topic.setdefault(message["qc"]["topic"], []).append(message)
    assert_repaired(by_topic[ROOM])
    assert [each["value"] for each in by_topic["oven/temperature"]] == [180] * 20
    assert by_topic["zigbee2mqtt/bridge/state"][0]["payload"] == "online"
    assert by_topic["shed/empty"][0]["payload"] == ""
    assert "with no times" in outcome.said


def test_a_serial_monitor_s_log_is_read_past_its_banner(clean):
    lines = ["09:59:58.000 -> DHT22 ready", *log(lambda t, v: f"{t:%H:%M:%S}.000 -> temp:{v}")]

    outcome = clean(lines)

    assert_repaired(outcome.messages, "temp")
    assert [each["qc"]["time"] for each in outcome.messages[:2]] == [36_000, 36_060]
    assert "1 line could not be read" in outcome.said


def test_numbers_after_a_time_need_only_spaces_between_them(clean):
    messages = clean(log(lambda t, v: f"{t:%F %T} {v} 40"), "--set", "invalid=-127").messages

    assert_repaired(messages, "value1")
    assert times_of(messages) == TIMES


def test_bare_numbers_become_a_value(clean):
    assert_repaired(clean(VALUES, "--set", "invalid=-127").messages, "value")


def test_a_broken_line_is_counted_and_shown(clean):
    lines = log(TIMED["ISO"])
    lines.insert(5, '{"time": "2026-03-')

    outcome = clean(lines)

    assert_repaired(outcome.messages)
    assert """cannot read '{"time": "2026-03-'""" in outcome.said
    assert "1 line could not be read (format 1)" in outcome.said


def test_fixes_before_the_receiver_s_first_date_get_that_date(clean):
    texts = [f"GPGGA,10000{n},4800.000,N,01100.000,E,1,08,0.9,545.4,M,,M,," for n in range(4)]
    texts.append("GPRMC,100004,A,4800.000,N,01100.000,E,0.0,0.0,140326,,")

    messages = clean([sentence(text) for text in texts]).messages

    assert times_of(messages) == [START + timedelta(seconds=n) for n in range(5)]
    assert {(each["lat"], each["lon"]) for each in messages} == {(48, 11)}


def test_a_capture_replays_the_live_decisions_across_a_reload_and_a_restart(tmp_path):
    """Each spike is the first of its run, so only what was learned before can catch it."""
    path, live = tmp_path / "capture", []
    runs = [
        [20 + n % 2 / 10 for n in range(150)],
        [20, 20.1, 23, 20.1, 20, 20.1, 55.5, 20.1],
        [20, 20.1, 23, 20.1, 20, 20.1],
    ]
    clock = iter(range(1000))

    def send(daemon, values):
        lines = [{"time": START.timestamp() + next(clock), "temperature": v} for v in values]
        expected = len(daemon.lines) + len(lines)
        daemon.process.stdin.write("".join(f"{json.dumps(x)}\n" for x in lines).encode())
        daemon.process.stdin.flush()
        wait_for(lambda: len(daemon.lines) == expected, "every reading")

    with Rig(tmp_path) as rig:
        text = '[[input]]\nfrom = "-"\n[[field]]\nmatch = "temperature"\nmethod = "local"\n'
        flags = ["-c", rig.config(text), "--record", path, "--state-dir", tmp_path / "state"]
        daemon = rig.daemon(*flags)
        send(daemon, runs[0])
        rig.config(text + "invalid = [55.5]\n")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.logged("reloaded")
        send(daemon, runs[1])
        assert daemon.stop() == 0
        live += daemon.lines
        daemon = rig.daemon(*flags)
        send(daemon, runs[2])
        assert daemon.stop() == 0
        live += daemon.lines

    def decisions(messages):
        return [{**each, "qc": {**each["qc"], "seq": None, "held": None}} for each in messages]

    replayed = run("clean", path).messages
    assert decisions(replayed) == decisions(map(json.loads, live))
    raws = [
        each["qc"]["repairs"]["temperature"]["raw"] for each in replayed if each["qc"]["modified"]
    ]
    assert (raws.count(23), raws.count(55.5)) == (2, 1)


SLOW_SPIKE = [
    {"time": START.timestamp() + 600 * n, "temperature": 22.5 if n == 30 else 20 + n % 2 / 10}
    for n in range(40)
]


def test_live_does_not_wait_for_a_slow_sensor_and_says_what_it_doubts(clean):
    qc = clean(SLOW_SPIKE, "--live").messages[30]["qc"]

    assert qc["suspect"] == {"temperature": "unconfirmed"} and "held" not in qc


def test_a_message_that_waited_says_for_how_long(clean, tmp_path):
    for flags in (["--max-hold", "inf"], ["-c", save(tmp_path, "max_hold = inf", "config.toml")]):
        assert clean(SLOW_SPIKE, "--live", *flags).messages[30]["qc"]["held"] >= 600


def test_the_last_fix_of_a_log_is_not_left_waiting(clean):
    (message,) = clean(
        [sentence("GPRMC,100004,A,4800.000,N,01100.000,E,0.0,0.0,140326,,")]
    ).messages

    assert message["lat"] == 48


def test_each_instrument_of_a_boat_is_named(clean):
    winds = [sentence("WIMWV,40,R,12,N,A"), sentence("WIMWV,70,T,8,N,A")]

    assert [m["qc"]["topic"] for m in clean(winds).messages] == [
        "log.txt/wind",
        "log.txt/true_wind",
    ]


def test_a_second_clean_keeps_the_first_ones_verdicts_topics_and_times(clean):
    rooms = [("home/living", 21.0)] * 6 + [("home/freezer", -18.0)]
    rooms = [*rooms * 10, ("home/living", -127), *rooms * 10]
    once = clean([f"{1_798_100_000 + 60 * n} {t} {body(v)}" for n, (t, v) in enumerate(rooms)])

    twice = clean(once.data).messages

    assert [each["qc"]["upstream"] for each in twice] == [each["qc"] for each in once.messages]
    assert not any(each["qc"]["modified"] for each in twice)
    assert times_of(twice) == times_of(once.messages)


def test_a_second_clean_keeps_the_series_of_line_protocol_apart(clean):
    rooms = ([("living", 21.0)] * 6 + [("freezer", -18.0)]) * 20
    lines = [
        f"air,at={r} temp={v} {1_798_100_000 + 60 * n}000000000" for n, (r, v) in enumerate(rooms)
    ]

    assert [each["temp"] for each in clean(clean(lines).data).messages] == [v for _, v in rooms]
