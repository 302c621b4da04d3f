"""Nests timed intervals into calls. Times are whole nanoseconds, since floats blur the edges."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Ints, Mask, appended, distinct, no_ints, ranges, run_starts, stable_order

_MOST_CROSSINGS = 64  # for each interval that has any. More than that is concurrent work, not calls.

_BATCH = 1 << 16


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
        for number in distinct(thread).tolist():
            low, high = np.searchsorted(self.thread, np.array([number, number + 1], self.thread.dtype))
            asked = np.flatnonzero(thread == number)
            before = np.searchsorted(self.start[low:high], time[asked], "right") - 1
            found[asked] = np.where(before >= 0, before + low, -1)
        pending = np.flatnonzero(found >= 0)
        while len(pending):
            pending = pending[self.end[found[pending]] < time[pending]]
            found[pending] = self.parent[found[pending]]
            pending = pending[found[pending] >= 0]
        return found


def nest(thread: Ints, start: Ints, end: Ints, slack: int = 0) -> tuple[Nest, Ints]:
    """Find each interval's parent: the latest one that holds all of it. Partial overlap is not parenthood.

    The intervals are in nesting order. An overlap of at most `slack` comes from rounding, and is taken off
    `end` in place. Also returns the intervals that are crossed: another starts inside and ends after them.
    """
    parent = np.arange(-1, len(start) - 1, dtype=np.int32)
    for low, high in pairwise([*np.flatnonzero(run_starts(thread)).tolist(), len(start)]):
        # What begins after all before it has ended needs no search.
        parent[low:high][appended(True, start[low + 1 : high] >= np.maximum.accumulate(end[low : high - 1]))] = -1
    crossed, crossing = [no_ints()], [no_ints()]

    def try_candidates(pending: Ints) -> Ints:
        """Returns the intervals whose candidate does not hold them. Each gets its next one."""
        pending = pending.astype(np.intp)  # as each look-up would otherwise do for itself
        candidate, begins = parent[pending].astype(np.intp), start[pending]
        reach, least_end = end[candidate], np.maximum(end[pending] - slack, begins + 1)
        rejected = np.flatnonzero((reach < least_end) & (candidate >= 0))
        pending, candidate = pending[rejected], candidate[rejected]
        overlaps = reach[rejected] > begins[rejected]
        crossed.append(candidate[overlaps])
        crossing.append(pending[overlaps])
        # What a rejected candidate has itself passed over cannot hold this interval either.
        parent[pending] = parent[candidate]
        return pending.astype(np.int32)

    pending: Ints = np.arange(len(start), dtype=np.int32)
    while len(pending):
        # Batches keep the peak low. The last goes first, so that none sees what another did in this round.
        firsts = reversed(range(0, len(pending), _BATCH))
        pending = np.concatenate([try_candidates(pending[first : first + _BATCH]) for first in firsts][::-1])
    earlier, later = np.concatenate(crossed), np.concatenate(crossing)
    is_rounding = end[earlier] - start[later] <= slack
    np.minimum.at(end, earlier[is_rounding], start[later[is_rounding]])
    while slack and len(long := np.flatnonzero((end > end.take(parent)) & (parent >= 0))):
        end[long] = end[parent[long]]
        start[long] = np.minimum(start[long], end[long])
    return Nest(thread, start, end, parent), distinct(earlier[~is_rounding])


class Pieces(NamedTuple):
    """What some intervals are cut into. The pieces of one interval follow each other."""

    interval: Ints
    start: Ints
    end: Ints


def cut_crossings(nested: Nest, crossed: Ints, is_concurrent: Callable[[Ints, Ints], Mask]) -> Pieces:
    """Where two intervals cross, cut the shorter at the longer one's edge, so that all nest and no time is lost.

    `is_concurrent` picks the pairs that ran side by side, and are left as they are.
    """
    involved = np.union1d(crossed, _crossing(nested, crossed))
    owners, cuts = [no_ints()], [np.zeros(0, np.int64)]
    for group in np.split(involved, np.flatnonzero(run_starts(nested.thread[involved]))[1:]):
        start, end = nested.start[group], nested.end[group]
        rank = np.argsort(np.argsort(start - end, kind="stable"))  # 0 for the longest
        edges = np.concatenate([start, end])
        order = np.argsort(edges)
        low, high = np.searchsorted(edges[order], start, "right"), np.searchsorted(edges[order], end)
        if (high - low).sum() > _MOST_CROSSINGS * len(group):
            continue
        inner, edge = ranges(low, high)
        outer = order[edge] % len(group)
        is_cut = (rank[outer] < rank[inner]) & ~is_concurrent(group[inner], group[outer])
        owners.append(group[inner[is_cut]])
        cuts.append(edges[order[edge[is_cut]]])
    whole = distinct(np.concatenate(owners))
    interval, time = (
        np.concatenate([*owners, whole, whole]),
        np.concatenate([*cuts, nested.start[whole], nested.end[whole]]),
    )
    order = np.lexsort((time, interval))
    interval, time = interval[order], time[order]
    is_piece = (interval[1:] == interval[:-1]) & (time[1:] > time[:-1])
    return Pieces(interval[1:][is_piece], time[:-1][is_piece], time[1:][is_piece])


def _crossing(nested: Nest, crossed: Ints) -> Ints:
    """The intervals that start inside a crossed one and end after it, unless they are crossed themselves."""
    found, edge = [no_ints()], nested.end[crossed]
    around = nested.enclosing(nested.thread[crossed], edge)
    while len(later := np.flatnonzero(around > crossed)):
        around, crossed, edge = around[later], crossed[later], edge[later]
        found.append(around[(nested.start[around] < edge) & (nested.end[around] > edge)])
        around = nested.parent[around]
    return np.concatenate(found)


def rows_of_pieces(start: Ints, end: Ints, pieces: Pieces) -> tuple[Ints, Pieces, Mask]:
    """The intervals that stay whole, and the pieces that go before them, ready for `nesting_order`.

    Also says which pieces are not the longest of their interval.
    """
    # Of pieces that cover the same time, the one of the longer call is the outer.
    whole = end[pieces.interval] - start[pieces.interval]
    by_length = np.lexsort((pieces.start - pieces.end, pieces.interval))
    is_further = np.ones(len(whole), bool)
    is_further[by_length[run_starts(pieces.interval[by_length])]] = False
    first = np.lexsort((pieces.interval, -whole))
    is_kept = np.ones(len(start), bool)
    is_kept[pieces.interval] = False
    return np.flatnonzero(is_kept), Pieces(*(column[first] for column in pieces)), is_further[first]
