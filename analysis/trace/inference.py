"""The stages of inference: how long a step of each takes, and what holds each back."""

from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, Ints, appended
from ...model.batch import DECODE, MIXED, PREFILL, Batch
from ...model.events import Events, Steps
from ...model.window import Window
from ..memo import remembered
from .device.causes import earlier_work
from .device.verdict import Verdict, verdicts_during
from .spans import Spans


class InferenceStage(NamedTuple):
    """All the steps of one stage. The three numbers after `steps` are medians."""

    name: str
    steps: int
    seconds: float  # of a step's interval
    requests: float | None
    tokens: float | None
    verdict: Verdict  # of the busiest device


def _passes(events: Events) -> tuple[Ints, list[Batch]]:
    """In time order."""
    notes = events.details.batches
    order = np.argsort(events.start[notes.event], kind="stable")
    return notes.event[order], [notes.table[slot] for slot in notes.value[order].tolist()]


def batches_of(events: Events, steps: Steps) -> list[Batch | None]:
    """For each step, its batch, if it holds exactly one forward pass."""
    calls, batches = _passes(events)
    first, stop = (np.searchsorted(events.start[calls], edge).tolist() for edge in (steps.start, steps.end))
    return [batches[low] if high - low == 1 else None for low, high in zip(first, stop, strict=True)]


def turns(events: Events, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """Each step's turn lasts from when the step before it was done, on the host and on the device, until it is.

    An engine launches a step while the device still runs the one before, so its own call says little.
    """
    step = np.searchsorted(start, events.launch_time, "right") - 1
    # Sampling comes after the call. After the last call, anything may.
    is_its = (step >= 0) & ((step < len(start) - 1) | (events.launch_time < end[-1]))
    done = end.copy()
    np.maximum.at(done, step[is_its], events.end[events.host_count :][is_its])
    done = np.maximum.accumulate(done)
    return appended(start[:1], done[:-1]), done


def intervals(events: Events, start: Ints, end: Ints) -> Floats:
    """The seconds of each step's turn, without any wait for work from before the recording."""
    begins, done = turns(events, start, end)
    seconds: Floats = (done - begins - earlier_work(events).within(begins, done)) / 1e9
    return seconds


@remembered
def stages(events: Events, window: Window) -> list[InferenceStage]:
    """Of the forward passes that begin in a window, in the order in which a request meets them."""
    calls, batches = _passes(events)
    if not len(calls):
        return []
    start, end = events.start[calls], events.end[calls]
    (begins, done), seconds, found = turns(events, start, end), intervals(events, start, end), []
    is_inside = (start >= window.start) & (start < window.end)
    for name in (PREFILL, MIXED, DECODE):
        if len(its := np.flatnonzero(is_inside & np.array([batch.stage == name for batch in batches]))):
            sizes = zip(*((batches[index].requests, batches[index].tokens) for index in its.tolist()), strict=True)
            requests, tokens = map(_median, sizes)
            verdict = verdicts_during(events, Spans.covering(begins[its], done[its]))[0]
            found.append(InferenceStage(name, len(its), float(np.median(seconds[its])), requests, tokens, verdict))
    return found


def _median(sizes: tuple[int | None, ...]) -> float | None:
    known = sorted(size for size in sizes if size is not None)
    return known[len(known) // 2] if known else None
