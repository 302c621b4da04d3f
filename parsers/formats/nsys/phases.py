"""Finds the set-up and the steps of a recording that marks neither."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....model.arrays import Ints, Mask, add_up, appended, numbered, run_starts
from ....model.events import NO_STEPS, Events, Role, Steps
from ....model.frames import STEP
from ....model.kernels import communicates
from ....model.steps import steps_of, with_cut_marked
from ....model.window import Window

_WARM_UP = re.compile(r"(?i)(?<!after.)(?<!post.)(?<!no.)warm(?:ing)?.?up")
_STEP = re.compile(r"(?i)step|iter|batch")
# These repeat inside a step, or are one half of it.
_PART = re.compile(
    r"(?i)layer|block|attention|attn|mlp|ffn|feed.?forward|norm|^(?!.*(?:forward|fwd)).*(?:backward|bwd)"
)
_BEGINS_CAPTURE = re.compile(r"cu(?:da)?ProfilerStart")
_STARTS_UP = re.compile(r"cu(?:da)?(?:Init|Malloc|MemAlloc|HostAlloc|Free|Module|Library|CtxCreate|GetDeviceProp)")
_PROFILERS_OWN = re.compile(r"cu(?:da)?ProfilerStop|Profiler overhead")
# Shares of the device's work that steps must launch:
_OF_THE_REST = 0.5  # from the first of them on
_OF_THEIR_TIME = 0.75  # from the first of them to the last
_OF_ALL = 0.2  # after the warm-up, unless they are called steps
_HEAVY = 0.9  # of the repeated kernels' time
_COLD = 3  # times the usual pass: a first pass that takes so long still loads and tunes things
_LEAST_AFTER_WARM_UP = 0.02  # of the work; with less, the warm-up is what was recorded


class _Work:
    """What is done, in the order in which it was launched: the device's work, or without one the passing time."""

    def __init__(self, events: Events) -> None:
        self.is_on_device = events.host_count < len(events)
        order = np.argsort(events.launch_time, kind="stable")
        self.launched, self.event = events.launch_time[order], (order + events.host_count).astype(np.int32)
        # Loading a model and waiting for other ranks are no work, and count only where nothing else runs.
        self.is_kernel: Mask = events.role[self.event] == Role.KERNEL
        computes = self.is_kernel & ~_is_named(events, self.event, communicates)
        self.is_kernel = computes if computes.any() else self.is_kernel
        lengths = (events.end[self.event] - events.start[self.event]) * (self.is_kernel | ~self.is_kernel.any())
        self._before = appended(0, np.cumsum(lengths, dtype=np.float64))

    def between(self, start: Ints | int, end: Ints | int) -> float:
        if not self.is_on_device:
            return float(np.sum(np.subtract(end, start)))
        low, high = np.searchsorted(self.launched, start), np.searchsorted(self.launched, end)
        return float(np.sum(self._before[high] - self._before[low]))


def with_phases(events: Events, counters: Ints, last: int) -> Events:
    """With its steps, and the stretch to judge. `last` is when the last range, call or device event ends."""
    work, is_range = _Work(events), events.role[: events.host_count] == Role.ANNOTATION
    is_range[events.pieces.event] = False
    ranges = np.flatnonzero(is_range)
    calls = np.flatnonzero(events.role[: events.host_count] == Role.LAUNCH)
    calls = calls[~_is_named(events, calls, _PROFILERS_OWN.search)]
    active = [each for each in (ranges, calls, work.event) if len(each)]
    if not active:
        return events
    first = min(int(events.start[each].min()) for each in active)
    end = max(int(events.end[each].max()) for each in active)
    warm_ups = ranges[_is_named(events, ranges, _WARM_UP.search)]
    warm = _end_of_warm_up(events, warm_ups, work, Window(first, end))
    if warm > first:
        ranges = ranges[~_lie_in(events, ranges, warm_ups) & (events.start[ranges] >= warm)]
    steps = events.steps if len(events.steps) else _steps(events, ranges, work, Window(warm, end), counters, last)
    begins_cold = _begins_with_process(events, calls, work)
    if len(steps):
        start = int(steps.start[1 if begins_cold and warm == first and _is_cold(steps.end - steps.start) else 0])
        launched = work.event[work.launched < steps.end[-1]]
        end = int(events.end[launched].max(initial=steps.end[-1]))
    elif begins_cold:
        start, end = _steady_start(events, work, warm, warm > first), int(events.end[work.event].max())
    else:
        start = warm
    return replace(events, steps=steps, judged=Window(start, end) if start < end else None)


def _is_named(events: Events, chosen: Ints, fits: Callable[[str], object]) -> Mask:
    is_wanted, frame = np.zeros(len(events.frames), bool), events.frame[chosen]
    for number in np.flatnonzero(np.bincount(frame)).tolist():
        is_wanted[number] = bool(fits(events.frames[number].name))
    return is_wanted[frame]


def _lie_in(events: Events, chosen: Ints, around: Ints) -> Mask:
    start, end = events.call_extents(around)
    time = events.start[chosen]
    return np.searchsorted(np.sort(start), time, "right") > np.searchsorted(np.sort(end), time, "right")


def _end_of_warm_up(events: Events, warm_ups: Ints, work: _Work, whole: Window) -> int:
    """Of the first warm-up, where a program has one before each of its parts. Without any, the start."""
    if not len(warm_ups):
        return whole.start
    start, end = events.call_extents(warm_ups)
    start, end = np.sort(start).tolist(), np.sort(end).tolist()
    least = _LEAST_AFTER_WARM_UP * work.between(whole.start, whole.end)
    for ended, following in zip(end, [*start[1:], whole.end], strict=True):
        if ended < following and work.between(ended, following) > least:
            return int(ended)
    return whole.start


def _steps(events: Events, ranges: Ints, work: _Work, after: Window, counters: Ints, last: int) -> Steps:
    """Of the ranges that fit, the outermost. One that is called a step goes first, and an epoch last."""
    _, _, series = numbered(events.thread[ranges], events.frame[ranges])
    order = np.argsort(series, kind="stable")
    found = []
    for calls in np.split(ranges[order], np.flatnonzero(run_starts(series[order]))[1:]):
        if not len(calls):
            continue
        frame = events.frames[events.frame[calls[0]]]
        is_called_step = bool(_STEP.search(frame.name))
        if frame != STEP and len(calls) < 2:
            continue
        if _PART.search(frame.name) and not is_called_step:
            continue
        start, end = events.call_extents(calls)
        is_outermost = start >= appended(start[0], np.maximum.accumulate(end)[:-1])
        calls, start, end = calls[is_outermost], start[is_outermost], end[is_outermost]
        inside, begins = work.between(start, end), int(start[0])
        if frame == STEP or (
            len(calls) > 1
            and inside > _OF_THE_REST * work.between(begins, after.end)
            and inside > _OF_THEIR_TIME * work.between(begins, int(end[-1]))
            and (is_called_step or inside > _OF_ALL * work.between(after.start, after.end))
        ):
            kind = frame != STEP, not is_called_step, "epoch" in frame.name.lower() and not is_called_step
            found.append(((*kind, len(calls), -int((end - start).sum())), calls))
    if not found:
        return NO_STEPS
    calls = min(found, key=lambda each: each[0])[1]
    numbers = counters[calls]
    steps = steps_of(events, calls, numbers if numbers[0] >= 0 and (np.diff(numbers) > 0).all() else None)
    # Only the step in which the recording stopped can be cut.
    is_last = steps.end[-1] >= last or events.frames[events.frame[calls[0]]] == STEP
    return with_cut_marked(events, steps) if is_last else steps


def _begins_with_process(events: Events, calls: Ints, work: _Work) -> bool:
    """Rather than at a signal, or after a delay: then nothing is created before the first kernel."""
    if not work.is_on_device or not len(calls):
        return False
    opening = calls[events.start[calls] <= work.launched[work.is_kernel.argmax()]]
    if not len(opening) or _is_named(events, opening[[events.start[opening].argmin()]], _BEGINS_CAPTURE.search)[0]:
        return False
    return bool(_is_named(events, opening, _STARTS_UP.search).any())


def _is_cold(lengths: Ints) -> bool:
    return len(lengths) > 2 and bool(lengths[0] > _COLD * np.median(lengths[1:]))


def _steady_start(events: Events, work: _Work, warm: int, is_warm: bool) -> int:
    """When the device starts on the kernels that it then keeps repeating, or else on its first work."""
    is_after = work.launched >= warm
    kernels = work.event[work.is_kernel & is_after]
    frame, start, end = events.frame[kernels], events.start[kernels], events.end[kernels]
    spent = np.cumsum(end - start)
    is_kept = np.zeros(len(events.frames), bool)
    is_kept[frame[2 * spent > spent[-1:]]] = True  # It still runs in the second half of the work.
    is_kept &= np.bincount(frame, minlength=len(is_kept)) > 1
    time = add_up(frame, (end - start) * is_kept[frame], len(is_kept))
    if not len(kernels) or 2 * time.sum() <= spent[-1]:
        return int(events.start[work.event[is_after]].min()) if is_after.any() else warm
    # A small kernel that also fills the weights does not begin the loop.
    order = np.argsort(-time, kind="stable")
    heavy = order[: np.searchsorted(np.cumsum(time[order]), _HEAVY * time.sum()) + 1]
    anchor = int(np.isin(frame, heavy).argmax())
    gaps = start[1:] - np.maximum.accumulate(end)[:-1]
    usual = gaps[(anchor + len(gaps)) // 2 :].max(initial=0)
    breaks = np.flatnonzero(~is_kept[frame[:anchor]] | (gaps[:anchor] > 2 * usual))
    begin = int(breaks[-1]) + 1 if len(breaks) else 0
    if not is_warm:
        begin += _cold_pass(frame[begin:], is_kept, start[begin:], gaps[begin:])
    return int(start[begin])


def _cold_pass(frame: Ints, is_kept: Mask, start: Ints, gaps: Ints) -> int:
    """How many kernels run until each has run once, if the device mostly waits meanwhile and not later. Or 0."""
    _, firsts = np.unique(frame, return_index=True)
    count = int(firsts[is_kept[frame[firsts]]].max()) + 1
    if _COLD * count > len(frame):
        return 0
    idle = np.maximum(gaps, 0)
    is_slow = start[count] - start[0] > _COLD * count * (start[-1] - start[count]) / (len(frame) - count)
    return count if is_slow and idle[:count].max() > _COLD * idle[count:].max(initial=0) else 0
