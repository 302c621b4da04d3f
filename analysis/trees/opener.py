"""Opens an outline as a reader would: toward what matters, and with no row spent on what does not."""

from itertools import pairwise

import numpy as np

from ...model.arrays import Ints, Mask
from .outline import Outline, Standing, children_of

_MINOR = 0.01  # of the whole: a smaller call gets no row unasked
_MINOR_REST = 0.02  # of the whole: nor do small calls that add up to less
_HANDED_DOWN = 0.9  # of its first call's cost, that the last call of a chain still has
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
        self._show(self.outline.children(node, Standing.OWN_ROW), self.imports(node))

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
            self.follow(parent)
        if parent >= 0 and not outline.is_open[parent]:
            self.gather(parent)
            self._show(self.worth_rows(parent, _CHAINED), self.imports(parent))
            self.settle(parent)
        if outline.standing[child] == Standing.IMPORTS:
            self._show(outline.gathered(child))
        elif outline.standing[child] != Standing.OWN_ROW:
            outline.standing[child] = Standing.OWN_ROW
            if parent >= 0:
                outline.is_joined[parent] = False
            self.settle(parent)
        outline.changed()

    def join(self, parent: int, child: int) -> None:
        """Write a node in the row of one child, and leave the others out."""
        outline = self.outline
        outline.is_open[parent] = outline.is_joined[parent] = True
        outline.standing[children_of(self.tree, parent)] = Standing.LEFT_OUT
        outline.standing[child] = Standing.OWN_ROW
        outline.changed()

    # One node and its children

    @property
    def whole(self) -> float:
        outline = self.outline
        return outline.whole if outline.root < 0 else float(self._size[outline.root])

    @property
    def least(self) -> float:
        """The cost that earns a row unasked."""
        return max(self.outline.threshold * self.outline.whole or _MINOR * self.whole, np.finfo(float).tiny)

    def is_import(self, node: int) -> bool:
        return bool(self._is_import[self.tree.frame[node]])

    def is_worth_a_row(self, rest: Ints) -> bool:
        if self.outline.threshold or not len(rest):
            return len(rest) > 0
        size = self._size[rest]
        return bool(size.sum() >= _MINOR_REST * self.whole or size.max() >= self.least)

    def worth_rows(self, parent: int, most: int) -> Ints:
        """Of the gathered children, those to show. Small ones too, where nothing else explains a large cost."""
        children = self.outline.children(parent, Standing.GATHERED)
        children = children[~np.isin(children, self.imports(parent))]
        is_large = self._size[children] >= self.least
        small = self._size[children[~is_large]].sum()
        if not self.outline.threshold and small >= max(0.5 * self._size[parent] * (parent >= 0), 0.2 * self.whole):
            return children[:most]
        return children[is_large][:most]

    def imports(self, parent: int) -> Ints:
        """The children that share a row as imports. They do not where they are the story."""
        children = children_of(self.tree, parent)
        imports = children[self._is_import[self.tree.frame[children]]]
        is_inside = parent >= 0 and self.is_import(parent)
        if len(imports) < 2 or is_inside or self._size[imports].sum() > 0.6 * self.whole:
            return imports[:0]
        return imports

    def gather(self, parent: int) -> None:
        """Open a node, with all its children in one row."""
        if parent >= 0:
            self.outline.is_open[parent], self.outline.is_joined[parent] = True, False
        self.outline.standing[children_of(self.tree, parent)] = Standing.GATHERED

    def settle(self, parent: int) -> None:
        """What is still gathered takes a row only if it is worth one. At the top it must, to be reached."""
        outline = self.outline
        rest = outline.children(parent, Standing.GATHERED)
        has_others = len(rest) < len(children_of(self.tree, parent))
        if parent >= 0 and has_others and not self.is_worth_a_row(rest):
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
                self.follow(node)

    def follow(self, first: int, until: int = -1) -> int:
        """Join the calls that only hand their cost down. Returns the last one."""
        node, size = first, self._size
        while self._has_calls and node != until and len(children := children_of(self.tree, node)):
            heir = int(children[np.argmax(size[children])])
            others = children[children != heir]
            imports = size[others[self._is_import[self.tree.frame[others]]]].sum()
            if (
                size[heir] <= _HANDED_DOWN * size[first]
                or abs(size[node] - size[heir]) >= _MINOR_REST * self.whole
                or max(size[others].max(initial=0), imports) >= self.least
            ):
                break
            self.join(node, heir)
            node = heir
        return node
