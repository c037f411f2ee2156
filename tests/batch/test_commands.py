"""The methods as a user meets them: through `clean`, and in the daemon."""

import json
import re
import subprocess
import sys

import pytest
from rig import Rig, edge_agent, wait_for


@pytest.fixture
def recording(tmp_path, wave):
    path = tmp_path / "wave.csv"
    path.write_text("time,value\n" + "".join(f"{t},{x}\n" for t, x in zip(*wave[:2])))
    return path


@pytest.mark.parametrize(
    ("method", "names"),
    [
        ("global", ["speed", "acceleration"]),
        ("dp", ["error_range", "resolution", "budget"]),
        ("scroll-ug", ["error_range", "resolution"]),
    ],
)
def test_the_summary_gives_estimated_settings_that_repeat_the_repair(method, names, recording):
    estimated = edge_agent("clean", recording, "--method", method)
    pairs = re.findall(r"\w+=[\d.]+", estimated.stderr)

    stated = edge_agent("clean", recording, "--method", method, *(f"--set={p}" for p in pairs))

    assert [pair.partition("=")[0] for pair in pairs] == names
    assert ",1," in estimated.stdout
    assert stated.stdout == estimated.stdout


def test_events_do_not_cut_a_recording_into_parts_with_a_budget_each(wave, tmp_path):
    path = tmp_path / "pump.jsonl"
    rows = [{"time": 1.7e9 + t, "level": x, "pump": bool(t // 50 % 2)} for t, x in zip(*wave[:2])]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))

    done = edge_agent("clean", path, "--fields", "level", "--method", "ug", "--set=budget=0.6")

    levels = [json.loads(line)["level"] for line in done.stdout.splitlines()]
    assert abs(levels - wave[1]).sum() == pytest.approx(0.6)


def test_a_job_too_big_for_memory_names_the_mend_and_leaves_no_output(recording, tmp_path):
    settings = ["--set=error_range=2", "--set=resolution=0.01"]

    done = edge_agent("clean", recording, "--method", "dp", *settings, "-o", tmp_path / "out.csv")

    assert done.returncode == 78
    assert re.search(r"needs .* GiB of memory.*raise resolution.*adaptive-ug", done.stderr)
    assert list(tmp_path.iterdir()) == [recording]


def test_the_solvers_progress_reaches_the_bar(recording):
    printing = (
        "import sys; from edge_agent import cli; from edge_agent.files.input_file import InputFile;"
        "InputFile.show = lambda _, doing, share: print(doing, share, file=sys.stderr);"
        "sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", printing, "clean", recording, "--method", "dp"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    shares = [float(share) for share in re.findall(r"solving (.+)", done.stderr)]
    assert shares[0] < 0.1 and shares[-1] == 1


@pytest.mark.parametrize("method", ["scroll-ug", "scroll-dp", "scroll-dpc"])
def test_the_daemon_serves_other_inputs_while_a_window_fills_and_then_repairs_it(method, tmp_path):
    with Rig(tmp_path) as rig:
        tank, door = rig.port("tank"), rig.port("door")
        config = rig.config(
            f'[[field]]\nmatch = "level"\nmethod = "{method}"\n'
            "error_range = 0.3\nresolution = 0.1\nmax_delay = 3600\n"
        )
        daemon = rig.daemon("-c", config, "--from", tank.path, "--from", door.path).connected(2)
        levels = [{"time": 1.7e9 + t, "level": 5.3 if t == 70 else 5.0} for t in range(90)]

        tank.write(*levels[:80])
        wait_for(lambda: len(daemon.lines) == 60, "two windows")
        door.write({"contact": True})
        wait_for(lambda: len(daemon.lines) == 61, "the other input")
        tank.write(*levels[80:])
        wait_for(lambda: len(daemon.lines) == 91, "the third window")

        messages = [json.loads(line) for line in daemon.lines]
    assert messages.pop(60)["contact"] is True
    assert [message["level"] for message in messages] == [5.0] * 90
    assert messages[70]["qc"]["repairs"] == {"level": {"raw": 5.3, "reason": "unlikely"}}
