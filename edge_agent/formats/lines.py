"""Cuts a byte stream into lines."""

import re

from edge_agent.formats.caps import LINE_BYTES

_LINE_END = re.compile(rb"[\r\n]+")


class LineFramer:
    """Lines end in CR, LF or both. Empty ones are skipped.

    An overlong line comes out once, cut to one byte over the cap so that its reader can tell.

    >>> framer = LineFramer()
    >>> framer.feed(b"23."), framer.feed(b"456\\r\\n24"), framer.finish()
    ([], [b'23.456'], [b'24'])
    """

    def __init__(self, most_bytes: int = LINE_BYTES) -> None:
        self._most_bytes = most_bytes
        self._partial = b""
        self._skipping = False

    def feed(self, chunk: bytes) -> list[bytes]:
        *lines, rest = _LINE_END.split(chunk)
        if lines:
            lines[0] = b"" if self._skipping else self._partial + lines[0]
            self._partial, self._skipping = b"", False
        if not self._skipping:
            self._partial += rest
            if len(self._partial) > self._most_bytes:
                lines.append(self._partial)
                self._partial, self._skipping = b"", True
        return [line[: self._most_bytes + 1] for line in lines if line]

    def finish(self) -> list[bytes]:
        """The last line, if the stream ended without a line end."""
        return self.feed(b"\n")
