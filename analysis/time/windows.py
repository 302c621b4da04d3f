"""The stretch of a recording that is looked at, and the profile of it."""

from collections.abc import Mapping
from dataclasses import replace

from ...parsers.model.aggregate import NANOSECONDS, Charges, aggregate
from ...parsers.model.events import Events, Steps
from ...parsers.model.meta import without, without_totals
from ...parsers.model.profile import Profile
from ...parsers.model.window import Window

# What the file says of the whole recording, and is not true of a part.
_OF_THE_WHOLE = ("device_time", "cpu_time", "idle", "samples", "calls", "primitive_calls", "functions", "step")


def trace_window(events: Events, steps: Steps | None = None) -> Window:
    """From the first step's start until the last step and the device have ended. Without steps, all of it."""
    steps = events.steps if steps is None else steps
    if not len(steps):
        return events.span
    end = int(events.end[events.host_count :].max(initial=steps.end[-1]))
    return Window(int(steps.start[0]), end)


def range_window(events: Events, start: float | None, end: float | None) -> Window:
    """From seconds since the start of the trace's window. An end that is not given is the window's own."""
    whole = trace_window(events)

    def time(seconds: float | None, default: int) -> int:
        if seconds is None:
            return default
        return whole.start + round(min(max(seconds * NANOSECONDS, -whole.start), events.span.end - whole.start))

    return Window(time(start, whole.start), time(end, whole.end))


def windowed(profile: Profile, window: Window | None, charges: Mapping[str, Charges] | None = None) -> Profile:
    """The rows and trees of a window of a profile that has events. Its `events` are still all of them."""
    events = profile.events
    assert events
    if window:
        meta = without(without_totals(profile.meta), *_OF_THE_WHOLE)
        meta["duration"] = max(window.end - window.start, 0) / NANOSECONDS
        profile = replace(profile, meta=meta)
    return aggregate(events, window, charges).onto(profile)
