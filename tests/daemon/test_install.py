"""The unit, and the scripts that install and remove it, all under a staging root."""

import importlib.util
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from rig import program
from rig.daemon import environment

CHECKOUT = Path(__file__).parents[2]
UNIT = CHECKOUT / "systemd" / "edge-agent.service"
# Notes what it is asked, and fails the first restart after the file `fail` appears.
SYSTEMCTL = """#!/bin/sh
echo "$*" >>"$0.log"
[ "$1" != restart ] || ! rm "$(dirname "$0")/fail" 2>/dev/null
"""
PYTHON = f"""#!/bin/sh
[ "$1 $2" != "-m venv" ] || set -- "$@" --without-pip
exec "{sys.executable}" "$@"
"""


def test_the_unit_is_valid(tmp_path):
    """`verify` wants the command to exist, so a copy of the unit names this environment's."""
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("/opt/edge-agent/current", sys.prefix))

    command = [program("systemd-analyze"), "verify", "--recursive-errors=no", copy]
    done = subprocess.run(command, capture_output=True, text=True)

    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_units_exposure_is_low():
    command = [program("systemd-analyze"), "security", "--offline=true", UNIT]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert float(re.search(r"Overall exposure level for \S+: ([\d.]+)", report)[1]) <= 2.5


class Stage:
    """A copy of the checkout, and a root to install it in. To be quick, pip installs the project
    alone; pip itself, and the dependencies, are borrowed from this environment."""

    def __init__(self, folder):
        self.folder, self.root, self.source = folder, folder / "root", folder / "source"
        for name in ("edge_agent", "scripts", "systemd"):
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(CHECKOUT / name, self.source / name, ignore=ignore)
        for name in ("pyproject.toml", "README.md", "config.example.toml"):
            shutil.copy(CHECKOUT / name, self.source)
        (borrowed := folder / "borrowed").mkdir()
        for name in ("paho", "pip", "serial", "tomli"):
            found = importlib.util.find_spec(name).submodule_search_locations[0]
            (borrowed / name).symlink_to(found)
        (systemctl := folder / "systemctl").write_text(SYSTEMCTL)
        systemctl.chmod(0o755)
        (python := folder / "python").write_text(PYTHON)
        python.chmod(0o755)
        self._env = {
            **environment(),
            "DESTDIR": str(self.root),
            "SYSTEMCTL": str(systemctl),
            "PYTHON": str(python),
            "PYTHONPATH": str(borrowed),
            "PIP_NO_DEPS": "1",
            "PIP_COMPILE": "0",
        }
        self.config = self.root / "etc/edge-agent/config.toml"
        self.unit = self.root / "etc/systemd/system/edge-agent.service"
        self.command = self.root / "usr/local/bin/edge-agent"

    def run(self, *command, **env):
        (self.folder / "systemctl.log").write_text("")
        options = {"capture_output": True, "text": True, "cwd": self.folder}
        return subprocess.run(command, env={**self._env, **env}, **options)

    def install(self, version, **env):
        module = self.source / "edge_agent/__init__.py"
        module.write_text(re.sub(r'(__version__ = )".*"', rf'\1"{version}"', module.read_text()))
        (self.source / "systemd" / UNIT.name).write_text(f"{UNIT.read_text()}# {version}\n")
        return self.run(self.source / "scripts/install.sh", **env)

    @property
    def asked(self):
        return [
            line.split()[0] for line in (self.folder / "systemctl.log").read_text().splitlines()
        ]

    def has_only(self, version):
        return (
            self.run(self.command, "--version").stdout == f"edge-agent {version}\n"
            and self.unit.read_text().endswith(f"# {version}\n")
            and len(list(self.root.glob("opt/edge-agent/release-*"))) == 1
        )


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def test_install_then_failed_upgrades_then_an_upgrade_then_removal(stage):
    """One story, because each installation takes seconds."""
    done = stage.install("1.0")
    assert done.returncode == 0, done.stderr
    assert "restart" not in stage.asked  # The example config is for editing first.
    assert stage.has_only("1.0")
    assert stage.config.read_text() == (CHECKOUT / "config.example.toml").read_text()
    enabled = stage.root / "etc/systemd/system/multi-user.target.wants" / UNIT.name
    assert enabled.is_symlink()
    started = re.search(r"ExecStart=/(\S+) run --config /(\S+)", stage.unit.read_text())
    assert (stage.root / started[1]).samefile(stage.command)
    assert stage.root / started[2] == stage.config
    secrets = (stage.config.parent / "secrets").stat()
    assert stat.S_IMODE(secrets.st_mode) == 0o2750
    if os.geteuid() == 0:  # Only root can make a user, even in a staging root.
        assert f"edge-agent:x:{secrets.st_gid}:" in (stage.root / "etc/group").read_text()
    stage.config.write_text(mine := '[[input]]\nfrom = "/dev/ttyACM7"\n')

    done = stage.install("2.0", PIP_CONSTRAINT=str(stage.folder / "no-such-file"))
    assert (done.returncode, "restart" in stage.asked) == (1, False)
    assert stage.has_only("1.0")

    (stage.folder / "fail").touch()
    done = stage.install("2.0")
    assert (done.returncode, stage.asked.count("restart")) == (1, 2)
    assert "the earlier release stays in use" in done.stderr
    assert stage.has_only("1.0")

    done = stage.install("2.0")
    assert (done.returncode, stage.asked) == (0, ["is-active", "daemon-reload", "restart"])
    assert stage.has_only("2.0")
    assert stage.config.read_text() == mine

    (outbox := stage.root / "var/lib/edge-agent/outbox.sqlite").parent.mkdir(parents=True)
    outbox.touch()
    done = stage.run(stage.root / "opt/edge-agent/current/uninstall.sh")
    assert (done.returncode, stage.asked) == (0, ["stop", "daemon-reload"])
    assert f"sudo rm -rf {stage.config.parent} {outbox.parent} " in done.stdout
    left = set(stage.root.rglob("*edge-agent*"))
    assert left == {stage.config.parent, outbox.parent}
    assert (stage.config.read_text(), outbox.exists()) == (mine, True)

    assert stage.run(stage.source / "scripts/uninstall.sh", "--purge").returncode == 0
    assert not list(stage.root.rglob("*edge-agent*"))


def test_install_leaves_the_debian_package_alone(stage):
    (stage.root / "usr/share/edge-agent").mkdir(parents=True)

    done = stage.install("1.0")

    assert (done.returncode, stage.unit.exists()) == (1, False)
    assert "sudo apt remove edge-agent" in done.stderr
