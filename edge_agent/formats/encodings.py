"""Bytes to text."""

import math

_CODECS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def file_encoding(data: bytes) -> str:
    """The codec that an editor or a spreadsheet saved a file in."""
    from charset_normalizer import from_bytes  # A daemon that has no config file is spared it.

    # With any threshold, a text that is full of units and symbols can be rejected as noise.
    best = from_bytes(data, cp_isolation=_CODECS, threshold=math.inf).best()
    return best.encoding + "_sig" * (best.bom and best.encoding == "utf_8") if best else "utf_8"


def line_text(line: bytes) -> str:
    """One line of a stream, where a sketch may print a degree sign as a single byte."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "surrogateescape")
