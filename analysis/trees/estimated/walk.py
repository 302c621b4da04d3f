"""Pours a call graph's time from its roots into paths. What enters a node stays at or below it."""

import heapq
from collections.abc import Iterator
from itertools import chain, count

import numpy as np

from ....model.arrays import add_up
from .graph import CLOSE, Graph, ratio
from .growing import GrowingTree
from .rooms import Origin, Room, Rooms

# A step is about a look at an edge. Real graphs take up to 60 for each function. After the last, no node is split.
_STEPS, _STEPS_PER_FUNCTION, _STEPS_TO_READ_AN_EDGE = 50_000, 75, 3
_SMALLEST = 5e-4  # of the whole: no smaller part is split off
_TIGHT = 0.9  # A callee that fills this much of a call may be all of it.
_HALF = 0.5  # A single call is split only into a room that holds this much of it.
_LARGE = 0.3  # of a room: a callee this large claims its place, though it leads to no further room

_ByCaller = dict[int, list[int]]


class Walk:
    """Each edge has its measured total to hand out, and each function its self time.

    A node shares its time among what its function has left, in proportion. But the callees of a recursive function
    lie inside each other, so its node is a room. The largest callees claim their places in the rooms first, which
    opens more rooms, and only what is left over is shared in proportion.
    """

    def __init__(self, graph: Graph, files: list[str]) -> None:
        self.paths = GrowingTree(graph)
        self._files = [*files, ""]
        self._caller: list[int] = graph.caller.tolist()
        self._callee: list[int] = graph.callee.tolist()
        self._total: list[float] = graph.total.tolist()
        self._edge_total: list[float] = graph.edge_total.tolist()
        self._calls: list[float] = graph.edge_calls.tolist()
        self._own_share: list[float] = ratio(graph.edge_own, graph.edge_total).tolist()
        self._is_recursive: list[bool] = [*graph.is_recursive.tolist(), False]
        self._leads_back: list[bool] = graph.leads_back.tolist()
        self._edge_left: list[float] = self._edge_total.copy()
        self._total_left: list[float] = self._total.copy()
        own_left = graph.own + graph.unlisted - add_up(graph.callee, graph.edge_own, len(files))
        self._own_left: list[float] = own_left.tolist()
        whole = float(graph.edge_total[graph.caller < 0].sum())
        self._smallest, self._nothing = _SMALLEST * whole, 1e-12 * whole
        self._steps = 0
        self._rooms = Rooms()
        self._turn = count()
        # Heaps, the largest first.
        self._entered: list[tuple[float, int, Origin]] = []
        self._claims: list[tuple[float, int, int, float, Room | None]] = []
        self._left_over: list[tuple[bool, float, int, Room]] = []
        # By caller. A single call cannot be in two places: it waits until it is known which rooms there are.
        self._edges: _ByCaller = {}
        self._singles: _ByCaller = {}
        for edge in np.flatnonzero(graph.edge_total > self._nothing).tolist():
            if self._calls[edge] == 1 and self._is_recursive[self._caller[edge]]:
                self._singles.setdefault(self._caller[edge], []).append(edge)
            else:
                self._edges.setdefault(self._caller[edge], []).append(edge)
        self._homeless = {caller: set(edges) for caller, edges in self._singles.items()}
        for edge in self._edges.get(-1, ()):
            self._enter(-1, edge, self._edge_total[edge], Origin(1.0, edge))
        self._run()

    def _run(self) -> None:
        paths = self.paths
        most = _STEPS + max(_STEPS_PER_FUNCTION * len(self._total) - _STEPS_TO_READ_AN_EDGE * len(self._calls), 0)
        while self._steps + paths.steps + 6 * len(paths) + self._rooms.looks // 16 < most:
            self._steps += 2
            if self._entered:
                negated, node, origin = heapq.heappop(self._entered)
                room = Room(node, -negated, origin, paths.routes(node))
                if self._is_recursive[paths.function[node]]:
                    self._open(room)
                else:
                    self._close(room, is_last_try=False)
            elif self._claims:
                negated, _, edge, time, claimed = heapq.heappop(self._claims)
                if claimed:
                    self._grant(claimed, edge, time)
                elif time == self._edge_left[edge]:  # Otherwise it was placed since.
                    self._place_single(edge, may_split=-negated < time)
            elif self._left_over:
                is_last_try, _, _, room = heapq.heappop(self._left_over)
                self._close(room, is_last_try)
            else:
                return
        for negated, node, _ in self._entered:
            paths.held[node] -= negated
        for *_, room in self._left_over:
            paths.held[room.node] += max(room.left, 0.0)

    def _enter(self, above: int, edge: int, time: float, origin: Origin) -> None:
        function = self._callee[edge]
        node = self.paths.child(above, edge)
        share, entry = origin
        self._edge_left[edge] -= time
        if not self.paths.is_reentry[node]:
            self._total_left[function] -= time
            share = time / self._total[function]
        own = time * self._own_share[edge]
        self.paths.held[node] += own
        if time - own > self._nothing:
            entry = entry if self._is_recursive[self._caller[edge]] else edge
            heapq.heappush(self._entered, (own - time, node, Origin(share, entry)))

    def _take(self, room: Room, edge: int, time: float) -> None:
        if (time := min(time, room.left)) > self._nothing:
            room.left -= time
            self._enter(self.paths.along(room.routes, room.node, self._caller[edge]), edge, time, room.origin)

    def _available(self, node: int, edge: int) -> float:
        """How much of an edge can be taken below a node. Between recursive functions, the way back is free."""
        function = self._callee[edge]
        if not self.paths.is_above(function, node):
            if self._is_recursive[function]:
                return min(self._edge_left[edge], self._total_left[function])
            return self._edge_left[edge]
        if self._is_recursive[function] and not self._is_recursive[self._caller[edge]]:
            return self._edge_left[edge]
        return 0.0

    def _offers(self, room: Room, edges_of: _ByCaller) -> Iterator[tuple[float, int]]:
        for caller in room.routes:
            if edges := edges_of.get(caller):
                self._steps += len(edges)
                edges_of[caller] = [edge for edge in edges if self._edge_left[edge] > self._nothing]
                for edge in edges_of[caller]:
                    if (time := self._available(room.node, edge)) > self._nothing:
                        yield time, edge

    def _claim(self, rank: float, edge: int, time: float, room: Room | None) -> None:
        """Of equal claims, the later one is from the deeper room, and wins."""
        heapq.heappush(self._claims, (-rank, -next(self._turn), edge, time, room))

    def _open(self, room: Room) -> None:
        """Lets the callees that are better kept in one piece claim a place in it."""
        heapq.heappush(self._left_over, (False, -room.left, next(self._turn), room))
        (share, entry), largest = room.origin, (0.0, -1)
        for left, edge in self._offers(room, self._edges):
            time, is_as_often = min(left, share * self._edge_total[edge]), self._calls[edge] == self._calls[entry]
            if self._is_recursive[self._callee[edge]]:
                time, is_as_often = min(time, room.left), False
            if is_as_often and _TIGHT * room.left <= left <= room.left * (1 + CLOSE):
                self._claim(left / _TIGHT, edge, left, room)  # Entered as often and as long: they belong together.
            elif time > self._smallest and self._leads_back[edge]:
                self._claim(time, edge, time, room)
            else:
                largest = max(largest, (time, edge))
        time, edge = largest
        if time > max(self._smallest, _LARGE * room.left):
            # It ranks below every other claim, since it may lie inside one of them.
            self._claim(-1 / time, edge, time, room)
        self._invite_singles(room)

    def _invite_singles(self, room: Room) -> None:
        for caller in room.routes:
            if (homeless := self._homeless.get(caller)) is not None:
                self._rooms.add(room, caller, self._files[self._caller[room.origin.edge]])
                self._steps += len(homeless) // 4
                for edge in [edge for edge in homeless if self._edge_left[edge] * _HALF <= room.left]:
                    self._claim_any_room(edge)

    def _claim_any_room(self, edge: int) -> None:
        self._steps += 2
        self._homeless[self._caller[edge]].discard(edge)
        self._claim(self._edge_left[edge] / _TIGHT, edge, self._edge_left[edge], None)

    def _grant(self, room: Room, edge: int, time: float) -> None:
        time = min(time, self._available(room.node, edge))
        if time * _TIGHT <= room.left:
            self._take(room, edge, time)

    def _place_single(self, edge: int, may_split: bool) -> None:
        """Whole, in the nearest room that holds it. It is split only once no room for all of it can open."""
        caller, function, time = self._caller[edge], self._callee[edge], self._edge_left[edge]
        rooms = self._rooms.holding(time * (1 - CLOSE), caller, self._files[function])
        if may_split:
            rooms = chain(rooms, self._rooms.holding(time * _HALF, caller, ""))
        if room := next((room for room in rooms if not self.paths.is_above(function, room.node)), None):
            self._take(room, edge, time)
            self._homeless[caller].discard(edge)
            if self._edge_left[edge] > self._smallest:
                self._claim_any_room(edge)
        else:
            self._homeless[caller].add(edge)
            if not may_split:
                self._claim(time * _TIGHT, edge, time, None)

    def _spread(self, room: Room) -> None:
        """Shares out as much of a room as there are offers for."""
        node, routes, function = room.node, room.routes, self.paths.function[room.node]
        # Self time stands among the edges as the complement of its function's number.
        offers = [(self._own_left[each], ~each) for each in routes if self._own_left[each] > self._nothing]
        offers += self._offers(room, self._edges)
        if self._is_recursive[function]:
            offers += self._offers(room, self._singles)
        offers.sort()
        rest = sum(left for left, _ in offers)
        crumb = 0.0 if self.paths.is_reentry[node] else min(self._smallest, room.left / max(len(offers), 1))
        for left, edge in offers:
            time = left if rest <= room.left + self._nothing else left * room.left / max(rest, left)
            rest -= left
            if time < self._smallest and edge != ~function:
                # A part too small to split off goes to the larger offers. A crumb goes whole to the first taker.
                time = left if left < crumb else min(time, room.left - rest)
            if time <= self._nothing:
                continue
            if edge >= 0:
                self._take(room, edge, time)
            else:
                room.left -= time
                self._own_left[~edge] -= time
                self.paths.held[self.paths.along(routes, node, ~edge)] += time

    def _close(self, room: Room, is_last_try: bool) -> None:
        """What finds no place along the functions above it tries again later, along any recursive ones."""
        if room.left > self._nothing:
            if is_last_try:
                room.routes = self.paths.routes(room.node, through_any=True)
            self._spread(room)
        if room.left > self._smallest and self._is_recursive[self.paths.function[room.node]] and not is_last_try:
            heapq.heappush(self._left_over, (True, -room.left, next(self._turn), room))
        else:
            self.paths.held[room.node] += max(room.left, 0.0)
            room.left = 0.0
