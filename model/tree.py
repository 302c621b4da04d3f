"""A call tree as columns in pre-order. There are no node objects and no recursion, so depth is free."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import limits
from .arrays import (
    Columns,
    Floats,
    Ints,
    Mask,
    add_up,
    appended,
    levels,
    run_starts,
    stable_order,
    sum_known,
    zeroed,
)
from .frames import Frame
from .keys import total_key


@dataclass(frozen=True, eq=False)
class Tree:
    frames: Sequence[Frame]
    parent: Ints  # -1 for a root; always less than the node's own index
    frame: Ints  # index into `frames`
    end: Ints  # a node's subtree is the nodes from it up to, but not including, this index
    depth: Ints  # 0 for a root
    values: Columns  # NaN where the report gives no value

    def __len__(self) -> int:
        return len(self.parent)

    def with_values(self, values: Columns) -> "Tree":
        return Tree(self.frames, self.parent, self.frame, self.end, self.depth, values)

    def keeping(self, kept: Mask) -> "Tree":
        """Only these nodes. A kept node's ancestors must be kept too."""
        if kept.all():
            return self
        before = np.zeros(len(self) + 1, np.int32)
        np.cumsum(kept, out=before[1:])
        nodes = np.flatnonzero(kept)
        parent = np.where(self.parent[nodes] >= 0, before[self.parent[nodes]], -1)
        values = {key: column[nodes] for key, column in self.values.items()}
        return Tree(self.frames, parent, self.frame[nodes], before[self.end[nodes]], self.depth[nodes], values)

    def frame_at(self, node: int) -> Frame:
        return self.frames[int(self.frame[node])]

    def path(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        nodes = []
        while node >= 0:
            nodes.append(node)
            node = self.parent.item(node)
        return nodes[::-1]

    def children(self, node: int) -> Ints:
        """The children of `node`; those of -1 are the roots."""
        stop = len(self) if node < 0 else self.end[node]
        return np.flatnonzero(self.parent[node + 1 : stop] == node) + node + 1

    def subtree_sums(self, column: Floats) -> Floats:
        running = np.zeros(len(self) + 1)
        np.cumsum(zeroed(column), out=running[1:])
        return running[self.end] - running[:-1]

    def child_sums(self, column: Floats) -> Floats:
        return add_up(self.parent + 1, zeroed(column), len(self) + 1)[1:]

    def covering(self, marked: Mask) -> Ints:
        """For each node, how many of itself and its ancestors are marked."""
        steps = marked - np.bincount(self.end[marked], minlength=len(self) + 1)[:-1]
        counts: Ints = np.cumsum(steps)
        return counts

    def outermost_of(self, nodes: Ints) -> Ints:
        """Of `nodes`, given in order, those that lie under none of the others."""
        if len(nodes) < 2:
            return nodes
        reach = np.maximum.accumulate(self.end[nodes])
        outer: Mask = appended(True, nodes[1:] >= reach[:-1])
        return nodes[outer]

    def outermost_by_frame(self, nodes: Ints) -> Ints:
        """Of `nodes`, given in order, those that lie under no other one of the same frame."""
        nodes = nodes[stable_order(self.frame[nodes])]
        band = self.frame[nodes].astype(np.int64) * (len(self) + 1)
        reach = np.maximum.accumulate(band + self.end[nodes])
        outer = np.ones(len(nodes), bool)
        outer[1:] = (band + nodes)[1:] >= reach[:-1]
        return nodes[outer]

    @cached_property
    def outermost(self) -> Mask:
        """True where a node is not a recursive call: these are the nodes that count in a total."""
        outer = np.zeros(len(self), bool)
        outer[self.outermost_by_frame(np.arange(len(self)))] = True
        return outer


def from_preorder(frames: Sequence[Frame], parents: Sequence[int], ids: Sequence[int], values: Columns) -> Tree:
    """A tree whose nodes are already in pre-order, kept exactly as given."""
    count = len(parents)
    limits.check(count, limits.NODES, "tree nodes")
    depth, end = [0] * count, list(range(1, count + 1))
    for node, parent in enumerate(parents):
        if parent >= 0:
            depth[node] = depth[parent] + 1
    for node in range(count - 1, -1, -1):
        parent = parents[node]
        if parent >= 0 and end[node] > end[parent]:
            end[parent] = end[node]
    limits.check(max(depth, default=0), limits.DEPTH, "levels of depth")
    parent_ids, frame_ids, ends, depths = (np.array(column, np.int32) for column in (parents, ids, end, depth))
    return Tree(frames, parent_ids, frame_ids, ends, depths, values)


def depths_of(parent: Ints) -> Ints:
    """Depths by pointer doubling, for nodes in any order. A cycle counts as too deep."""
    above = appended(parent, -1).astype(np.int32)
    depth = (above >= 0).astype(np.int32)
    while (above >= 0).any():
        depth += depth[above]
        above = above[above]
        limits.check(int(depth.max()), limits.DEPTH, "levels of depth")
    return depth[:-1]


def merge_paths(frames: Sequence[Frame], parent: Ints, frame: Ints, depth: Ints) -> tuple[Tree, Ints]:
    """Merge the items that have the same path of frames.

    Items may come in any order. Returns a tree without values, and each item's node in it.
    """
    width = max(len(frames), 1)
    merged = np.full(len(parent) + 1, -1, np.int32)
    level_keys, bounds = [np.zeros(0, np.int64)], [0]
    for items in levels(depth):
        keys = (merged[parent[items]].astype(np.int64) + 1) * width + frame[items]
        order = np.argsort(keys)
        keys = keys[order]
        first = run_starts(keys)
        merged[items[order]] = np.cumsum(first) + (bounds[-1] - 1)
        level_keys.append(keys[first])
        bounds.append(bounds[-1] + len(level_keys[-1]))
    limits.check(bounds[-1], limits.NODES, "tree nodes")
    limits.check(len(bounds) - 2, limits.DEPTH, "levels of depth")
    above, merged_frame = np.divmod(np.concatenate(level_keys), width)
    above -= 1
    position, size = _lay_out(above, bounds)
    order = np.empty(len(above), np.int32)
    order[position[:-1]] = np.arange(len(above), dtype=np.int32)
    merged_depth = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
    tree = Tree(
        frames,
        parent=position[above][order],
        frame=merged_frame.astype(np.int32)[order],
        end=(position[:-1] + size)[order],
        depth=merged_depth[order],
        values={},
    )
    return tree, position[merged[:-1]]


def _lay_out(above: Ints, bounds: list[int]) -> tuple[Ints, Ints]:
    """Pre-order positions (with a final -1) and subtree sizes of nodes that are listed level by level."""
    spans = [slice(bounds[level], bounds[level + 1]) for level in range(len(bounds) - 1)]
    size = np.ones(len(above), np.int32)
    for span in spans[:0:-1]:
        np.add.at(size, above[span], size[span].copy())
    before = np.cumsum(size, dtype=np.int64) - size
    after_siblings = before - np.maximum.accumulate(np.where(run_starts(above), before, 0))
    position = appended(after_siblings + 1, -1).astype(np.int32)
    for span in spans:
        position[span] += position[above[span]]
    return position, size


def with_totals(shape: Tree, node: Ints, own: Columns) -> Tree:
    """Add each weight to its node. Each `self...` column gains its `total...` column."""
    values = {}
    for key, weights in own.items():
        values[key] = add_up(node, zeroed(weights), len(shape))
        values[total_key(key)] = shape.subtree_sums(values[key])
    return shape.with_values(values)


def regroup(tree: Tree, frames: Sequence[Frame], renumber: Ints) -> Tree:
    """The same tree over other frames, with the siblings that now share a frame merged."""
    shape, node = merge_paths(frames, tree.parent, renumber[tree.frame], tree.depth)
    return shape.with_values({key: sum_known(node, column, len(shape)) for key, column in tree.values.items()})
