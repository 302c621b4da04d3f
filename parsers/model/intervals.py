"""Nests timed intervals into calls. Times are whole nanoseconds, since floats blur the edges."""

from dataclasses import dataclass

import numpy as np

from .arrays import Ints, run_starts, stable_order


def nesting_order(thread: Ints, start: Ints, end: Ints) -> Ints:
    """By thread, then by start, the longer interval first. Full ties keep their order."""
    order = np.argsort(start, kind="stable")
    tied = ~run_starts(start[order])
    tied[:-1] |= tied[1:]
    ties = order[tied]
    order[tied] = ties[np.lexsort((-end[ties], start[ties]))]
    return order[stable_order(thread[order])]


@dataclass(frozen=True)
class Nest:
    """Intervals in nesting order, each with the interval that it lies in, or -1."""

    thread: Ints
    start: Ints
    end: Ints
    parent: Ints

    def enclosing(self, thread: Ints, time: Ints) -> Ints:
        """The innermost interval around each moment, or -1."""
        found = np.full(len(time), -1, np.int32)
        for number in np.unique(thread).tolist():
            low, high = np.searchsorted(self.thread, [number, number + 1])
            asked = np.flatnonzero(thread == number)
            before = np.searchsorted(self.start[low:high], time[asked], "right") - 1
            found[asked] = np.where(before >= 0, before + low, -1)
        pending = np.flatnonzero(found >= 0)
        while len(pending):
            pending = pending[self.end[found[pending]] < time[pending]]
            found[pending] = self.parent[found[pending]]
            pending = pending[found[pending] >= 0]
        return found


def nest(thread: Ints, start: Ints, end: Ints, slack: int = 0) -> Nest:
    """Find each interval's parent: the latest one that holds all of it. Partial overlap is not parenthood.

    The intervals are in nesting order. A child may end `slack` after its parent, for rounded times.
    """
    parent = np.arange(-1, len(start) - 1, dtype=np.int32)
    parent[run_starts(thread)] = -1
    pending = np.flatnonzero(parent >= 0).astype(np.int32)
    least_end = np.maximum(end - slack, start + 1)  # of a parent
    while len(pending):
        candidate = parent.take(pending)
        rejected = np.flatnonzero((end.take(candidate) < least_end.take(pending)) & (candidate >= 0))
        pending = pending.take(rejected)
        # What a rejected candidate has itself passed over cannot hold this interval either.
        parent[pending] = parent.take(candidate.take(rejected))
    return Nest(thread, start, end, parent)
