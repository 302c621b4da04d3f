"""Why a step was slow: the outermost calls that hold its excess and little else."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...parsers.model.aggregate import NANOSECONDS
from ...parsers.model.arrays import Floats, Mask, add_up
from ...parsers.model.events import Events, Role, Steps, Window
from ...parsers.model.frames import THREAD, Frame, Interned, has_kind
from ...parsers.model.tree import depths_of, merge_paths
from ...parsers.model.windows import device_events, host_events, lengths
from ..device.calls import Purpose, purpose_of
from ..names import Grouper
from ..plumbing import plumbing_mask

_MOST_CAUSES = 3
_SMALLEST_CAUSE = 0.15  # of the step's excess
# What a caller may usually spend beside the callee that holds the excess, and still be named for it.
_LITTLE_OF_STEP, _LITTLE_OF_EXCESS = 0.1, 0.25
_MOST = 0.7
_ALWAYS = 0.8  # What fills this share of any step grows with a step, whatever made that slow.
_WAITS = (Purpose.SYNC, Purpose.MEMCPY, Purpose.LOCK)
_PROTOCOL = ("__next__", "__iter__", "__call__")  # These say less than what they call.
_PRIMITIVE = re.compile(r"<built-in |\{|(?:time\.|builtins\.|posix\.)\w+$")


class StepCause(NamedTuple):
    frame: Frame
    excess: float  # seconds more than in a usual step
    on_device: bool  # the excess is in the kernels that it launched
    event: int  # its longest call in the step, or its longest kernel


class _Excess(NamedTuple):
    """One kind of time, by node with its callees, in nanoseconds."""

    usual: Floats
    extra: Floats
    on_device: bool


class StepComparison:
    """Compares a step with usual ones, path by path. A path starts at the step, wherever that was called from."""

    def __init__(self, events: Events, steps: Steps, usual: Sequence[Window]) -> None:
        self._events, plain = events, events.paths.plain
        frames: Interned[Frame] = Interned()
        group = Grouper(events.is_sampled, False).group
        frame = np.array([frames[group(each, "function")] for each in plain.frames], np.int32)[plain.frame]
        step_frames = frame[events.paths.plain_node[events.paths.node[steps.event]]]
        is_step = np.isin(frame, step_frames)
        parent = np.where(is_step & (plain.covering(is_step) == 1), -1, plain.parent)
        self._tree, self._node = merge_paths(list(frames), parent, frame, depths_of(parent))
        self._is_step = np.isin(self._tree.frame, step_frames) & (self._tree.parent < 0)
        self._in_step = self._tree.covering(self._is_step) > 0
        is_plumbing = plumbing_mask(self._tree.frames) | has_kind(self._tree.frames, THREAD)
        is_plumbing |= np.array([frame.name in _PROTOCOL for frame in self._tree.frames])
        self._is_unnamed = is_plumbing[self._tree.frame] | self._is_step
        self._duration = float(np.median([window.end - window.start for window in usual]))
        self._usual = np.median([self._times(window) for window in usual], axis=0)

    def _times(self, window: Window) -> tuple[Floats, Floats]:
        """Host and device time by node, with callees. What runs in a step delays it, whoever launched it."""
        events, window = self._events, window._replace(by_launch=False)
        plain, sums = events.paths.plain, []
        for batches in (host_events(events, window), device_events(events, window)):
            sums.append(np.zeros(len(plain)))
            for batch in batches:
                node = events.paths.plain_node[events.paths.node[batch]]
                np.add.at(sums[-1], node, lengths(events, batch, window).astype(np.float64))
        own = np.where(sums[0] > 0, sums[0] - plain.child_sums(sums[0]), 0), sums[1]
        host, device = (self._tree.subtree_sums(add_up(self._node, column, len(self._tree))) for column in own)
        return host, device

    def causes(self, window: Window) -> list[StepCause]:
        excess = window.end - window.start - self._duration
        host, device = (
            _Excess(usual, time - usual, on_device)
            for usual, time, on_device in zip(self._usual, self._times(window), (False, True), strict=True)
        )
        holders = self._holders(host, excess)
        own = [node for node in holders if self._in_step[node]]
        elsewhere = [(node, host) for node in holders if not self._in_step[node] and not self._waits(node)]
        elsewhere += [(node, device) for node in self._holders(device, excess)]
        if not any(self._waits(node) for node in own):
            elsewhere = [(node, side) for node, side in elsewhere if side.usual[node] < _ALWAYS * self._duration]
        # Where the step's thread only waited, the cause is the work that it waited for.
        waited = [node for node in own if self._waits(node) or not self._is_operator(node, window)]
        unexplained = sum(self._own_extra(node, host, holders) for node in waited)
        worked = sum(self._own_extra(node, side, holders if side is host else []) for node, side in elsewhere)
        chosen = [(node, host) for node in own]
        if waited and worked >= unexplained / 2:
            chosen = [(node, host) for node in own if node not in waited] + elsewhere
        named = {}
        for holder, side in chosen:
            node = self._named(holder, side, excess)
            for place in self._spread(holder, side, holders) if node == holder else [node]:
                named[place, side.on_device] = side
        return self._listed(named, window)

    def _holders(self, side: _Excess, excess: float) -> list[int]:
        """The nodes that hold a part of the excess which none of their callees holds alone."""
        holds = side.extra >= _SMALLEST_CAUSE * excess
        rest = side.extra - self._tree.child_sums(np.where(holds, side.extra, 0))
        is_innermost = self._tree.child_sums(holds.astype(np.float64)) == 0
        return list(np.flatnonzero(holds & (is_innermost | (rest >= 2 * _SMALLEST_CAUSE * excess))).tolist())

    def _spread(self, holder: int, side: _Excess, holders: list[int]) -> list[int]:
        """The calls of one function that together hold most of a holder's excess, or else the holder."""
        tree, under = self._tree, np.arange(holder + 1, self._tree.end[holder])
        for other in holders:
            if other > holder and not side.on_device:
                under = under[(under < other) | (under >= tree.end[other])]
        calls = tree.outermost_by_frame(under[~self._is_unnamed[under]])
        extra, usual = (
            add_up(tree.frame[calls], column[calls], len(tree.frames)) for column in (side.extra, side.usual)
        )
        holds = np.flatnonzero(extra >= _MOST * self._own_extra(holder, side, [] if side.on_device else holders))
        if not len(holds):
            return [holder]
        # The one that holds the least else, and of those that hold as little, the outermost.
        holds = holds[usual[holds] <= usual[holds].min() + _LITTLE_OF_STEP * self._duration]
        function = holds[np.argmax((usual + extra)[holds])]
        return list(calls[tree.frame[calls] == function].tolist())

    def _own_extra(self, node: int, side: _Excess, holders: list[int]) -> float:
        below = np.array([other for other in holders if node < other < self._tree.end[node]], np.int64)
        return float(side.extra[node] - side.extra[self._tree.outermost_of(below)].sum())

    def _waits(self, node: int) -> bool:
        frame = self._tree.frame_at(node)
        return purpose_of(frame) in _WAITS or "run_backward" in frame.name

    def _is_operator(self, node: int, window: Window) -> bool:
        """An operator works. Of other code, its own time may be a wait that was not recorded as one."""
        event = self._longest(np.arange(len(self._tree)) == node, window, on_device=False)
        return event >= 0 and self._events.role[event] == Role.OPERATOR and not self._tree.frame_at(node).file

    def _named(self, holder: int, side: _Excess, excess: float) -> int:
        tree, usual = self._tree, side.usual
        path = [node for node in tree.path(holder) if not self._is_unnamed[node]]
        little = min(_LITTLE_OF_STEP * self._duration, _LITTLE_OF_EXCESS * excess)
        place = next((n for n, node in enumerate(path) if usual[node] - usual[holder] <= little), None)
        if place is None:
            return holder
        # Nobody names `sleep` where its caller says more, and is still mostly excess.
        while place and _PRIMITIVE.match(tree.frame_at(path[place]).name):
            if usual[path[place - 1]] > min(self._duration / 2, side.extra[path[place - 1]]):
                break
            place -= 1
        return path[place]

    def _listed(self, named: dict[tuple[int, bool], _Excess], window: Window) -> list[StepCause]:
        """One cause for each function, the largest first, with no time listed twice."""
        tree = self._tree
        by_function: dict[tuple[int, bool], tuple[float, list[int]]] = {}
        for (node, on_device), side in named.items():
            below = sorted(other for other, kind in named if kind == on_device and other != node)
            extra, nodes = by_function.get((int(tree.frame[node]), on_device), (0.0, []))
            by_function[int(tree.frame[node]), on_device] = (
                extra + self._own_extra(node, side, below),
                [*nodes, node],
            )
        causes = []
        for (frame, on_device), (extra, nodes) in by_function.items():
            is_marked = np.isin(np.arange(len(tree)), nodes)
            event = self._longest(tree.covering(is_marked) > 0 if on_device else is_marked, window, on_device)
            causes.append(StepCause(tree.frames[frame], extra / NANOSECONDS, on_device, event))
        return sorted((cause for cause in causes if cause.excess > 0), key=lambda c: -c.excess)[:_MOST_CAUSES]

    def _longest(self, is_marked: Mask, window: Window, on_device: bool) -> int:
        events, window = self._events, window._replace(by_launch=False)
        is_wanted, found, longest = is_marked[self._node][events.paths.plain_node], -1, -1
        for batch in (device_events if on_device else host_events)(events, window):
            length = np.where(is_wanted[events.paths.node[batch]], lengths(events, batch, window), -1)
            if length.max(initial=-1) > longest:
                place, longest = int(length.argmax()), int(length.max())
                found = batch.start + place if isinstance(batch, slice) else int(batch[place])
        return found
