"""What holds a job back, as data: the largest avoidable part of a device's time, and the code behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ....model.arrays import Floats, Ints, add_up
from ....model.events import Events, Role
from ....model.frames import Frame
from ....model.window import Window
from ...frames.purposes import Purpose
from ...memo import remembered
from ..calls import purposes, spans_of
from ..spans import NEVER, Spans
from ..windows import trace_window
from .causes import SHORT_GAP, STALLED, Bound, Causes, causes
from .evidence import Trail, nodes_of
from .idle import OUTSIDE, QUEUED, own_time
from .partition import Device, Partition, devices
from .waiting import sync_calls, waiting

_MATTERS = 0.15  # of the window: a smaller part is not worth an alarm
_MATTER_TOGETHER = 0.25
_TOP_KERNELS = 3
_SECONDS_A_TRACED_CALL = 1e-6  # what `with_stack` adds to a Python call
_OVERHEAD_MATTERS = 0.1  # of what is at stake
_MARKS = {Bound.INPUT: Purpose.LOADER, Bound.COMPILE: Purpose.COMPILER, Bound.ALLOCATOR: Purpose.ALLOCATOR}


class Share(NamedTuple):
    frame: Frame
    seconds: float


@dataclass(frozen=True)
class Verdict:
    """Of one device in one window, or of the host where the trace has no device."""

    bound: str  # a `Bound`
    seconds: float  # at stake; for a healthy device, its compute
    window: float
    evidence: Share | None = None  # a frame of the plain tree, and its part of `seconds`
    own_function: Frame | None = None  # the user's, or without stacks their label
    own_is_callee: bool = False  # it runs under the evidence, as a dataset does under its loader
    place: Window | None = None  # the longest stretch of it
    device: str | None = None
    time: Partition | None = None
    stakes: Mapping[str, float] = field(default_factory=dict)  # the seconds of every bound, the largest first
    kernels: Sequence[Share] = ()  # the top ones of a healthy device
    launches: int = 0  # device events in the window
    typical_kernel: float = 0.0  # their median length
    stack_overhead: float = 0.0  # an estimate, given only where `with_stack` may be much of the cause
    unseen: float = 0.0  # of a sync: how long the host waits for a device that shows no work

    @property
    def uncounted(self) -> float:
        """Idle time that the recording itself causes."""
        return self.window - self.time.compute - sum(self.stakes.values()) if self.time else 0.0

    @property
    def is_healthy(self) -> bool:
        return self.bound == Bound.DEVICE and not (self.evidence and self.evidence.frame == QUEUED)

    @property
    def is_on_device(self) -> bool:
        """Whether the device's own time shows what holds the job back."""
        return self.bound in (Bound.DEVICE, Bound.COMMUNICATION, Bound.COPY)

    @property
    def is_in_idle_tree(self) -> bool:
        """Whether the idle tree shows the evidence. A sync is felt after the call, so the timeline shows that."""
        return self.time is not None and self.bound in (*_MARKS, Bound.LAUNCH, Bound.HOST)


@remembered
def verdicts(events: Events, window: Window | None = None) -> list[Verdict]:
    """One for each device, the busiest first."""
    window = window or trace_window(events)
    found = [_Judge(events, *each, window).verdict() for each in zip(devices(events), causes(events), strict=True)]
    return found or [_host_verdict(events, window)]


def _longest(spans: Spans) -> Window | None:
    if not len(spans):
        return None
    index = int(np.argmax(spans.lengths))
    return Window(int(spans.start[index]), int(spans.end[index]))


def _with_top_function(base: Verdict, events: Events, charged: Ints, seconds: Floats, spans: Spans) -> Verdict:
    """`base`, with the function that is charged most, whatever its shapes, as the evidence."""
    tree = events.paths.plain
    frame = tree.frame[nodes_of(events, charged)]
    sums = add_up(frame, seconds, len(tree.frames))
    order = np.argsort(-sums, kind="stable")[:_TOP_KERNELS].tolist()
    top = [Share(tree.frames[each], float(sums[each])) for each in order if sums[each] > 0]
    if not top:
        return base
    its = frame == order[0]
    launcher = events.launcher[charged[its]]
    trail = Trail(events, np.where(launcher >= 0, launcher, charged[its]), seconds[its])
    own = trail.own_function()
    return replace(
        base,
        evidence=top[0],
        own_function=None if own is None else trail.frames[own],
        place=_longest(spans & spans_of(events, charged[its])),
        kernels=top if base.bound == Bound.DEVICE else (),
    )


def _host_verdict(events: Events, window: Window) -> Verdict:
    bounds, waits = Spans.between(window.start, window.end), waiting(events).for_threads
    working = {thread: bounds - waits.get(thread, NEVER) for thread in range(len(events.threads))}
    charged, seconds = own_time(events, working)
    found = _with_top_function(Verdict(Bound.HOST, 0.0, bounds.seconds), events, charged, seconds, bounds)
    return replace(found, seconds=found.evidence.seconds) if found.evidence else found


def _along(base: Verdict, trail: Trail) -> Verdict:
    """`base`, with its evidence and the user's function taken from a trail."""
    if not trail.frames:
        return base
    if base.bound in _MARKS:
        depth = trail.first_for(_MARKS[base.bound])
    elif base.bound == Bound.LAUNCH:
        depth = trail.last_with(base.seconds / 2)
    elif base.bound == Bound.HOST and (idle_call := trail.first_without_kernels()) is not None:
        depth = idle_call
    else:
        depth = trail.operator()
    # Only a loader and plain host code call back into the user's code.
    own = trail.own_function(None if base.bound in (Bound.INPUT, Bound.HOST) else depth + 1)
    if base.bound == Bound.LAUNCH and own is not None:
        depth = own
    return replace(
        base,
        evidence=Share(trail.frames[depth], trail.seconds_under(depth)),
        own_function=None if own is None else trail.frames[own],
        own_is_callee=own is not None and own > depth,
    )


class _Judge:
    def __init__(self, events: Events, device: Device, found: Causes, window: Window) -> None:
        self.events, self.device, self.blame, self.window = events, device, found.blame, window
        self.bounds = Spans.between(window.start, window.end)
        self.idle = {bound: spans & self.bounds for bound, spans in found.idle.items()}
        self.exposed = {
            Bound.COPY: device.copies & self.bounds,
            Bound.COMMUNICATION: device.communication & self.bounds,
        }
        work = device.work
        self.work = work[(events.start[work] < window.end) & (events.end[work] > window.start)]

    def verdict(self) -> Verdict:
        events, time = self.events, self.device.partition(self.window)
        stakes = {bound: spans.seconds for bound, spans in self.idle.items()}
        stakes |= {bound: stakes[bound] + spans.seconds for bound, spans in self.exposed.items()}
        stakes = dict(sorted(stakes.items(), key=lambda item: -item[1]))
        bound = next(iter(stakes))
        counted = time.compute + sum(stakes.values())
        if stakes[bound] <= _MATTERS * counted and sum(stakes.values()) <= _MATTER_TOGETHER * counted:
            bound = Bound.DEVICE
        lengths = events.end[self.work] - events.start[self.work]
        base = Verdict(
            bound,
            stakes.get(bound, time.compute),
            time.window,
            device=self.device.name,
            time=time,
            stakes=stakes,
            launches=len(lengths),
            typical_kernel=float(np.median(lengths)) / 1e9 if len(lengths) else 0.0,
        )
        if bound == Bound.DEVICE:
            return self._on_device(base, self.device.compute & self.bounds)
        if bound == STALLED:
            place = _longest(self.idle[bound])
            return replace(base, bound=Bound.DEVICE, evidence=Share(QUEUED, base.seconds), place=place)
        if self.exposed.get(bound, NEVER).seconds > self.idle[bound].seconds:
            return self._on_device(base, self.exposed[bound])
        return self._on_host(base, self.idle[bound])

    def _on_device(self, base: Verdict, spans: Spans) -> Verdict:
        events, work = self.events, self.work
        if base.bound == Bound.DEVICE:
            is_collective = purposes(events)[events.frame[work]] == Purpose.COLLECTIVE
            work = work[(events.role[work] == Role.KERNEL) & ~is_collective]
        elif base.bound == Bound.COMMUNICATION:
            work = work[events.role[work] == Role.KERNEL]
        seconds = spans.within(events.start[work], events.end[work]) / 1e9
        return _with_top_function(base, events, work, seconds, spans)

    def _on_host(self, base: Verdict, spans: Spans) -> Verdict:
        events, blamed = self.events, self.blame.during(spans)
        base = replace(base, place=_longest(spans))
        if base.bound == Bound.SYNC:
            return self._after_syncs(base, spans)
        for frame, uncharged in ((QUEUED, blamed.queued), (OUTSIDE, blamed.outside)):
            if uncharged.seconds > spans.seconds / 2:
                return replace(base, evidence=Share(frame, uncharged.seconds), place=_longest(uncharged))
        trail = Trail(events, *own_time(events, blamed.threads))
        depth = trail.first_without_kernels()
        if base.bound == Bound.LAUNCH and depth is not None and trail.seconds_under(depth) > base.seconds / 2:
            base = replace(base, bound=Bound.HOST)  # The gaps are short, but one function makes them.
        if base.bound in (Bound.LAUNCH, Bound.HOST):
            base = replace(base, stack_overhead=self._stack_overhead(blamed.threads, base.seconds))
        return _along(base, trail)

    def _after_syncs(self, base: Verdict, spans: Spans) -> Verdict:
        """Each span is charged to the last sync that began before its end."""
        events, syncs = self.events, sync_calls(self.events)
        in_calls = spans & spans_of(events, syncs)
        syncs = syncs[np.argsort(events.start[syncs], kind="stable")]
        last = np.searchsorted(events.start[syncs], spans.end) - 1
        charged, spans = syncs[last[last >= 0]], spans.take(last >= 0)
        found = _along(base, Trail(events, charged, spans.lengths / 1e9))
        if found.evidence is None:
            return found
        tree = events.paths.plain
        is_evidence = tree.covering(tree.frame == tree.frames.index(found.evidence.frame)) > 0
        longest = int(np.argmax(spans.lengths * is_evidence[nodes_of(events, charged)]))
        start = min(events.start[charged[longest]], spans.start[longest])
        unseen = in_calls.take(in_calls.lengths > SHORT_GAP).seconds
        return replace(found, place=Window(int(start), int(spans.end[longest])), unseen=unseen)

    def _stack_overhead(self, threads: dict[int, Spans], at_stake: float) -> float:
        events, calls = self.events, 0.0
        for thread, spans in threads.items():
            ours = slice(*events.bounds[thread : thread + 2])
            start = events.start[ours][events.role[ours] == Role.PYTHON]
            calls += spans.within(start, start + 1).sum()
        overhead = float(calls) * _SECONDS_A_TRACED_CALL
        return overhead if overhead >= _OVERHEAD_MATTERS * at_stake else 0.0
