"""Why a step was slow: the outermost calls that hold its excess and little else."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...model.aggregate import NANOSECONDS
from ...model.arrays import Floats, Ints, Mask, add_up
from ...model.clipping import device_events
from ...model.events import Events, Role, Steps
from ...model.frames import DEVICE, Frame
from ...model.tree import Tree
from ...model.window import Window
from ..frames.plumbing import nameless_mask
from ..frames.purposes import Purpose, purpose_of
from ..frames.waits import Wait, wait_of
from .step_tree import StepTree

_MOST_CAUSES = 3
_SMALLEST_CAUSE = 0.15  # of the step's excess
# What a caller may usually spend beside the callee that holds the excess, and still be named for it.
_LITTLE_OF_STEP, _LITTLE_OF_EXCESS = 0.1, 0.25
_MOST_OF_EXCESS = 0.7  # for a function that grew a little at many places
# Whatever runs all along grows as the step does. A cause grows at least this many times faster.
_FASTER_THAN_STEP = 1.25
_BUILT_IN = re.compile(r"<built-in |\{|(?:time|builtins|posix)\.\w+$")


class StepCause(NamedTuple):
    frame: Frame  # the step's own, if the excess lies in code that was not recorded
    excess: float  # seconds more than in a usual step
    on_device: bool  # the excess is in the kernels that it launched
    event: int  # its longest call in the step, or its longest kernel


class _Excess:
    """Where one step has more host or device time than usual. Nanoseconds are by node, with callees."""

    def __init__(
        self, tree: Tree, is_named: Mask, usual: Floats, extra: Floats, step: tuple[float, float]
    ) -> None:
        """`step` is the usual step's duration, and this one's excess over it."""
        self._tree, self._is_named, self.usual, self.extra = tree, is_named, usual, extra
        self._duration, excess = step
        self._little = min(_LITTLE_OF_STEP * self._duration, _LITTLE_OF_EXCESS * excess)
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


class StepComparison:
    """Compares a step with usual ones, path by path."""

    def __init__(self, events: Events, steps: Steps, usual: Sequence[int]) -> None:
        self._events, self._steps, self._times = events, steps, StepTree(events, steps)
        tree = self._tree = self._times.tree
        self._in_step = tree.covering(self._times.is_step) > 0
        self._is_named = ~nameless_mask(tree.frames)[tree.frame] & ~self._times.is_step
        windows = [steps.window(index) for index in usual]
        self._duration = float(np.median([window.end - window.start for window in windows]))
        self._on_host = np.median([self._times.host_time(window) for window in windows], axis=0)
        self._on_device = np.median([self._times.device_time(window) for window in windows], axis=0)

    def causes(self, index: int) -> list[StepCause]:
        window = self._steps.window(index)
        step = self._duration, window.end - window.start - self._duration
        host = _Excess(
            self._tree, self._is_named, self._on_host, self._times.host_time(window) - self._on_host, step
        )
        device = _Excess(self._tree, self._is_named, self._on_device, self._extra_on_device(index), step)
        own = [node for node in host.holders.tolist() if self._in_step[node]]
        beside = [node for node in host.holders.tolist() if not self._in_step[node] and not self._waits(node)]
        kernels = device.holders.tolist()
        if not any(self._waits(node) for node in own):
            growth = _FASTER_THAN_STEP * step[1] / max(self._duration, 1)
            beside = [node for node in beside if host.extra[node] > growth * host.usual[node]]
        # Where the step's thread only waited, the cause is the work that it waited for.
        waited = [node for node in own if self._waits(node) or self._may_wait(node, window)]
        if waited and host.held_by(beside) + device.held_by(kernels) >= host.held_by(waited) / 2:
            own = [node for node in own if node not in waited] + beside
        else:
            kernels = []
        causes = [
            StepCause(
                self._tree.frame_at(nodes[0]),
                extra / NANOSECONDS,
                side is device,
                self._times.longest_event(nodes, window, side is device),
            )
            for side, holders in ((host, own), (device, kernels))
            for nodes, extra in side.by_function(holders)
            if extra > 0
        ]
        return sorted(causes, key=lambda cause: -cause.excess)[:_MOST_CAUSES]

    def _extra_on_device(self, index: int) -> Floats:
        """What ran in a step beyond the usual. The usual work of earlier steps, caught up on, does not count."""
        events, steps = self._events, self._steps
        during = steps.window(index)._replace(by_launch=False)
        first = index
        for batch in device_events(events, during):
            launcher = events.launcher[batch]
            launched = events.start[launcher[launcher >= 0]].min(initial=during.start)
            first = min(first, max(int(np.searchsorted(steps.start, launched, "right")) - 1, 0))
        launched_since = self._times.device_time(Window(int(steps.start[first]), during.end, by_launch=True))
        extra: Floats = np.minimum(
            self._times.device_time(during) - self._on_device,
            launched_since - (index - first + 1) * self._on_device,
        )
        return extra

    def _waits(self, node: int) -> bool:
        frame = self._tree.frame_at(node)
        return purpose_of(frame) == Purpose.MEMCPY or wait_of(frame) not in (None, Wait.SLEEP, Wait.READBACK)

    def _may_wait(self, node: int, window: Window) -> bool:
        """An annotation's own time is code that was not recorded, and a launch is held while the queue is full."""
        role = self._events.role[self._times.longest_event(np.array([node]), window, on_device=False)]
        return self._events.is_sampled or role in (Role.ANNOTATION, Role.LAUNCH)
