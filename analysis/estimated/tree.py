"""The estimated tree. Each function's self times add up to its measured one, and a total is a sum of those."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ...parsers.model.arrays import Columns, Floats, Ints, add_up, sum_known, zeroed
from ...parsers.model.keys import is_self, is_sum, is_total, total_key
from ...parsers.model.profile import Edges, Profile, Table
from ...parsers.model.tree import Tree, depths_of, merge_paths
from .graph import Graph, graph_of
from .walk import Walk

ESTIMATED = "estimated"  # a column: above 0 where the edges do not settle a node
_ROUNDS = 25
_SETTLED = 0.002
_known: WeakKeyDictionary[Edges, Tree] = WeakKeyDictionary()


def can_be_estimated(profile: Profile) -> bool:
    return profile.edges is not None and "self" in profile.rows.values


def estimated_tree(profile: Profile) -> Tree:
    assert profile.edges is not None
    if profile.edges not in _known:
        _known[profile.edges] = _estimate(profile.rows, profile.edges)
    return _known[profile.edges]


def _estimate(rows: Table, edges: Edges) -> Tree:
    graph = graph_of(rows, edges)
    shape, edge, time = _laid_out(graph, rows)
    own = _fitted_own(graph, shape, edge, time)
    # A listing that was cut leaves callees out. Their time stays in the caller's total.
    unlisted = np.maximum(graph.total - graph.own - graph.spent_below, 0)
    if graph.own.sum() >= 0.98 * graph.total.max():
        unlisted[:] = 0
    values = {"self": own, "total": shape.subtree_sums(own + _shared_out(unlisted, shape.frame, time))}
    for key, column in rows.values.items():
        if is_self(key) and is_sum(key) and key != "self":
            values[key] = _shared_out(zeroed(column), shape.frame, own)
            values[total_key(key)] = shape.subtree_sums(values[key])
    if "calls" in rows.values:
        calls = _shared_out(zeroed(rows.column("calls")), shape.frame, _shared_out(graph.edge_calls, edge, time))
        values["calls"] = np.where(
            np.isnan(rows.column("calls"))[shape.frame], np.nan, np.maximum(np.rint(calls), 1)
        )
    is_alone = np.append(np.bincount(shape.frame)[shape.frame] == 1, True)[shape.parent]
    is_measured = np.abs(values["total"] - graph.edge_total[edge]) <= _SETTLED * graph.edge_total[edge] + 1e-9
    return shape.with_values(
        values | {ESTIMATED: 1.0 * ~(is_measured & (is_alone | (np.bincount(edge)[edge] == 1)))}
    )


def _laid_out(graph: Graph, rows: Table) -> tuple[Tree, Ints, Floats]:
    """The shape, and each node's edge and rough time."""
    walk = Walk(graph)
    parent, edge = np.array(walk.parent, np.int32), np.array(walk.edge, np.int32)
    shape, node = merge_paths(rows.frames, parent, graph.callee[edge].astype(np.int32), depths_of(parent))
    edge_of, is_new = np.zeros(len(shape), np.int32), np.zeros(len(shape))
    edge_of[node], is_new[node] = edge, ~np.array(walk.is_reentry)
    kept = shape.subtree_sums(is_new) > 0
    return shape.keeping(kept), edge_of[kept], add_up(node, np.array(walk.time), len(shape))[kept]


def _shared_out(amounts: Floats, group: Ints, weight: Floats) -> Floats:
    """Each group's amount, among its members by weight, or evenly where they have none."""
    weight = np.where(add_up(group, weight, len(amounts))[group] > 0, weight, 1.0)
    shares: Floats = amounts[group] * weight / add_up(group, weight, len(amounts))[group]
    return shares


def _fitted_own(graph: Graph, shape: Tree, edge: Ints, time: Floats) -> Floats:
    """Self times that meet the measured ones, with each edge near its measured total."""
    outer = replace(shape, frame=edge).outermost
    wanted, count = graph.edge_total, len(graph.edge_total)
    floor = 1e-9 * graph.total.max() or 1.0
    weight = time + floor
    # A recursive call's self time is on an edge that may have no node, so there only functions are held to theirs.
    is_whole = (
        np.abs(
            add_up(graph.callee, graph.edge_own * (np.bincount(edge, minlength=count) > 0), len(graph.own))
            - graph.own
        )
        <= 0.01 * graph.own
    )

    def measured(weight: Floats) -> Floats:
        by_edge = np.where(is_whole[shape.frame], _shared_out(graph.edge_own, edge, weight), weight)
        return _shared_out(graph.own, shape.frame, by_edge)

    own = measured(weight)
    for _ in range(_ROUNDS):
        totals = shape.subtree_sums(own)
        have = add_up(edge[outer], totals[outer], count)
        error = np.clip(np.log((wanted + floor) / (have + floor)), -1, 1)[edge] * outer
        own = measured(own * np.exp(_pull(shape, error, totals)) + floor * 1e-6)
    return own


def _pull(shape: Tree, error: Floats, totals: Floats) -> Floats:
    """For each node, the errors along its path, damped so that a chain of equal ones counts about once."""

    def along_path(column: Floats) -> Floats:
        return np.cumsum(column - add_up(shape.end, column, len(shape) + 1)[:-1])

    size = np.abs(error)
    pull: Floats = along_path(error * size) / (along_path(size) + 1e-12)
    return pull


def edges_in(tree: Tree, rows: Table) -> Edges:
    """The edges of an estimated tree that was transformed. `rows` are its own."""
    row_of = {frame: row for row, frame in enumerate(rows.frames)}
    row = np.array([row_of.get(frame, -1) for frame in tree.frames], np.int64)[tree.frame]
    called = np.flatnonzero(tree.parent >= 0)
    pairs, pair = np.unique(row[tree.parent[called]] * len(rows) + row[called], return_inverse=True)
    values: Columns = {}
    for key, column in tree.values.items():
        if key != ESTIMATED:
            counted = column * tree.outermost if is_total(key) else column
            values[key] = sum_known(pair, counted[called], len(pairs))
    return Edges(*np.divmod(pairs, len(rows)), values)
