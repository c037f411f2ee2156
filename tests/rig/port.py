"""A serial port: a pseudo-terminal behind a link, as udev would make for a USB adapter."""

import fcntl
import json
import os
import pty
import select
import struct
import termios
import tty

from rig.system import PATIENCE_S, wait_for


class Port:
    def __init__(self, path):
        self.path = path
        self._wire = self._device = None

    def plug(self):
        self._wire, self._device = pty.openpty()
        tty.setraw(self._device)
        os.set_blocking(self._wire, False)
        self.path.symlink_to(os.ttyname(self._device))
        return self

    def unplug(self):
        if self._wire is not None:
            self.path.unlink()
            os.close(self._wire)
            os.close(self._device)
            self._wire = self._device = None

    close = unplug

    def write(self, *lines):
        """Text and dicts (as JSON) go as lines, and bytes as they are."""
        data = memoryview(b"".join(map(_as_bytes, lines)))
        while data:
            assert select.select([], [self._wire], [], PATIENCE_S)[1], "nobody reads the port"
            data = data[os.write(self._wire, data) :]

    def drain(self):
        """Wait until all that was written has been read."""
        wait_for(lambda: not self._unread(), "the port to be read")

    def _unread(self):
        select.select([self._device], [], [], 0)  # Has the kernel pass on what it still buffers.
        return struct.unpack("i", fcntl.ioctl(self._device, termios.FIONREAD, b"\0" * 4))[0]


def _as_bytes(line):
    if isinstance(line, bytes):
        return line
    return f"{json.dumps(line) if isinstance(line, dict) else line}\r\n".encode()
