"""Gathers the lines of `perf script` into samples, and those into a profile with a metric for each event."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ....model.arrays import Ints
from ....model.errors import ProfileError
from ....model.frames import Frame, FrameIds, Interned
from ....model.meta import Meta
from ....model.profile import Profile, tree_profile
from ....model.stacks import StackBuilder, without_lone_thread
from ....model.timing import events_from_samples, threads_of
from ....model.tree import with_totals
from ....model.units import nanoseconds
from ...streams.stream import Stream
from ...text.filler import Skipped, checked_lines
from ...unreadable import NO_STACKS
from .grammar import CHAIN_END, COMMENTS, EXTRA, SIDE_BAND, UNKNOWN, Header, PrintedFields, layout_of, thread_of

# Their periods are nanoseconds.
_CLOCKS = ("cpu-clock", "task-clock", "offcpu-time")
_MOST_EVENTS = 32
_LONE_SAMPLE_NANOSECONDS = 250_000  # perf's default rate
_MODIFIERS = re.compile(r"(?::[ukhIGHpPSDWebRX]+)+$|(?<=/)[ukhIGHpPSDWebRX]+$")
_DECLARED_EVENT = re.compile(rb"^# event : name = (?!dummy)(\S+?),? ", re.MULTILINE)
_LOST = re.compile(rb"PERF_RECORD_LOST\w* .{0,40}?lost (?:samples :)?(\d{1,18})")
_NO_HEADER = Header(b"", None, None, b"", b"")
_NO_FRAME = -1


class _FrameIds(dict[bytes, int]):
    """Frame numbers by line."""

    def __init__(self, frames: Interned[Frame], layout: PrintedFields) -> None:
        self._frames, self._layout = frames, layout

    def __missing__(self, line: bytes) -> int:
        frame = self._layout.frame(line)
        number = self[line] = _NO_FRAME if frame is None else self._frames[frame]
        return number


class _Reader:
    def __init__(self, layout: PrintedFields, frames: Interned[Frame]) -> None:
        self._layout, self._ids = layout, _FrameIds(frames, layout)
        self._lost, self._skipped = 0, Skipped()
        self._is_cut = False

    def samples(self, lines: Iterable[bytes]) -> Iterator[tuple[Header, list[int]]]:
        """Each sample's header, and its call chain from the leaf up."""
        layout, ids = self._layout, self._ids
        header: Header | None = None
        chain: list[int] = []
        after_blank, is_double_spaced, line = True, False, b""
        for number, line in enumerate(lines, 1):
            if header and not after_blank and line[:1] == b"\t" and (frame := ids[line]) != _NO_FRAME:
                chain.append(frame)
                continue
            if not (line := line.rstrip()) or line.startswith(COMMENTS) or CHAIN_END.match(line):
                after_blank = True
                continue
            is_side_band = b"PERF_RECORD_" in line and self._is_side_band(line)
            found = None if is_side_band or line[:1] == b"\t" else layout.header(line, after_blank)
            frame = _NO_FRAME if found or is_side_band else ids[line]
            is_double_spaced |= after_blank and frame != _NO_FRAME and header is not None and not chain
            # Other output can come inside a chain. After its end it may be a damaged header.
            if found or is_side_band or (after_blank and not is_double_spaced):
                if header:
                    yield header, chain
                header, chain = found, []
            if frame != _NO_FRAME and not (header or layout.has_time or layout.has_event):
                header = _NO_HEADER
            if frame != _NO_FRAME and header:
                chain.append(frame)
            elif not (found or is_side_band) and (frame != _NO_FRAME or not EXTRA.match(line)):
                self._skipped.add(number)
            after_blank = after_blank and header is None
        if layout.has_module and chain and ids[line] != _NO_FRAME:
            self._is_cut = not line.rstrip().endswith(b")")
        if header and not self._is_cut:
            yield header, chain

    def own_frame(self, header: Header) -> list[int]:
        """Only for a sample with no chain. Before one, an address in the header is that of the data."""
        return [self._ids[header.frame]] if header.frame else []

    def _is_side_band(self, line: bytes) -> bool:
        if lost := _LOST.search(line):
            self._lost += int(lost[1])
        return bool(SIDE_BAND.search(line))

    def warnings(self) -> list[str]:
        warnings = self._skipped.warnings("no part of a sample")
        if self._lost:
            warnings.append(f"perf lost {self._lost:,} records while recording, so some costs are too low.")
        if self._is_cut:
            warnings.append("The file ends inside a call chain; that sample was skipped.")
        return warnings


def _event_name(spelling: bytes) -> str:
    """Without modifiers and settings: `cpu/cycles,period=9/u` is `cycles`, and so is `cycles/freq=99/`."""
    name = _MODIFIERS.sub("", spelling.decode(errors="replace"))
    unit, _, terms = name.removesuffix("/").partition("/")
    names = [term for term in terms.split(",") if term and "=" not in term and not term.startswith("no-")]
    if unit == "cpu":
        return names[0] if names else name
    return f"{unit}/{names[0]}" if names else unit


def read_samples(stream: Stream) -> Profile:
    builder = StackBuilder()
    reader = _Reader(layout_of(stream.head), builder.frames)
    thread_id = FrameIds(builder.frames, thread_of)
    events: Interned[tuple[bytes, bool]] = Interned()
    event_of, times = array("i"), array("q")
    has_frames = False
    for header, stack in reader.samples(checked_lines(map(bytes.splitlines, stream.line_blocks()))):
        stack = stack or reader.own_frame(header)
        has_frames = has_frames or bool(stack)
        stack = stack or [builder.frames[UNKNOWN]]
        builder.add([thread_id[header.thread], *reversed(stack)], 1 if header.period is None else header.period)
        event_of.append(events[header.event, header.period is None])
        if stream.keeps_events and header.time is not None:
            times.append(min(header.time, 1 << 61))
    if not events:
        raise ProfileError("no perf script sample found")
    if not has_frames:
        raise ProfileError(f"the perf script samples have no stacks; {NO_STACKS}")
    shape, leaves, weights = builder.samples()
    event = np.frombuffer(event_of, np.int32)
    metrics = _metrics(list(events), _DECLARED_EVENT.findall(stream.head))
    own = {
        key: np.where(event == number, weights[:, 0], 0.0) / (1e9 if unit == "seconds" else 1)
        for key, (number, unit) in metrics.items()
    }
    warnings = reader.warnings()
    if len(events) > len(metrics):
        left_out = np.isin(event, [number for number, _ in metrics.values()], invert=True).sum()
        warnings.append(
            f"Only {len(metrics)} of {len(events)} events were read; the rest have {left_out:,} samples."
        )
    meta: Meta = {"units": {key: unit for key, (_, unit) in metrics.items()}}
    profile = tree_profile("perf-script", without_lone_thread(with_totals(shape, leaves, own)), meta, warnings)
    if len(times) < len(leaves):
        return profile
    threads, thread = threads_of(shape, leaves)
    start = np.frombuffer(times, np.int64)
    period = nanoseconds(own["self"]) if metrics["self"][1] == "seconds" else np.zeros_like(start)
    end = _ends(thread, start, period)
    return replace(profile, events=events_from_samples(shape, threads, thread, leaves, start, end, own))


def _ends(thread: Ints, start: Ints, period: Ints) -> Ints:
    """A sample lasts until its thread's next one, unless that is so late that the thread was off the CPU."""
    order = np.lexsort((start, thread))
    gap = np.where(np.diff(thread[order], append=-1) == 0, np.diff(start[order], append=0), 0)
    usual = int(np.median(gap[gap > 0])) if gap.any() else _LONE_SAMPLE_NANOSECONDS
    expected = np.where(period[order] > 0, period[order], usual)
    end = np.empty_like(start)
    end[order] = start[order] + np.where((gap > 0) & (gap < 1.5 * expected), gap, expected)
    return end


def _metrics(events: list[tuple[bytes, bool]], declared: list[bytes]) -> dict[str, tuple[int, str]]:
    """Each event's number and unit, by value key. `self` is the first clock, or else the first event."""
    unnamed = declared[0] if len(declared) == 1 else b""
    names = [_event_name(spelling or unnamed) for spelling, _ in events]
    units = []
    for name, (_, counts_samples) in zip(names, events, strict=True):
        if counts_samples:
            units.append("samples")
        else:
            units.append("seconds" if name in _CLOCKS else name or "events")
    first = units.index("seconds") if "seconds" in units else 0
    metrics = {"self": (first, units[first])}
    for number, name in enumerate(names):
        if number != first and len(metrics) < _MOST_EVENTS:
            key = "self_" + (re.sub(r"\W", "_", name) or "samples")
            metrics[f"{key}{number}" if key in metrics else key] = number, units[number]
    return metrics
