"""Builds a call tree from sampled stacks."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from . import limits
from .arrays import Floats, Ints, run_starts
from .errors import ProfileError
from .frames import THREAD, Frame, Interned
from .tree import Tree, merge_paths, with_totals

_BATCH = 250_000
EMPTY_STACK = Frame("[no stack]")


class StackBuilder:
    """Memory follows the number of distinct paths, not the number of samples.

    Stacks are merged a batch at a time. A path is known by a 64-bit hash of its (frame, depth) pairs;
    the chance that any two of a million paths collide is 3 in 100 million.
    """

    def __init__(self, keys: Sequence[str] = ("self",)) -> None:
        self.frames: Interned[Frame] = Interned()
        self._keys = keys
        self._ids: list[int] = []
        self._lengths: list[int] = []
        self._weights: list[float] = []
        self._hashes = np.zeros(0, np.uint64)  # sorted
        self._node_of_hash = np.zeros(0, np.int32)
        self._parent, self._frame, self._depth = array("i"), array("i"), array("i")
        self._own = np.zeros((0, len(keys)))

    def add(self, stack: Iterable[int], *weights: float) -> None:
        """Add one stack of frame numbers, root first, with a weight for each key."""
        before = len(self._ids)
        self._ids.extend(stack)
        if len(self._ids) == before:
            self._ids.append(self.frames[EMPTY_STACK])
        self._lengths.append(len(self._ids) - before)
        self._weights.extend(weights)
        if len(self._ids) > max(_BATCH, len(self._hashes) // 4):
            self._flush()

    def build(self) -> Tree:
        self._flush()
        if not self._parent:
            raise ProfileError("the profile has no samples")
        parent, frame, depth = (np.frombuffer(c, np.int32) for c in (self._parent, self._frame, self._depth))
        shape, node = merge_paths(list(self.frames), parent, frame, depth)
        own = {key: self._own[: len(parent), column] for column, key in enumerate(self._keys)}
        return without_lone_thread(with_totals(shape, node, own))

    def _flush(self) -> None:
        if not self._ids:
            return
        frame, lengths = np.fromiter(self._ids, np.int32, len(self._ids)), np.array(self._lengths)
        weights: Floats = np.array(self._weights, np.float64).reshape(len(lengths), len(self._keys))
        self._ids, self._lengths, self._weights = [], [], []
        limits.check(int(lengths.max()), limits.DEPTH, "levels of depth")
        stops = np.cumsum(lengths)
        depth = np.arange(len(frame)) - np.repeat(stops - lengths, lengths)
        node = self._number(_path_hashes(frame, depth, stops - lengths), frame, depth)
        if len(self._own) < len(self._parent):
            self._own = np.pad(self._own, ((0, len(self._parent)), (0, 0)))
        np.add.at(self._own, node[stops - 1], weights)

    def _number(self, hashes: NDArray[np.uint64], frame: Ints, depth: Ints) -> Ints:
        """The node of each hashed path, with a new node for each path not seen before."""
        order = np.argsort(hashes)
        first = run_starts(hashes[order])
        example = order[first]
        distinct = hashes[example]
        slot = np.searchsorted(self._hashes, distinct)
        known = slot < len(self._hashes)
        known[known] = self._hashes[slot[known]] == distinct[known]
        new = ~known
        numbers = np.empty(len(distinct), np.int32)
        numbers[known] = self._node_of_hash[slot[known]]
        numbers[new] = np.arange(np.count_nonzero(new)) + len(self._parent)
        node = np.empty(len(hashes), np.int32)
        node[order] = numbers[np.cumsum(first) - 1]
        self._hashes = np.insert(self._hashes, slot[new], distinct[new])
        self._node_of_hash = np.insert(self._node_of_hash, slot[new], numbers[new])
        limits.check(len(self._hashes), limits.NODES, "tree nodes")
        fresh = example[new]
        self._parent.frombytes(np.where(depth[fresh] > 0, node[fresh - 1], -1).astype(np.int32).tobytes())
        self._frame.frombytes(frame[fresh].tobytes())
        self._depth.frombytes(depth[fresh].astype(np.int32).tobytes())
        return node


def _path_hashes(frame: Ints, depth: Ints, starts: Ints) -> NDArray[np.uint64]:
    mixed = ((depth + 1) << 32 | frame).view(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(29)
    # Taking the previous stack's sum off each first frame restarts the running sum there.
    mixed[starts[1:]] -= np.add.reduceat(mixed, starts)[:-1]
    return np.cumsum(mixed)


def without_lone_thread(tree: Tree) -> Tree:
    """Threads are the top-level branches only where there is more than one."""
    while len(tree) > 1 and tree.end[0] == len(tree) and tree.frame_at(0).kind == THREAD:
        if any(key.startswith("self") and abs(column[0]) > 0 for key, column in tree.values.items()):
            break
        values = {key: column[1:] for key, column in tree.values.items()}
        tree = Tree(tree.frames, tree.parent[1:] - 1, tree.frame[1:], tree.end[1:] - 1, tree.depth[1:] - 1, values)
    return tree
