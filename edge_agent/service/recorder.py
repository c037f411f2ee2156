"""Writes the capture of `run --record`. Trouble with it never stops the agent."""

import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from edge_agent import capture
from edge_agent.errors import CANNOT_WRITE, Failure
from edge_agent.transports import clock

log = logging.getLogger(__name__)

FLUSH_S = 1.0


class Recorder:
    """Adds to an earlier capture, and stops at the size cap: a replay needs the beginning."""

    def __init__(self, path: Path, cap_bytes: int) -> None:
        self.deadline_s = math.inf
        self._path = path
        try:
            file = path.open("a+b")
            size = file.tell()
            file.seek(0)
            is_capture = file.read(len(capture.MARK)) in (b"", capture.MARK)
        except OSError as error:
            raise Failure(f"cannot record to {path}: {error.strerror}", CANNOT_WRITE) from None
        if not is_capture:
            file.close()
            raise Failure(f"{path} exists and is no capture; record to another file", CANNOT_WRITE)
        self._file: BinaryIO | None = file
        self._room_bytes = cap_bytes - size
        if size:
            self.write([b"\n"])  # Ends the half line that a power cut may have left.

    def write(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            if self._file is None:
                return
            self._room_bytes -= len(line)
            try:
                if self._room_bytes < 0:
                    raise OSError(0, "it has reached record_mib")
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
        log.warning("recording to %s has stopped: %s", self._path, error.strerror)
        self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()
