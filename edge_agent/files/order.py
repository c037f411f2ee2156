"""Files that put the newest row first: telling them, and reading them from the end."""

import pickle
import tempfile
from array import array
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from edge_agent.errors import CANNOT_WRITE, Failure

T = TypeVar("T")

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
    """`reversed`, with the items kept on disk.

    >>> list(backwards(range(300))) == list(range(299, -1, -1))
    True
    """
    rest, starts = iter(items), array("q")
    try:
        with tempfile.TemporaryFile() as file:
            while block := list(islice(rest, BLOCK_ITEMS)):
                starts.append(file.tell())
                pickle.dump(block, file)
            for start in reversed(starts):
                file.seek(start)
                yield from reversed(pickle.load(file))
    except OSError as error:
        problem = f"cannot turn a newest-first file round in {tempfile.gettempdir()}"
        mend = "set TMPDIR to a folder with room"
        raise Failure(f"{problem}: {error.strerror}; {mend}", CANNOT_WRITE) from None
