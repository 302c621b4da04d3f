"""Chooses which nodes of a tree get the rows of a first screen.

1. The path to each target, such as the function that a headline names, is opened.
2. If those paths take too many rows, calls that have one child on show share its row.
3. The rows that are left go to the costliest calls that are not yet on show.
"""

import heapq
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...model.frames import THREAD
from .opener import Opener
from .outline import Standing, children_of

_MAIN_PART = 0.15  # of its parent: a child this large is shown whenever its parent is open


def fill(opener: Opener, room: int, targets: Sequence[int] = ()) -> None:
    """Open an outline anew, in `room` rows. Each target gets a row that is known by it."""
    outline = opener.outline
    outline.set_subtree_open(outline.root, False)
    plan = _Plan(opener, room)
    for target in targets:
        plan.open_toward(target)
    plan.squeeze(targets)
    plan.add_costliest()
    for parent in plan.opened:
        opener.settle(parent)
    outline.changed()


class _Plan:
    """Counts the rows in use. A node is opened with its children in one row, and they get their own one by one."""

    def __init__(self, opener: Opener, room: int) -> None:
        self.opener, self.outline, self.tree, self.size = opener, opener.outline, opener.tree, opener.outline.size
        self.room, self.used = room, 0
        self.opened: list[int] = []
        # A heap of candidates, the costliest first, each with its standing when it was added. A gathered node is
        # a candidate for a row of its own, and one that has a row is a candidate for being opened.
        self._waiting: list[tuple[float, int, int]] = []
        self._open(self.outline.root)

    def open_toward(self, target: int) -> None:
        outline = self.outline
        for parent, child in pairwise([-1, *self.tree.path(target)]):
            is_on_chain = parent >= 0 and outline.is_joined[parent] and outline.standing[child] == Standing.OWN_ROW
            if parent not in self.opened and not is_on_chain:
                self._open(parent)
            if outline.standing[child] == Standing.GATHERED:
                if child in (imports := self.opener.imports(parent)):
                    outline.standing[imports] = Standing.IMPORTS
                else:
                    self._enter(child, until=target)
            if outline.standing[child] == Standing.IMPORTS:
                return
        if outline.is_joined[target] and target not in self.opened:
            self._open(target)

    def squeeze(self, targets: Sequence[int]) -> None:
        """Join a parent with its only child on show, first where that hides the least cost."""
        outline, links = self.outline, []
        labels = [node for node in self.opened[1:] if self._holds_labels(node)]
        for parent in set(self.opened[1:]) - {*targets, *labels}:
            shown = outline.children(parent, Standing.OWN_ROW)
            if len(shown) == 1 and not len(outline.children(parent, Standing.IMPORTS)):
                links.append((self.size[parent] - self.size[shown[0]], parent, int(shown[0])))
        self.used = (outline.root >= 0) + sum(map(self._rows_under, self.opened)) - len(labels)
        for _, parent, child in sorted(links):
            if self.used > self.room or self.size[parent] < self.opener.least:
                self.used -= self._rows_under(parent)
                self.opener.join(parent, child)
                self.opened.remove(parent)

    def add_costliest(self) -> None:
        for parent in self.opened:
            self._offer_children(parent)
        while self._waiting:
            _, node, standing = heapq.heappop(self._waiting)
            if self.outline.standing[node] == standing and node not in self.opened:
                (self._try_to_show if standing == Standing.GATHERED else self._try_to_open)(node)

    def _offer_children(self, parent: int) -> None:
        opener, size = self.opener, self.size
        # Later siblings count for less, so that one long list does not take all the rows.
        for rank, child in enumerate(opener.worth_rows(parent, self.room).tolist()):
            heapq.heappush(self._waiting, (-size[child] / (1 + rank / 4), child, Standing.GATHERED))
        if len(imports := opener.imports(parent)) and size[imports].sum() >= opener.least:
            heapq.heappush(self._waiting, (-np.inf, int(imports[0]), Standing.GATHERED))
        for child in self.outline.children(parent, Standing.OWN_ROW).tolist():
            self._offer_inside(child)

    def _offer_inside(self, node: int) -> None:
        """Make the last call of a node's row a candidate for being opened."""
        outline = self.outline
        while outline.is_joined[node] and node not in self.opened:
            node = int(outline.children(node, Standing.OWN_ROW)[0])
        # What a library does while it is imported is seldom the reader's to change.
        is_dull = self.opener.is_import(node) and self.size[node] < _MAIN_PART * self.opener.whole
        if node not in self.opened and outline.has_children(node) and not is_dull:
            heapq.heappush(self._waiting, (-self.size[children_of(self.tree, node)].max(), node, Standing.OWN_ROW))

    def _try_to_show(self, node: int) -> None:
        """Give a gathered node a row, if one is left. Imports share theirs."""
        standing, parent = self.outline.standing, int(self.tree.parent[node])
        before, imports = self._rows_under(parent), self.opener.imports(parent)
        nodes = imports if node in imports else np.array([node])
        standing[nodes] = Standing.IMPORTS if len(nodes) > 1 else Standing.OWN_ROW
        if (added := self._rows_under(parent) - before) and self.used + added > self.room:
            standing[nodes] = Standing.GATHERED
            return
        self.used += added
        if len(nodes) == 1:
            self._show(node)

    def _try_to_open(self, node: int) -> None:
        """Open a node if there are rows for all its large children, since a part of them would mislead."""
        opener, outline, size = self.opener, self.outline, self.size
        opener.gather(node)
        worthy, imports = opener.worth_rows(node, self.room), opener.imports(node)
        main = worthy[: max(int((size[worthy] >= _MAIN_PART * size[node]).sum()), 1)]
        outline.standing[main] = Standing.OWN_ROW
        if has_imports := size[imports].sum() >= max(opener.least, _MAIN_PART * size[node]):
            outline.standing[imports] = Standing.IMPORTS
        if not (len(main) or has_imports) or self.used + self._rows_under(node) > self.room:
            outline.is_open[node] = False
            return
        self.used += self._rows_under(node)
        self.opened.append(node)
        for child in main.tolist():
            self._show(child)
        self._offer_children(node)

    def _show(self, node: int) -> None:
        """Give a node its row, and make what lies under it candidates."""
        known = len(self.opened)
        self._offer_inside(self._enter(node))
        for label in self.opened[known:]:
            self.used += self._rows_under(label) - 1
            self._offer_children(label)

    def _open(self, node: int) -> None:
        """If the node shared a row with a child, that child keeps a row."""
        outline = self.outline
        was_joined, heirs = node >= 0 and outline.is_joined[node], outline.children(node, Standing.OWN_ROW)
        self.opener.gather(node)
        if was_joined:
            outline.standing[heirs] = Standing.OWN_ROW
        self.opened.append(node)

    def _enter(self, node: int, until: int = -1) -> int:
        """Returns the last call in the node's row. A process has no row: it is written before each thread."""
        self.outline.standing[node] = Standing.OWN_ROW
        end = self.opener.follow(node, until)
        if self._holds_labels(end):
            self._open(end)
            self.outline.is_joined[end] = True
            self._enter(int(self.outline.children(end, Standing.GATHERED)[0]), until)
        return end

    def _holds_labels(self, node: int) -> bool:
        """Whether it is a process, whose children are all threads."""
        if self.tree.frame_at(node).kind != THREAD or not self.outline.has_children(node):
            return False
        return all(self.tree.frame_at(child).kind == THREAD for child in children_of(self.tree, node).tolist())

    def _rows_under(self, parent: int) -> int:
        children = children_of(self.tree, parent)
        standing = self.outline.standing[children]
        has_rest = self.opener.is_worth_a_row(children[standing == Standing.GATHERED])
        return int(np.count_nonzero(standing == Standing.OWN_ROW) + (Standing.IMPORTS in standing) + has_rest)
