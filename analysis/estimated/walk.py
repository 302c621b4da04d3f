"""Lays a call graph out as paths, sharing each function's callees among its callers by the time through each."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .graph import Graph

MOST_NODES = 20_000  # Past this, and below _SMALLEST, an edge is laid only once.
_SMALLEST = 2e-5  # of the whole
_DEEPEST = 400
_ROUNDING = 1.02


class _Place(NamedTuple):
    """A node and the functions above it, as sets of bits, which are cheap to copy."""

    node: int
    path: int
    repeated: int  # those entered again since the last new one
    depth: int


_TOP = _Place(-1, 0, 0, 0)


class _Dispatcher:
    """A function whose callees lie inside each other, since they lead back to it."""

    def __init__(self, graph: Graph, function: int) -> None:
        edges = np.array(graph.outgoing[function])
        leads_back = np.array(graph.cycle)[graph.callee[edges]] == graph.cycle[function]
        self.nesting: list[int] = edges[leads_back].tolist()
        self.plain: list[int] = edges[~leads_back].tolist()
        self.nesting_time, self.plain_time = (float(graph.edge_total[e].sum()) for e in (self.nesting, self.plain))
        self.unplaced = self.nesting[::-1]  # the cheapest first


class Walk:
    """Nodes in order of creation, each reached by an edge, with a rough time that `tree.py` then corrects.

    A function that is already on the path is entered again only on the way to one that is not. So plain
    recursion is one node, while calls through a dispatcher (`Module.__call__`, `import`) still nest.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._callee: list[int] = graph.callee.tolist()
        self._edge_total: list[float] = graph.edge_total.tolist()
        self._total: list[float] = graph.total.tolist()
        self._own: list[float] = graph.own.tolist()
        overlapping = np.flatnonzero(graph.spent_below > _ROUNDING * graph.total).tolist()
        self._dispatchers = {function: _Dispatcher(graph, function) for function in overlapping}
        self._smallest = _SMALLEST * float(graph.total.max())
        self._is_laid = [False] * len(self._callee)
        self._homes: dict[int, list[_Place]] = {}  # each function's first two nodes, the dearest first
        self._waiting: list[tuple[float, _Place]] = []
        self.parent: list[int] = []
        self.edge: list[int] = []
        self.time: list[float] = []
        self.is_reentry: list[bool] = []
        for edge in graph.outgoing[-1]:
            self._add(_TOP, edge, self._edge_total[edge])
        self._run()
        self._lay_the_rest()

    def _add(self, above: _Place, edge: int, time: float) -> None:
        bit = 1 << self._callee[edge]
        is_reentry = bool(above.path & bit)
        place = _Place(
            len(self.edge), above.path | bit, above.repeated | bit if is_reentry else 0, above.depth + 1
        )
        heapq.heappush(self._waiting, (-time, place))
        self.parent.append(above.node)
        self.edge.append(edge)
        self.time.append(time)
        self.is_reentry.append(is_reentry)
        self._is_laid[edge] |= not is_reentry

    def _run(self) -> None:
        while self._waiting:
            place = heapq.heappop(self._waiting)[1]
            function, time = self._callee[self.edge[place.node]], self.time[place.node]
            homes = self._homes.setdefault(function, [])
            if len(homes) < 2:
                homes.append(place)
            if time <= self._smallest or len(self.edge) >= MOST_NODES or place.depth >= _DEEPEST:
                continue
            share = min(time / (self._total[function] or time), 1.0)
            if dispatcher := self._dispatchers.get(function):
                calls = self._nested(dispatcher, share * (self._total[function] - self._own[function]), place)
            else:
                calls = self._in_proportion(self._graph.outgoing[function], share)
            for edge, each in calls:
                if not place.repeated >> self._callee[edge] & 1:
                    self._add(place, edge, each)

    def _in_proportion(self, edges: list[int], share: float) -> Iterator[tuple[int, float]]:
        for edge in edges:
            if (time := share * self._edge_total[edge]) <= self._smallest:
                return
            yield edge, time

    def _nested(self, dispatcher: _Dispatcher, room: float, place: _Place) -> Iterator[tuple[int, float]]:
        """The largest callees that still fit come first. What does not fit is met again, further down."""
        unplaced, total = dispatcher.unplaced, self._edge_total
        first, taken = room, set()
        while room > self._smallest and (
            fitting := bisect_right(unplaced, room * _ROUNDING, key=total.__getitem__)
        ):
            taken.add(edge := unplaced.pop(fitting - 1))
            yield edge, min(total[edge], room)
            room -= total[edge]
            if room <= first * dispatcher.plain_time / (dispatcher.plain_time + dispatcher.nesting_time):
                break
        edges, spent = dispatcher.plain, dispatcher.plain_time
        if not taken and not dispatcher.unplaced:
            edges, spent = (
                self._graph.outgoing[self._callee[self.edge[place.node]]],
                spent + dispatcher.nesting_time,
            )
        yield from self._in_proportion(edges, min(room / (spent or 1.0), 1.0))

    def _lay_the_rest(self) -> None:
        """Every edge gets a node, under its caller's dearest one, or a dispatcher's next."""
        graph, done = self._graph, 0
        order = np.argsort(-graph.edge_total).tolist()
        while done < len(self._homes) or len(self._homes) < len(self._total):
            if done == len(self._homes):  # A cycle that nothing enters, as a listing that was cut can have.
                self._add(
                    _TOP,
                    edge := next(e for e in order if self._callee[e] not in self._homes),
                    self._edge_total[edge],
                )
                self._run()
            for function in list(self._homes)[done:]:
                done += 1
                homes = self._homes[function]
                for edge in graph.outgoing[function]:
                    home = homes[-1 if function in self._dispatchers else 0]
                    if not self._is_laid[edge] and not home.path >> self._callee[edge] & 1:
                        self._add(home, edge, min(self._edge_total[edge], self.time[home.node]))
            self._run()
