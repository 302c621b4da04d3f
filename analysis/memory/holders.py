"""The lines that hold memory: for each allocation, the innermost line of the user's own code."""

from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, add_up, appended, nearest
from ...model.frames import Frame
from ...model.memory import BACKWARD_PASS
from ...model.tree import Tree
from ..frames.ownership import is_own_code
from ..frames.plumbing import plumbing_mask

_MOST = 0.5


class Holder(NamedTuple):
    frame: Frame
    size: float
    node: int  # where it holds the most
    through: Frame | None  # what that line called, if most of it was allocated in that


class Holders:
    """A stack with no code of the user's is held by its innermost Python line, or else by its innermost frame."""

    def __init__(self, tree: Tree) -> None:
        self.tree, frames = tree, tree.frames
        is_shown = ~plumbing_mask(frames)
        is_located = is_shown & np.array([bool(frame.file) for frame in frames], bool)
        is_own = is_shown & np.array([is_own_code(frame) for frame in frames], bool)
        # Without Python, the outermost operator says more than the `aten::empty` that all of them end in.
        is_operator = np.array([frame.name.startswith("aten::") for frame in frames], bool)[tree.frame]
        is_outermost = is_operator & (tree.covering(is_operator) == 1)
        is_backward = np.array([frame == BACKWARD_PASS for frame in frames], bool)
        self.node: Ints = np.arange(len(tree))  # of each node, the one that holds for it
        for wanted in (is_outermost, (is_located | is_backward)[tree.frame], is_own[tree.frame]):
            found = nearest(tree.parent, wanted)
            self.node = np.where(found >= 0, found, self.node)
        self.frame: Ints = tree.frame[self.node]
        shown = appended(nearest(tree.parent, is_shown[tree.frame]), -1)
        self._callee = nearest(tree.parent, is_shown[tree.frame] & (shown[tree.parent] == self.node))

    def largest(self, held: Floats, count: int) -> list[Holder]:
        """`held` is what each node has itself allocated."""
        sizes = add_up(self.frame, held, len(self.tree.frames))
        order = np.argsort(-sizes, kind="stable")[:count].tolist()
        return [self._holder(frame, float(sizes[frame]), held) for frame in order if sizes[frame] > 0]

    def _holder(self, frame: int, size: float, held: Floats) -> Holder:
        tree, nodes = self.tree, np.flatnonzero(self.frame == frame)
        node = int(np.argmax(add_up(self.node[nodes], held[nodes], len(tree))))
        nodes = nodes[self._callee[nodes] > self.node[nodes]]
        by_callee = add_up(tree.frame[self._callee[nodes]], held[nodes], len(tree.frames))
        through = tree.frames[int(np.argmax(by_callee))] if by_callee.max() > _MOST * size else None
        return Holder(tree.frames[frame], size, node, through)
