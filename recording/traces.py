"""Turns a raw torch trace, with a mark at each optimizer step, into one of whole steps.

A mark falls deep inside calls: in `Optimizer.step`, and often in a `train_step` that goes on after it. A step
that began there would cut across them, and no tree could be built. So each step begins once they have returned.
"""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from .injected.sitecustomize.mailbox import STEP_MARK
from .own_frames import is_own

_STEP = "ProfilerStep#"
_LONGEST_TAIL = 1 << 16  # bytes after the events, among which torch names the trace
_GAP = 0.01  # microseconds; it settles which of two events holds the other
# Older torch counts from 1970, where a float cannot hold the gap. A coarse origin is the same on every rank.
_ORIGIN_EVERY = 10**12


class _Event(msgspec.Struct, omit_defaults=True, gc=False):
    ph: str
    cat: str = ""
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float = -1.0
    dur: float = -1.0
    id: int | str | None = None
    bp: str = ""
    s: str = ""
    args: msgspec.Raw = msgspec.Raw(b"{}")

    @property
    def end(self) -> float:
        return self.ts + max(self.dur, 0.0)

    def shares_thread(self, other: "_Event") -> bool:
        return self.tid == other.tid and self.pid == other.pid

    def within(self, start: float, end: float) -> "_Event":
        if start <= self.ts and self.end <= end:
            return self
        start, end = max(self.ts, start), min(self.end, end)
        return replace(self, ts=round(start, 3), dur=round(max(end - start, 0.0), 3))


class _Arguments(msgspec.Struct):
    correlation: int | None = None


def whole_steps(raw: bytes, script_folder: str) -> bytes:
    """Raises ValueError for a trace that cannot be read, or that has no whole step."""
    try:
        trace = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
        events = msgspec.json.decode(trace.get("traceEvents", b"[]"), type=list[_Event])
    except msgspec.DecodeError as error:  # In msgspec 0.19 it is no ValueError.
        raise ValueError(str(error)) from None
    marks = sorted((e for e in events if e.cat == "user_annotation" and e.name.startswith(STEP_MARK)), key=_start)
    if len(marks) < 4:
        raise ValueError("it holds no whole step")
    origin = int(marks[0].ts) // _ORIGIN_EVERY * _ORIGIN_EVERY
    for event in events:
        if event.ts >= origin:
            event.ts = round(event.ts - origin, 3)
    base = int(bytes(trace.get("baseTimeNanoseconds", b"0"))) + origin * 1000
    events = _without_recorder(events)
    bounds = _bounds(events, marks)
    steps = [
        replace(mark, name=mark.name.replace(STEP_MARK, _STEP), ts=start, dur=round(end - start - _GAP, 3))
        for mark, (start, end) in zip(marks[1:], pairwise(bounds), strict=False)
    ]
    kept = [*steps, *_cut(events, marks[0], bounds)]
    _locate_scripts(kept, script_folder)
    lines = b",\n".join(map(msgspec.json.encode, kept))
    head = {key: value for key, value in trace.items() if key not in ("traceName", "traceEvents")}
    return msgspec.json.encode(
        {**head, "baseTimeNanoseconds": base, "traceEvents": msgspec.Raw(b"[\n%s\n]" % lines)}
    )


def is_cut_short(raw: bytes) -> bool:
    """torch says nothing of a write that failed."""
    return b'"traceName"' not in raw[-_LONGEST_TAIL:] or not raw.rstrip().endswith(b"}")


def _start(event: _Event) -> float:
    return event.ts


def _without_recorder(events: list[_Event]) -> list[_Event]:
    own = [event for event in events if event.cat == "python_function" and is_own(event.name)]
    outermost: list[_Event] = []
    for event in sorted(own, key=_start):
        if not outermost or event.ts >= outermost[-1].end:
            outermost.append(event)
    starts = [event.ts for event in outermost]

    def is_inside(event: _Event) -> bool:
        before = bisect_right(starts, event.ts) - 1
        return before >= 0 and event.end <= outermost[before].end and event.shares_thread(outermost[before])

    # A profiler of the program's own marks its steps even while its schedule waits.
    return [e for e in events if e.ph == "M" or not (is_inside(e) or e.name.startswith((STEP_MARK, _STEP)))]


def _bounds(events: list[_Event], marks: list[_Event]) -> list[float]:
    """Where steps meet: at each inner mark, or after the calls that hold that mark and no other."""
    times = [mark.ts for mark in marks]
    bounds = list(times)
    for event in events:
        if event.ph == "X" and event.shares_thread(marks[0]):
            first = bisect_left(times, event.ts)
            if bisect_left(times, event.end) == first + 1:
                bounds[first] = max(bounds[first], event.end + 2 * _GAP)
    return [round(bound, 3) for bound in bounds[1:-1]]


def _cut(events: list[_Event], mark: _Event, bounds: list[float]) -> Iterator[_Event]:
    """The host's events within the steps, and the device's up to the last that those launched."""
    start, end = bounds[0], bounds[-1]
    late = {_correlation(e) for e in events if e.pid == mark.pid and e.ts >= end and e.cat.startswith("cuda_")}
    late.add(None)
    device = [e for e in events if e.pid != mark.pid and e.ph == "X" and _correlation(e) not in late]
    device_end = max([end, *(event.end for event in device)])
    for event in events:
        last = end if event.pid == mark.pid else device_end
        if event.ph == "M":
            yield event
        elif event.end <= start or event.ts >= last:
            continue
        elif event.ts < start and event.end > last:
            yield event.within(start - _GAP, last + _GAP)
        elif event.shares_thread(mark) and event.ph == "X":
            # A call that ends among the steps, as an epoch does, cannot hold them. Each holds its part of it.
            for step in range(max(bisect_right(bounds, event.ts), 1), len(bounds)):
                if bounds[step - 1] + _GAP > event.end:
                    break
                yield event.within(bounds[step - 1] + _GAP, bounds[step] - 2 * _GAP)
        else:
            yield event.within(start, last)


def _correlation(event: _Event) -> int | None:
    return msgspec.json.decode(event.args, type=_Arguments).correlation


def _locate_scripts(events: list[_Event], script_folder: str) -> None:
    """torch takes the folders of `sys.path` off its file names, and with them the way to the user's source."""

    @cache
    def located(name: str) -> str:
        file, bracket, rest = name.partition(".py(")
        path = os.path.join(script_folder, file)
        return path + bracket + rest if bracket and os.path.isfile(f"{path}.py") else name

    for event in events:
        if event.cat == "python_function":
            event.name = located(event.name)
