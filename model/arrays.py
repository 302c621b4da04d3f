"""Array helpers for columns in which NaN means that the report gave no value."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Columns = dict[str, Floats]
_BATCH = 1 << 16


def no_ints() -> Ints:
    return np.zeros(0, np.int32)


def appended(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
    """A Python number counts as 64 bits wide. From 2.6, numpy's own `append` warns that it will no longer."""
    return np.concatenate((np.ravel(first), np.ravel(second)))


def without_noise(column: Floats) -> Floats:
    """To the twelve decimals that an export keeps, so that the noise of floating-point sums decides nothing."""
    return np.where(np.abs(column) < 1e3, np.round(np.clip(column, -1e3, 1e3), 12), column)


def zeroed(column: Floats) -> Floats:
    absent = np.isnan(column)
    return np.where(absent, 0.0, column) if absent.any() else column


def add_up(group: Ints, weights: NDArray[Any], count: int) -> Floats:
    return np.bincount(group, weights, count).astype(np.float64, copy=False)


def sum_known(group: Ints, column: Floats, count: int) -> Floats:
    """Sum by group. A group with no known value stays absent."""
    known = ~np.isnan(column)
    if not known.all():
        group, column = group[known], column[known]
    sums = add_up(group, column, count)
    absent = np.ones(count, bool)
    absent[group] = False
    sums[absent] = np.nan
    return sums


def stable_order(ids: Ints) -> Ints:
    """Sort non-negative ids. numpy has a radix sort for 16 bits, which is five times faster."""
    small = len(ids) and ids.max() < 1 << 16
    return np.argsort(ids.astype(np.uint16) if small else ids, kind="stable")


def run_starts(ordered: NDArray[Any]) -> Mask:
    """True where a run of equal values begins."""
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def distinct(values: Ints) -> Ints:
    """In order. `np.unique` is slower, and imports numpy.ma, which takes a twentieth of the start."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def numbered(major: Ints, minor: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of two columns of ids, in order, as two columns; and each given pair's place among them.

    A batch at a time, since `np.unique` would need 40 bytes for each pair.
    """
    width, batches = int(minor.max(initial=0)) + 1, [slice(n, n + _BATCH) for n in range(0, len(major), _BATCH)]

    def keys(batch: slice) -> Ints:
        return major[batch].astype(np.int64) * width + minor[batch]

    known = distinct(np.concatenate([no_ints(), *(distinct(keys(batch)) for batch in batches)]))
    place = np.empty(len(major), np.int32)
    for batch in batches:
        place[batch] = np.searchsorted(known, keys(batch))
    return known // width, known % width, place


def levels(depth: Ints) -> Iterator[Ints]:
    """The nodes of each depth, from the roots down."""
    order, start = stable_order(depth), 0
    for stop in np.cumsum(np.bincount(depth)).tolist():
        yield order[start:stop]
        start = stop


def nearest(parent: Ints, wanted: Mask) -> Ints:
    """For each node, itself or its closest ancestor that is wanted, or -1."""
    found = appended(np.where(wanted, np.arange(len(parent), dtype=parent.dtype), parent), -1)
    settled = appended(wanted, True)
    pending = np.flatnonzero(~settled[found])
    while len(pending):
        found[pending] = found[found[pending]]
        pending = pending[~settled[found[pending]]]
    return found[:-1]


def look_up(keys: Ints, values: Ints, wanted: Ints) -> Ints:
    """The value of each wanted key's first entry, or -1. The key -1 means that there is none."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    slot = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where((keys[slot] == wanted) & (wanted != -1), values[slot], -1)


def ranges(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Every number from each `low` up to its `high`, as two columns: which range, and the number."""
    size = np.maximum(high - low, 0)
    which = np.repeat(np.arange(len(size)), size)
    return which, np.arange(len(which)) + (low - np.cumsum(size) + size)[which]
