"""The input file, readable from its start as often as needed."""

import codecs
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from edge_agent.errors import NO_INPUT, Failure
from edge_agent.files.hints import Unclear
from edge_agent.formats.caps import LINE_BYTES, PAYLOAD_BYTES
from edge_agent.formats.encodings import detect_encoding
from edge_agent.formats.lines import LineFramer

CHUNK_BYTES = 64 * 1024
LOGGED_LINE_BYTES = 7 * PAYLOAD_BYTES  # A whole payload, with every byte escaped as \u00ff.
_UNICODE = ("utf-32-le", "utf-32-be", "utf-8", "utf-16-le", "utf-16-be")  # Longest mark first.


class Source:
    """One pass at a time: starting another ends the one before."""

    def __init__(self, name: str, file: IO[bytes], original: os.stat_result) -> None:
        self.name = name
        self.original = original  # Of what the user named, even if `file` is a copy of it.
        self._fd = file.fileno()
        self._size = os.fstat(self._fd).st_size
        self.head = os.pread(self._fd, CHUNK_BYTES, 0)
        marked = [each for each in _UNICODE if self.head.startswith("\ufeff".encode(each))]
        self.encoding = marked[0] if marked else detect_encoding(self.head)
        self.mark = "\ufeff".encode(self.encoding) if marked else b""
        self._is_wide = len("a".encode(self.encoding)) > 1
        # Bytes that are wrong for the encoding must still be written back as they came.
        self.errors = "replace" if self._is_wide else "surrogateescape"

    @property
    def share_read(self) -> float:
        return min(1.0, os.lseek(self._fd, 0, os.SEEK_CUR) / max(1, self._size))

    def text_lines(self) -> Iterator[str]:
        """Every line, with its own line end."""
        os.lseek(self._fd, len(self.mark), os.SEEK_SET)
        with open(
            self._fd, encoding=self.encoding, errors=self.errors, newline="", closefd=False
        ) as text:
            for number, line in enumerate(iter(lambda: text.readline(LINE_BYTES + 1), ""), 1):
                if len(line) > LINE_BYTES:
                    raise Unclear(f"line {number} is longer than {LINE_BYTES:,} characters")
                yield line

    def byte_lines(self) -> Iterator[bytes]:
        """The lines that are not empty, as a device would have sent them."""
        os.lseek(self._fd, len(self.mark), os.SEEK_SET)
        chunks: Iterator[bytes] = iter(lambda: os.read(self._fd, CHUNK_BYTES), b"")
        if self._is_wide:
            chunks = map(str.encode, codecs.iterdecode(chunks, self.encoding, self.errors))
        framer = LineFramer(LOGGED_LINE_BYTES)
        for chunk in chunks:
            yield from framer.feed(chunk)
        yield from framer.finish()


@contextmanager
def open_source(path: str) -> Iterator[Source]:
    """A pipe is first copied to a temporary file, since it can be read only once."""
    name = "stdin" if path == "-" else Path(path).name
    with ExitStack() as stack:
        try:
            file: IO[bytes] = (
                sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            )
            original = os.fstat(file.fileno())
            if path != "-" and stat.S_ISCHR(original.st_mode):
                raise Failure(f"{path}: is a device; for live input use `run --from`", NO_INPUT)
            if path == "-" or not stat.S_ISREG(original.st_mode):
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy)
                copy.flush()
                file = copy
            source = Source(name, file, original)
        except OSError as error:
            raise Failure(f"{path}: cannot read: {error.strerror}", NO_INPUT) from None
        yield source
