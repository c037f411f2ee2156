"""A fixed ring of floats, eight bytes each."""

from array import array
from collections.abc import Iterable, Iterator


class Ring:
    """Keeps the last `capacity` numbers.

    >>> list(Ring(3, [1, 2, 3, 4]))
    [2.0, 3.0, 4.0]
    """

    __slots__ = ("_capacity", "_items")

    def __init__(self, capacity: int, items: Iterable[float] = ()) -> None:
        self._capacity = capacity
        self._items = array("d", list(items)[-capacity:])

    def append(self, item: float) -> None:
        # On rings this small, shifting every item in C beats keeping an index in Python.
        self._items.append(item)
        del self._items[: -self._capacity]

    def extend(self, items: Iterable[float]) -> None:
        self._items.extend(items)
        del self._items[: -self._capacity]

    def quantile(self, share: float) -> float:
        """The item that `share` of the others lie below, or 0 if there is none."""
        return sorted(self._items)[int(share * len(self._items))] if self._items else 0.0

    def recurring(self, share: float) -> float:
        """The same, but never the very largest: once is not a habit. 0 for fewer than two items.

        >>> Ring(9, [1, 2, 50]).recurring(0.9), Ring(9, [50]).recurring(0.9)
        (2.0, 0.0)
        """
        count = len(self._items)
        return self.quantile(min(share, 1 - 1.5 / count)) if count > 1 else 0.0

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[float]:
        return iter(self._items)
