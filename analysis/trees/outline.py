"""Which nodes of a tree are on show, and in what order."""

from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, Mask, add_up, appended, run_starts
from ...model.tree import Tree
from ..memo import remembered

_HOPS = 50  # from child to child, before a pass over the whole subtree is quicker


def children_of(tree: Tree, node: int) -> Ints:
    """Like `tree.children`, without looking at the whole subtree of a node that has few."""
    children: list[int] = []
    child, stop = node + 1, len(tree) if node < 0 else tree.end.item(node)
    while child < stop:
        if len(children) == _HOPS:
            return _many_children(tree, node).copy()
        children.append(child)
        child = tree.end.item(child)
    return np.array(children, np.int64)


@remembered
def _many_children(tree: Tree, node: int) -> Ints:
    """Opening a tree asks for the same ones again and again."""
    return tree.children(node)


class Siblings:
    """A tree's children in order of a key, the largest first."""

    def __init__(self, tree: Tree, key: Floats) -> None:
        # One integer sort is several times faster than lexsort. The bits of a float sort as it does.
        bits = (key + 0.0).astype(np.float32).view(np.int32)
        rank = (1 << 31) - 1 - np.where(bits < 0, -(bits & 0x7FFFFFFF), bits).astype(np.int64)
        self.nodes = np.argsort((tree.parent.astype(np.int64) + 1) << 32 | rank, kind="stable").astype(np.int32)
        self.bounds = appended(0, np.cumsum(np.bincount(tree.parent + 1, minlength=len(tree) + 1)))

    def of(self, node: int) -> Ints:
        return self.nodes[self.bounds[node + 1] : self.bounds[node + 2]]


def _reading_order(tree: Tree, key: Floats) -> Ints:
    """All nodes, each before its children, with siblings in order of a key."""
    nodes = Siblings(tree, key).nodes
    size = (tree.end - np.arange(len(tree), dtype=np.int32))[nodes]
    before = np.cumsum(size, dtype=np.int64) - size
    step = np.empty(len(tree))
    step[nodes] = before - np.maximum.accumulate(np.where(run_starts(tree.parent[nodes]), before, 0)) + 1
    # A node's position is the sum of the steps along its path.
    position = (np.cumsum(step - add_up(tree.end, step, len(tree) + 1)[:-1]) - 1).astype(np.int32)
    order = np.empty(len(tree), np.int32)
    order[position] = np.arange(len(tree), dtype=np.int32)
    return order


class Standing(IntEnum):
    """How a node shows while its parent is open."""

    OWN_ROW = 0
    GATHERED = 1  # in one row with its small siblings
    IMPORTS = 2  # in one row with the other imports
    LEFT_OUT = 3  # too small for a row, until the user asks


class Shape(NamedTuple):
    """All that the user can change about an outline, other than its order and threshold."""

    is_open: Mask
    is_joined: Mask
    standing: Ints
    root: int


class Outline:
    """The rows of a tree. A row is known by one node.

    A joined node is open and has no row: it is written at the start of its child's. So a chain of calls is
    known by its last node. A gathering row stands for several siblings, and is known by one of them.
    """

    def __init__(self, tree: Tree, weight: Floats, whole: float | None, threshold: float = 0.0) -> None:
        self.tree, self.weight = tree, weight
        self.size = np.abs(weight)
        # Where gains and losses cancel, a node can be larger than all of them together.
        self.whole = whole or float(max(self.size[tree.parent < 0].sum(), self.size.max(initial=0)))
        self.is_open, self.is_joined = np.zeros(len(tree), bool), np.zeros(len(tree), bool)
        self.standing = np.zeros(len(tree), np.int8)
        self.root = -1  # the node that is zoomed to
        self.version = 0  # changes whenever the rows may have
        self.threshold, self._is_small = 0.0, np.zeros(len(tree), bool)
        self.sort(weight)
        self.set_threshold(threshold)

    def changed(self) -> None:
        """To be called after a write to the arrays."""
        self.version += 1
        self.__dict__.pop("_rows", None)

    def sort(self, key: Floats) -> None:
        self._key = key
        self._is_sorted = np.zeros(len(self.tree), bool)
        self._order: Ints = np.zeros(0, np.int64)
        self.changed()

    def _in_order(self, wanted: Mask) -> Ints:
        """Only the nodes that have been on show are ever sorted."""
        if (wanted > self._is_sorted).any():
            self._is_sorted |= wanted
            nodes = np.flatnonzero(self._is_sorted)
            shape = self.tree.with_values({}).keeping(self._is_sorted)
            self._order = nodes[_reading_order(shape, self._key[nodes])]
        order: Ints = self._order[wanted[self._order]]
        return order

    @cached_property
    def _rows(self) -> tuple[Ints, Ints]:
        """Each row's node, and its level."""
        tree, root = self.tree, self.root
        shut = ~self.is_open | (self.standing != Standing.OWN_ROW)
        shut[tree.path(root)[:-1]] = False
        nodes = self._in_order(tree.covering(shut) == shut)
        if root >= 0:
            nodes = nodes[(nodes >= root) & (nodes < tree.end[root])]
        standing = self.standing[nodes]
        has_row = (standing == Standing.OWN_ROW) & ~self.is_joined[nodes]
        for kind, way in ((Standing.GATHERED, -1), (Standing.IMPORTS, 1)):
            members = np.flatnonzero(standing == kind)[::way]
            has_row[members[np.unique(tree.parent[nodes[members]], return_index=True)[1]]] = True
        rows = nodes[has_row]
        levels = tree.depth[rows] - tree.covering(self.is_joined)[rows] + self.is_joined[rows]
        return rows, levels - levels[:1]

    def __len__(self) -> int:
        return len(self._rows[0])

    def node_at(self, row: int) -> int:
        return int(self._rows[0][row])

    def nodes(self, start: int = 0, stop: int | None = None) -> Ints:
        return self._rows[0][start:stop]

    @property
    def levels(self) -> Ints:
        """For each row, how many rows above it are its callers."""
        return self._rows[1]

    def row_of(self, node: int) -> int:
        """The row that the node is written in, or that of its nearest ancestor on show."""
        rows, end = self.nodes(), self.tree.end
        if self.is_joined[node] and len(inside := np.flatnonzero((rows >= node) & (rows < end[node]))):
            return int(inside[0])
        return int(np.flatnonzero((rows <= node) & (end[rows] > node)).max(initial=0))

    def way_to(self, node: int) -> list[int]:
        """The joined callers that are written before a node, the outermost first."""
        way = []
        while node != self.root and (node := self.tree.parent.item(node)) >= 0 and self.is_joined[node]:
            way.append(node)
        return way[::-1]

    def has_children(self, node: int) -> bool:
        return bool(self.tree.end[node] > node + 1)

    def is_gathering(self, node: int) -> bool:
        return bool(self.standing[node] != Standing.OWN_ROW)

    def children(self, node: int, standing: int) -> Ints:
        """Those of one standing, the largest first."""
        children = children_of(self.tree, node)
        children = children[self.standing[children] == standing]
        return np.take(children, np.argsort(-self.size[children], kind="stable"))

    def gathered(self, node: int) -> Ints:
        """The siblings that a gathering row stands for."""
        return self.children(int(self.tree.parent[node]), self.standing[node])

    def left_out(self, node: int) -> Ints:
        """The children of an open node that no row stands for."""
        return self.children(node, Standing.LEFT_OUT) if self.is_open[node] else np.zeros(0, np.int64)

    def set_threshold(self, threshold: float) -> None:
        """Gather the siblings that are below a share of the whole, wherever there are several."""
        if threshold == self.threshold:
            return
        self.threshold, slot, was_small = threshold, self.tree.parent + 1, self._is_small
        small = self.size < threshold * self.whole
        self._is_small = small & (np.bincount(slot[small], minlength=len(slot) + 1) > 1)[slot]
        changes = (self._is_small != was_small) & ~appended(False, self.is_joined)[slot]
        changes &= (self.standing == was_small) & (np.arange(len(slot)) != self.root)
        self.standing[changes] = self._is_small[changes]
        self.changed()

    def set_open(self, node: int, is_open: bool) -> None:
        """An open node shows all its children, other than those below the threshold."""
        children = children_of(self.tree, node)
        self.is_open[node], self.is_joined[node] = is_open, False
        self.standing[children] = self._is_small[children]
        self.changed()

    def set_subtree_open(self, node: int, is_open: bool) -> None:
        """The whole tree for -1. Every call gets a row of its own."""
        start, stop = max(node, 0), None if node < 0 else self.tree.end[node]
        self.is_open[start:stop], self.is_joined[start:stop] = is_open, False
        self.standing[node + 1 : stop] = self._is_small[node + 1 : stop]
        self.zoom(self.root)

    def split(self, nodes: list[int]) -> None:
        """Give joined nodes their own rows."""
        self.is_joined[nodes] = False
        self.changed()

    def zoom(self, node: int) -> None:
        self.root = node
        if node >= 0:
            self.standing[node] = Standing.OWN_ROW
        self.changed()

    def hot_path_end(self, node: int) -> int:
        """Follow the heaviest child for as long as it holds more than its parent keeps."""
        while len(children := children_of(self.tree, node)):
            weights = self.weight[children]
            if weights.max() <= max(self.weight[node] - weights.sum(), 0):
                break
            node = int(children[np.argmax(weights)])
        return node

    @property
    def shape(self) -> Shape:
        return Shape(self.is_open.copy(), self.is_joined.copy(), self.standing.copy(), self.root)

    @shape.setter
    def shape(self, shape: Shape) -> None:
        self.is_open[:], self.is_joined[:], self.standing[:], self.root = shape
        self.changed()
