"""One step along the calls, up or down. The bottom-up tree is never built whole: it can be 200 times larger."""

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Columns, Ints, Mask, sum_known
from ...model.frames import Frame
from ...model.keys import includes_callees, is_self
from ...model.profile import Edges, Table
from ...model.tree import Tree
from .transforms import FOLDED


def frame_mask(frames: Sequence[Frame], wanted: Frame) -> Mask:
    return np.fromiter(map(wanted.__eq__, frames), bool, len(frames))


def places(tree: Tree, frame: Frame) -> Ints:
    return np.flatnonzero(frame_mask(tree.frames, frame)[tree.frame])


def own_values(tree: Tree, frame: Frame) -> dict[str, float]:
    """A function's self costs, over all its places."""
    nodes = places(tree, frame)
    own = {key: column[nodes] for key, column in tree.values.items() if is_self(key)}
    return {key: float(np.nansum(column)) for key, column in own.items() if not np.isnan(column).all()}


def tree_callers(tree: Tree, path: Sequence[Frame]) -> Table:
    """Who calls `path[-1]` on the way to `path[0]`, with the cost of `path[0]` through each.

    A recursive function counts where it is entered from outside.
    """
    calls = places(tree, path[0])
    outer = tree.outermost_of(calls)
    entry = np.searchsorted(outer, calls, "right") - 1
    values = {
        key: column[outer] if not is_self(key) else sum_known(entry, column[calls], len(outer))
        for key, column in tree.values.items()
        if key != FOLDED
    }
    reached, alive = tree.parent[outer], np.arange(len(outer))
    for frame in path[1:]:
        stays = (reached >= 0) & frame_mask(tree.frames, frame)[tree.frame[reached]]
        reached, alive = tree.parent[reached[stays]], alive[stays]
    alive, reached = alive[reached >= 0], reached[reached >= 0]
    return _by_frame(tree.frames, tree.frame[reached], {key: column[alive] for key, column in values.items()})


def tree_callees(tree: Tree, path: Sequence[Frame]) -> Table:
    """What `path[-1]` calls when it was reached along `path`."""
    nodes = places(tree, path[0])
    for frame in (*path[1:], None):
        is_caller = np.zeros(len(tree) + 1, bool)
        is_caller[nodes] = True
        nodes = np.flatnonzero(is_caller[tree.parent])
        wanted = ~frame_mask(tree.frames, path[0]) if frame is None else frame_mask(tree.frames, frame)
        nodes = nodes[wanted[tree.frame[nodes]]]
    is_nested = np.ones(len(tree), bool)
    is_nested[tree.outermost_by_frame(nodes)] = False
    values = {
        key: np.where(is_nested[nodes], np.nan, column[nodes]) if includes_callees(key) else column[nodes]
        for key, column in tree.values.items()
        if key != FOLDED
    }
    return _by_frame(tree.frames, tree.frame[nodes], values)


def edge_neighbours(table: Table, edges: Edges, frame: Frame, upward: bool) -> Table:
    near, far = (edges.callee, edges.caller) if upward else (edges.caller, edges.callee)
    chosen = frame_mask(table.frames, frame)[near] & (near != far)
    return _by_frame(table.frames, far[chosen], {key: column[chosen] for key, column in edges.values.items()})


def _by_frame(frames: Sequence[Frame], frame: Ints, values: Columns) -> Table:
    distinct, group = np.unique(frame, return_inverse=True)
    sums = {key: sum_known(group, column, len(distinct)) for key, column in values.items()}
    return Table([frames[index] for index in distinct.tolist()], sums)
