"""What holds a job back, as data: the largest avoidable part of a device's time, and the code behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ....model.arrays import Floats, Ints, add_up
from ....model.events import Events, Role
from ....model.frames import STEP, Frame
from ....model.kernels import FAMILIES
from ....model.window import Window
from ...frames.purposes import Purpose
from ...memo import remembered
from ..calls import purposes, spans_of
from ..spans import NEVER, Spans
from ..windows import trace_window
from .causes import SHORT_GAP, STALLED, Bound, Causes, captures, causes
from .circumstances import Circumstance, Held, circumstance, is_torch
from .evidence import Trail, most_sampled, nodes_of
from .idle import OUTSIDE, QUEUED, own_time
from .kernels import Share, by_family, by_kernel, families_of
from .partition import Device, Partition, devices
from .waiting import sync_calls, waiting
from .wastes import ATTENTION, FLOAT32, Waste, wastes

_MATTERS = 0.15  # of the window: a smaller part is not worth an alarm
NOTICEABLE = 0.05  # of the window: a smaller part is not worth a word
_MATTER_TOGETHER = 0.25
_SLOWS = 0.3  # of the kernels' time: so much waste belongs in the first sentence
_SECONDS_A_TRACED_CALL = 1e-6  # what `with_stack` adds to a Python call
_OVERHEAD_MATTERS = 0.1  # of what is at stake
_MARKS = {Bound.INPUT: Purpose.LOADER, Bound.COMPILE: Purpose.COMPILER, Bound.ALLOCATOR: Purpose.ALLOCATOR}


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
    families: Sequence[Share] = ()  # of the kernels that compute, the costliest first, as are the next two
    kernels: Sequence[Share] = ()
    wastes: Sequence[Waste] = ()
    circumstance: str = ""  # a `Circumstance` that changes the cure
    engine: str | None = None  # that serves the model
    launches: int = 0  # device events in the window
    typical_kernel: float = 0.0  # their median length
    stack_overhead: float = 0.0  # an estimate, given only where `with_stack` may be much of the cause
    earlier_work: float = 0.0  # the part of `uncounted` that is a wait for work from before the recording
    unseen: float = 0.0  # of a sync: how long the host waits for a device that shows no work
    left_out: tuple[float, float] = 0.0, 0.0  # the seconds of set-up before the window, and those after it
    sampled: Frame | None = None  # the function that most CPU samples find in the host code
    is_marked_by_nvtx: bool = False
    is_torch: bool = True  # Otherwise the cure is told in CUDA's own terms.

    @property
    def uncounted(self) -> float:
        """Idle time that the recording itself causes."""
        return self.window - self.time.compute - sum(self.stakes.values()) if self.time else 0.0

    @property
    def counted(self) -> Partition | None:
        """`time`, without the idle time that the recording causes, where that is enough to show."""
        time, lost = self.time, self.uncounted
        if time is None or not NOTICEABLE * time.window < lost < 0.999 * time.window:
            return time
        return time._replace(window=time.window - lost, idle=max(time.idle - lost, 0.0))

    @property
    def whole(self) -> float:
        """What every share under this verdict is of."""
        return self.counted.window if self.counted else self.window

    @property
    def idle_stakes(self) -> dict[str, float]:
        """`stakes`, without the time in which the device copies or communicates."""
        busy = {Bound.COPY: self.time.copies, Bound.COMMUNICATION: self.time.communication} if self.time else {}
        return {bound: seconds - busy.get(bound, 0.0) for bound, seconds in self.stakes.items()}

    @property
    def kernel_seconds(self) -> float:
        """Of the kernels that compute, added up over streams."""
        return sum(family.seconds for family in self.families)

    def on_the_clock(self, kernel_seconds: float) -> float:
        """Kernels on several streams can overlap. Scaled so, all of them together are the compute."""
        overlap = self.kernel_seconds / self.time.compute if self.time and self.time.compute else 1
        return kernel_seconds / max(overlap, 1)

    @property
    def slowed_by(self) -> str | None:
        """The kind of waste that holds a busy device back."""
        large = (each.kind for each in self.wastes if each.seconds >= _SLOWS * self.kernel_seconds)
        return next((kind for kind in large if kind in (ATTENTION, FLOAT32)), None) if self.is_healthy else None

    @property
    def is_starting(self) -> bool:
        """Then the kernels on show are not those that the job goes on to run."""
        return self.bound in (Bound.CAPTURE, Bound.COMPILE) or self.circumstance == Circumstance.COLD

    @property
    def is_healthy(self) -> bool:
        return self.bound == Bound.DEVICE and not (self.evidence and self.evidence.frame == QUEUED)

    @property
    def lacks_kernels(self) -> bool:
        """The recording has only copies, so that it cannot tell what the device waits for."""
        return self.circumstance == Circumstance.NO_KERNELS

    @property
    def is_on_device(self) -> bool:
        """Whether the device's own time shows what holds the job back."""
        return self.bound in (Bound.DEVICE, Bound.COMMUNICATION, Bound.COPY)

    @property
    def is_in_idle_tree(self) -> bool:
        """Whether the idle tree shows the evidence. A sync is felt after the call, so the timeline shows that."""
        return self.time is not None and self.bound in (*_MARKS, Bound.CAPTURE, Bound.LAUNCH, Bound.HOST)


@remembered
def verdicts(events: Events, window: Window | None = None) -> list[Verdict]:
    """One for each device, the busiest first."""
    window = window or trace_window(events)
    found = verdicts_during(events, Spans.between(window.start, window.end))
    if window != events.judged:
        return found
    left_out = (window.start - events.span.start) / 1e9, (events.span.end - window.end) / 1e9
    return [replace(each, left_out=left_out) for each in found]


def verdicts_during(events: Events, bounds: Spans) -> list[Verdict]:
    found = [_Judge(events, *each, bounds).verdict() for each in zip(devices(events), causes(events), strict=True)]
    return found or [_host_verdict(events, bounds)]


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
    if not (sums > 0).any():
        return base
    top = int(sums.argmax())
    its = frame == top
    launcher = events.launcher[charged[its]]
    trail = Trail(events, np.where(launcher >= 0, launcher, charged[its]), seconds[its])
    own = trail.own_function()
    return replace(
        base,
        evidence=Share(tree.frames[top], float(sums[top])),
        own_function=None if own is None else trail.frames[own],
        place=_longest(spans & spans_of(events, charged[its])),
    )


def _host_verdict(events: Events, bounds: Spans) -> Verdict:
    if (capturing := captures(events) & bounds).seconds > _MATTERS * bounds.seconds:
        return Verdict(Bound.CAPTURE, capturing.seconds, bounds.seconds, place=_longest(capturing))
    waits = waiting(events).for_threads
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
    elif base.bound in (Bound.LAUNCH, Bound.CAPTURE):
        depth = trail.last_with(base.seconds / 2)
    elif base.bound == Bound.HOST and (idle_call := trail.first_without_kernels()) is not None:
        depth = idle_call
    else:
        depth = trail.operator()
    # Only a loader and plain host code call back into the user's code.
    own = trail.own_function(None if base.bound in (Bound.INPUT, Bound.HOST) else depth + 1)
    if base.bound in (Bound.LAUNCH, Bound.CAPTURE):
        # A model says more than the script around it.
        model = trail.model(own, depth + 1)
        depth = next((each for each in (model, own) if each is not None), depth)
    return replace(
        base,
        evidence=Share(STEP if trail.is_step(depth) else trail.frames[depth], trail.seconds_under(depth)),
        own_function=None if own is None else trail.frames[own],
        own_is_callee=own is not None and own > depth,
    )


class _Judge:
    def __init__(self, events: Events, device: Device, found: Causes, bounds: Spans) -> None:
        self.events, self.device, self.blame, self.bounds = events, device, found.blame, bounds
        self.earlier_work = found.earlier_work & bounds
        self.idle = {bound: spans & self.bounds for bound, spans in found.idle.items()}
        self.exposed = {
            Bound.COPY: device.copies & self.bounds,
            Bound.COMMUNICATION: device.communication & self.bounds,
        }
        seconds = bounds.within(events.start[device.work], events.end[device.work]) / 1e9
        self.work, seconds = device.work[seconds > 0], seconds[seconds > 0]
        computes = events.role[self.work] == Role.KERNEL
        computes &= purposes(events)[events.frame[self.work]] != Purpose.COLLECTIVE
        self.computing = self.work[computes], seconds[computes]

    def verdict(self) -> Verdict:
        found = self._with_evidence(self._base())
        at_stake = self.idle.get(found.bound, NEVER) | self.exposed.get(found.bound, NEVER)
        held = Held(self.events, at_stake, self.bounds, self.work)
        found = replace(found, circumstance=circumstance(found.bound, held), engine=held.engine)
        # Beside a device that hardly runs, its kernels are not even the next bottleneck.
        if found.is_starting or found.kernel_seconds < NOTICEABLE * (found.window - found.uncounted):
            return found
        return replace(found, wastes=wastes(self.events, *self.computing))

    def _base(self) -> Verdict:
        events, time = self.events, self.device.partition(self.bounds)
        stakes = {bound: spans.seconds for bound, spans in self.idle.items()}
        stakes |= {bound: stakes[bound] + spans.seconds for bound, spans in self.exposed.items()}
        stakes = dict(sorted(stakes.items(), key=lambda item: -item[1]))
        bound = next(iter(stakes))
        counted = time.compute + sum(stakes.values())
        if stakes[bound] <= _MATTERS * counted and sum(stakes.values()) <= _MATTER_TOGETHER * counted:
            bound = Bound.DEVICE
        elif bound != Bound.COMPILE and stakes[Bound.CAPTURE] > _MATTERS * counted:
            bound = Bound.CAPTURE  # The eager runs that warm a capture up belong to it.
        lengths = events.end[self.work] - events.start[self.work]
        return Verdict(
            bound,
            stakes.get(bound, time.compute),
            time.window,
            device=self.device.name,
            time=time,
            stakes=stakes,
            launches=len(lengths),
            typical_kernel=float(np.median(lengths)) / 1e9 if len(lengths) else 0.0,
            earlier_work=self.earlier_work.seconds,
            families=by_family(events, *self.computing),
            kernels=by_kernel(events, *self.computing),
            is_marked_by_nvtx=events.details.is_marked_by_nvtx,
            is_torch=is_torch(events),
        )

    def _with_evidence(self, base: Verdict) -> Verdict:
        bound = base.bound
        if bound == Bound.DEVICE:
            return self._healthy(base)
        if bound == STALLED:
            place = _longest(self.idle[bound])
            return replace(base, bound=Bound.DEVICE, evidence=Share(QUEUED, base.seconds), place=place)
        if self.exposed.get(bound, NEVER).seconds > self.idle[bound].seconds:
            return self._on_device(base, self.exposed[bound])
        return self._on_host(base, self.idle[bound])

    def _healthy(self, base: Verdict) -> Verdict:
        """The evidence is the leading family, or a kernel that holds most of it."""
        if not base.families:
            return base
        (work, seconds), leading = self.computing, base.families[0]
        its = families_of(self.events, work) == FAMILIES.index(leading.frame.name)
        found = _with_top_function(base, self.events, work[its], seconds[its], self.bounds)
        is_one_kernel = found.evidence and found.evidence.seconds > leading.seconds / 2
        return found if is_one_kernel else replace(found, evidence=leading)

    def _on_device(self, base: Verdict, spans: Spans) -> Verdict:
        events, work = self.events, self.work
        if base.bound == Bound.COMMUNICATION:
            work = work[events.role[work] == Role.KERNEL]
        seconds = spans.within(events.start[work], events.end[work]) / 1e9
        return _with_top_function(base, events, work, seconds, spans)

    def _on_host(self, base: Verdict, spans: Spans) -> Verdict:
        events, blamed = self.events, self.blame.during(spans)
        base = replace(base, place=_longest(spans))
        if base.bound == Bound.SYNC:
            return self._after_syncs(base, spans)
        if base.bound == Bound.HOST:
            base = replace(base, sampled=most_sampled(events, spans))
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
