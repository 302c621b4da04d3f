"""The estimated tree. Each function's self times add up to its measured one, and a total is a sum of those."""

from weakref import WeakKeyDictionary

import numpy as np

from ...parsers.model.arrays import Columns, Floats, Ints, Mask, add_up, sum_known, zeroed
from ...parsers.model.keys import is_self, is_sum, is_total, total_key
from ...parsers.model.profile import Edges, Profile, Table
from ...parsers.model.tree import Tree, from_preorder
from .graph import CLOSE, Graph, graph_of
from .paths import Paths
from .walk import Walk

ESTIMATED = "estimated"  # a column: above 0 where the edges do not settle a node
_LOST = 0.01
_known: WeakKeyDictionary[Edges, Tree] = WeakKeyDictionary()


def can_be_estimated(profile: Profile) -> bool:
    if profile.edges is None or not len(profile.rows):
        return False
    return "self" in profile.rows.values or "self" in profile.edges.values


def estimated_tree(profile: Profile) -> Tree:
    assert profile.edges is not None
    if profile.edges not in _known:
        _known[profile.edges] = _estimate(profile.rows, profile.edges, profile.meta.get("self_total"))
    return _known[profile.edges]


def _estimate(rows: Table, edges: Edges, stated_total: float | None = None) -> Tree:
    graph = graph_of(rows, edges)
    paths = Walk(graph, [frame.file or "" for frame in rows.frames]).paths
    paths.add_the_rest()
    shape, edge, held = _laid_out(paths, rows)
    own = _own_times(graph, shape, edge, held)
    total = shape.subtree_sums(own + _shared_out(graph.unlisted, shape.frame, held))
    is_settled = _settled(graph, shape, edge, total)
    if own.sum() >= (stated_total or 0) * (1 - 1e-9) and graph.unlisted.sum() < _LOST * own.sum():
        # No row was cut. cProfile loses a little time where functions share a name, and no root may pass 100%.
        listed = shape.subtree_sums(own)
        is_settled &= listed >= total * (1 - _LOST)
        total = listed
    values = {"self": own, "total": total}
    for key, column in rows.values.items():
        if is_self(key) and is_sum(key) and key != "self":
            values[key] = _shared_out(zeroed(column), shape.frame, own)
            values[total_key(key)] = shape.subtree_sums(values[key])
    if "calls" in rows.values:
        calls = _shared_out(rows.column("calls"), shape.frame, _shared_out(graph.edge_calls, edge, total))
        values["calls"] = np.maximum(np.rint(calls), 1)
    return shape.with_values(values | {ESTIMATED: np.where(is_settled, 0.0, 1.0)})


def _laid_out(paths: Paths, rows: Table) -> tuple[Tree, Ints, Floats]:
    """The shape, and each node's edge and held time. Recursion that leads to nothing new joins its caller."""
    children: list[list[int]] = [[] for _ in range(len(paths) + 1)]
    held = paths.held.copy()
    for node in reversed(range(len(paths))):
        if paths.is_reentry[node] and not children[node] and (earlier := paths.earlier_entry(node)) >= 0:
            held[earlier] += held[node]
        else:
            children[paths.parent[node]].append(node)
    order, waiting = [], children[-1]
    while waiting:
        order.append(node := waiting.pop())
        waiting += children[node]
    place = np.full(len(paths) + 1, -1)
    place[order] = np.arange(len(order))
    parents, functions = place[np.array(paths.parent)[order]], np.array(paths.function)[order]
    shape = from_preorder(rows.frames, parents.tolist(), functions.tolist(), {})
    return shape, np.array(paths.edge)[order], np.array(held)[order]


def _shared_out(amounts: Floats, group: Ints, weight: Floats) -> Floats:
    """Each group's amount, among its members by weight, or evenly where they have none."""
    weight = np.where(add_up(group, weight, len(amounts))[group] > 0, weight, 1.0)
    shares: Floats = amounts[group] * (weight / add_up(group, weight, len(amounts))[group])
    return shares


def _own_times(graph: Graph, shape: Tree, edge: Ints, held: Floats) -> Floats:
    """The held times, corrected so that each edge and each function has its measured self time."""
    by_edge = _shared_out(graph.edge_own, edge, held)
    rest = np.maximum(graph.own - add_up(shape.frame, by_edge, len(graph.own)), 0)
    return by_edge + _shared_out(rest, shape.frame, np.maximum(held - by_edge, 0) + 1e-9 * held)


def _settled(graph: Graph, shape: Tree, edge: Ints, total: Floats) -> Mask:
    """A node is settled if it has all of its edge, and there is no other place for it or for those above it."""
    milliseconds = graph.edge_total * 1000  # A printed listing has no finer times.
    rounding = 0.0025 if np.allclose(milliseconds, np.rint(milliseconds), rtol=0) else 1e-12 * total.max()

    def has_all(within: float) -> Mask:
        return np.isclose(total, graph.edge_total[edge], rtol=within, atol=rounding)

    caller = shape.frame[shape.parent]
    has_one_caller = np.bincount(graph.callee)[caller] == 1
    has_one_place = np.where(graph.is_recursive[caller], total > graph.total[caller] / 2, has_one_caller)
    is_placed = graph.is_measured[edge] & has_all(5 * _LOST) & (has_one_place | (shape.parent < 0))
    return np.logical_and(shape.covering(~is_placed) == 0, has_all(CLOSE))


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
