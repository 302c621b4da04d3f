"""Sets of instants, with set operators."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...model.arrays import Floats, Ints, Mask, appended, ranges


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of time in nanoseconds. They are in order, none is empty, and none overlaps another."""

    start: Ints
    end: Ints

    @staticmethod
    def covering(start: Ints, end: Ints) -> "Spans":
        """The union of intervals that come in any order."""
        if not (lasts := end > start).all():
            start, end = start[lasts], end[lasts]
        if not len(start):
            return NEVER
        if (start[1:] > end[:-1]).all():  # as the calls of one thread mostly are
            return Spans(start, end)
        order = np.argsort(start, kind="stable")
        start, reach = start[order], np.maximum.accumulate(end[order])
        opens = appended(True, start[1:] > reach[:-1])
        return Spans(start[opens], reach[appended(opens[1:], True)])

    @staticmethod
    def between(start: int, end: int) -> "Spans":
        return Spans.covering(np.array([start], np.int64), np.array([end], np.int64))

    def __len__(self) -> int:
        return len(self.start)

    @property
    def lengths(self) -> Ints:
        return self.end - self.start

    @property
    def seconds(self) -> float:
        return int(self.lengths.sum()) / 1e9

    def take(self, chosen: Ints | Mask) -> "Spans":
        return Spans(self.start[chosen], self.end[chosen])

    @cached_property
    def _running(self) -> tuple[Floats, Floats]:
        """Each edge, and the time covered up to it. Floats are exact for 104 days of nanoseconds."""
        after = np.cumsum(self.lengths)
        edges = np.column_stack([self.start, self.end]).ravel()
        return edges.astype(np.float64), np.column_stack([after - self.lengths, after]).ravel().astype(np.float64)

    def within(self, start: Ints, end: Ints) -> Floats:
        """How many nanoseconds of each interval are covered."""
        if not len(self):
            return np.zeros(len(start))
        # On times that are nearly in order, interp is several times faster than searchsorted.
        covered: Floats = np.interp(end, *self._running) - np.interp(start, *self._running)
        return covered

    def __or__(self, other: "Spans") -> "Spans":
        return Spans.covering(appended(self.start, other.start), appended(self.end, other.end))

    def __and__(self, other: "Spans") -> "Spans":
        if len(other) < len(self):
            return other & self
        if len(self) == 1 and self.start[0] <= other.start[0] and other.end[-1] <= self.end[0]:
            return other
        ours, theirs = ranges(
            np.searchsorted(other.end, self.start, "right"), np.searchsorted(other.start, self.end, "left")
        )
        return Spans(
            np.maximum(self.start[ours], other.start[theirs]), np.minimum(self.end[ours], other.end[theirs])
        )

    def __sub__(self, other: "Spans") -> "Spans":
        if not len(self) or not len(other):
            return self
        low, high = self.start[0], self.end[-1]
        near = slice(np.searchsorted(other.end, low, "right"), np.searchsorted(other.start, high, "left"))
        start, end = appended(low, other.end[near]), appended(other.start[near], high)
        return self & Spans(start, end).take(end > start)


NEVER = Spans(np.zeros(0, np.int64), np.zeros(0, np.int64))
