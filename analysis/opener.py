"""Opens an outline as a reader would: toward what matters, and with no row spent on what does not."""

import heapq
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..parsers.model.arrays import Ints, Mask
from ..parsers.model.frames import THREAD
from .outline import Outline, Standing, children_of

_MINOR = 0.01  # of the whole: a smaller call gets no row unasked
_MINOR_REST = 0.02  # of the whole: nor do small calls that add up to less
_HANDED_DOWN = 0.9  # of its first call's cost, that the last call of a chain still has
_MAIN_PART = 0.15  # of its parent: a call without which an opened row would mislead
_CHAINED = 200  # of the children that open at once, how many are followed along their chains


class Opener:
    """Changes an outline. `is_import` is by frame. Calls form chains, and groups do not."""

    def __init__(self, outline: Outline, is_import: Mask, has_calls: bool = True) -> None:
        self.outline, self.tree, self._size = outline, outline.tree, outline.size
        self._is_import, self._has_calls = is_import, has_calls

    # What the user asks for

    def open(self, node: int) -> None:
        """Show all of a node's children."""
        self.outline.set_open(node, True)
        self._show(self.outline.children(node, Standing.OWN_ROW), self._imports(node))

    def scatter(self, nodes: Ints) -> None:
        """Give siblings that were gathered their own rows."""
        self._show(nodes)
        self.outline.changed()

    def recall(self, node: int) -> None:
        """Give one row to the children that were left out."""
        rest = self.outline.left_out(node)
        self.outline.standing[rest] = Standing.GATHERED
        self.scatter(rest if len(rest) == 1 else rest[:0])

    def reveal(self, node: int) -> None:
        """Give a node a row that is known by it."""
        outline, path = self.outline, self.tree.path(node)
        if outline.root not in path:
            outline.root = -1
        path = path[path.index(outline.root) :] if outline.root >= 0 else [-1, *path]
        for parent, child in pairwise(path):
            self.step(parent, child)
        outline.split([node])

    def step(self, parent: int, child: int) -> None:
        """Show one child of a node that is on show."""
        outline = self.outline
        if parent >= 0 and not outline.is_open[parent]:
            self._follow(parent)
        if parent >= 0 and not outline.is_open[parent]:
            self._gather(parent)
            self._show(self._worth_rows(parent, _CHAINED), self._imports(parent))
            self._settle(parent)
        if outline.standing[child] == Standing.IMPORTS:
            self._show(outline.gathered(child))
        elif outline.standing[child] != Standing.OWN_ROW:
            outline.standing[child] = Standing.OWN_ROW
            if parent >= 0:
                outline.is_joined[parent] = False
            self._settle(parent)
        outline.changed()

    def join(self, parent: int, child: int) -> None:
        """Write a node in the row of one child, and leave the others out."""
        outline = self.outline
        outline.is_open[parent] = outline.is_joined[parent] = True
        outline.standing[children_of(self.tree, parent)] = Standing.LEFT_OUT
        outline.standing[child] = Standing.OWN_ROW
        outline.changed()

    # The first screen

    def fill(self, room: int, targets: Sequence[int] = ()) -> None:
        """Start anew with `room` rows: first the way to each target, then the costliest calls that still fit."""
        outline, root = self.outline, self.outline.root
        outline.set_subtree_open(root, False)
        self._gather(root)
        opened = [root]
        for target in targets:
            self._open_toward(target, opened)
        self._squeeze(opened, room, targets)
        opened = [node for node in opened if node < 0 or not outline.is_joined[node] or self._holds_labels(node)]
        self._add_costliest(opened, room)
        for parent in opened:
            self._settle(parent)
        outline.changed()

    def _open_toward(self, target: int, opened: list[int]) -> None:
        outline = self.outline
        for parent, child in pairwise([-1, *self.tree.path(target)]):
            if parent not in opened:
                if outline.is_joined[parent] and outline.standing[child] == Standing.OWN_ROW:
                    continue
                was_joined, heirs = outline.is_joined[parent], outline.children(parent, Standing.OWN_ROW)
                self._gather(parent)
                if was_joined:
                    outline.standing[heirs] = Standing.OWN_ROW
                opened.append(parent)
            if outline.standing[child] == Standing.GATHERED:
                if child in (imports := self._imports(parent)):
                    outline.standing[imports] = Standing.IMPORTS
                else:
                    self._enter(child, opened, until=target)
            if outline.standing[child] == Standing.IMPORTS:
                return
        outline.is_joined[target] = False

    def _squeeze(self, opened: list[int], room: int, targets: Sequence[int]) -> None:
        """Ways that are too long or slight become chains, at the forks that matter least."""
        outline, links = self.outline, []
        for parent in opened[1:]:
            shown = outline.children(parent, Standing.OWN_ROW)
            if len(shown) == 1 and parent not in targets and not len(outline.children(parent, Standing.IMPORTS)):
                links.append((self._size[parent] - self._size[shown[0]], parent, int(shown[0])))
        used = self._rows_used(opened)
        for _, parent, child in sorted(links):
            if used > room or self._size[parent] < self._least:
                used -= self._rows_under(parent)
                self.join(parent, child)

    def _add_costliest(self, opened: list[int], room: int) -> None:
        """A waiting node is one to show or, if it is on show, to open. `opened` grows."""
        outline, size = self.outline, self._size
        waiting: list[tuple[float, int, int]] = []

        def offer_children(parent: int) -> None:
            # The tenth of many siblings says less than the first.
            for rank, child in enumerate(self._worth_rows(parent, room).tolist()):
                heapq.heappush(waiting, (-size[child] / (1 + rank / 4), child, Standing.GATHERED))
            if len(imports := self._imports(parent)) and size[imports].sum() >= self._least:
                heapq.heappush(waiting, (-np.inf, int(imports[0]), Standing.GATHERED))
            for child in outline.children(parent, Standing.OWN_ROW).tolist():
                offer_inside(child)

        def offer_inside(node: int) -> None:
            while outline.is_joined[node] and node not in opened:
                node = int(outline.children(node, Standing.OWN_ROW)[0])
            # What a library does while it is imported is seldom the reader's to change.
            is_dull = self._is_import[self.tree.frame[node]] and size[node] < _MAIN_PART * self._whole
            if node not in opened and outline.has_children(node) and not is_dull:
                heapq.heappush(waiting, (-size[children_of(self.tree, node)].max(), node, Standing.OWN_ROW))

        def show(child: int) -> None:
            known = len(opened)
            offer_inside(self._enter(child, opened))
            for label in opened[known:]:
                offer_children(label)

        for parent in opened:
            offer_children(parent)
        used = self._rows_used(opened)
        while waiting:
            _, node, standing = heapq.heappop(waiting)
            if outline.standing[node] != standing or node in opened:
                continue
            if standing == Standing.GATHERED:
                parent = int(self.tree.parent[node])
                before, imports = self._rows_under(parent), self._imports(parent)
                nodes = imports if node in imports else np.array([node])
                outline.standing[nodes] = Standing.IMPORTS if len(nodes) > 1 else Standing.OWN_ROW
                if (added := self._rows_under(parent) - before) and used + added > room:
                    outline.standing[nodes] = Standing.GATHERED
                    continue
                used += added
                if len(nodes) == 1:
                    show(node)
                continue
            self._gather(node)
            worthy, imports = self._worth_rows(node, room), self._imports(node)
            main = worthy[: max(np.count_nonzero(size[worthy] >= _MAIN_PART * size[node]), 1)]
            outline.standing[main] = Standing.OWN_ROW
            if size[imports].sum() >= max(self._least, _MAIN_PART * size[node]):
                outline.standing[imports] = Standing.IMPORTS
            is_empty = not len(main) and not len(outline.children(node, Standing.IMPORTS))
            if is_empty or used + self._rows_under(node) > room:
                outline.is_open[node] = False
                continue
            used += self._rows_under(node)
            opened.append(node)
            for child in main.tolist():
                show(child)
            offer_children(node)

    def _rows_used(self, opened: list[int]) -> int:
        labels = sum(self._holds_labels(node) for node in opened[1:])
        return (opened[0] >= 0) + sum(map(self._rows_under, opened)) - labels

    def _rows_under(self, parent: int) -> int:
        children = children_of(self.tree, parent)
        standing = self.outline.standing[children]
        has_rest = self._is_worth_a_row(children[standing == Standing.GATHERED])
        return int(np.count_nonzero(standing == Standing.OWN_ROW) + (Standing.IMPORTS in standing) + has_rest)

    # One node and its children

    @property
    def _whole(self) -> float:
        outline = self.outline
        return outline.whole if outline.root < 0 else float(self._size[outline.root])

    @property
    def _least(self) -> float:
        return max(self.outline.threshold * self.outline.whole or _MINOR * self._whole, np.finfo(float).tiny)

    def _is_worth_a_row(self, rest: Ints) -> bool:
        if self.outline.threshold or not len(rest):
            return len(rest) > 0
        size = self._size[rest]
        return bool(size.sum() >= _MINOR_REST * self._whole or size.max() >= self._least)

    def _worth_rows(self, parent: int, most: int) -> Ints:
        """Of the gathered children, those to show. Small ones too, where nothing else explains a large cost."""
        children = self.outline.children(parent, Standing.GATHERED)
        children = children[~np.isin(children, self._imports(parent))]
        is_large = self._size[children] >= self._least
        small = self._size[children[~is_large]].sum()
        if not self.outline.threshold and small >= max(
            0.5 * self._size[parent] * (parent >= 0), 0.2 * self._whole
        ):
            return children[:most]
        return children[is_large][:most]

    def _imports(self, parent: int) -> Ints:
        """The children that share a row as imports. They do not where they are the story."""
        children = children_of(self.tree, parent)
        imports = children[self._is_import[self.tree.frame[children]]]
        is_inside = parent >= 0 and self._is_import[self.tree.frame[parent]]
        if len(imports) < 2 or is_inside or self._size[imports].sum() > 0.6 * self._whole:
            return imports[:0]
        return imports

    def _gather(self, parent: int) -> None:
        if parent >= 0:
            self.outline.is_open[parent], self.outline.is_joined[parent] = True, False
        self.outline.standing[children_of(self.tree, parent)] = Standing.GATHERED

    def _settle(self, parent: int) -> None:
        """What is still gathered takes a row only if it is worth one. At the top it must, to be reached."""
        outline = self.outline
        rest = outline.children(parent, Standing.GATHERED)
        has_others = len(rest) < len(children_of(self.tree, parent))
        if parent >= 0 and has_others and not self._is_worth_a_row(rest):
            outline.standing[rest] = Standing.LEFT_OUT
        elif len(rest) == 1:
            self._show(rest)

    def _show(self, nodes: Ints, imports: Ints | None = None) -> None:
        outline = self.outline
        outline.standing[nodes] = Standing.OWN_ROW
        if imports is not None:
            outline.standing[imports] = Standing.IMPORTS
        for node in nodes[:_CHAINED].tolist():
            if not outline.is_open[node] and outline.standing[node] == Standing.OWN_ROW:
                self._follow(node)

    # Chains

    def _enter(self, node: int, opened: list[int], until: int = -1) -> int:
        """Show a node, and return the end of its chain. A process is written before each of its threads."""
        self.outline.standing[node] = Standing.OWN_ROW
        end = self._follow(node, until)
        if self._holds_labels(end):
            self._gather(end)
            self.outline.is_joined[end] = True
            opened.append(end)
            self._enter(int(self.outline.children(end, Standing.GATHERED)[0]), opened, until)
        return end

    def _is_label(self, node: int) -> bool:
        return self.tree.frame_at(node).kind == THREAD

    def _holds_labels(self, node: int) -> bool:
        if not (self._is_label(node) and self.outline.has_children(node)):
            return False
        return all(map(self._is_label, children_of(self.tree, node).tolist()))

    def _follow(self, first: int, until: int = -1) -> int:
        """Join the calls that only hand their cost down. Returns the last one."""
        node, size = first, self._size
        while self._has_calls and node != until and len(children := children_of(self.tree, node)):
            heir = int(children[np.argmax(size[children])])
            others = children[children != heir]
            imports = size[others[self._is_import[self.tree.frame[others]]]].sum()
            if (
                size[heir] <= _HANDED_DOWN * size[first]
                or abs(size[node] - size[heir]) >= _MINOR_REST * self._whole
                or max(size[others].max(initial=0), imports) >= self._least
            ):
                break
            self.join(node, heir)
            node = heir
        return node
