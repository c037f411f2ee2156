"""Bytes to text."""

_CODECS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def file_encoding(data: bytes) -> str:
    """The codec that an editor or a spreadsheet saved a file in."""
    from charset_normalizer import from_bytes  # It takes 4 MiB, which the daemon is spared.

    best = from_bytes(data, cp_isolation=_CODECS).best()
    return best.encoding if best else "utf_8"


def line_text(line: bytes) -> str:
    """One line of a stream, where a sketch may print a degree sign as a single byte."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "surrogateescape")
