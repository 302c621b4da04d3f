"""Which events lie in a window, and for how long."""

from collections.abc import Iterator

import numpy as np

from . import cancelling
from .arrays import Ints, Mask, no_ints
from .events import BLOCK, Events
from .window import Window

_BATCH = 1 << 16  # Small enough to stay in the processor's cache.
Selection = slice | Ints


def host_events(events: Events, window: Window | None) -> Iterator[Selection]:
    """The host events that have a part in the window, a batch at a time."""
    if window is None:
        yield from _batches(0, events.host_count)
        return
    if window.end <= window.start:
        return
    for low, high in zip(events.bounds[:-1].tolist(), events.bounds[1:].tolist(), strict=True):
        if low >= events.host_count:
            break
        first, stop = (np.searchsorted(events.start[low:high], window[:2]) + low).tolist()
        yield _still_running(events, low, first, window.start)
        yield from _batches(first, stop)


def _still_running(events: Events, low: int, high: int, time: int) -> Ints:
    """Those of the events from `low` up to `high` that end after `time`."""
    found = [no_ints()]
    first = low // BLOCK
    for block in (np.flatnonzero(events.block_end[first : high // BLOCK + 1] > time) + first).tolist():
        start = max(block * BLOCK, low)
        found.append(np.flatnonzero(events.end[start : min((block + 1) * BLOCK, high)] > time) + start)
    return np.concatenate(found)


def device_events(events: Events, window: Window | None) -> Iterator[Selection]:
    """The device events that have a part in the window, or were launched in it, a batch at a time."""
    for batch in _batches(events.host_count, len(events)):
        if window is None:
            yield batch
            continue
        if window.by_launch:
            launched = events.launch_time[batch.start - events.host_count : batch.stop - events.host_count]
            inside = (launched >= window.start) & (launched < window.end)
        else:
            inside = overlaps(events.start[batch], events.end[batch], window)
        if inside.all():
            yield batch
        elif inside.any():
            yield np.flatnonzero(inside) + batch.start


def overlaps(start: Ints, end: Ints, window: Window) -> Mask:
    """A window holds its start and not its end, so an event of no length is in just one of two neighbours."""
    if window.end <= window.start:
        return np.zeros(len(start), bool)
    return (start < window.end) & ((end > window.start) | (start >= window.start))


def lengths(events: Events, chosen: Selection, window: Window | None) -> Ints:
    """How long each of these events, which have a part in the window, lasts in it."""
    start, end = events.start[chosen], events.end[chosen]
    if window is None:
        return end - start
    length: Ints = np.minimum(end, window.end)
    length -= np.maximum(start, window.start)
    return length


def _batches(start: int, stop: int) -> Iterator[slice]:
    for low in range(start, stop, _BATCH):
        cancelling.check()
        yield slice(low, min(low + _BATCH, stop))
