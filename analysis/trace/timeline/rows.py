"""One line of the timeline: what is in each of its columns, and what lies beside what."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from ....model.arrays import Floats, Ints
from ..spans import Spans
from .axis import Axis

_BLOCK = 16  # A running sum for each item would take twice the memory of the row itself.
_NARROWEST_BAR = 2  # columns


class Bar(NamedTuple):
    item: int
    columns: range


class RowDrawing(NamedTuple):
    bars: list[Bar]  # the items that are wide enough to be drawn one by one
    density: Floats  # the share of each column that is covered; NaN where no narrower item touches it


def shares_of(spans: Spans, axis: Axis) -> Floats:
    """The share of each column that some spans cover, or NaN where that is nothing."""
    covered = spans.within(axis.edges[:-1], axis.edges[1:])
    return np.where(covered > 0, covered / np.maximum(np.diff(axis.edges), 1), np.nan)


class Row:
    """Some of the intervals in two columns, at least one. An item is a place in the columns. Items may overlap.

    `items` is in order, and `start` is in order from the first item to the last.
    """

    def __init__(self, start: Ints, end: Ints, items: Ints) -> None:
        self.start, self.end, self.items = start, end, items
        starts, ends = start[items], end[items]
        # Of each item and those before it, the one that ends last.
        self._holders = items
        if (starts[1:] < ends[:-1]).any():
            reach = np.maximum.accumulate(ends)
            self._holders = np.maximum.accumulate(np.where(ends == reach, items, 0))
            np.maximum(starts[1:], reach[:-1], out=starts[1:])
            ends = reach
        sums = np.add.reduceat(ends - starts, np.arange(0, len(items), _BLOCK))
        self._before_block = np.cumsum(sums) - sums
        self._drawn: tuple[Axis, RowDrawing] | None = None

    @staticmethod
    def of(spans: Spans) -> "Row":
        return Row(spans.start, spans.end, np.arange(len(spans), dtype=np.int32))

    def extent(self, item: int) -> tuple[int, int]:
        return int(self.start[item]), int(self.end[item])

    def _started(self, times: Ints) -> Ints:
        """How many items start before each instant."""
        first, last = int(self.items[0]), int(self.items[-1])
        return self._slots(np.searchsorted(self.start[first : last + 1], times) + first)

    def _slots(self, items: Ints) -> Ints:
        # With another type, numpy would convert all the items.
        return np.searchsorted(self.items, items.astype(self.items.dtype))

    def _slot(self, item: int) -> int:
        return int(self._slots(np.array([item]))[0])

    def _reach(self, count: Ints) -> Ints:
        """The last end among so many of the first items."""
        return np.where(count > 0, self.end[self._holders[count - 1]], np.iinfo(np.int64).min)

    def _covered_before(self, times: Ints, started: Ints) -> Ints:
        block = np.maximum(started - 1, 0) // _BLOCK
        slots = block[:, None] * _BLOCK + np.arange(_BLOCK + 1)
        reach = self._reach(np.minimum(slots, len(self.items)))
        starts = self.start[self.items.take(slots[:, :-1], mode="clip")]
        added = np.where(slots[:, :-1] < started[:, None], reach[:, 1:] - np.maximum(starts, reach[:, :-1]), 0)
        yet_to_come = np.maximum(self._reach(started), times) - times
        covered: Ints = self._before_block[block] + added.sum(axis=1) - yet_to_come
        return covered

    def shares(self, axis: Axis) -> Floats:
        """The share of each column that is covered."""
        edges = axis.edges
        return np.diff(self._covered_before(edges, self._started(edges))) / np.maximum(np.diff(edges), 1)

    def cells(self, axis: Axis) -> RowDrawing:
        """The last answer is kept, since most keys move only the selection."""
        if not self._drawn or self._drawn[0] != axis:
            self._drawn = axis, self._cells(axis)
        return self._drawn[1]

    def _cells(self, axis: Axis) -> RowDrawing:
        bars, edges = self.bars(axis), axis.edges
        started = self._started(edges)
        touching = np.diff(started) + (self._reach(started[:-1]) > edges[:-1])
        for item in {bar.item for bar in bars}:
            start, end = self.extent(item)
            touching[max(axis.column(start), 0) : axis.column(end - 1) + 1] -= 1
        return RowDrawing(bars, np.where(touching > 0, self.shares(axis), np.nan))

    def bars(self, axis: Axis) -> list[Bar]:
        """A wide item has the columns whose middles it covers. Of two, the one that started later has them."""
        middles = (axis.edges[:-1] + axis.edges[1:]) // 2
        slots = np.maximum(self._started(middles + 1) - 1, 0)
        owners = np.full(axis.columns, -1)
        for items in (self._holders[slots], self.items[slots]):
            start, end = self.start[items], self.end[items]
            is_wide = end - start >= _NARROWEST_BAR * axis.length / axis.columns
            owners = np.where(is_wide & (start <= middles) & (end > middles), items, owners)
        bars, left = [], 0
        for item, run in groupby(owners.tolist()):
            right = left + len(list(run))
            if item >= 0:
                bars.append(Bar(item, range(left, right)))
            left = right
        return bars

    def _during(self, start: int, end: int) -> range:
        """The slots from the first item that has a part in a stretch, to the last."""
        low, high = self._started(np.array([start, end])).tolist()
        while low and self.end[self._holders[low - 1]] > start:
            low = self._slot(self._holders[low - 1])
        return range(low, high)

    def has_any(self, start: int, end: int) -> bool:
        return bool(self._during(start, end))

    def _longest(self, slots: range, start: int, end: int) -> int:
        items = self.items[slots.start : slots.stop]
        return int(items[np.argmax(np.minimum(self.end[items], end) - np.maximum(self.start[items], start))])

    def longest(self, start: int, end: int) -> int | None:
        """The item that takes the most of a stretch, if any has a part in it."""
        slots = self._during(start, end)
        return self._longest(slots, start, end) if slots else None

    def nearest(self, time: int) -> int:
        started = int(self._started(np.array([time + 1]))[0])
        before, after = max(started - 1, 0), min(started, len(self.items) - 1)
        near = int(self.items[before]), int(self._holders[before]), int(self.items[after])
        return min(near, key=lambda item: max(self.start[item] - time, time + 1 - self.end[item], 0))

    def at(self, axis: Axis, time: int) -> int:
        """The item that is drawn in an instant's column, or else the nearest one, on the screen if possible."""
        column = axis.column(time)
        item = self.longest(axis.time(column), axis.time(column + 1))
        if item is None:
            item = self.nearest(time)
        if not axis.shows(*self.extent(item)) and (slots := self._during(axis.start, axis.end)):
            return int(self.items[slots[0 if self.start[item] < axis.start else -1]])
        return item

    def neighbour(self, item: int, by: int) -> int:
        """The item so many places later. It stops at the row's ends."""
        return int(self.items[max(0, min(self._slot(item) + by, len(self.items) - 1))])

    def drawn_beside(self, item: int, axis: Axis, by: int) -> int:
        """What is drawn next to an item, on the right (1) or left (-1). A crowded column gives its longest."""
        columns, own, count = axis.covered(*self.extent(item)), self._slot(item), len(self.items)
        if by > 0:
            edge = axis.time(columns.stop)
            slots = range(max(self._during(edge, edge).start, own + 1), count)
            time = max(self.extent(self.items[slots[0]])[0], edge) if slots else edge
        else:
            edge = axis.time(columns.start)
            slots = range(min(self._during(edge, edge).stop, own))
            start, end = self.extent(self.items[slots[-1]]) if slots else (edge, edge)
            time = max(min(end, edge) - 1, start)
        start, end = axis.time(axis.column(time)), axis.time(axis.column(time) + 1)
        during = self._during(start, end)
        slots = range(max(during.start, slots.start), min(during.stop, slots.stop))
        return self._longest(slots, start, end) if slots else self.neighbour(item, by)
