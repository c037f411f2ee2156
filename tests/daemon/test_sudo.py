"""What a run under sudo leaves behind, and trouble with `record`."""

import os

import pytest
from rig import edge_agent, readings, stored, wait_for

SOMEONE = 10001


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("thesis.txt", "it exists and is no capture"),
        ("no/such/folder", "No such file or directory"),
        ("folder", "Is a directory"),
        ("pipe", "seek"),
    ],
)
def test_trouble_with_record_never_stops_the_cleaning(rig, name, cause):
    (rig.folder / "thesis.txt").write_text("Chapter 1\n")
    (rig.folder / "folder").mkdir()
    os.mkfifo(rig.folder / "pipe")

    done = edge_agent("run", "--from", "-", "--record", rig.folder / name, input="20.5\n20.6\n")

    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2)
    assert f"cannot record to {rig.folder / name}: " in done.stderr and cause in done.stderr
    assert (rig.folder / "thesis.txt").read_text() == "Chapter 1\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_its_new_files_to_the_owner_of_the_state_directory(rig, agent, broker, port):
    rig.state_dir.mkdir(parents=True)
    os.chown(rig.state_dir, SOMEONE, SOMEONE)
    (rig.state_dir / "roots-own").touch()
    broker.stop()
    daemon = agent(port.path, broker.url, top=f'record = "{rig.state_dir}/capture"').connected()
    port.write(*readings(0, 10))
    wait_for(lambda: stored(rig.state_dir) == 10)

    assert daemon.stop() == 0

    owners = {path.name: path.lstat().st_uid for path in rig.state_dir.iterdir()}
    assert owners.pop("roots-own") == 0
    assert owners.keys() >= {"capture", "learned.jsonl", "outbox.sqlite", "sequence"}
    assert set(owners.values()) == {SOMEONE}
