"""Writes the capture of `run --record`. Trouble with it never stops the agent."""

import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from edge_agent import capture
from edge_agent.service.ownership import hand_over
from edge_agent.transports import clock

log = logging.getLogger(__name__)

FLUSH_S = 1.0


class Recorder:
    """Adds to an earlier capture, and stops at the size cap: a replay needs the beginning."""

    def __init__(self, path: Path, cap_bytes: int) -> None:
        self.deadline_s = math.inf
        self.problem: str | None = None
        self._path, self._room_bytes = path, cap_bytes
        self._file: BinaryIO | None = None
        try:
            self._open()
        except OSError as error:
            self._stop(error)

    def _open(self) -> None:
        is_new = not self._path.exists()
        self._file = file = self._path.open("a+b")
        if is_new:
            hand_over(self._path)
        size = file.tell()
        file.seek(0)
        if file.read(len(capture.MARK)) not in (b"", capture.MARK):
            raise OSError("it exists and is no capture; record to another file")
        self._room_bytes -= size
        if size:
            self.write([b"\n"])  # Ends the half line that a power cut may have left.

    def write(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            if self._file is None:
                return
            self._room_bytes -= len(line)
            try:
                if self._room_bytes < 0:
                    raise OSError("it has reached record_mib")
                self._file.write(line)
            except OSError as error:
                self._stop(error)
            self.deadline_s = min(self.deadline_s, clock.steady() + FLUSH_S)

    def service(self, now_s: float) -> None:
        if now_s >= self.deadline_s:
            self.deadline_s = math.inf
            try:
                if self._file:
                    self._file.flush()
            except OSError as error:
                self._stop(error)

    def _stop(self, error: OSError) -> None:
        self.problem = f"cannot record to {self._path}: {error.strerror or error}"
        log.warning("%s; the cleaning goes on", self.problem)
        self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()
