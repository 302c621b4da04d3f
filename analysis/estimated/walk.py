"""Pours a call graph's time from its roots into paths. What enters a node stays at or below it."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from ...parsers.model.arrays import add_up
from .graph import CLOSE, Graph, ratio
from .paths import Paths, Routes

MOST_STEPS = 400_000  # A step is a look at an edge. After the last, each function still gets a node.
_STEPS_IN_A_NODE = 4
_SMALLEST = 1e-4  # of the whole: no smaller part is split off
_TIGHT = 0.9  # A callee that fills this much of a call is taken to be all of it.


class Walk:
    """Each edge has its measured total to hand out, and each function its self time.

    A node shares its time among what its function has left, in proportion. The edges of a recursive function lie
    inside each other, so its node first takes the largest callees that fit, and meets the others further down.
    """

    def __init__(self, graph: Graph) -> None:
        count = len(graph.own)
        self.paths = Paths(graph)
        self._caller: list[int] = graph.caller.tolist()
        self._callee: list[int] = graph.callee.tolist()
        self._total: list[float] = graph.total.tolist()
        self._edge_total: list[float] = graph.edge_total.tolist()
        self._own_share: list[float] = ratio(graph.edge_own, graph.edge_total).tolist()
        self._is_recursive: list[bool] = graph.is_recursive.tolist()
        self._leads_back: list[bool] = graph.leads_back.tolist()
        self._edge_left = self._edge_total.copy()
        self._total_left = self._total.copy()
        own_left = graph.own + graph.unlisted - add_up(graph.callee, graph.edge_own, count)
        self._own_left: list[float] = own_left.tolist()
        whole = float(graph.edge_total[graph.caller < 0].sum())
        self._smallest, self._nothing = _SMALLEST * whole, 1e-12 * whole
        # By caller, the cheapest first. One call cannot be in two places, so those are kept whole.
        self._shared: list[list[int]] = [[] for _ in range(count + 1)]
        self._single: list[list[int]] = [[] for _ in range(count + 1)]
        is_single = ((graph.edge_calls == 1) & np.append(graph.is_recursive, False)[graph.caller]).tolist()
        for edge in np.argsort(graph.edge_total, kind="stable").tolist():
            (self._single if is_single[edge] else self._shared)[self._caller[edge]].append(edge)
        self._waiting: list[tuple[bool, float, int, float]] = []
        self._steps = 0
        for edge in self._shared[-1]:
            self._enter(-1, edge, self._edge_total[edge], 1.0)
        self._run()

    def _run(self) -> None:
        while self._waiting:
            is_rest, negated, node, share = heapq.heappop(self._waiting)
            room = -negated
            if self._steps + _STEPS_IN_A_NODE * len(self.paths) + self.paths.steps > MOST_STEPS:
                self.paths.held[node] += room
            elif is_rest or not self._is_recursive[self.paths.function[node]]:
                self._spread(node, room, share)
            elif (room := self._nest(node, room, share)) > self._nothing:
                heapq.heappush(self._waiting, (True, -room, node, share))

    def _enter(self, above: int, edge: int, time: float, share: float) -> None:
        """`share` is the part of its function's total that the last new function on the path has there."""
        function = self._callee[edge]
        node = self.paths.child(above, edge)
        self._edge_left[edge] -= time
        if not self.paths.is_reentry[node]:
            self._total_left[function] -= time
            share = time / (self._total[function] or 1.0)
        own = time * self._own_share[edge]
        self.paths.held[node] += own
        if time - own > self._nothing:
            heapq.heappush(self._waiting, (False, own - time, node, share))

    def _open(self, node: int, lists: list[list[int]], routes: Routes) -> Iterator[tuple[float, int]]:
        """The edges that can be taken from a node, each after the time that it has left."""
        left, callee, is_recursive, is_above = (
            self._edge_left,
            self._callee,
            self._is_recursive,
            self.paths.is_above,
        )
        for caller in routes:
            self._steps += len(lists[caller]) + 1
            lists[caller] = [edge for edge in lists[caller] if left[edge] > self._nothing]
            for edge in lists[caller]:
                function = callee[edge]
                if not is_above(function, node):
                    if not is_recursive[function]:
                        yield left[edge], edge
                    elif (time := min(left[edge], self._total_left[function])) > self._nothing:
                        yield time, edge
                elif is_recursive[function] and not is_recursive[caller]:
                    yield left[edge], edge

    def _nest(self, node: int, room: float, share: float) -> float:
        """Returns the room that is left."""
        routes = self.paths.routes(node)
        offers = []
        for left, edge in self._open(node, self._shared, routes):
            if _TIGHT * room <= left <= room * (1 + CLOSE):
                offers.append((left / _TIGHT, left, edge))
            elif self._leads_back[edge]:
                time = min(left, share * self._edge_total[edge])
                offers.append((time, time, edge))
        offers.sort()
        callers = [caller for caller in routes if self._single[caller]]
        while room > self._nothing:
            while offers and offers[-1][1] * _TIGHT > room:
                offers.pop()
            single = max(self._singles_within(room, callers, node), default=None)
            if single and (not offers or single[0] / _TIGHT >= offers[-1][0]):
                time, caller, place = single
                edge = self._single[caller].pop(place)
            elif offers:
                _, time, edge = offers.pop()
                if self._is_recursive[self._callee[edge]]:
                    time = min(time, self._total_left[self._callee[edge]])
            else:
                break
            if (time := min(time, room)) > self._nothing:
                self._enter(self.paths.along(routes, node, self._caller[edge]), edge, time, share)
                room -= time
        return room

    def _singles_within(self, room: float, callers: list[int], node: int) -> Iterator[tuple[float, int, int]]:
        """Each caller's dearest single call that fits: its time, the caller, and its place in that one's list."""
        for caller in callers:
            edges = self._single[caller]
            for place in range(
                bisect_right(edges, room * (1 + CLOSE), key=self._edge_total.__getitem__) - 1, -1, -1
            ):
                self._steps += 1
                edge = edges[place]
                if not self.paths.is_above(self._callee[edge], node):
                    yield self._edge_left[edge], caller, place
                    break

    def _spread(self, node: int, room: float, share: float) -> None:
        routes = self.paths.routes(node)
        # Self time stands among the edges as the complement of its function's number.
        offers = [(self._own_left[each], ~each) for each in routes if self._own_left[each] > self._nothing]
        offers += self._open(node, self._shared, routes)
        if self._is_recursive[self.paths.function[node]]:
            offers += self._open(node, self._single, routes)
        offers.sort()
        rest = sum(left for left, _ in offers)
        is_first = not self.paths.is_reentry[node]
        for left, edge in offers:
            time = left if rest <= room else room * left / rest
            rest -= left
            if time < self._smallest and edge != ~self.paths.function[node]:
                is_crumb = is_first and left < min(self._smallest, room / len(offers))
                time = left if is_crumb else min(time, room - rest)
            if time <= self._nothing:
                continue
            room -= time
            if edge < 0:
                self._own_left[~edge] -= time
                self.paths.held[self.paths.along(routes, node, ~edge)] += time
            else:
                self._enter(self.paths.along(routes, node, self._caller[edge]), edge, time, share)
        self.paths.held[node] += max(room, 0)
