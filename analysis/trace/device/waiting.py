"""Host time in which a thread does no work, and only waits for the device or for another thread."""

from typing import NamedTuple

import numpy as np

from ....model.aggregate import Charges
from ....model.arrays import Ints, Mask, add_up, appended, look_up, run_starts
from ....model.events import Events, Role
from ....model.window import Window
from ...frames.purposes import Purpose
from ...frames.waits import BLOCKING_RATIO, SLOW_CALL
from ...memo import remembered
from ..calls import calls_for, main_thread, on_thread, spans_of, top_level
from ..spans import NEVER, Spans
from .idle import own_time
from .partition import devices

_WAKING = 1_000_000  # how long a thread may take to notice that its wait is over, or a tenth of the wait


class Waiting(NamedTuple):
    """By thread. No instant is in both."""

    for_device: dict[int, Spans]
    for_threads: dict[int, Spans]


def copy_lengths(events: Events, calls: Ints) -> Ints:
    """How long the copy that each call launched takes on the device, or 0."""
    copies = np.flatnonzero(events.role[events.host_count :] == Role.COPY) + events.host_count
    return np.maximum(look_up(events.launcher[copies], events.end[copies] - events.start[copies], calls), 0)


@remembered
def sync_calls(events: Events) -> Ints:
    """The runtime calls that wait for the device. A copy does if it is long on the host and short there."""
    copies = calls_for(events, Purpose.MEMCPY)
    limit = np.maximum(SLOW_CALL, BLOCKING_RATIO * copy_lengths(events, copies))
    return np.union1d(calls_for(events, Purpose.SYNC), copies[events.end[copies] - events.start[copies] > limit])


def _held_launches(events: Events) -> Ints:
    """A launch is held while the queue is full: it is slow, and the device is still behind when it returns."""
    found = [np.zeros(0, np.int32)]
    for device in devices(events):
        work = device.work[events.launcher[device.work] >= 0]
        launch = events.launcher[work]
        start, end = events.start[launch], events.end[launch]
        # The launch of a whole graph is slow by itself.
        is_single: Mask = add_up(launch, np.ones(len(launch)), 0)[launch] == 1
        is_slow = is_single & (events.role[launch] == Role.LAUNCH) & (end - start > SLOW_CALL)
        slow = np.flatnonzero(is_slow & (events.start[work] > end + SLOW_CALL))
        found.append(launch[slow[device.busy.within(start[slow], end[slow]) > (end - start)[slow] / 2]])
    return np.concatenate(found)


def _by_thread(events: Events, calls: Ints) -> dict[int, Spans]:
    return {t: spans_of(events, on_thread(events, calls, t)) for t in np.unique(events.thread[calls]).tolist()}


def _under_backward(events: Events, main: int) -> Spans:
    """While autograd's own threads work, the thread that called `backward` stands still."""
    # Old versions record the nodes without an `evaluate_function` around them.
    nodes = appended(calls_for(events, Purpose.BACKWARD), events.details.forward.event)
    nodes = nodes[events.thread[nodes] != main]
    nodes = nodes[np.argsort(events.start[nodes], kind="stable")]
    low, high = events.bounds[main : main + 2]
    # One pass lasts for as long as the main thread begins nothing.
    firsts = np.flatnonzero(run_starts(np.searchsorted(events.start[low:high], events.start[nodes], "right")))
    passes = Spans.covering(events.start[nodes[firsts]], np.maximum.reduceat(events.end[nodes], firsts))
    started = np.flatnonzero(passes.within(events.start[low:high], events.start[low:high] + 1)) + low
    return passes - spans_of(events, started)


def _behind_collectives(events: Events, main: int) -> Spans:
    """A collective that another thread carries out is waited for if nothing has begun or ended meanwhile."""
    calls = calls_for(events, Purpose.COLLECTIVE)
    calls = calls[events.thread[calls] != main]
    if not len(calls):
        return NEVER
    ours = slice(*events.bounds[main : main + 2])
    edges = np.sort(appended(events.start[ours], events.end[ours]))
    after = np.clip(np.searchsorted(edges, events.end[calls]), 1, len(edges) - 1)
    wakes = edges[after] - events.end[calls] < np.maximum(_WAKING, (events.end[calls] - events.start[calls]) / 10)
    return Spans.covering(np.maximum(edges[after - 1], events.start[calls])[wakes], events.end[calls][wakes])


@remembered
def waiting(events: Events) -> Waiting:
    for_device = _by_thread(events, np.union1d(sync_calls(events), _held_launches(events)))
    for_threads, main = _by_thread(events, calls_for(events, Purpose.LOCK)), main_thread(events)
    if main is not None:
        # Where nothing else that was recorded works, a lock is the best account of the main thread's time.
        locked, covered = for_threads.pop(main, NEVER), NEVER
        for thread in range(int(events.thread[events.host_count - 1]) + 1 if len(locked) else 0):
            if thread != main:
                covered |= locked & (spans_of(events, top_level(events, thread)) - for_threads.get(thread, NEVER))
        covered |= _under_backward(events, main) | _behind_collectives(events, main)
        for_threads[main] = covered & spans_of(events, top_level(events, main))
    return Waiting(for_device, {t: spans - for_device.get(t, NEVER) for t, spans in for_threads.items()})


def waiting_charges(events: Events, window: Window | None = None) -> Charges:
    """For `aggregate`: the part of each event's self time that is only waiting."""
    bounds, (for_device, for_threads) = Spans.between(*(window or events.span)[:2]), waiting(events)
    threads = {t: for_device.get(t, NEVER) | for_threads.get(t, NEVER) for t in {*for_device, *for_threads}}
    return Charges(*own_time(events, {thread: spans & bounds for thread, spans in threads.items()}))
