"""Message numbers that rise across restarts, at the cost of one small write in a million.

The file `sequence` holds a version and a number that no message has had. It is overwritten in
place, within one sector, which neither a power cut nor a full disk can spoil.
"""

import logging
import os
import re
from pathlib import Path

from edge_agent.service.disk import set_aside
from edge_agent.transports import clock

log = logging.getLogger(__name__)

BLOCK = 1_000_000
_RECORD = re.compile(rb"version 1 next (\d{20})\n")


class Sequence:
    def __init__(self, folder: Path | None) -> None:
        self._path = folder / "sequence" if folder else None
        self._next = self._load()
        self._reserved = self._next + BLOCK
        if not self._write(self._reserved):
            self._next = self._reserved = max(self._next, _past_any_count())

    def take(self) -> int:
        if self._next >= self._reserved:
            self._reserved += BLOCK
            self._write(self._reserved)
        self._next += 1
        return self._next - 1

    def close(self) -> None:
        """Give back the unused numbers, so that a clean restart leaves no gap."""
        self._write(self._next)

    def _load(self) -> int:
        if self._path is None:
            return 0
        try:
            if record := _RECORD.fullmatch(self._path.read_bytes()):
                return int(record[1])
            set_aside(self._path, "it holds no number")
        except FileNotFoundError:
            return 0
        except OSError as error:
            set_aside(self._path, error.strerror)
        return _past_any_count()

    def _write(self, number: int) -> bool:
        if self._path is None:
            return True
        try:
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", 0) as file:
                file.write(b"version 1 next %020d\n" % number)
                os.fsync(file.fileno())
        except OSError as error:
            log.error("cannot write %s: %s", self._path, error.strerror)
            return False
        return True


def _past_any_count() -> int:
    """With the count lost, the time in milliseconds is above it, and keeps rising."""
    return round(clock.now().wall_s * 1000)
