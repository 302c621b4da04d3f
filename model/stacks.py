"""Builds a call tree from sampled stacks."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from . import limits
from .arrays import Floats, Ints
from .errors import ProfileError
from .frames import THREAD, Frame, FrameIds, Interned
from .tree import Tree, merge_paths, with_totals

_LINK_FRAMES = 12
_LINK_BYTES = 160
EMPTY_STACK = Frame("[no stack]")


class StackBuilder:
    """A stack is kept as a chain of links, each a dozen frames under the link before it.

    Stacks share the links of their common start, so that costs one look-up a link, not one a frame. What
    the links still repeat is merged at the end. A link is known by a 64-bit hash: the chance that any two
    of a million collide is 3 in 100 million.
    """

    def __init__(self, keys: Sequence[str] = ("self",)) -> None:
        self.frames: Interned[Frame] = Interned()
        self._keys = keys
        self._links: dict[int, int] = {}
        self._frame = array("i")
        # By link; link 0 is empty, and stands above the roots.
        self._above, self._stop, self._depth = array("i", [0]), array("i", [0]), array("i", [0])
        self._sampled, self._weights = array("i"), array("d")

    def __len__(self) -> int:
        return len(self._sampled)

    def add(self, stack: Iterable[int], *weights: float) -> None:
        """Add one stack of frame numbers, root first, with a weight for each key."""
        frames, link = array("i", stack) or array("i", [self.frames[EMPTY_STACK]]), 0
        for start in range(0, len(frames), _LINK_FRAMES):
            part = frames[start : start + _LINK_FRAMES]
            key = hash((link, part.tobytes()))
            link = self._links.get(key) or self._new_link(key, link, part.tolist())
        self._sampled.append(link)
        self._weights.extend(weights)

    def add_joined(self, stack: bytes, ids: FrameIds[bytes], *weights: float) -> None:
        """Add a stack of names joined by semicolons, splitting only the parts not seen before."""
        links, link, start, size = self._links, 0, 0, len(stack)
        while start <= size:
            stop = stack.find(b";", start + _LINK_BYTES)
            if stop < 0:
                stop = size
            part = stack[start:stop]
            key = hash((link, part))
            link = links.get(key) or self._new_link(key, link, [ids[name] for name in part.split(b";")])
            start = stop + 1
        self._sampled.append(link)
        self._weights.extend(weights)

    def _new_link(self, key: int, above: int, frames: list[int]) -> int:
        link = self._links[key] = len(self._above)
        self._frame.fromlist(frames)
        self._above.append(above)
        self._stop.append(stop := len(self._frame))
        self._depth.append(depth := self._depth[above] + len(frames))
        if depth > limits.DEPTH or stop > limits.STACK_FRAMES:
            limits.check(depth, limits.DEPTH, "levels of depth")
            limits.check(stop, limits.STACK_FRAMES, "frames in distinct stacks")
        return link

    def build(self, keeps_roots: bool = False) -> Tree:
        shape, leaves, weights = self.samples()
        tree = with_totals(shape, leaves, dict(zip(self._keys, weights.T, strict=True)))
        return tree if keeps_roots else without_lone_thread(tree)

    def samples(self) -> tuple[Tree, Ints, Floats]:
        """The tree without values, and each stack's node and row of weights, in the order they were added."""
        if not self._sampled:
            raise ProfileError("the profile has no samples")
        self._links.clear()
        above, stop, depth_after = (np.frombuffer(c, np.int32) for c in (self._above, self._stop, self._depth))
        parent = np.arange(-1, len(self._frame) - 1, dtype=np.int32)
        depth = parent + np.repeat((depth_after - stop + 1)[1:], np.diff(stop))
        parent[stop[:-1]] = stop[above[1:]] - 1
        shape, node = merge_paths(list(self.frames), parent, np.frombuffer(self._frame, np.int32), depth)
        leaves = node[stop[np.frombuffer(self._sampled, np.int32)] - 1]
        return shape, leaves, np.frombuffer(self._weights).reshape(len(leaves), len(self._keys))


def without_lone_thread(tree: Tree) -> Tree:
    """Threads are the top-level branches only where there is more than one."""
    while len(tree) > 1 and tree.end[0] == len(tree) and tree.frame_at(0).kind == THREAD:
        if any(key.startswith("self") and abs(column[0]) > 0 for key, column in tree.values.items()):
            break
        values = {key: column[1:] for key, column in tree.values.items()}
        tree = Tree(tree.frames, tree.parent[1:] - 1, tree.frame[1:], tree.end[1:] - 1, tree.depth[1:] - 1, values)
    return tree
