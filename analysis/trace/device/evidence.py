"""Finds the call that a person would name for some charged time, and the user's own function near it."""

import re

import numpy as np

from ....model.arrays import Floats, Ints, Mask, add_up, appended
from ....model.events import Events, Role
from ....model.frames import THREAD, Frame
from ...frames.ownership import is_own_code
from ...frames.purposes import Purpose, purpose_of
from ...memo import remembered
from ..calls import main_thread
from ..spans import Spans

_OPERATOR = "aten::"
_FEWEST_SAMPLES = 5
_NAMES_NOTHING = re.compile(
    r"\[|_*Py|_*py(?:main|run)|run_(?:mod|eval)|_start$|__libc_|(?:c?function|method|slot)_"
)


def nodes_of(events: Events, chosen: Ints) -> Ints:
    """In the plain tree of the whole recording."""
    return events.paths.plain_node[events.paths.node[chosen]]


@remembered
def _node_kinds(events: Events) -> tuple[Mask, Mask]:
    """For each node, whether a kernel is launched under it, and whether it is an annotation."""
    tree = events.paths.plain
    kernels = np.flatnonzero(events.role == Role.KERNEL)
    launches = events.launcher[kernels]
    launching, annotations = (
        np.bincount(nodes_of(events, chosen), minlength=len(tree)).astype(np.float64)
        for chosen in (appended(kernels, launches[launches >= 0]), np.flatnonzero(events.role == Role.ANNOTATION))
    )
    return tree.subtree_sums(launching) > 0, annotations > 0


def most_sampled(events: Events, spans: Spans) -> Frame | None:
    """The innermost function that holds most of the main thread's CPU samples in these spans."""
    samples, main = events.samples, main_thread(events)
    if samples is None or main is None:
        return None
    is_main = np.array([frame == events.threads[main].frame for frame in samples.threads])[samples.thread]
    leaf, stacks = samples.leaf[is_main & (spans.within(samples.time, samples.time + 1) > 0)], samples.stacks
    total = stacks.subtree_sums(np.bincount(leaf, minlength=len(stacks)).astype(np.float64))
    held = add_up(stacks.frame, total * stacks.outermost, len(stacks.frames))
    # A bare library or an interpreter's loop is in every stack, and names nothing.
    names = np.array([not _NAMES_NOTHING.match(frame.name) for frame in stacks.frames])
    nodes = np.flatnonzero((names & (2 * held > len(leaf)))[stacks.frame] & (total > 0))
    if len(leaf) < _FEWEST_SAMPLES or not len(nodes):
        return None
    return stacks.frame_at(int(nodes[np.lexsort((-stacks.depth[nodes], held[stacks.frame[nodes]]))[0]]))


class Trail:
    """The heaviest path through the call tree for time that is charged to events. It has no thread on it."""

    def __init__(self, events: Events, charged: Ints, seconds: Floats) -> None:
        tree = self._tree = events.paths.plain
        own = add_up(nodes_of(events, charged), seconds, len(tree))
        self._total = tree.subtree_sums(own)
        self._launches, self._is_annotation = _node_kinds(events)
        self._steps = set(nodes_of(events, appended(events.steps.event, events.details.batches.event)).tolist())
        self._nodes: list[int] = []
        node = -1
        while len(children := tree.children(node)):
            child = int(children[np.argmax(self._total[children])])
            if self._total[child] <= (own[node] if node >= 0 else 0) + 1e-12:
                break
            node = child
            if tree.frame_at(node).kind != THREAD:
                self._nodes.append(node)
        self.frames = [tree.frame_at(node) for node in self._nodes]

    def seconds_under(self, depth: int) -> float:
        """Over all call sites of the frame at this depth."""
        tree = self._tree
        return float(self._total[tree.outermost & (tree.frame == tree.frame[self._nodes[depth]])].sum())

    def first_for(self, purpose: int) -> int:
        """An annotation says more than the library's Python around it."""
        depths = [depth for depth, frame in enumerate(self.frames) if purpose_of(frame) == purpose]
        return min(depths, key=lambda depth: self.frames[depth].file is not None, default=len(self.frames) - 1)

    def operator(self) -> int:
        """The operator that the program called, if the trail ends in one. Otherwise the end."""
        depths = (depth for depth, frame in enumerate(self.frames) if frame.name.startswith(_OPERATOR))
        return next(depths, len(self.frames) - 1)

    def first_without_kernels(self) -> int | None:
        """The outermost call that gives the device nothing to do."""
        for depth, (node, frame) in enumerate(zip(self._nodes, self.frames, strict=True)):
            if not self._launches[node] and node not in self._steps and not frame.name.startswith("<"):
                return depth
        return None

    def last_with(self, seconds: float) -> int:
        """The innermost call that still holds this much."""
        return max(int(np.count_nonzero(self._total[self._nodes] >= seconds)) - 1, 0)

    def own_function(self, stop: int | None = None) -> int | None:
        """The innermost of the user's functions above `stop`. Without stacks, the innermost of their labels."""
        depths = range(len(self.frames))[:stop]
        own = [depth for depth in depths if is_own_code(self.frames[depth])]
        named = [depth for depth in own if not self.frames[depth].name.startswith("<")]
        return max(named or own or [depth for depth in depths if self._is_label(depth)], default=None)

    def model(self, below: int | None, stop: int) -> int | None:
        """The outermost module between two depths."""
        depths = range(len(self.frames))[0 if below is None else below + 1 : stop]
        return next((depth for depth in depths if purpose_of(self.frames[depth]) == Purpose.MODULE), None)

    def is_step(self, depth: int) -> bool:
        return bool(self._is_annotation[self._nodes[depth]]) and self._nodes[depth] in self._steps

    def _is_label(self, depth: int) -> bool:
        node = self._nodes[depth]
        return bool(self._is_annotation[node]) and node not in self._steps and not purpose_of(self.frames[depth])
