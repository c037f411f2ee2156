"""One line on a terminal that shows how far a long job has come."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO, TypeVar

T = TypeVar("T")

REDRAW_S = 0.1
ITEMS_PER_LOOK = 1024  # Keeps the clock and the terminal off the per-row path.
BAR_CHARS = 24
_ERASE = "\r\x1b[K"


class ProgressBar:
    """Draws nothing unless it is given a terminal."""

    def __init__(self, stream: TextIO | None) -> None:
        self._terminal = stream if stream and stream.isatty() else None
        self._due_s = 0.0

    def show(self, doing: str, share: float) -> None:
        if self._terminal and time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + REDRAW_S
            bar = "#" * round(share * BAR_CHARS)
            # The cursor goes back, so that a warning overwrites the bar.
            self._terminal.write(f"{_ERASE}{doing:9} [{bar:{BAR_CHARS}}] {share:4.0%}\r")
            self._terminal.flush()

    def track(self, doing: str, items: Iterable[T], share: Callable[[int], float]) -> Iterator[T]:
        """The same items. `share` is told how many have gone by."""
        for count, item in enumerate(items, 1):
            if count % ITEMS_PER_LOOK == 0:
                self.show(doing, share(count))
            yield item

    def clear(self) -> None:
        if self._terminal and self._due_s:
            self._terminal.write(_ERASE)
            self._terminal.flush()
