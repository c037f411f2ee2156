"""Files that put the newest row first: telling them, and reading them from the end."""

import os
import pickle
import struct
import tempfile
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from edge_agent.errors import CANNOT_WRITE, Failure

T = TypeVar("T")

_LENGTH = struct.Struct("<Q")
BLOCK_ITEMS = 128  # Few enough that a block of the longest rows is still some megabytes.


def is_newest_first(times: Iterable[tuple[Hashable, float]]) -> bool:
    """Whether time mostly falls from one row of a device to its next.

    >>> is_newest_first([("a", 9), ("b", 20), ("a", 8), ("b", 19)])
    True
    """
    latest: dict[Hashable, float] = {}
    falls = 0
    for device, time_s in times:
        before_s, latest[device] = latest.get(device, time_s), time_s
        falls += (time_s < before_s) - (time_s > before_s)
    return falls > 0


def backwards(items: Iterable[T]) -> Iterator[T]:
    """`reversed`, in constant memory: a stack of blocks on disk, each followed by its length.

    >>> list(backwards(range(300))) == list(range(299, -1, -1))
    True
    """
    try:
        with tempfile.TemporaryFile() as stack:
            block: list[T] = []
            for item in items:
                block.append(item)
                if len(block) == BLOCK_ITEMS:
                    stack.write(_LENGTH.pack(stack.write(pickle.dumps(block))))
                    block = []
            yield from reversed(block)
            while stack.tell():
                stack.seek(-_LENGTH.size, os.SEEK_CUR)
                (length,) = _LENGTH.unpack(stack.read(_LENGTH.size))
                start = stack.seek(-_LENGTH.size - length, os.SEEK_CUR)
                yield from reversed(pickle.loads(stack.read(length)))
                stack.seek(start)
    except OSError as error:
        problem = f"cannot turn a newest-first file round in {tempfile.gettempdir()}"
        mend = "set TMPDIR to a folder with room"
        raise Failure(f"{problem}: {error.strerror}; {mend}", CANNOT_WRITE) from None
