"""The values of many runs by item, where each run lists only some of the items."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...model.arrays import Columns, Floats, Ints, appended, run_starts, stable_order, sum_known


class Ragged:
    """Stands for a matrix of parts by items for each key, and takes room only for the cells that a part lists.

    Cells are in the order of their items, and within an item of their parts. A part that lists an item twice
    has the sum.
    """

    def __init__(self, columns: Sequence[Columns], items: Ints, sizes: Sequence[int], count: int) -> None:
        """`items` has the item of each row of each part, end to end, and `sizes` the parts' lengths."""
        self.part_count, self.count = len(sizes), count
        self._columns, self._sizes, self.row_items = columns, sizes, items
        self.keys = list(dict.fromkeys(key for keys in dict.fromkeys(map(tuple, columns)) for key in keys))
        self._order = stable_order(items)
        item, part = items[self._order], np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[self._order]
        is_first = run_starts(item) | run_starts(part)
        self._cell = None if is_first.all() else np.cumsum(is_first) - 1
        self.item, self.part = item[is_first], part[is_first]
        self.listings = np.bincount(self.item, minlength=count)  # how many parts list each item
        self._start = np.concatenate([[0], np.cumsum(self.listings)])
        self._values: Columns = {}

    def values(self, key: str) -> Floats:
        """Of each cell."""
        if key not in self._values:
            pieces = [
                part[key] if key in part else np.full(size, np.nan)
                for part, size in zip(self._columns, self._sizes, strict=True)
            ]
            values = np.concatenate(pieces, dtype=np.float64)[self._order]
            self._values[key] = values if self._cell is None else sum_known(self._cell, values, len(self.item))
        return self._values[key]

    def sums(self, key: str) -> Floats:
        return sum_known(self.item, self.values(key), self.count)

    def extremes(self, key: str, extreme: np.ufunc) -> Floats:
        found: Floats = extreme.reduceat(self.values(key), self._start[:-1])
        return found

    def of_item(self, key: str, item: int, unlisted: float = np.nan) -> Floats:
        """Its value in each part."""
        cells, found = slice(*self._start[item : item + 2]), np.full(self.part_count, unlisted)
        found[self.part[cells]] = self.values(key)[cells]
        return found

    def of_part(self, key: str, part: int) -> Floats:
        """Its value for each item."""
        cells, found = self._cells_by_part[part], np.full(self.count, np.nan)
        found[self.item[cells]] = self.values(key)[cells]
        return found

    def listed_by(self, part: int) -> Floats:
        """1 for each item that it lists, else 0."""
        return np.bincount(self.item[self._cells_by_part[part]], minlength=self.count).astype(np.float64)

    @cached_property
    def _cells_by_part(self) -> list[Ints]:
        ends = np.cumsum(np.bincount(self.part, minlength=self.part_count))
        return np.split(stable_order(self.part), ends[:-1])

    def blocks(self, key: str) -> Iterator[tuple[Ints, Floats]]:
        """Some items, and a matrix with a column of values for each, padded with NaN. Every item is in one."""
        values = appended(self.values(key), np.nan)
        if not self.count:
            return iter([(self.item, np.zeros((1, 0)))])
        return ((items, values[cells].T) for items, cells in self._blocks)

    @cached_property
    def _blocks(self) -> list[tuple[Ints, Ints]]:
        """Items that about as many parts list go together, so that padding at most doubles the room."""
        blocks, magnitude = [], np.frexp(self.listings)[1]
        for each in np.flatnonzero(np.bincount(magnitude)):
            items = np.flatnonzero(magnitude == each)
            listings = self.listings[items, None]
            place = np.arange(listings.max())
            blocks.append((items, np.where(place < listings, self._start[items, None] + place, -1)))
        return blocks
