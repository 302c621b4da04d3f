"""Tree in, new tree out. Only `focus` and `drop` change the total."""

import numpy as np

from ...model.arrays import Columns, Ints, Mask, add_up, appended, nearest, stable_order, sum_known, zeroed
from ...model.keys import includes_callees, is_self, is_total
from ...model.tree import Tree, depths_of, merge_paths

FOLDED = "folded"  # a column: how many plumbing frames stood directly above a node
_NOISE = 1e-10  # of floating-point sums; no profiler resolves a tenth of a nanosecond


def focus(tree: Tree, chosen: Mask) -> Tree:
    """Only what runs under the chosen frames, with all their call sites merged."""
    return _keep_only(tree, tree.covering(chosen[tree.frame]) > 0)


def drop(tree: Tree, chosen: Mask) -> Tree:
    """Without the chosen frames and all that runs under them."""
    kept = tree.covering(chosen[tree.frame]) == 0
    if "calls" not in tree.values:
        # A sampled frame that only led to what is dropped has no sample left.
        lost_some = tree.subtree_sums(1.0 * ~kept) > 0
        kept &= ~lost_some | (tree.subtree_sums(1.0 * (_has_own_cost(tree) & kept)) > 0)
    return _keep_only(tree, kept)


def merge(tree: Tree, chosen: Mask) -> Tree:
    """The chosen frames' own cost goes to their callers, and their callees move up."""
    return splice(tree, chosen[tree.frame])


def fold(tree: Tree, plumbing: Mask) -> Tree:
    """Like `merge`, and each node remembers how many frames were folded above it."""
    return splice(tree, plumbing[tree.frame], count_folded=True)


def fold_recursion(tree: Tree) -> Tree:
    """Each recursive call becomes part of the outermost call of its function."""
    if tree.outermost.all():
        return tree
    nodes = stable_order(tree.frame)
    home = np.empty(len(tree), np.int32)
    home[nodes] = nodes[np.maximum.accumulate(np.where(tree.outermost[nodes], np.arange(len(tree)), 0))]
    tree = _rebuild(tree, home, appended(home, -1)[tree.parent])[0]
    if "calls" in tree.values:
        return tree
    # A sampled frame that only led back into the recursion has no sample left.
    kept = tree.subtree_sums(_has_own_cost(tree).astype(float)) > 0
    return tree if kept.all() or not kept.any() else _keep_only(tree, kept)


def fold_repeats(tree: Tree) -> Tree:
    """A node with its parent's frame becomes part of the parent."""
    return splice(tree, (tree.parent >= 0) & (tree.frame == tree.frame[tree.parent]))


def _has_own_cost(tree: Tree) -> Mask:
    found = np.zeros(len(tree), bool)
    for key, column in tree.values.items():
        if is_total(key):
            found |= np.abs(zeroed(column) - tree.child_sums(column)) > _NOISE
    return found


def _keep_only(tree: Tree, kept: Mask) -> Tree:
    home = np.where(kept, np.arange(len(tree), dtype=np.int32), -1)
    return _rebuild(tree, home, appended(home, -1)[tree.parent], tree.covering(kept) - 1)[0]


def splice(tree: Tree, removed: Mask, count_folded: bool = False) -> Tree:
    """Take these nodes out. Their own cost goes to their callers, and their callees move up."""
    if not removed.any():
        return tree
    home = nearest(tree.parent, ~removed)
    parent, depth = appended(home, -1)[tree.parent], tree.covering(~removed) - 1
    # With no caller to take its cost, a removed frame stays, as a root with only that cost.
    homeless = np.flatnonzero(home < 0)
    if len(homeless):
        costly = homeless[_has_own_cost(tree)[homeless]]
        home[costly], depth[costly] = costly, 0
    result, node = _rebuild(tree, home, parent, depth)
    if not count_folded:
        return result
    below = np.flatnonzero(~removed & removed[tree.parent] & (tree.parent >= 0))
    folded = np.zeros(len(result))
    gap = tree.depth[below] - appended(tree.depth, -1)[parent[below]] - 1
    np.maximum.at(folded, node[below], gap.astype(np.float64))
    return result.with_values({**result.values, FOLDED: folded})


def _rebuild(tree: Tree, home: Ints, parent: Ints, depth: Ints | None = None) -> tuple[Tree, Ints]:
    """Give each node's own cost to its `home` (-1 discards it), and hang the homes under `parent`.

    Returns the new tree, and each old node's place in it.
    """
    kept = np.flatnonzero(home == np.arange(len(tree), dtype=np.int32))
    item = np.full(len(tree) + 1, -1, np.int32)
    item[kept] = np.arange(len(kept), dtype=np.int32)
    above = item[parent[kept]]
    shape, merged = merge_paths(
        tree.frames, above, tree.frame[kept], depths_of(above) if depth is None else depth[kept]
    )
    item[kept] = merged
    node = item[home]
    counted: Ints | slice = slice(None) if (node >= 0).all() else np.flatnonzero(node >= 0)
    values: Columns = {}
    for key, column in tree.values.items():
        if includes_callees(key):
            # Printed totals are rounded and leave frames out, so they are not sums of self costs.
            rest = zeroed(column) - tree.child_sums(column)
            sums = shape.subtree_sums(add_up(node[counted], rest[counted], len(shape)))
            if not (column < 0).any():
                sums[sums < _NOISE] = 0
            if np.isnan(column).any():
                sums[np.isnan(sum_known(node[counted], column[counted], len(shape))) & (sums == 0)] = np.nan
            values[key] = sums
        elif is_self(key):
            values[key] = sum_known(node[counted], column[counted], len(shape))
        elif key != FOLDED:  # A count of calls belongs to its own function only.
            own = np.flatnonzero((node >= 0) & (tree.frame[home] == tree.frame))
            values[key] = sum_known(node[own], column[own], len(shape))
    return shape.with_values(values), node
