"""A fixed ring of floats, eight bytes each."""

from array import array
from collections.abc import Iterable, Iterator


class Ring:
    """Keeps the last `capacity` numbers.

    >>> list(Ring(3, [1, 2, 3, 4]))
    [2.0, 3.0, 4.0]
    """

    __slots__ = ("_capacity", "_items", "_oldest")

    def __init__(self, capacity: int, items: Iterable[float] = ()) -> None:
        self._capacity = capacity
        self._items = array("d", list(items)[-capacity:])
        self._oldest = 0

    def append(self, item: float) -> None:
        if len(self._items) < self._capacity:
            self._items.append(item)
        else:
            self._items[self._oldest] = item
            self._oldest = (self._oldest + 1) % self._capacity

    def quantile(self, share: float) -> float:
        """The item that `share` of the others lie below, or 0 if there is none."""
        return sorted(self._items)[int(share * len(self._items))] if self._items else 0.0

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[float]:
        return iter(self._items[self._oldest :] + self._items[: self._oldest])
