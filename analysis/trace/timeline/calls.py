"""A function's calls, a launch's kernels, and the calls that samples stand for."""

from dataclasses import replace

import numpy as np

from ....model.arrays import Ints, Mask, appended, stable_order
from ....model.clipping import overlaps
from ....model.events import NO_STEPS, Events
from ....model.frames import Frame, Interned
from ....model.tree import merge_paths
from ....model.window import Window
from ...frames.names import Grouper


def in_window(events: Events, chosen: Ints, window: Window) -> Mask:
    """Which of some events count in a window."""
    inside = overlaps(events.start[chosen], events.end[chosen], window)
    if window.by_launch:
        on_device = chosen >= events.host_count
        launched = events.launch_time[chosen[on_device] - events.host_count]
        inside[on_device] = (launched >= window.start) & (launched < window.end)
    return inside


def calls_of(events: Events, is_wanted: Mask, window: Window | None) -> tuple[Ints, Ints]:
    """The calls of some frames, in order, and how long each took."""
    is_call = is_wanted[events.frame]
    is_call[events.pieces.event] = False
    calls = np.flatnonzero(is_call)
    if window:
        calls = calls[in_window(events, calls, window)]
    start, end = events.call_extents(calls)
    return calls, end - start


def call_extent(events: Events, event: int) -> tuple[int, int]:
    """Of the whole call, where the event is a piece of one."""
    call = int(events.pieces.at(np.array([event], events.pieces.event.dtype))[0])
    start, end = events.call_extents(np.array([call if call >= 0 else event]))
    return int(start[0]), int(end[0])


def launched_by(events: Events, event: int) -> Ints:
    """The device events that a host event or its callees launched, the earliest first."""
    stop = events.bounds[events.thread[event] + 1]
    stop = event + 1 + int(np.searchsorted(events.start[event + 1 : stop], events.end[event]))
    launcher = events.launcher[events.host_count :]
    found: Ints = np.flatnonzero((launcher >= event) & (launcher < stop)) + events.host_count
    return found[np.argsort(events.start[found], kind="stable")]


def with_lines_joined(events: Events, grouper: Grouper) -> Events:
    """A sampler begins a new event at each line of a function. Here those that touch are one, with no line."""
    frames: Interned[Frame] = Interned()
    tree = events.paths.shaped
    function = np.array([frames[grouper.group(frame, "function")] for frame in tree.frames], np.int32)
    node = events.paths.node
    path = merge_paths(list(frames), tree.parent, function[tree.frame], tree.depth)[1][node]
    order = stable_order(path)
    before, after = order[:-1], order[1:]
    goes_on = (path[after] == path[before]) & (events.thread[after] == events.thread[before])
    opens = appended(True, ~(goes_on & (events.start[after] == events.end[before])))
    first, end = np.empty(len(events), np.int32), events.end.copy()
    first[order] = order[opens][np.cumsum(opens) - 1]
    end[order[opens]] = events.end[order[np.roll(opens, -1)]]
    is_kept = first == np.arange(len(events))
    place = appended((np.cumsum(is_kept) - 1)[first], -1).astype(np.int32)
    return replace(
        events,
        frames=list(frames),
        thread=events.thread[is_kept],
        start=events.start[is_kept],
        end=end[is_kept],
        parent=place[events.parent[is_kept]],
        frame=function[tree.frame[node[is_kept]]],
        role=events.role[is_kept],
        launcher=events.launcher[is_kept],
        steps=NO_STEPS,
        weights=None,
    )
