"""Charges a device's idle time to the host code that ran meanwhile."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....model.aggregate import Charges
from ....model.arrays import Floats, Ints, add_up, appended, no_ints
from ....model.events import Events
from ....model.frames import Frame
from ....model.window import Window
from ..calls import main_thread, spans_of, top_level
from ..spans import Spans
from ..windows import trace_window
from .partition import Device, devices

QUEUED = Frame("[between queued kernels]")
OUTSIDE = Frame("[outside recorded code]")


@dataclass(frozen=True, eq=False)
class Blame:
    """Idle time, by whom it is charged to. No instant is in two of the sets."""

    threads: dict[int, Spans]  # always under some event of the thread
    queued: Spans
    outside: Spans

    def during(self, spans: Spans) -> "Blame":
        threads = {thread: ours & spans for thread, ours in self.threads.items()}
        return Blame(threads, self.queued & spans, self.outside & spans)


def blame(events: Events, device: Device, window: Window) -> Blame:
    gaps = device.gaps(window)
    following = np.searchsorted(device.busy.start, gaps.end)
    launch = appended(events.launcher[device.opener], -1)[following]
    # A gap's real start, so that an instant is charged alike in every window.
    began = appended(trace_window(events).start, device.busy.end)[following]
    is_queued = (launch >= 0) & (events.end[launch] <= began)
    launching = np.where((launch >= 0) & ~is_queued, events.thread[launch], -1)
    main, threads = main_thread(events), {}
    left = gaps.take(~is_queued)
    for thread in np.flatnonzero(np.bincount(launching + 1)[1:]).tolist():
        if thread != main:
            threads[thread] = gaps.take(launching == thread) & spans_of(events, top_level(events, thread))
            left -= threads[thread]
    if main is not None:
        threads[main] = left & spans_of(events, top_level(events, main))
        left -= threads[main]
    return Blame(threads, gaps.take(is_queued), left)


def own_time(events: Events, threads: dict[int, Spans]) -> tuple[Ints, Floats]:
    """The events that are innermost at some instant of their thread's spans, and for how many seconds."""
    found, seconds = [no_ints()], [np.zeros(0)]
    for thread, spans in threads.items():
        if len(spans):
            low, high = _reaching(events, thread, spans)
            total = spans.within(events.start[low:high], events.end[low:high])
            holds = np.flatnonzero(total)
            above = np.maximum(events.parent[low:high][holds] - (low - 1), 0)
            own = total[holds] - add_up(above, total[holds], high - low + 1)[holds + 1]
            found.append(holds[own != 0] + low)
            seconds.append(own[own != 0] / 1e9)
    return np.concatenate(found), np.concatenate(seconds)


def _reaching(events: Events, thread: int, spans: Spans) -> tuple[int, int]:
    """A run of a thread's events that holds all those that overlap the spans."""
    first, stop = events.bounds[thread : thread + 2].tolist()
    low, high = (np.searchsorted(events.start[first:stop], [spans.start[0], spans.end[-1]]) + first).tolist()
    low = max(low - 1, first)
    while low < stop and events.parent[low] >= 0:
        low = int(events.parent[low])
    return low, high


def idle_charges(events: Events, window: Window | None = None) -> Charges | None:
    """For `aggregate`, as the metric `idle`. With several devices, each has its own leaves."""
    found, window = devices(events), window or trace_window(events)
    if not found:
        return None
    charged, seconds, label = [], [], []
    labels: list[Frame] = []
    for device in found:
        for calls, costs, frame in _charged(events, blame(events, device, window)):
            if len(found) > 1:
                frame = Frame(f"{frame.name if frame else '[idle]'} on {device.name}")
            charged.append(calls)
            seconds.append(costs)
            label.append(np.full(len(calls), len(labels) if frame else -1, np.int16))
            if frame:
                labels.append(frame)
    return Charges(np.concatenate(charged), np.concatenate(seconds), np.concatenate(label), labels)


def _charged(events: Events, blamed: Blame) -> Iterator[tuple[Ints, Floats, Frame | None]]:
    yield *own_time(events, blamed.threads), None
    for frame, spans in ((QUEUED, blamed.queued), (OUTSIDE, blamed.outside)):
        if len(spans):
            yield np.array([-1]), np.array([spans.seconds]), frame
