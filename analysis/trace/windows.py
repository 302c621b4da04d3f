"""The stretch of a recording that is looked at, and the profile of it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...model.aggregate import NANOSECONDS, Charges, aggregate
from ...model.arrays import Floats, Ints
from ...model.events import Events, Role, Steps
from ...model.meta import without, without_totals
from ...model.profile import Profile, tabulate
from ...model.window import Window

# What the file says of the whole recording, and is not true of a part.
_OF_THE_WHOLE = ("device_time", "cpu_time", "idle", "samples", "calls", "primitive_calls", "functions", "step")


def trace_window(events: Events, steps: Steps | None = None) -> Window:
    """From the first step's start until the last step and the device have ended. Without steps, all of it.

    A recording that knows its set-up gives the window itself, unless other steps are chosen.
    """
    steps = events.steps if steps is None else steps
    if events.judged and steps is events.steps:
        return events.judged
    if not len(steps):
        return events.span
    end = int(events.end[events.host_count :].max(initial=steps.end[-1]))
    return Window(int(steps.start[0]), end)


def times_taken(events: Events, start: Ints, end: Ints) -> Floats:
    """For stretches in order, the longer of each one's length and the span of the kernels that it launched.

    A host that runs ahead of the device hides a slower device. The times are in seconds.
    """
    kernels = np.flatnonzero(events.role[events.host_count :] == Role.KERNEL)
    launched, kernels = events.launch_time[kernels], kernels + events.host_count
    stretch = np.searchsorted(start, launched, "right") - 1
    is_inside = (stretch >= 0) & (launched < end[stretch])
    first, last = np.full(len(start), events.span.end), np.full(len(start), events.span.start)
    np.minimum.at(first, stretch[is_inside], events.start[kernels[is_inside]])
    np.maximum.at(last, stretch[is_inside], events.end[kernels[is_inside]])
    times: Floats = np.maximum(end - start, last - first) / NANOSECONDS
    return times


def time_taken(events: Events, window: Window | None) -> float:
    """Of one window, or of a whole trace as one step."""
    window = window or events.judged
    if window is None:
        sides = slice(events.host_count), slice(events.host_count, None)
        return (
            max(int(events.end[s].max() - events.start[s].min()) for s in sides if len(events.end[s]))
            / NANOSECONDS
        )
    return float(times_taken(events, np.array([window.start]), np.array([window.end]))[0])


def windowed(profile: Profile, window: Window | None, charges: Mapping[str, Charges] | None = None) -> Profile:
    """The rows and trees of a window of a profile that has events. Its `events` are still all of them."""
    events = profile.events
    assert events
    if window:
        meta = without(without_totals(profile.meta), *_OF_THE_WHOLE)
        meta["duration"] = max(window.end - window.start, 0) / NANOSECONDS
        profile = replace(profile, meta=meta)
    if profile.samples:
        tree = profile.samples.tree(window)
        return replace(profile, rows=tabulate(tree), tree=tree)
    return aggregate(events, window, charges).onto(profile)
