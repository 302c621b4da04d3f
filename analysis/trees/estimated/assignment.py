"""Hands a call graph's time out, from the roots down. The package's docstring has a worked example."""

import heapq
from collections.abc import Iterator
from itertools import chain, count

import numpy as np

from ....model.arrays import add_up
from .budgets import Budget, OpenBudgets, Origin
from .graph import CLOSE, Graph, ratio
from .growing import GrowingTree

# The work is limited in steps, each about one look at an edge. Real graphs take up to 60 for each function. When
# the steps run out, the time that is not yet assigned stays on its node.
_STEPS, _STEPS_PER_FUNCTION, _STEPS_TO_READ_AN_EDGE = 50_000, 75, 3
_SMALLEST = 5e-4  # of the whole: no smaller part is split off
_NEARLY_ALL = 0.9  # A callee that fills this much of a call may be all of it.
_HALF = 0.5  # A single call is split only into a budget that holds this much of it.
_LARGE = 0.3  # of a budget: a callee this large is placed whole, even if it does not recurse

_ByCaller = dict[int, list[int]]


class Assignment:
    """Each edge has its measured total to hand out, and each function its self time. The result is `tree`.

    A new node's time is its budget. Most nodes share that among their function's edges at once, in proportion to
    what each edge has left. A node of a recursive function first takes reservations from its large callees. These
    are granted largest first, which makes further nodes, and only what is then left is shared in proportion.
    """

    def __init__(self, graph: Graph, files: list[str]) -> None:
        self.tree = GrowingTree(graph)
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
        self._smallest, self._rounding = _SMALLEST * whole, 1e-12 * whole
        self._steps = 0
        self._budgets = OpenBudgets()
        self._serial = count()
        # Three heaps, each with the largest first. One is worked on only while those before it are empty.
        self._new_nodes: list[tuple[float, int, Origin]] = []
        self._reservations: list[tuple[float, int, int, float, Budget | None]] = []
        self._unfinished: list[tuple[bool, float, int, Budget]] = []
        # By caller. An edge of a single call cannot be in two places, so it waits for a budget that holds it.
        self._edges: _ByCaller = {}
        self._single_calls: _ByCaller = {}
        for edge in np.flatnonzero(graph.edge_total > self._rounding).tolist():
            if self._calls[edge] == 1 and self._is_recursive[self._caller[edge]]:
                self._single_calls.setdefault(self._caller[edge], []).append(edge)
            else:
                self._edges.setdefault(self._caller[edge], []).append(edge)
        self._unplaced = {caller: set(edges) for caller, edges in self._single_calls.items()}
        for edge in self._edges.get(-1, ()):
            self._enter(-1, edge, self._edge_total[edge], Origin(1.0, edge))
        self._run()

    def _run(self) -> None:
        tree = self.tree
        most = _STEPS + max(_STEPS_PER_FUNCTION * len(self._total) - _STEPS_TO_READ_AN_EDGE * len(self._calls), 0)
        while self._steps + tree.steps + 6 * len(tree) + self._budgets.steps // 16 < most:
            self._steps += 2
            if self._new_nodes:
                negated, node, origin = heapq.heappop(self._new_nodes)
                budget = Budget(node, -negated, origin, tree.routes(node))
                if self._is_recursive[tree.function[node]]:
                    self._reserve_for_large_callees(budget)
                else:
                    self._share_the_rest(budget, is_last_try=False)
            elif self._reservations:
                negated, _, edge, time, reserved_in = heapq.heappop(self._reservations)
                if reserved_in:
                    self._take_reserved(reserved_in, edge, time)
                elif time == self._edge_left[edge]:  # Otherwise it was placed since.
                    self._place_single_call(edge, may_split=-negated < time)
            elif self._unfinished:
                is_last_try, _, _, budget = heapq.heappop(self._unfinished)
                self._share_the_rest(budget, is_last_try)
            else:
                return
        for negated, node, _ in self._new_nodes:
            tree.kept[node] -= negated
        for *_, budget in self._unfinished:
            tree.kept[budget.node] += max(budget.left, 0.0)

    def _enter(self, above: int, edge: int, time: float, origin: Origin) -> None:
        """Put some of an edge's time under a node. The callee keeps its self time, and the rest is its budget."""
        function = self._callee[edge]
        node = self.tree.child(above, edge)
        share, entry = origin
        self._edge_left[edge] -= time
        if not self.tree.is_reentry[node]:
            self._total_left[function] -= time
            share = time / self._total[function]
        own = time * self._own_share[edge]
        self.tree.kept[node] += own
        if time - own > self._rounding:
            entry = entry if self._is_recursive[self._caller[edge]] else edge
            heapq.heappush(self._new_nodes, (own - time, node, Origin(share, entry)))

    def _take(self, budget: Budget, edge: int, time: float) -> None:
        if (time := min(time, budget.left)) > self._rounding:
            budget.left -= time
            self._enter(self.tree.along(budget.routes, budget.node, self._caller[edge]), edge, time, budget.origin)

    def _available(self, node: int, edge: int) -> float:
        """How much of an edge can go below a node. A call between recursive functions on the path needs none."""
        function = self._callee[edge]
        if not self.tree.is_above(function, node):
            if self._is_recursive[function]:
                return min(self._edge_left[edge], self._total_left[function])
            return self._edge_left[edge]
        if self._is_recursive[function] and not self._is_recursive[self._caller[edge]]:
            return self._edge_left[edge]
        return 0.0

    def _candidates(self, budget: Budget, edges_of: _ByCaller) -> Iterator[tuple[float, int]]:
        for caller in budget.routes:
            if edges := edges_of.get(caller):
                self._steps += len(edges)
                edges_of[caller] = [edge for edge in edges if self._edge_left[edge] > self._rounding]
                for edge in edges_of[caller]:
                    if (time := self._available(budget.node, edge)) > self._rounding:
                        yield time, edge

    def _reserve(self, rank: float, edge: int, time: float, budget: Budget | None) -> None:
        """Of equal reservations, the later one is for the deeper node, and wins."""
        heapq.heappush(self._reservations, (-rank, -next(self._serial), edge, time, budget))

    def _reserve_for_large_callees(self, budget: Budget) -> None:
        """For the callees that are better kept in one piece."""
        heapq.heappush(self._unfinished, (False, -budget.left, next(self._serial), budget))
        (share, entry), largest = budget.origin, (0.0, -1)
        for left, edge in self._candidates(budget, self._edges):
            time, is_as_often = min(left, share * self._edge_total[edge]), self._calls[edge] == self._calls[entry]
            if self._is_recursive[self._callee[edge]]:
                time, is_as_often = min(time, budget.left), False
            if is_as_often and _NEARLY_ALL * budget.left <= left <= budget.left * (1 + CLOSE):
                # It is called as often as the node was entered, and for as long, so the two belong together.
                self._reserve(left / _NEARLY_ALL, edge, left, budget)
            elif time > self._smallest and self._leads_back[edge]:
                self._reserve(time, edge, time, budget)
            else:
                largest = max(largest, (time, edge))
        time, edge = largest
        if time > max(self._smallest, _LARGE * budget.left):
            # It ranks below every other reservation, since it may lie inside one of them.
            self._reserve(-1 / time, edge, time, budget)
        self._offer_to_single_calls(budget)

    def _offer_to_single_calls(self, budget: Budget) -> None:
        for caller in budget.routes:
            if (unplaced := self._unplaced.get(caller)) is not None:
                self._budgets.add(budget, caller, self._files[self._caller[budget.origin.edge]])
                self._steps += len(unplaced) // 4
                for edge in [edge for edge in unplaced if self._edge_left[edge] * _HALF <= budget.left]:
                    self._reserve_anywhere(edge)

    def _reserve_anywhere(self, edge: int) -> None:
        self._steps += 2
        self._unplaced[self._caller[edge]].discard(edge)
        self._reserve(self._edge_left[edge] / _NEARLY_ALL, edge, self._edge_left[edge], None)

    def _take_reserved(self, budget: Budget, edge: int, time: float) -> None:
        time = min(time, self._available(budget.node, edge))
        if time * _NEARLY_ALL <= budget.left:
            self._take(budget, edge, time)

    def _place_single_call(self, edge: int, may_split: bool) -> None:
        """Whole, in the nearest budget that holds it. It is split only once no larger budget can appear."""
        caller, function, time = self._caller[edge], self._callee[edge], self._edge_left[edge]
        budgets = self._budgets.holding(time * (1 - CLOSE), caller, self._files[function])
        if may_split:
            budgets = chain(budgets, self._budgets.holding(time * _HALF, caller, ""))
        if budget := next((budget for budget in budgets if not self.tree.is_above(function, budget.node)), None):
            self._take(budget, edge, time)
            self._unplaced[caller].discard(edge)
            if self._edge_left[edge] > self._smallest:
                self._reserve_anywhere(edge)
        else:
            self._unplaced[caller].add(edge)
            if not may_split:
                self._reserve(time * _NEARLY_ALL, edge, time, None)

    def _share_in_proportion(self, budget: Budget) -> None:
        """Among the edges that have time left, and the self time of the functions on the way to them."""
        node, routes, function = budget.node, budget.routes, self.tree.function[budget.node]
        # Among the edges, the self time of function `n` has the negative number `~n`.
        candidates = [(self._own_left[each], ~each) for each in routes if self._own_left[each] > self._rounding]
        candidates += self._candidates(budget, self._edges)
        if self._is_recursive[function]:
            candidates += self._candidates(budget, self._single_calls)
        candidates.sort()
        rest = sum(left for left, _ in candidates)
        negligible = (
            0.0 if self.tree.is_reentry[node] else min(self._smallest, budget.left / max(len(candidates), 1))
        )
        for left, edge in candidates:
            time = left if rest <= budget.left + self._rounding else left * budget.left / max(rest, left)
            rest -= left
            if time < self._smallest and edge != ~function:
                # A share this small gets no node. If the edge has next to nothing left, all of it goes here.
                # Otherwise it gets only what the larger edges will not use.
                time = left if left < negligible else min(time, budget.left - rest)
            if time <= self._rounding:
                continue
            if edge >= 0:
                self._take(budget, edge, time)
            else:
                budget.left -= time
                self._own_left[~edge] -= time
                self.tree.kept[self.tree.along(routes, node, ~edge)] += time

    def _share_the_rest(self, budget: Budget, is_last_try: bool) -> None:
        """Time that no edge of the functions on its path takes is tried again, with all recursive ones."""
        if budget.left > self._rounding:
            if is_last_try:
                budget.routes = self.tree.routes(budget.node, through_any=True)
            self._share_in_proportion(budget)
        if (
            budget.left > self._smallest
            and self._is_recursive[self.tree.function[budget.node]]
            and not is_last_try
        ):
            heapq.heappush(self._unfinished, (True, -budget.left, next(self._serial), budget))
        else:
            self.tree.kept[budget.node] += max(budget.left, 0.0)
            budget.left = 0.0
