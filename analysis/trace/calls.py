"""Picks out a trace's host calls: by their purpose, by their thread, and the main thread's."""

import numpy as np

from ...model.arrays import Ints
from ...model.events import Events, Role
from ...model.frames import MAIN_THREAD_LABEL, is_thread_called
from ..frames.purposes import Purpose, purpose_of
from ..memo import remembered
from .spans import Spans


@remembered
def purposes(events: Events) -> Ints:
    """The purpose of each frame."""
    return np.array([purpose_of(frame) for frame in events.frames], np.int8)


@remembered
def _purposeful(events: Events) -> tuple[Ints, Ints]:
    purpose = purposes(events)[events.frame[: events.host_count]]
    calls = np.flatnonzero(purpose).astype(np.int32)
    return calls, purpose[calls]


def calls_for(events: Events, purpose: int) -> Ints:
    """The host events that have a purpose, in order."""
    calls, found = _purposeful(events)
    chosen: Ints = calls[found == purpose]
    return chosen


def spans_of(events: Events, chosen: Ints) -> Spans:
    return Spans.covering(events.start[chosen], events.end[chosen])


def on_thread(events: Events, chosen: Ints, thread: int) -> Ints:
    """Those of some events, which are in order, that are on one thread."""
    low, high = np.searchsorted(chosen, events.bounds[thread : thread + 2])
    return chosen[low:high]


def top_level(events: Events, thread: int) -> Ints:
    low, high = events.bounds[thread : thread + 2]
    tops: Ints = np.flatnonzero(events.parent[low:high] < 0) + low
    return tops


@remembered
def main_thread(events: Events) -> int | None:
    """The thread that holds the steps. Without steps, the one with the most operators outside backward."""
    if len(events.steps):
        return int(np.bincount(events.thread[events.steps.event]).argmax())
    if not events.host_count:
        return None
    for number, thread in enumerate(events.threads):
        if is_thread_called(thread.frame, MAIN_THREAD_LABEL):
            return number
    backward = calls_for(events, Purpose.BACKWARD)

    def claim(thread: int) -> tuple[bool, int, int]:
        roles = events.role[events.bounds[thread] : events.bounds[thread + 1]]
        in_backward = spans_of(events, on_thread(events, backward, thread)).seconds
        is_autograd = in_backward > 0.9 * spans_of(events, top_level(events, thread)).seconds
        operators = int(np.count_nonzero(roles != Role.PYTHON))
        return bool(operators) and not is_autograd, operators, len(roles)

    return max(range(int(events.thread[events.host_count - 1]) + 1), key=claim)
