"""Runs a command as the installed service would run: with its user, credentials, variables and
sandbox. Root can read every secret and open every port, so what root sees proves nothing."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge_agent.errors import BAD_CONFIG, Failure

NAME = "edge-agent"
# What the daemon's process is, and how it is kept alive, as against what that process may do.
NOT_COPIED = ("Type", "Exec", "Watchdog", "Restart", "Standard", "RuntimeDirectory")
FIRST_SYSTEMD_STATUS = 200  # From here on, a status is systemd's own. See systemd.exec(5).


def service_settings() -> list[str]:
    """The unit's settings, with its drop-ins. Empty unless this process can take them on."""
    is_outside = os.geteuid() == 0 and "STATE_DIRECTORY" not in os.environ
    is_installed = Path(__file__).parts[1] in ("usr", "opt")  # The sandbox hides a checkout.
    if not (is_outside and is_installed and Path("/run/systemd/system").is_dir()):
        return []
    unit = subprocess.run(["systemctl", "cat", NAME], capture_output=True, text=True).stdout
    return [line for line in _service_lines(unit) if not line.startswith(NOT_COPIED)]


def run_with(settings: Sequence[str], arguments: Sequence[str]) -> int:
    """Run this very command again, with more arguments, and return its exit status."""
    unit = f"{NAME}-check-{os.getpid()}"
    options = ["--quiet", "--wait", "--collect", "--pty", "--pipe", f"--unit={unit}"]
    properties = [f"--property={setting}" for setting in settings]
    program = [sys.executable, *sys.orig_argv[1:]]
    status = subprocess.call(["systemd-run", *options, *properties, *program, *arguments])
    if status >= FIRST_SYSTEMD_STATUS:
        problem = "systemd cannot set the service up, as when a credential's file is missing"
        raise Failure(f"{problem}; see `journalctl -u {unit}`", BAD_CONFIG)
    return status


def _service_lines(unit: str) -> Iterator[str]:
    r"""
    >>> list(_service_lines("[Unit]\nAfter=a\n[Service]\n# Why.\nUser = b\nEnvironment=C\\\nD"))
    ['User=b', 'Environment=C D']
    """
    lines = [line.strip() for line in unit.splitlines()]
    text = "\n".join(line for line in lines if not line.startswith(("#", ";")))
    section = ""
    for line in text.replace("\\\n", " ").splitlines():
        key, is_setting, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section == "[Service]" and is_setting:
            yield f"{key.strip()}={value.strip()}"
