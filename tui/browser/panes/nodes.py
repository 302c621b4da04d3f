"""What the tree and the flame chart share: finding a function's places, and a place again in a new tree."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ....analysis.trees.callers import places
from ....analysis.trees.outline import children_of
from ....analysis.views.lens import Lens
from ....analysis.views.view import GROUPED, STACKS
from ....model.arrays import Floats, Ints
from ....model.frames import Frame
from ....model.tree import Tree
from ...text.facts import ESTIMATE_NOTE, STRUCTURE_NOTES
from ...text.lines import Line
from ...text.styles import DIM
from ..state import State
from .base import Destination, Pane


def frames_to(tree: Tree, node: int) -> list[Frame]:
    return [tree.frames[frame] for frame in tree.frame[tree.path(node)].tolist()]


def child_with(tree: Tree, node: int, frame: Frame) -> int | None:
    children = children_of(tree, node)
    for child, index in zip(children.tolist(), tree.frame[children].tolist(), strict=True):
        if tree.frames[index] == frame:
            return int(child)
    return None


def follow_path(tree: Tree, weight: Floats, path: Sequence[Frame]) -> int:
    """The node closest to a path from another tree, which may have more frames or fewer. -1 if none is."""
    node = -1
    index = {frame: number for number, frame in enumerate(tree.frames)} if path else {}
    for frame in path:
        if frame not in index:
            continue
        children = children_of(tree, node)
        found = children[tree.frame[children] == index[frame]]
        if not len(found):
            stop = len(tree) if node < 0 else tree.end[node]
            found = np.flatnonzero(tree.frame[node + 1 : stop] == index[frame]) + node + 1
            found = found[tree.depth[found] == tree.depth[found].min(initial=1 << 30)]
        if len(found):
            node = int(found[np.argmax(weight[found])])
    return node


def structure_note(state: State) -> list[Line]:
    structure = state.view.structure
    note = ESTIMATE_NOTE if state.view.is_estimated and structure == STACKS else STRUCTURE_NOTES.get(structure)
    if structure == GROUPED and state.metric.name == "device":
        note = "Grouped, not a call tree. The [device] kernels repeat their operators' time"
    return [[(note, DIM)]] if note else []


class NodePane(Pane):
    """A pane whose places are the nodes of a tree, and which can be zoomed to one of them."""

    shows_places = True
    tree: Tree
    weight: Floats

    def prepare(self, lens: Lens) -> None:
        lens.view.tree(lens.folded)

    def zoom_in(self) -> None:
        raise NotImplementedError

    def zoom_path(self) -> list[Frame]:
        raise NotImplementedError

    def zoom_to(self, path: list[Frame]) -> None:
        raise NotImplementedError

    def places(self, frame: Frame) -> Ints:
        nodes = places(self.tree, frame)
        return nodes[np.argsort(-self.weight[nodes], kind="stable")]

    def select(self, frame: Frame) -> bool:
        if frame != self.selection() and len(nodes := self.places(frame)):
            self.go_to(int(nodes[0]))
        return frame == self.selection()

    def arrive(self, destination: Destination) -> None:
        """Show a function at its heaviest place, unfolding the plumbing if it is part of that."""
        state, frame = self.state, destination.frame
        if destination.zoom:
            self.zoom_in()
        elif frame:
            if not len(self.places(frame)) and state.folded and frame in state.view.table.frames:
                state.unfold_to_show()
                self.sync()
            if len(nodes := self.places(frame)):
                self.go_to(int(nodes[0]))

    def exact_bookmark(self) -> Callable[[], None]:
        """Returns what puts the pane back, provided that its tree is the same again."""
        raise NotImplementedError

    def bookmark(self) -> Callable[[], object]:
        def subject() -> object:
            return replace(self.state.query, metric=""), self.state.threshold, len(self.tree), self.state.study

        before, path, put_back = subject(), self.zoom_path(), self.exact_bookmark()

        def restore() -> None:
            self.sync()
            if subject() == before:
                put_back()
            elif self.zoom_path() != path:
                self.zoom_to(path)

        return restore
