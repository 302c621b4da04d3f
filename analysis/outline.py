"""Which nodes of a tree are on show, and in what order."""

import heapq
from functools import cached_property

import numpy as np

from ..parsers.model.arrays import Floats, Ints, add_up, run_starts
from ..parsers.model.tree import Tree

# Until a threshold is set, children below this share are gathered where profwalk itself opens a node.
MINOR_SHARE = 0.01


class Siblings:
    """A tree's children in order of a key, the largest first."""

    def __init__(self, tree: Tree, key: Floats) -> None:
        # One integer sort is several times faster than lexsort. The bits of a float sort as it does.
        bits = (key + 0.0).astype(np.float32).view(np.int32)
        rank = (1 << 31) - 1 - np.where(bits < 0, -(bits & 0x7FFFFFFF), bits).astype(np.int64)
        self.nodes = np.argsort((tree.parent.astype(np.int64) + 1) << 32 | rank, kind="stable").astype(np.int32)
        self.bounds = np.append(0, np.cumsum(np.bincount(tree.parent + 1, minlength=len(tree) + 1)))

    def of(self, node: int) -> Ints:
        return self.nodes[self.bounds[node + 1] : self.bounds[node + 2]]


class Outline:
    """A row is a node. A gathering row stands for several small siblings, and is the last of them."""

    def __init__(self, tree: Tree, weight: Floats, whole: float | None, threshold: float = 0.0) -> None:
        self.tree, self.weight = tree, weight
        self.whole = whole or float(np.abs(weight[tree.parent < 0]).sum())
        self.is_open = np.zeros(len(tree), bool)
        self.root = -1  # the node that is zoomed to
        self.threshold = threshold
        self._gathers = np.full(len(tree) + 1, bool(threshold))  # by parent; the last is for the roots
        self.sort(weight)

    def sort(self, key: Floats) -> None:
        tree = self.tree
        self.siblings = Siblings(tree, key)
        nodes = self.siblings.nodes
        size = (tree.end - np.arange(len(tree), dtype=np.int32))[nodes]
        before = np.cumsum(size, dtype=np.int64) - size
        first = run_starts(tree.parent[nodes])
        step = np.empty(len(tree))
        step[nodes] = before - np.maximum.accumulate(np.where(first, before, 0)) + 1
        # A node's position is the sum of the steps along its path.
        self._position = (np.cumsum(step - add_up(tree.end, step, len(tree) + 1)[:-1]) - 1).astype(np.int32)
        self._order = np.empty(len(tree), np.int32)
        self._order[self._position] = np.arange(len(tree), dtype=np.int32)
        self.is_last = np.empty(len(tree), bool)
        self.is_last[nodes] = np.roll(first, -1)
        self.set_threshold(self.threshold)

    def set_threshold(self, threshold: float) -> None:
        if threshold != self.threshold:
            self._gathers[:] = bool(threshold)
        self.threshold = threshold
        parent = self.tree.parent
        small = np.abs(self.weight) < (threshold or MINOR_SHARE) * self.whole
        slot, count = parent + 1, len(parent) + 1
        gathers = np.bincount(slot[small], minlength=count) > 1
        if not threshold:  # Unasked, a gathering row must not hide most of the cost.
            size = np.abs(self.weight)
            gathers &= 2 * add_up(slot[small], size[small], count) <= add_up(slot, size, count)
        self._is_small = small & gathers[slot]
        ordered = self.siblings.nodes[self._is_small[self.siblings.nodes]]
        self._is_leader = np.zeros(len(parent), bool)
        self._is_leader[ordered[np.roll(run_starts(parent[ordered]), -1)]] = True
        self._changed()

    def _changed(self) -> None:
        self.__dict__.pop("_positions", None)

    @cached_property
    def _positions(self) -> Ints:
        tree = self.tree
        gathered = self._is_small & self._gathers[tree.parent]
        shut = ~self.is_open | gathered
        span = slice(0, len(tree))
        if self.root >= 0:
            shut[tree.path(self.root)] = gathered[self.root] = False
            shut[self.root] = not self.is_open[self.root]
            span = slice(self._position[self.root], self._position[self.root] + tree.end[self.root] - self.root)
        visible = (tree.covering(shut) == shut) & (~gathered | self._is_leader)
        return np.flatnonzero(visible[self._order[span]]) + span.start

    def __len__(self) -> int:
        return len(self._positions)

    def node_at(self, row: int) -> int:
        return int(self._order[self._positions[row]])

    def nodes(self, start: int = 0, stop: int | None = None) -> Ints:
        return self._order[self._positions[start:stop]]

    def row_of(self, node: int) -> int:
        """The node's row, or that of the nearest ancestor on show."""
        for candidate in reversed(self.tree.path(node)):
            row = int(np.searchsorted(self._positions, self._position[candidate]))
            if row < len(self) and self._positions[row] == self._position[candidate]:
                return row
        return 0

    def has_children(self, node: int) -> bool:
        return bool(self.tree.end[node] > node + 1)

    def is_gathering(self, node: int) -> bool:
        return bool(self._is_small[node] and self._gathers[self.tree.parent[node]]) and node != self.root

    def gathered(self, node: int) -> Ints:
        siblings = self.siblings.of(int(self.tree.parent[node]))
        return siblings[self._is_small[siblings]]

    def scatter(self, node: int) -> None:
        """Show the siblings that a gathering row stands for."""
        self._gathers[self.tree.parent[node]] = False
        self._changed()

    def set_open(self, nodes: int | slice, is_open: bool) -> None:
        self.is_open[nodes] = is_open
        self._gathers[:-1][nodes] = bool(self.threshold)
        if nodes == slice(None):
            self._gathers[-1] = bool(self.threshold)
        self._changed()

    def zoom(self, node: int) -> None:
        self.root = node
        self._changed()

    def reveal(self, node: int) -> None:
        if self.root >= 0 and not self.root <= node < self.tree.end[self.root]:
            self.root = -1
        path = np.array(self.tree.path(node))
        self._gathers[path[:-1]] |= ~self.is_open[path[:-1]]
        self.is_open[path[:-1]] = True
        self._gathers[self.tree.parent[path[self._is_small[path]]]] = False
        self._changed()

    def hot_path_end(self, node: int) -> int:
        """Follow the heaviest child for as long as it holds more than its parent keeps."""
        while len(children := self.siblings.of(node)):
            weights = self.weight[children]
            if weights.max() <= max(self.weight[node] - weights.sum(), 0):
                break
            node = int(children[np.argmax(weights)])
        return node

    def open_expensive(self, room: int) -> None:
        """Open the heaviest nodes first, for as long as everything still fits in `room` rows."""
        top = self.siblings.of(-1) if self.root < 0 else np.array([self.root])
        self._gathers[-1] |= len(top) > room // 2 and not self._is_small[top].all()
        waiting = [(-self.weight[node], node) for node in top[:room].tolist() if not self.is_gathering(node)]
        heapq.heapify(waiting)
        room -= len(self)
        while waiting:
            node = heapq.heappop(waiting)[1]
            children = self.siblings.of(node)
            large = children[~self._is_small[children]]
            added = 0 if self.is_open[node] else len(large) + (len(large) < len(children))
            is_minor = abs(self.weight[node]) < MINOR_SHARE * self.whole
            if (
                node != self.root
                and len(top) + self.tree.depth[node] > 1
                and (added > room or is_minor or not len(large))
            ):
                continue
            if not self.is_open[node]:
                self.is_open[node], self._gathers[node] = True, bool(len(large) or self.threshold)
            room -= added
            for child in large[: max(room, 0) + 1].tolist():
                heapq.heappush(waiting, (-self.weight[child], child))
        self._changed()

    def copy_state(self, other: "Outline", twins: dict[int, int]) -> None:
        """Open what is open in another outline. `twins` maps its nodes to these."""
        for theirs, ours in twins.items():
            self._gathers[ours] = other._gathers[theirs]
            if ours >= 0:
                self.is_open[ours] = other.is_open[theirs]
        self._changed()
