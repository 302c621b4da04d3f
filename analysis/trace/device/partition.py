"""Gives each instant of a device to compute, exposed communication, exposed copies or idle."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....model.arrays import Columns, Ints
from ....model.events import Events, Role, Steps
from ....model.window import Window
from ...frames.purposes import Purpose
from ...memo import remembered
from ..calls import purposes
from ..spans import Spans
from ..windows import trace_window


class Partition(NamedTuple):
    """Seconds. The other four add up to `window`."""

    window: float
    compute: float
    communication: float
    copies: float
    idle: float


@dataclass(frozen=True, eq=False)
class Device:
    """When one device does what, over the whole recording. No instant is in two of the three parts."""

    name: str
    work: Ints  # its events that take time, by start
    compute: Spans
    communication: Spans
    copies: Spans
    busy: Spans  # the three together
    opener: Ints  # for each span of `busy`, the event that begins it

    def parts(self, start: Ints, end: Ints) -> Columns:
        """The four parts of each interval, in seconds."""
        busy = {"compute": self.compute, "communication": self.communication, "copies": self.copies}
        parts = {name: spans.within(start, end) for name, spans in busy.items()}
        parts["idle"] = end - start - sum(parts.values())
        return {name: nanoseconds / 1e9 for name, nanoseconds in parts.items()}

    def partition(self, bounds: Window | Spans) -> Partition:
        bounds = Spans.between(bounds.start, bounds.end) if isinstance(bounds, Window) else bounds
        parts = self.parts(bounds.start, bounds.end)
        return Partition(bounds.seconds, **{name: float(part.sum()) for name, part in parts.items()})

    def gaps(self, window: Window) -> Spans:
        """The idle stretches of a window, in time order."""
        return Spans.between(window.start, window.end) - self.busy


@remembered
def devices(events: Events) -> list[Device]:
    """The busiest first. A trace of the host alone has none."""
    streams: dict[str, list[Ints]] = {}
    for number, thread in enumerate(events.threads):
        if thread.device is not None and events.bounds[number] < events.bounds[number + 1]:
            streams.setdefault(thread.device, []).append(np.arange(*events.bounds[number : number + 2]))
    found = [_device(events, name, np.concatenate(work)) for name, work in streams.items()]
    return sorted(found, key=lambda device: -device.busy.seconds)


def _device(events: Events, name: str, work: Ints) -> Device:
    name = f"GPU {name}" if name.isdecimal() else name
    work = work[events.end[work] > events.start[work]]
    work = work[np.argsort(events.start[work], kind="stable")].astype(np.int32)
    start, end = events.start[work], events.end[work]
    is_kernel = events.role[work] == Role.KERNEL
    computes = is_kernel & (purposes(events)[events.frame[work]] != Purpose.COLLECTIVE)
    compute = Spans.covering(start[computes], end[computes])
    communication = Spans.covering(start[is_kernel & ~computes], end[is_kernel & ~computes]) - compute
    copies = Spans.covering(start[~is_kernel], end[~is_kernel]) - compute - communication
    busy = Spans.covering(start, end)
    return Device(name, work, compute, communication, copies, busy, work[np.searchsorted(start, busy.start)])


def partition(events: Events, window: Window | None = None) -> Partition | None:
    """Of the busiest device, if there is one."""
    found = devices(events)
    return found[0].partition(window or trace_window(events)) if found else None


def step_parts(events: Events, steps: Steps | None = None) -> Columns:
    """The four parts of each step on the busiest device. They go by the clock, and add up to its duration."""
    found, steps = devices(events), events.steps if steps is None else steps
    return found[0].parts(steps.start, steps.end) if found else {}
