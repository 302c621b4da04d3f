"""speedscope's file format, sampled and evented. Each of its profiles is a thread, or one measure of a thread."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import msgspec
import numpy as np

from ...model import limits
from ...model.arrays import Floats, Ints, appended
from ...model.errors import ProfileError
from ...model.events import Thread
from ...model.frames import THREAD, Frame, Interned
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.stacks import StackBuilder, without_lone_thread
from ...model.timing import counted_from, events_from_samples
from ...model.tree import depths_of, from_preorder, merge_paths, with_totals
from ...model.units import base_unit, nanoseconds
from ..streams.documents import decode_document
from ..streams.stream import Stream

_KEYS = {"seconds": "self", "bytes": "self_memory"}
_AUSTIN_NAME = re.compile(r"(Wall time|CPU time|Memory allocation|Memory deallocation) profile for (.+)")
_SHOW_RUNNING_LINES = ("py-spy", "austin", "memray")


class _Frame(msgspec.Struct):
    name: str = ""
    file: str | None = None
    line: int | None = None


class _Shared(msgspec.Struct):
    frames: list[_Frame]


class _Event(msgspec.Struct, gc=False):
    type: str
    at: int | float  # A float would round the nanoseconds since 1970.
    frame: int


class _Entry(msgspec.Struct, rename="camel"):
    type: str
    name: str | None = None
    unit: str = "none"
    start_value: int | float | None = None
    samples: tuple[list[int], ...] = ()
    weights: tuple[float, ...] = ()
    events: tuple[_Event, ...] = ()

    @property
    def start(self) -> Fraction:
        """In seconds or bytes. It is exact, so that two starts differ by what the file says."""
        start = self.events[0].at if self.events else self.start_value or 0
        return Fraction(start) * Fraction(str(base_unit(self.unit)[1]))


class _File(msgspec.Struct):
    shared: _Shared
    profiles: list[_Entry]
    exporter: str | None = None
    running_lines: bool | None = msgspec.field(default=None, name="profwalkRunningLines")


class _Part(NamedTuple):
    """What an entry is in a profile."""

    entry: _Entry
    thread: str
    key: str
    unit: str


class _Stretches(NamedTuple):
    """An entry's samples, or the stretches between its events, in time order."""

    call: Ints
    start: Floats  # from the entry's own start
    cost: Floats


class _Calls:
    """Calls of all threads, not yet merged by path."""

    def __init__(self, shared: list[_Frame]) -> None:
        self.frames: Interned[Frame] = Interned()
        self.ids = {i: self.frames[Frame(f.name, f.file or None, f.line or None)] for i, f in enumerate(shared)}
        self.is_self = {i for i, frame in enumerate(shared) if frame.name == "[self]"}
        self.parent: list[int] = []
        self.frame: list[int] = []
        self.unbalanced = self.crossing = self.backwards = self.unknown = 0

    def add(self, parent: int, frame: int) -> int:
        self.parent.append(parent)
        self.frame.append(frame)
        return len(self.frame) - 1

    def add_samples(self, entry: _Entry, root: int) -> _Stretches:
        if entry.weights and len(entry.weights) != len(entry.samples):
            raise ProfileError("the speedscope file is damaged: samples and weights differ in number")
        builder = StackBuilder()
        builder.frames = self.frames
        for stack, weight in zip(entry.samples, entry.weights or [1.0] * len(entry.samples), strict=True):
            builder.add(map(self.ids.__getitem__, stack), weight)
        (shape, leaves, weights), first = builder.samples(), len(self.frame)
        self.parent += np.where(shape.parent < 0, root, shape.parent + first).tolist()
        self.frame += shape.frame.tolist()
        cost = weights[:, 0]
        return _Stretches(leaves + first, np.cumsum(appended(0.0, cost[:-1])), cost)

    def add_events(self, entry: _Entry, root: int) -> _Stretches:
        path: list[tuple[int, float]] = []  # each open frame, and when it opened
        calls = [root]  # of the first frames of the path. A frame becomes a call once time passes in it.
        stretches: list[float] = []  # the call, start and cost of each
        now = first = entry.events[0].at
        crossed = 0

        def make_calls() -> int:
            for frame, _ in path[len(calls) - 1 :]:
                is_parents_own = frame in self.is_self and len(calls) > 1
                calls.append(calls[-1] if is_parents_own else self.add(calls[-1], self.ids[frame]))
            return calls[-1]

        for event in entry.events:
            if event.at > now:
                if crossed:
                    self.crossing += crossed <= len(path)
                if path:
                    stretches += calls[-1] if len(calls) > len(path) else make_calls(), now - first, event.at - now
                now, crossed = event.at, 0
            elif event.at < now:
                self.backwards += 1
            if event.type == "O":
                path.append((event.frame, now))
            elif event.type != "C":
                self.unknown += 1
            elif 0 < len(path) < len(calls) and path[-1][0] == event.frame and not crossed:
                del path[-1], calls[-1]  # The usual close, of the innermost call.
            elif (depth := _innermost(path, event.frame)) is None:
                self.unbalanced += 1
            else:
                if depth == len(path) - 1 and path[depth][1] == now:
                    make_calls()
                # Events of one instant come in any order. Only frames that were open before and after cross.
                crosses = depth < len(path) - 1 and path[depth + 1][1] < now
                if crosses or crossed > depth:
                    crossed = depth + 1 if crosses else 0
                del path[depth], calls[depth + 1 :]
        make_calls()
        self.unbalanced += len(path)
        call, start, cost = np.array(stretches, float).reshape(-1, 3).T
        return _Stretches(call.astype(np.int32), start, cost)

    def warnings(self) -> list[str]:
        counted = [
            (self.unbalanced, "Events that open or close a frame without a partner"),
            (self.crossing, "Frames that close before their callees, which then go on under the frame above"),
            (self.backwards, "Events that are earlier than the one before, and were given its time"),
            (self.unknown, "Events that neither open nor close a frame, and were skipped"),
        ]
        return [f"{what}: {count:,}." for count, what in counted if count]


def _innermost(path: list[tuple[int, float]], frame: int) -> int | None:
    """A close without a partner searches the whole path, so the search is bounded."""
    for depth in range(len(path) - 1, max(len(path) - 200, -1), -1):
        if path[depth][0] == frame:
            return depth
    return None


def read(stream: Stream) -> list[Profile]:
    file = decode_document(stream, _File, "speedscope file")
    entries = [entry for entry in file.profiles if entry.samples or entry.events]
    if not entries:
        raise ProfileError("the speedscope file has no samples or events")
    limits.check(len(entries), limits.THREADS, "threads")
    groups = [parts] if (parts := _measures(entries)) else _threads_by_unit(entries)
    try:
        profiles = [_profile(file, parts, stream.keeps_events) for parts in groups]
    except (OverflowError, ValueError):
        raise ProfileError("the speedscope file is damaged: a time is too large, or is no number") from None
    unread = (entry for entry in file.profiles if not (entry.samples or entry.events))
    if unknown := sum(entry.type not in ("sampled", "evented") for entry in unread):
        profiles[0].warnings.append(f"Profiles of an unknown type, which were skipped: {unknown:,}.")
    return profiles


def _unit(entry: _Entry) -> str:
    unit = base_unit(entry.unit)[0]
    return unit if unit in _KEYS else "samples"


def _threads_by_unit(entries: list[_Entry]) -> list[list[_Part]]:
    groups: dict[str, list[_Part]] = {}
    for entry in entries:
        parts = groups.setdefault(unit := _unit(entry), [])
        parts.append(_Part(entry, entry.name or f"thread {len(parts) + 1}", _KEYS.get(unit, "self"), unit))
    return list(groups.values())


def _measures(entries: list[_Entry]) -> list[_Part]:
    """Entries that weigh the same stacks in several ways are metrics of one profile, and must not be added."""
    names = [found for entry in entries if (found := _AUSTIN_NAME.fullmatch(entry.name or ""))]
    if len(names) == len(entries):
        has_wall = any(name[1] == "Wall time" for name in names)
        keys = {"Wall time": "self", "CPU time": "self_cpu" if has_wall else "self"}
        keys |= {"Memory allocation": "self_memory", "Memory deallocation": "self_freed"}
        return [_Part(e, name[2], keys[name[1]], _unit(e)) for e, name in zip(entries, names, strict=True)]
    differ_in_unit = len({_unit(entry) for entry in entries}) == len(entries) > 1
    if not differ_in_unit or not all(entry.samples and entry.samples == entries[0].samples for entry in entries):
        return []
    parts = []
    for entry in entries:
        if (unit := _unit(entry)) in _KEYS:
            parts.append(_Part(entry, "thread", _KEYS[unit], unit))
        else:
            parts.append(_Part(entry, "thread", "self_count", (entry.name or unit).lower()))
    return parts


def _profile(file: _File, parts: list[_Part], keeps_events: bool) -> Profile:
    calls = _Calls(file.shared.frames)
    threads = [Thread(Frame(part.thread, kind=THREAD), "") for part in parts]
    found, origin = [], min(part.entry.start for part in parts)
    for part, thread in zip(parts, threads, strict=True):
        add = calls.add_events if part.entry.events else calls.add_samples
        try:
            call, start, cost = add(part.entry, calls.add(-1, calls.frames[thread.frame]))
        except KeyError as error:
            raise ProfileError(f"the speedscope file is damaged: it has no frame {error}") from None
        scale = base_unit(part.entry.unit)[1]
        found.append(_Stretches(call, start * scale + float(part.entry.start - origin), cost * scale))
    stretches = _Stretches(*map(np.concatenate, zip(*found, strict=True)))
    part_of = np.repeat(np.arange(len(parts)), [len(each.call) for each in found])
    parent = np.array(calls.parent, np.int32)
    shape, node = merge_paths(list(calls.frames), parent, np.array(calls.frame, np.int32), depths_of(parent))
    units = {part.key: part.unit for part in parts}
    own = {key: stretches.cost * np.array([part.key == key for part in parts])[part_of] for key in units}
    tree = without_lone_thread(with_totals(shape, node[stretches.call], own))
    meta: Meta = {}
    if unusual := {key: unit for key, unit in units.items() if _KEYS.get(unit) != key}:
        meta["units"] = unusual
    exporter = (file.exporter or "").lower()
    if file.running_lines or exporter.startswith(_SHOW_RUNNING_LINES):
        meta["running_lines"] = True
    profile = tree_profile("speedscope", tree, meta, calls.warnings())
    # profwalk's own export lays a tree out in time, in an order that is not real.
    if not keeps_events or units != {"self": "seconds"} or exporter.startswith("profwalk"):
        return profile
    if (stretches.cost < 0).any():
        return profile
    times = nanoseconds(stretches.start), nanoseconds(stretches.start + stretches.cost)
    # In the unmerged tree each call is a node of its own, so that two in a row stay two bars.
    unmerged = from_preorder(shape.frames, calls.parent, calls.frame, {})
    events = events_from_samples(unmerged, threads, part_of, stretches.call, *times)
    return replace(profile, events=counted_from(events, float(origin)))
