"""What an odd step or rank did more of: the outermost calls that hold the excess and little else.

Say a step usually takes 50 ms, and one takes 350. `train` has 300 ms more than usual, and so have `save` below
it and `write` below that. All three hold the excess, and `write` is the innermost. But `save` costs nothing
in a usual step, so it is named: it says more than `write`, and `train` is all of every step.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...model.arrays import Floats, Ints, Mask, add_up
from ...model.frames import DEVICE, Frame
from ...model.tree import Tree

MOST_CAUSES = 3
_SMALLEST_CAUSE = 0.15  # of the whole excess
# What a caller may usually spend beside the callee that holds the excess, and still be named for it.
_LITTLE_OF_USUAL, _LITTLE_OF_EXCESS = 0.1, 0.25
_MOST_OF_EXCESS = 0.7  # for a function that grew a little at many places
_BUILT_IN = re.compile(r"<built-in |\{|(?:time|builtins|posix)\.\w+$")


class Excess:
    """Where a tree has more time than usual. `usual` and `extra` are by node, with callees."""

    def __init__(
        self, tree: Tree, is_named: Mask, usual: Floats, extra: Floats, whole: tuple[float, float]
    ) -> None:
        """`whole` is the usual duration, and the odd one's excess over it."""
        self._tree, self._is_named, self.usual, self.extra = tree, is_named, usual, extra
        self._duration, excess = whole
        self._little = min(_LITTLE_OF_USUAL * self._duration, _LITTLE_OF_EXCESS * excess)
        holds = extra >= _SMALLEST_CAUSE * excess
        rest = extra - tree.child_sums(np.where(holds, extra, 0))
        is_innermost = tree.child_sums(holds.astype(np.float64)) == 0
        # The nodes that hold a part of the excess which none of their callees holds alone.
        self.holders: Ints = np.flatnonzero(holds & (is_innermost | (rest >= 2 * _SMALLEST_CAUSE * excess)))

    def beside(self, node: int, others: Ints) -> float:
        """A node's excess, without that of any of `others` under it."""
        below = others[(others > node) & (others < self._tree.end[node])]
        return float(self.extra[node] - self.extra[self._tree.outermost_of(below)].sum())

    def held_by(self, holders: Sequence[int]) -> float:
        return sum(self.beside(node, self.holders) for node in holders)

    def by_function(self, holders: Sequence[int]) -> Iterator[tuple[Ints, float]]:
        """The nodes of each function that is named for these holders, and their excess, which is listed once."""
        named = np.unique([node for holder in holders for node in self._named_for(holder)]).astype(np.int64)
        nodes = defaultdict(list)
        for node in named.tolist():
            nodes[self._tree.frame[node]].append(node)
        return ((np.array(own), sum(self.beside(node, named) for node in own)) for own in nodes.values())

    def _named_for(self, holder: int) -> Ints:
        usual = self.usual
        if (usual[holder] > self._little or not self._is_named[holder]) and len(calls := self._spread(holder)):
            return calls
        path = [node for node in self._tree.path(holder) if self._is_named[node]]
        close = [place for place, node in enumerate(path) if usual[node] - usual[holder] <= self._little]
        if not close:
            return np.array([holder])
        # What is most of every step says too little, so there the innermost call is named.
        place = next((place for place in close if usual[path[place]] < self._duration / 2), close[-1])
        # Nobody names `sleep` or a kernel where its caller is still mostly excess.
        while place and _is_primitive(self._tree.frame_at(path[place])):
            caller = path[place - 1]
            if place - 1 not in close and usual[caller] > min(self._duration / 2, self.extra[caller]):
                break
            place -= 1
        return np.array([path[place]])

    def _spread(self, holder: int) -> Ints:
        """The calls of one function, if any, that together hold most of a holder's excess."""
        tree, under = self._tree, np.arange(holder + 1, self._tree.end[holder])
        for other in self.holders[self.holders > holder].tolist():
            under = under[(under < other) | (under >= tree.end[other])]
        calls = tree.outermost_by_frame(under[self._is_named[under]])
        extra, usual = (add_up(tree.frame[calls], c[calls], len(tree.frames)) for c in (self.extra, self.usual))
        holds = np.flatnonzero(extra >= _MOST_OF_EXCESS * self.held_by([holder]))
        if not len(holds):
            return holds
        # The one that holds the least else, and of those that hold as little, the outermost.
        holds = holds[usual[holds] <= usual[holds].min() + self._little]
        return calls[np.flatnonzero(tree.frame[calls] == holds[np.argmax((usual + extra)[holds])])]


def _is_primitive(frame: Frame) -> bool:
    return frame.kind == DEVICE or bool(_BUILT_IN.match(frame.name))
