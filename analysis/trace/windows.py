"""The stretch of a recording that is looked at, and the profile of it."""

from collections.abc import Mapping
from dataclasses import replace

from ...model.aggregate import NANOSECONDS, Charges, aggregate
from ...model.events import Events, Steps
from ...model.meta import without, without_totals
from ...model.profile import Profile
from ...model.window import Window

# What the file says of the whole recording, and is not true of a part.
_OF_THE_WHOLE = ("device_time", "cpu_time", "idle", "samples", "calls", "primitive_calls", "functions", "step")


def trace_window(events: Events, steps: Steps | None = None) -> Window:
    """From the first step's start until the last step and the device have ended. Without steps, all of it."""
    steps = events.steps if steps is None else steps
    if not len(steps):
        return events.span
    end = int(events.end[events.host_count :].max(initial=steps.end[-1]))
    return Window(int(steps.start[0]), end)


def windowed(profile: Profile, window: Window | None, charges: Mapping[str, Charges] | None = None) -> Profile:
    """The rows and trees of a window of a profile that has events. Its `events` are still all of them."""
    events = profile.events
    assert events
    if window:
        meta = without(without_totals(profile.meta), *_OF_THE_WHOLE)
        meta["duration"] = max(window.end - window.start, 0) / NANOSECONDS
        profile = replace(profile, meta=meta)
    return aggregate(events, window, charges).onto(profile)
