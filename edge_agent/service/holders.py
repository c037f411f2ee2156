"""Finds out whether a port or a state directory is in use, without disturbing its user."""

import fcntl
import os
from contextlib import ExitStack, suppress
from pathlib import Path

TIOCGEXCL = 0x80045440  # Linux: has a program claimed this terminal? Root may open it regardless.
PORT_OWNERS = ("gpsd", "ModemManager")


def port_owner(device: Path) -> str | None:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (name := (process / "comm").read_text(errors="replace").strip()) in PORT_OWNERS:
                held = {os.path.realpath(each) for each in (process / "fd").iterdir()}
                if os.path.realpath(device) in held:
                    return name
    with suppress(OSError), ExitStack() as stack:
        if any(fcntl.ioctl(_peek(device, stack), TIOCGEXCL, bytes(4))):
            return "another program"
    return None


def is_locked(path: Path) -> bool:
    """An agent locks its state directory, and each serial port that it reads."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = _peek(path, stack)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _peek(path: Path, stack: ExitStack) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    stack.callback(os.close, descriptor)
    return descriptor
