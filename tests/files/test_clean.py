"""The command: its flags, its refusals, and its care for the files on either side."""

import fcntl
import os
import pty
import random
import resource
import select
import signal
import struct
import subprocess
import termios
import tracemalloc

import pytest
from files.command import run, save
from rig import edge_agent, wait_for
from rig.daemon import COMMAND

from edge_agent.files import survey


def series(rows):
    return [
        "time,temperature,humidity",
        *(f"{n},{-127 if n == 10 else 20},40" for n in range(rows)),
    ]


def test_a_pipe_is_cleaned_to_standard_output_with_the_summary_apart():
    done = edge_agent("clean", "-", input="\n".join(series(20)))

    assert done.stdout.splitlines()[11] == "10,20,40,1,-127,40"
    assert done.stderr.splitlines() == [
        "stdin: 20 rows, 1 modified (5.00%)",
        "  temperature: 1 of 20 repaired (invalid 1); smooth",
        "  humidity: 0 of 20 repaired; smooth",
        '  times are from "time"',
    ]


def test_a_terminal_is_shown_progress_which_the_summary_replaces(tmp_path):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    path = save(tmp_path, series(3000))

    edge_agent("clean", path, "-o", tmp_path / "out", capture_output=False, stderr=terminal)
    shown = b""
    while select.select([screen], [], [], 0.1)[0]:
        shown += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)

    bars, _, summary = shown.rpartition(b" \r")
    assert b"reading " in bars and b"repairing " in bars
    assert summary.startswith(b"log.txt: 3,000 rows, 1 modified")


@pytest.mark.parametrize("command", ["clean", "report"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten(tmp_path, command, link):
    path = out = save(tmp_path, series(20))
    before = path.read_bytes()
    if link:
        link(path, out := tmp_path / "alias")

    outcome = run(command, path, "-o", out)

    assert (outcome.status, path.read_bytes()) == (73, before)
    assert "is an input too" in outcome.said


def test_the_input_is_never_appended_to(tmp_path):
    path = save(tmp_path, series(20))
    before = path.read_bytes()

    with path.open("ab") as out:
        done = edge_agent("clean", path, capture_output=False, stdout=out)

    assert (done.returncode, path.read_bytes()) == (73, before)


def test_a_failed_write_leaves_the_old_output_and_no_draft(tmp_path):
    path, out = save(tmp_path, series(5000)), save(tmp_path, "old", "out")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = edge_agent(
        "clean", path, "-o", out, preexec_fn=small_disk, env={"PYTHONDONTWRITEBYTECODE": 1}
    )

    assert (done.returncode, done.stderr) == (73, f"{out}: cannot write: File too large\n")
    assert (out.read_text(), set(tmp_path.iterdir())) == ("old", {path, out})


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_interrupted_run_leaves_nothing(tmp_path, number):
    path = save(tmp_path, series(500_000))

    def as_on_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [*COMMAND, "clean", path, "-o", tmp_path / "out"]
    with subprocess.Popen(command, preexec_fn=as_on_a_terminal) as process:
        wait_for(lambda: len(list(tmp_path.iterdir())) == 2, "the draft")
        process.send_signal(number)

    assert (process.returncode, list(tmp_path.iterdir())) == (128 + number, [path])


def test_a_reader_that_stops_early_causes_no_traceback(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "clean", save(tmp_path, series(20_000))], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()

        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)


LONG_FILES = {
    "table": series,
    "newest first": lambda rows: [series(0)[0], *series(rows)[:0:-1]],
    "JSON lines": lambda rows: [{"time": n, "temperature": 20} for n in range(rows)],
}


@pytest.mark.parametrize("kind", LONG_FILES)
def test_nothing_is_kept_for_each_row(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(survey, "SAMPLE_CELLS", 300)
    monkeypatch.setattr("edge_agent.files.input_file.CHUNK_BYTES", 4096)

    def peak_bytes(rows):
        path = save(tmp_path, LONG_FILES[kind](rows))
        tracemalloc.start()
        try:
            assert run("clean", path, "-o", os.devnull).status == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(20)  # The imports.
    assert peak_bytes(5000) - peak_bytes(1000) < 4000 * 16  # Less than one float for each.


@pytest.mark.parametrize(
    ("content", "flags", "status", "cause"),
    [
        (b"", [], 65, "it is empty"),
        ("time,temperature\n", [], 65, "it has a header but no rows"),
        (b"PK\x03\x04", [], 65, "a workbook or an archive; save the sheet as CSV"),
        (b"\x1f\x8b\x08", [], 65, "compressed; unpack it"),
        ('[{"temperature": 20}]', [], 65, "makes JSON lines of it"),
        ("Dear diary\nit rained\n", [], 65, "no readings in it"),
        ("time,note\n1,dry\n2,wet\n", [], 65, "no column holds readings; it has time, note"),
        ("time,rssi\n1,-70\n2,-71\n", [], 65, "rssi would pass untouched; use --fields"),
        ("time,temp\nnoon,20\ndusk,20\n", [], 65, 'line 2: "noon" in time is no time'),
        (series(3), ["--fields", "temprature"], 65, 'did you mean "temperature"?'),
        ([{"temp": 1}], ["--fields", "tmep"], 65, 'did you mean "temp"?'),
        (series(3), ["--time", "tiem"], 65, 'did you mean "time"?'),
        (series(3), ["--set", "sped=1"], 78, 'did you mean "speed"?'),
        (series(3), ["--set", "speed"], 78, "expected KEY=VALUE"),
        (series(3), ["--method", "golbal"], 78, "global"),
        (series(3), ["--timezone", "Europe/Berln"], 78, "is no time zone; did you mean"),
        (series(3), ["-o", "/no/such/folder/out"], 73, "cannot write: No such file or directory"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_output(clean, content, flags, status, cause):
    outcome = clean(content, *flags)

    assert (outcome.status, outcome.data) == (status, None)
    assert cause in outcome.said


def test_a_missing_file_is_named(tmp_path):
    outcome = run("clean", tmp_path / "gone.csv")

    assert outcome.status == 66
    assert "gone.csv: cannot read: No such file or directory" in outcome.said


def test_a_config_s_fields_apply_and_the_flags_lie_over_them(clean, tmp_path):
    config = save(tmp_path, '[[field]]\nmatch = "humidity"\nrange = [0, 30]\n', "config.toml")

    assert {row["humidity"] for row in clean(series(5), "-c", config).rows} == {""}
    assert clean(series(5), "-c", config, "--set", "range=[0, 50]").rows[0]["humidity"] == "40"


def test_a_name_cannot_control_the_terminal(clean):
    assert "\x1b" not in clean(["time,temp\x1b[2J", "1,20", "2,\x1b[2J"]).said


SEEDS = [
    "<gpx><trk>"
    + "".join(
        f'<trkpt lat="{n // 8}" lon="1"><time>2026-03-14T10:00:0{n}Z</time></trkpt>'
        for n in range(9)
    )
    + "</trk></gpx>",
    "\n".join(series(12)),
    "Title\nDate;Time;Temp;lat;lon\n" + "14.03.2026;10:00:01;20,5;48,1;11,2\n" * 9,
    "entity_id,state,last_changed\n" + "sensor.a_temp,20.5,2026-03-14T10:00:00.000Z\n" * 9,
    '2026-03-14T10:00:00+0100 a/b {"temp": 20.5, "lat": 48, "lon": 11}\n' * 9,
    '{"time": "14/03/2026 10:00", "temp": 20.5}\n' * 9,
    '{"edge_agent_capture":1,"reload":false,"inputs":[{"name":"a","gpsd":false}],"fields":[],'
    '"max_channels":9}\n' + '[1773482400.5,7.5,"a",null,0,0,"temp:20.5"]\n' * 9,
]
DAMAGE = [
    *(bytes([byte]) for byte in b'\0\n\r\t ",;:-./09{}[\xff'),
    b"",
    b"1e999",
    b"nan",
    b"9" * 30,
]


@pytest.mark.parametrize("command", ["clean", "report"])
@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, command, seed):
    draw = random.Random(seed)
    for _ in range(40):
        data = bytearray(SEEDS[seed].encode())
        for _ in range(draw.randrange(1, 12)):
            at = draw.randrange(len(data))
            data[at : at + draw.randrange(4)] = draw.choice(DAMAGE)

        outcome = run(command, save(tmp_path, bytes(data)))

        assert (outcome.status, outcome.data is None) in ((0, False), (65, True)), data


def test_qartod_flags_what_an_earlier_clean_repaired(clean):
    assert clean(clean(series(20)).data, "--qartod").text == clean(series(20), "--qartod").text


def test_fields_leaves_the_altitude_of_a_false_fix_alone(clean):
    fixes = [{"time": n, "lat": 50 + n / 1e5, "lon": 8.1, "alt": 10} for n in range(60)]
    fixes[40] |= {"lat": 51.5, "alt": 900}

    message = clean(fixes, "--fields", "position").messages[40]

    assert (list(message["qc"]["repairs"]), message["alt"]) == (["position"], 900)
