"""The estimated tree. Each function's self times add up to its measured one, and no child exceeds its parent."""

import numpy as np

from ....model.arrays import Columns, Floats, Ints, Mask, add_up, nearest, run_starts, sum_known, zeroed
from ....model.keys import is_self, is_sum, is_total, total_key
from ....model.profile import Edges, Profile, Table
from ....model.tree import Tree, from_preorder
from ...memo import remembered
from .assignment import Assignment
from .graph import CLOSE, LOST, Graph, graph_of
from .growing import GrowingTree

ESTIMATED = "estimated"  # a column: above 0 where the edges do not settle a node
_LARGE = 0.01  # of the whole: a node this large is held to its total
_ROUNDS = 10


def can_be_estimated(profile: Profile) -> bool:
    if profile.edges is None or not len(profile.rows):
        return False
    return "self" in profile.rows.values or "self" in profile.edges.values


def estimated_tree(profile: Profile) -> Tree:
    assert profile.edges is not None
    return _estimate(profile.edges, profile.rows, profile.meta.get("self_total"))


@remembered
def _estimate(edges: Edges, rows: Table, stated_total: float | None) -> Tree:
    graph = graph_of(rows, edges)
    grown = Assignment(graph, [frame.file or "" for frame in rows.frames]).tree
    grown.add_the_rest()
    shape, edge, kept = _laid_out(grown, rows)
    assigned, unlisted = shape.subtree_sums(kept), _shared_out(graph.unlisted, shape.frame, kept)
    is_placed = _placed(graph, shape, edge, assigned)
    is_large = assigned >= _LARGE * assigned.max()
    own = _own_times(graph, shape, edge, np.maximum(kept - unlisted, 0), [is_placed | is_large, is_placed])
    total = _at_least(assigned, shape, own) if graph.is_cut else shape.subtree_sums(own + unlisted)
    is_settled = is_placed & _has_all_of_its_edge(graph, edge, total, CLOSE)
    has_every_row = not graph.is_cut and own.sum() >= (stated_total or 0) * (1 - 1e-9)
    if has_every_row and unlisted.sum() < LOST * own.sum():
        # cProfile loses a little time where functions share a name, and no root may pass 100%.
        listed = shape.subtree_sums(own)
        is_settled &= listed >= total * (1 - LOST)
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


def _laid_out(grown: GrowingTree, rows: Table) -> tuple[Tree, Ints, Floats]:
    """The shape, and each node's edge and kept time. Recursion that leads to nothing new joins its caller."""
    children: list[list[int]] = [[] for _ in range(len(grown) + 1)]
    kept = grown.kept.copy()
    for node in reversed(range(len(grown))):
        if grown.is_reentry[node] and not children[node] and (earlier := grown.earlier_entry(node)) >= 0:
            kept[earlier] += kept[node]
        else:
            children[grown.parent[node]].append(node)
    order, waiting = [], children[-1]
    while waiting:
        order.append(node := waiting.pop())
        waiting += children[node]
    place = np.full(len(grown) + 1, -1)
    place[order] = np.arange(len(order))
    parents, functions = place[np.array(grown.parent)[order]], np.array(grown.function)[order]
    shape = from_preorder(rows.frames, parents.tolist(), functions.tolist(), {})
    return shape, np.array(grown.edge)[order], np.array(kept)[order]


def _shared_out(amounts: Floats, group: Ints, weight: Floats) -> Floats:
    """Each group's amount, among its members by weight, or evenly where they have none."""
    weight = np.where(add_up(group, weight, len(amounts))[group] > 0, weight, 1.0)
    shares: Floats = amounts[group] * (weight / add_up(group, weight, len(amounts))[group])
    return shares


def _at_least(assigned: Floats, shape: Tree, own: Floats) -> Floats:
    """Totals in which time that found no listed callee stays where it was assigned."""
    totals, needed = assigned.tolist(), [*own.tolist(), 0.0]
    for node, parent in reversed(list(enumerate(shape.parent.tolist()))):
        totals[node] = max(totals[node], needed[node])
        needed[parent] += totals[node]
    return np.array(totals)


def _own_times(graph: Graph, shape: Tree, edge: Ints, kept: Floats, anchors: list[Mask]) -> Floats:
    """The kept times, corrected so that each edge and each function has its measured self time.

    That moves time between paths. So it takes turns with giving back to some nodes, the anchors, what they had.
    """
    laid = np.unique(edge)
    rest = np.maximum(graph.own - add_up(graph.callee[laid], graph.edge_own[laid], len(graph.own)), 0)

    def measured(weight: Floats) -> Floats:
        by_edge = _shared_out(graph.edge_own, edge, weight)
        return by_edge + _shared_out(rest, shape.frame, np.maximum(weight - by_edge, 0) + 1e-9 * weight)

    own = measured(kept)
    for is_anchor in anchors:
        anchor = nearest(shape.parent, is_anchor | (shape.parent < 0))
        wanted = add_up(anchor, kept, len(shape))
        for _ in range(_ROUNDS):
            own = measured(_shared_out(wanted, anchor, own) + 1e-9 * own)
    return own


def _placed(graph: Graph, shape: Tree, edge: Ints, total: Floats) -> Mask:
    """Whether the edges leave no other place for a node, or for those above it.

    Its caller must have no other way in, or the node must be one call that is too long for any other way in.
    """
    caller, way_in, is_root = shape.frame[shape.parent], edge[shape.parent], shape.parent < 0
    other_ways = add_up(graph.callee, graph.edge_total, len(graph.own))[caller] - graph.edge_total[way_in]
    # More than half of a function cannot lie beside another such half, directly under its call from outside.
    longest = np.where(total > graph.total[caller] / 2, _longest_other(graph, graph.caller >= 0)[way_in], np.inf)
    has_one_place = (other_ways <= CLOSE * total) | ((graph.edge_calls[edge] == 1) & (total > longest))
    is_whole = graph.is_measured[edge] & _has_all_of_its_edge(graph, edge, total, 0.05)
    is_placed: Mask = shape.covering(~(is_whole & (has_one_place | is_root))) == 0
    return is_placed


def _longest_other(graph: Graph, counts: Mask) -> Floats:
    """For each edge, the largest total among the other edges to its callee."""
    times = np.where(counts, graph.edge_total, 0)
    order = np.lexsort((-times, graph.callee))
    is_longest = np.zeros(len(times), bool)
    is_longest[order[run_starts(graph.callee[order])]] = True
    first, second = np.zeros((2, len(graph.own)))
    first[graph.callee[is_longest]] = times[is_longest]
    np.maximum.at(second, graph.callee[~is_longest], times[~is_longest])
    return np.where(is_longest, second[graph.callee], first[graph.callee])


def _has_all_of_its_edge(graph: Graph, edge: Ints, total: Floats, within: float) -> Mask:
    milliseconds = graph.edge_total * 1000  # A printed listing has no finer times.
    rounding = 0.0025 if np.allclose(milliseconds, np.rint(milliseconds), rtol=0) else 1e-12 * total.max()
    return np.isclose(total, graph.edge_total[edge], rtol=within, atol=rounding)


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
