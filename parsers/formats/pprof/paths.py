"""Finds the distinct paths among millions of stacks, with no work in Python for each frame."""

from array import array
from itertools import pairwise

import numpy as np

from ....model import limits
from ....model.arrays import Ints, appended, ranges, stable_order
from ....model.frames import Interned

_BATCH = 10_000
_ITEM_BYTES = 4


class SortedStacks:
    """Stacks of numbers. Once they are sorted, each shares a start with the one before, and the rest is new."""

    def __init__(self) -> None:
        self._stacks: Interned[bytes] = Interned()  # root first
        self._added = array("i")

    def add(self, items: Ints, sizes: Ints) -> None:
        """Add stacks, none empty, that follow each other in `items`, each from its leaf up."""
        limits.check(int(sizes.max()) - 1, limits.DEPTH, "levels of depth")
        data = items[::-1].astype(np.int32).tobytes()
        edges = (len(items) - appended(0, np.cumsum(sizes))) * _ITEM_BYTES
        self._added.extend([self._stacks[data[start:stop]] for stop, start in pairwise(edges.tolist())])

    def build(self) -> tuple[Ints, Ints, Ints]:
        """Each path's parent and last item, in pre-order, and the path of each stack that was added."""
        stacks = sorted(self._stacks)
        parts = [_new_items(stacks[max(at - 1, 0) : at + _BATCH], at > 0) for at in range(0, len(stacks), _BATCH)]
        item, depth, counts = map(np.concatenate, zip(*parts, strict=True))
        limits.check(len(item), limits.STACK_FRAMES, "frames in distinct stacks")
        leaf = np.empty(len(stacks), np.int32)
        leaf[[self._stacks[stack] for stack in stacks]] = np.cumsum(counts) - 1
        return _parents(depth), item, leaf[np.frombuffer(self._added, np.int32)]


def _new_items(stacks: list[bytes], skips_first: bool) -> tuple[Ints, Ints, Ints]:
    """The items that each sorted stack adds to the one before it, their depths, and how many each adds."""
    items = np.frombuffer(b"".join(stacks), np.int32)
    size = np.fromiter(map(len, stacks), np.int64) // _ITEM_BYTES
    start = np.cumsum(size) - size
    size_before = appended(0, size[:-1])
    differs = np.flatnonzero(items != items[np.arange(len(items)) - np.repeat(size_before, size)])
    first_difference = appended(differs, len(items))[np.searchsorted(differs, start)]
    shared = np.minimum(first_difference - start, size_before)
    if skips_first:
        start, size, shared = start[1:], size[1:], shared[1:]
    stack, depth = ranges(shared, size)
    return items[start[stack] + depth], depth, size - shared


def _parents(depth: Ints) -> Ints:
    """In pre-order, a node's parent is the latest node before it that is one level up."""
    order = stable_order(depth)
    keys = depth[order] * len(depth) + order
    parent = np.empty(len(depth), np.int64)
    parent[order] = order[np.searchsorted(keys, keys - len(depth)) - 1]
    return np.where(depth > 0, parent, -1)
