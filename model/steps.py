"""Makes steps of the calls that mark them."""

from dataclasses import replace

import numpy as np

from .arrays import Ints
from .clipping import host_events
from .events import NO_STEPS, Events, Steps
from .frames import Frame, Interned
from .window import Window

_STEPS_COMPARED = 4
# A last step is cut if it holds less than this share of the calls that the steps before it all hold.
_WHOLE_BESIDE_SEVERAL = 0.9
_WHOLE_BESIDE_ONE = 0.5  # A first step also holds what is done only once.


def steps_of(events: Events, calls: Ints, numbers: Ints | None = None) -> Steps:
    """`calls` are host events in order. A call that starts inside an earlier one is no step of its own."""
    if not len(calls):
        return NO_STEPS
    start, end = events.call_extents(calls)
    thread = events.thread[calls]
    order = np.lexsort((-end, start))
    kept, reach = [], int(start.min())
    for index, begins, ends in zip(order.tolist(), start[order].tolist(), end[order].tolist(), strict=True):
        if begins >= reach:
            kept.append(index)
            reach = ends
    during = np.array(kept)[np.searchsorted(start[kept], start, "right") - 1]
    concurrent = int(np.count_nonzero(thread != thread[during]))
    number = np.arange(1, len(kept) + 1) if numbers is None else numbers[kept]
    return Steps(number, start[kept], end[kept], calls[kept], np.zeros(len(kept), bool), concurrent)


def with_cut_marked(events: Events, steps: Steps) -> Steps:
    """A profiler that is stopped closes the open step like any other, so only its contents tell."""
    if len(steps) < 2:
        return steps
    known: Interned[Frame] = Interned()
    functions = np.array([known[frame._replace(detail="")] for frame in events.frames])
    compared = range(len(steps))[-_STEPS_COMPARED - 1 :]
    *before, last = (_calls_in(events, functions, steps.window(index)) for index in compared)
    usual = np.min(before, axis=0)
    whole = _WHOLE_BESIDE_SEVERAL if len(before) > 1 else _WHOLE_BESIDE_ONE
    is_cut = steps.is_cut.copy()
    is_cut[-1] |= np.minimum(last, usual).sum() < whole * usual.sum()
    return replace(steps, is_cut=is_cut)


def _calls_in(events: Events, functions: Ints, window: Window) -> Ints:
    """By function, the calls that start in a step."""
    counts = np.zeros(functions.max() + 1, np.int64)
    for batch in host_events(events, window):
        np.add.at(counts, functions[events.frame[batch][events.start[batch] >= window.start]], 1)
    return counts
