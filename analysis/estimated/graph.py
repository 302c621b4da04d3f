"""A call graph's times, completed where the file gives only counts or lists only a part."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...parsers.model.arrays import Floats, Ints, Mask, add_up, zeroed
from ...parsers.model.profile import Edges, Table


@dataclass(frozen=True, eq=False)
class Graph:
    """Functions and the edges between them. An edge from -1 enters the program; none leads back to its caller."""

    own: Floats  # by function
    total: Floats
    caller: Ints  # by edge
    callee: Ints
    edge_own: Floats
    edge_total: Floats
    edge_calls: Floats

    @cached_property
    def outgoing(self) -> list[list[int]]:
        """Each function's edges, the dearest first. The last list is of those that enter the program."""
        lists: list[list[int]] = [[] for _ in range(len(self.own) + 1)]
        order = np.argsort(-self.edge_total, kind="stable")
        for edge, caller in zip(order.tolist(), self.caller[order].tolist(), strict=True):
            lists[caller].append(edge)
        return lists

    @cached_property
    def spent_below(self) -> Floats:
        """Each function's edges added up. Where it is entered again from below, they overlap."""
        return add_up(self.caller + 1, self.edge_total, len(self.own) + 1)[1:]

    @cached_property
    def cycle(self) -> list[int]:
        """A number for each function, shared by those that can reach each other (Kosaraju's algorithm)."""
        count = len(self.own)
        forward: list[list[int]] = [[] for _ in range(count)]
        backward: list[list[int]] = [[] for _ in range(count)]
        for caller, callee in zip(self.caller.tolist(), self.callee.tolist(), strict=True):
            if caller >= 0:
                forward[caller].append(callee)
                backward[callee].append(caller)
        seen, finished = [False] * count, []
        path = [(-1, iter(range(count)))]
        while path:
            unseen = next((callee for callee in path[-1][1] if not seen[callee]), None)
            if unseen is None:
                finished.append(path.pop()[0])
            else:
                seen[unseen] = True
                path.append((unseen, iter(forward[unseen])))
        cycle = [-1] * count
        for first in reversed(finished[:-1]):
            waiting = [first]
            while waiting:
                if cycle[function := waiting.pop()] < 0:
                    cycle[function] = first
                    waiting += backward[function]
        return cycle


def graph_of(rows: Table, edges: Edges) -> Graph:
    count, kept = len(rows), edges.caller != edges.callee
    caller, callee = edges.caller[kept], edges.callee[kept]
    values = {key: np.maximum(zeroed(column[kept]), 0) for key, column in edges.values.items()}
    own, total = (np.maximum(zeroed(rows.column(key)), 0) for key in ("self", "total"))
    calls = values.get("calls", np.ones(len(caller)))
    by_calls = _shares(callee, calls, count)
    edge_total = values.get("total", by_calls * total[callee])
    entered = add_up(callee, edge_total, count)
    is_unknown = np.isnan(rows.column("total"))
    total = np.where(is_unknown, np.where(entered > 0, entered, own + add_up(caller, edge_total, count)), total)
    edge_own = values.get(
        "self", own[callee] * edge_total / np.maximum(np.maximum(entered, total), 1e-300)[callee]
    )
    # What no caller accounts for was called from outside the recording.
    outside = np.maximum(total - entered, 0)
    has_caller = np.bincount(callee, minlength=count) > 0
    roots = np.flatnonzero(~has_caller | (outside > 0.01 * total + 1e-6 * total.max()))
    outside_own = np.maximum(
        own - add_up(edges.callee, zeroed(edges.values.get("self", edges.callee * 0.0)), count), 0
    )
    if "self" not in values:
        outside_own = np.maximum(own - add_up(callee, edge_own, count), 0)
    outside_calls = np.maximum(zeroed(rows.column("calls")) - add_up(callee, calls, count), 1)
    return Graph(
        own,
        total,
        np.append(caller, np.full(len(roots), -1)),
        np.append(callee, roots),
        np.append(edge_own, outside_own[roots]),
        np.append(edge_total, _from_outside(roots, outside, total, has_caller, own.sum())),
        np.append(calls, outside_calls[roots]),
    )


def _from_outside(roots: Ints, outside: Floats, total: Floats, has_caller: Mask, whole: float) -> Floats:
    """A root that is also called from below, as `exec` is, has those calls inside its total, not beside it."""
    times = outside[roots]
    for place in np.argsort(-total[roots]).tolist():
        if has_caller[roots[place]]:
            times[place] = min(total[roots[place]], times[place] + max(whole - times.sum(), 0))
    return times


def _shares(group: Ints, weight: Floats, count: int) -> Floats:
    sums = add_up(group, weight, count)[group]
    return np.divide(weight, sums, out=np.zeros(len(weight)), where=sums > 0)
