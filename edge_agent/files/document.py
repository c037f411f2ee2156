"""A recording that is written back in its own format, with the repairs in place.

Invariant: every part of it comes out once, in the order that it went in, whichever device it is
from and however long the pipeline holds it.
"""

import codecs
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from typing import BinaryIO, Generic, TypeVar

from edge_agent.files.recording import Recording
from edge_agent.formats.record import Record
from edge_agent.formats.result import Result

Part = TypeVar("Part")

# Parts wait behind a suspect until its device reports again, which the last row of an entity in a
# Home Assistant export never does. Beyond about this much memory, the suspect is decided early.
WAITING_BYTES = 8 * 1024 * 1024


class Document(Recording, Generic[Part]):
    @abstractmethod
    def _parts(self) -> Iterator[tuple[Part, Record | None, int]]:
        """Oldest first, each with its record and about how many bytes the two take."""

    def results(self) -> Iterator[Result]:
        return (result for _, result in self._decided() if result)

    def _decided(self) -> Iterator[tuple[Part, Result | None]]:
        pipeline = self._open_pipeline(self.rules)
        waiting: deque[tuple[Part, Record | None, int]] = deque()
        results: dict[int, Result] = {}  # By their record's part.
        waiting_bytes = 0
        for part, record, size in self._parts():
            if record:
                results |= self._tallied(pipeline.push(record))
            waiting.append((part, record, size))
            waiting_bytes += size
            while waiting:
                part, record, size = waiting[0]
                if record and record.part not in results:
                    if waiting_bytes <= WAITING_BYTES or pipeline.sees_whole_file:
                        break
                    results |= self._tallied(pipeline.settle((record.topic, record.device)))
                waiting.popleft()
                waiting_bytes -= size
                yield part, record and results.pop(record.part)
        results |= self._tallied(self._close_pipeline(pipeline))
        yield from ((part, record and results[record.part]) for part, record, _ in waiting)
        self._check_fields()

    def _tallied(self, results: list[Result]) -> dict[int, Result]:
        for result in results:
            self.tally.add(result)
        return {result.record.part: result for result in results}

    def _save(self, texts: Iterable[str], out: BinaryIO) -> None:
        """In the file's own encoding, unless it is only being looked at."""
        encoding = "utf-8" if out.isatty() else self.source.encoding
        out.writelines(codecs.iterencode(texts, encoding, self.source.errors))
