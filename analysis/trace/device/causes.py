"""Sorts a device's idle time by what kept the work from coming."""

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Ints, appended
from ....model.events import Events
from ...frames.purposes import Purpose
from ...memo import remembered
from ..calls import calls_for, on_thread, spans_of
from ..spans import NEVER, Spans
from .idle import Blame, blame
from .partition import Device, devices
from .waiting import copy_lengths, sync_calls


class Bound:
    """What holds a job back, as the JSON spells it."""

    INPUT = "input"
    SYNC = "sync"
    ALLOCATOR = "allocator"
    COMPILE = "compile"
    CAPTURE = "capture"
    LAUNCH = "launch"
    HOST = "host"
    COPY = "copy"
    COMMUNICATION = "communication"
    DEVICE = "device"


STALLED = "stalled"  # no bound: work is queued, and the device waits for another device or process
SHORT_GAP = 1_000_000  # nanoseconds; the way from one launch to the next, through Python and the dispatcher
_LONG_COPY = 100_000
_HARDLY_BEGUN = 0.02  # of a wait: so little recorded work before it cannot be what it waits for
# The first that applies counts, since a compiler allocates and a loader synchronises.
_BY_PURPOSE = {Bound.COMPILE: Purpose.COMPILER, Bound.INPUT: Purpose.LOADER, Bound.ALLOCATOR: Purpose.ALLOCATOR}


@dataclass(frozen=True, eq=False)
class Causes:
    """One device's idle time over the whole recording. What the profiler itself caused has no bound."""

    blame: Blame
    idle: dict[str, Spans]  # by bound, and STALLED; no instant is in two
    earlier_work: Spans  # The device seems idle, and runs what was launched before the recording.


@remembered
def causes(events: Events) -> list[Causes]:
    """In the order of `devices`."""
    return [_causes(events, device) for device in devices(events)]


def earlier_work(events: Events) -> Spans:
    """Of the busiest device."""
    return next((found.earlier_work for found in causes(events)), NEVER)


def _causes(events: Events, device: Device) -> Causes:
    blamed, gaps = blame(events, device, events.span), device.gaps(events.span)
    short = gaps.take(gaps.lengths <= SHORT_GAP)
    queued = blamed.queued | _long_after_launch(events, device, gaps)
    earlier = gaps & _earlier_work(events, device, gaps, queued)
    queued -= earlier
    starved = left = gaps - queued - earlier

    def claim(spans: Spans) -> Spans:
        nonlocal left
        claimed, left = left & spans, left - spans
        return claimed

    def under(calls: Ints) -> Spans:
        found = NEVER
        for thread, spans in blamed.threads.items():
            found |= spans & spans_of(events, on_thread(events, calls, thread))
        return found

    claim(under(calls_for(events, Purpose.PROFILER)))
    idle = {Bound.CAPTURE: claim(captures(events))}
    idle |= {bound: claim(under(calls_for(events, purpose))) for bound, purpose in _BY_PURPOSE.items()}
    syncs, copies = sync_calls(events), calls_for(events, Purpose.MEMCPY)
    syncs = syncs[np.isin(events.thread[syncs], list(blamed.threads))]
    idle[Bound.COMMUNICATION] = claim(spans_of(events, calls_for(events, Purpose.COLLECTIVE)) - short)
    in_sync = claim(under(syncs))
    idle[Bound.COPY] = claim(under(copies[copy_lengths(events, copies) > _LONG_COPY]))
    idle[Bound.SYNC] = in_sync | claim(_refills(spans_of(events, syncs), device, starved, short))
    idle[Bound.SYNC] |= (queued - short) & spans_of(events, syncs)
    idle[STALLED] = queued - short - idle[Bound.SYNC]
    idle[Bound.LAUNCH] = claim(short) | (queued & short)
    idle[Bound.HOST] = left
    return Causes(blamed, idle, earlier)


def captures(events: Events) -> Spans:
    """While a graph is made. The recording may begin or end in the middle of that."""
    begins, ends = (calls_for(events, purpose) for purpose in (Purpose.BEGIN_CAPTURE, Purpose.END_CAPTURE))
    start, end = np.sort(events.start[begins]), np.sort(events.end[ends])
    if len(end) and (not len(start) or end[0] < start[0]):
        start = appended(events.span.start, start)
    end = appended(end, events.span.end)[np.searchsorted(end, start)]
    return Spans.covering(start, end) | spans_of(events, calls_for(events, Purpose.CAPTURE))


def _earlier_work(events: Events, device: Device, gaps: Spans, queued: Spans) -> Spans:
    """At the start, kernels and syncs that wait for a device which shows no work wait for unrecorded work."""
    if not len(device.busy):
        return NEVER
    origin, first = events.span.start, int(device.busy.start[0])
    found = (
        Spans.between(origin, first) if queued.within(np.array([first - 1]), np.array([first])).any() else NEVER
    )
    # A small kernel on another stream can overtake that work, so the wait need not be the first gap.
    waits = (queued | spans_of(events, sync_calls(events))) & gaps
    waits = waits.take(waits.lengths > SHORT_GAP)
    is_opening = device.busy.within(np.full(len(waits), origin), waits.start) < _HARDLY_BEGUN * waits.lengths
    if not is_opening[:1].any():
        return found
    # Host work of any length can come before a short wait, and is not excused by it.
    start, end = int(waits.start[0]), int(waits.end[0])
    return found | Spans.between(origin if start - origin < end - start else start, end)


def _long_after_launch(events: Events, device: Device, gaps: Spans) -> Spans:
    """The ends of gaps that go on long after the next launch has returned."""
    launch = events.launcher[device.opener]
    returned, begins = events.end[launch], device.busy.start
    is_late = (launch >= 0) & (begins - returned > SHORT_GAP)
    previous = appended(events.span.start, device.busy.end)[:-1]
    return gaps & Spans.covering(np.maximum(returned, previous)[is_late], begins[is_late])


def _refills(syncs: Spans, device: Device, starved: Spans, short: Spans) -> Spans:
    """The short gaps that a sync causes by emptying the queue.

    The gap in which it returns is one. Had it not waited, the host would also be ahead by the time that it
    waited, and later gaps use that lead up. So a job that cannot keep up anyway is not blamed on its syncs.
    """
    waited = syncs & device.busy
    if not len(syncs) or not len(starved):
        return NEVER
    earned = waited.within(np.full(len(starved), syncs.start[0]), np.maximum(starved.start, syncs.start[0]))
    balance = earned - np.cumsum(starved.lengths)
    beyond_lead = -np.minimum(np.minimum.accumulate(balance), 0)
    covered = starved.lengths - np.diff(beyond_lead, prepend=0).astype(np.int64)
    first = short.take(syncs.within(short.start - 1, short.end) > 0)
    return first | (short & Spans.covering(starved.start, starved.start + covered))
