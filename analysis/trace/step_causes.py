"""Why a step was slow: the outermost calls that hold its excess and little else."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.aggregate import NANOSECONDS
from ...model.arrays import Floats
from ...model.clipping import device_events
from ...model.events import Events, Role, Steps
from ...model.frames import Frame
from ...model.window import Window
from ..frames.plumbing import nameless_mask
from ..frames.purposes import Purpose, purpose_of
from ..frames.waits import Wait, wait_of
from ..trees.excess import MOST_CAUSES, Excess
from .step_tree import StepTree

# Whatever runs all along grows as the step does. A cause grows at least this many times faster.
_FASTER_THAN_STEP = 1.25


class StepCause(NamedTuple):
    frame: Frame  # the step's own, if the excess lies in code that was not recorded
    excess: float  # seconds more than in a usual step
    on_device: bool  # the excess is in the kernels that it launched
    event: int  # its longest call in the step, or its longest kernel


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
        host = Excess(
            self._tree, self._is_named, self._on_host, self._times.host_time(window) - self._on_host, step
        )
        device = Excess(self._tree, self._is_named, self._on_device, self._extra_on_device(index), step)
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
        return sorted(causes, key=lambda cause: -cause.excess)[:MOST_CAUSES]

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
