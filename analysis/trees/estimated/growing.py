"""The nodes of an estimated tree while it grows."""

import heapq

import numpy as np

from ....model.arrays import appended
from .graph import Graph

_NODES, _NODES_PER_FUNCTION = 10_000, 4  # Past this, only a function that has no node yet gets one.

Routes = dict[int, int]  # for each function that can be reached, the last edge of the way there


class GrowingTree:
    """Nodes as columns, each after its parent. Siblings have different functions."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._caller: list[int] = graph.caller.tolist()
        self._callee: list[int] = graph.callee.tolist()
        self._is_recursive: list[bool] = graph.is_recursive.tolist()
        # Only a function in a cycle can meet itself. Those on a path are a set of bits, which is cheap to copy.
        self._bit: list[int] = (np.cumsum(graph.in_cycle) * graph.in_cycle).tolist()
        self._above: list[int] = []
        self._children: dict[tuple[int, int], int] = {}
        self._inner: dict[int, list[int]] = {}  # the edges between recursive functions, the costliest first
        inner = np.flatnonzero(
            appended(graph.is_recursive, False)[graph.caller] & graph.is_recursive[graph.callee]
        )
        for edge in inner[np.argsort(-graph.edge_total[inner], kind="stable")].tolist():
            self._inner.setdefault(self._caller[edge], []).append(edge)
        self.parent: list[int] = []
        self.edge: list[int] = []
        self.function: list[int] = []
        self.is_reentry: list[bool] = []
        self.kept: list[float] = []  # the time that goes to no callee
        self.steps = 0

    def __len__(self) -> int:
        return len(self.parent)

    def is_above(self, function: int, node: int) -> bool:
        """Whether the function is that of the node or of an ancestor."""
        bit = self._bit[function]
        return bit > 0 and node >= 0 and self._above[node] >> bit & 1 == 1

    def child(self, parent: int, edge: int) -> int:
        function = self._callee[edge]
        node = self._children.setdefault((parent, function), len(self.parent))
        if node == len(self.parent):
            above, bit = self._above[parent] if parent >= 0 else 0, self._bit[function]
            self.is_reentry.append(self.is_above(function, parent))
            self._above.append(above | 1 << bit if bit else above)
            self.parent.append(parent)
            self.edge.append(edge)
            self.function.append(function)
            self.kept.append(0.0)
        return node

    def routes(self, node: int, through_any: bool = False) -> Routes:
        """The node's function, and the recursive ones that it leads to through others that are above it."""
        reached = [self.function[node]]
        routes = {reached[0]: -1}
        for caller in reached:
            edges = self._inner.get(caller, ())
            self.steps += len(edges)
            for edge in edges:
                if (function := self._callee[edge]) not in routes and (
                    through_any or self.is_above(function, node)
                ):
                    routes[function] = edge
                    reached.append(function)
        return routes

    def along(self, routes: Routes, node: int, function: int) -> int:
        """The node at the end of a route."""
        way = []
        while (edge := routes[function]) >= 0:
            way.append(edge)
            function = self._caller[edge]
        self.steps += len(way)
        for edge in reversed(way):
            node = self.child(node, edge)
        return node

    def add_the_rest(self) -> None:
        """Gives a node to each function and edge that no time reached, under the first node of its caller."""
        graph = self._graph
        home = {function: node for node, function in reversed(list(enumerate(self.function)))} | {-1: -1}
        is_missing = np.bincount(self.edge, minlength=len(graph.caller)) == 0
        edges = np.flatnonzero(is_missing)[np.argsort(-graph.edge_total[is_missing], kind="stable")].tolist()
        ranks: dict[int, list[int]] = {}  # by caller, places in `edges`
        for rank, edge in enumerate(edges):
            ranks.setdefault(self._caller[edge], []).append(rank)
        waiting = sorted(rank for caller in home for rank in ranks.get(caller, ()))
        unentered = iter(edges)
        while len(home) <= len(graph.own):
            # With none waiting, what is left is a cycle that nothing enters, as a listing that was cut can have.
            edge = edges[heapq.heappop(waiting)] if waiting else next(unentered)
            if (function := self._callee[edge]) not in home:
                home[function] = self.child(home.get(self._caller[edge], -1), edge)
                for rank in ranks.get(function, ()):
                    heapq.heappush(waiting, rank)
        for edge in edges[: max(_NODES + _NODES_PER_FUNCTION * len(graph.own) - len(self), 0)]:
            if not self.is_above(self._callee[edge], parent := home[self._caller[edge]]):
                self.child(parent, edge)

    def earlier_entry(self, node: int) -> int:
        """The nearest ancestor with the node's function, if only recursive functions lie between. Else -1."""
        above = self.parent[node]
        while above >= 0 and self._is_recursive[self.function[above]]:
            if self.function[above] == self.function[node]:
                return above
            above = self.parent[above]
        return -1
