"""The Firefox Profiler's JSON, processed (Python 3.15, samply) or raw (perf's gecko script, Firefox itself)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...model import limits
from ...model.arrays import Floats, Ints, appended
from ...model.errors import ProfileError
from ...model.events import Thread
from ...model.frames import THREAD, Frame, Interned, split_location
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.stacks import without_lone_thread
from ...model.timing import counted_from, events_from_samples
from ...model.tree import depths_of, merge_paths, with_totals
from ...model.units import nanoseconds
from ..streams.documents import decode_document
from ..streams.stream import Stream

_Json = dict[str, Any]
# Samples come unevenly, and each lasts until the next. A longer gap than this many intervals is a pause.
_LONGEST_SAMPLE = 10
_COLUMN = re.compile(r"(:\d{1,9}):\d{1,9}\)(?:\[\d+\])?$")


class _Samples(NamedTuple):
    """One thread's samples, and the stacks that they use. Stack 0 is the thread itself."""

    thread: Thread
    parent: Ints
    frame: Ints
    stack: Ints
    start: Floats  # in milliseconds, as is the cost
    cost: Floats


def _columns(table: _Json) -> _Json:
    """The raw format has rows, without their trailing blanks."""
    if "schema" not in table:
        return table
    return {
        key: [row[at] if at < len(row) else None for row in table["data"]] for key, at in table["schema"].items()
    }


def _indexes(column: list[int | None]) -> Ints:
    return np.array([-1 if index is None else index for index in column], np.int64)


class _Tables:
    """A thread's tables. With each version of the format, more of them are shared by all threads."""

    def __init__(self, tables: _Json) -> None:
        self._tables = tables
        self._strings = tables["stringArray" if "stringArray" in tables else "stringTable"]
        self._frames, stacks = _columns(tables["frameTable"]), _columns(tables["stackTable"])
        self.stack_frames = _indexes(stacks["frame"])
        if "prefixOffset" in stacks:
            offsets = _indexes(stacks["prefixOffset"])
            self.prefixes = np.where(offsets > 0, np.arange(len(offsets)) - offsets, -1)
        else:
            self.prefixes = _indexes(stacks["prefix"])
        if len(self.prefixes) != len(self.stack_frames) or (self.prefixes >= np.arange(len(self.prefixes))).any():
            raise ValueError
        self._callers: list[int] = np.maximum(self.prefixes, -1).tolist()
        self.frame = cache(self._frame)

    def _frame(self, index: int) -> Frame:
        line = self._frames["line"][index] if "line" in self._frames else None
        line = int(line) if line and line > 0 else None
        if "location" in self._frames:
            location = _COLUMN.sub(r"\1)", self._strings[self._frames["location"][index]])
            frame = split_location(location, is_code=True)
            return frame._replace(line=line or frame.line)
        function = self._frames["func"][index]
        return Frame(str(self._strings[self._tables["funcTable"]["name"][function]]), self._file(function), line)

    def _file(self, function: int) -> str | None:
        """The source file, or else the library. Python 3.15 gives the files of installed code as libraries."""
        functions = self._tables["funcTable"]
        file, source, resource = (
            functions[k][function] if k in functions else None for k in ("fileName", "source", "resource")
        )
        if source is not None:
            file = self._tables["sources"]["filename"][source]
        if file is None and resource is not None and resource >= 0:
            file = self._tables["resourceTable"]["name"][resource]
        return None if file is None or self._strings[file] == "~" else str(self._strings[file])

    def with_callers(self, stacks: Ints) -> Ints:
        """In order. The work is in proportion to the answer, since many threads may share one large table."""
        used, callers = {-1}, self._callers
        for stack in np.unique(stacks).tolist():
            while stack not in used:
                used.add(stack)
                stack = callers[stack]
        return np.sort(np.fromiter(used - {-1}, np.int64))


def _thread_name(thread: _Json) -> str:
    """Python 3.15 names even the main thread by its id, which would keep two runs' apart."""
    name = str(thread.get("name") or f"Thread-{thread.get('tid')}")
    return "MainThread" if thread.get("isMainThread") and name == f"Thread-{thread.get('tid')}" else name


def _samples(thread: _Json, tables: _Tables, interval: float, frames: Interned[Frame]) -> _Samples | None:
    samples = _columns(thread["samples"])
    stack = _indexes(samples["stack"])
    start = (
        np.array(samples["time"], float) if "time" in samples else np.cumsum(samples["timeDeltas"], dtype=float)
    )
    cost = np.array(samples.get("weight") or np.ones(len(stack)), float)
    if samples.get("weightType") == "bytes":
        raise ProfileError("this Firefox Profiler file measures sizes, not time, and is not read")
    if samples.get("weightType") != "tracing-ms":
        cost *= interval
    has_stack = stack >= 0
    stack, start, cost = stack[has_stack], start[has_stack], cost[has_stack]
    if not np.isfinite(start + cost).all():
        raise ValueError
    if not len(stack):
        return None
    used = tables.with_callers(stack)
    label = Frame(_thread_name(thread), kind=THREAD)
    distinct, which = np.unique(tables.stack_frames[used], return_inverse=True)
    ids = np.array([frames[tables.frame(index)] for index in distinct.tolist()])[which]
    parent = np.where(tables.prefixes[used] < 0, 0, np.searchsorted(used, tables.prefixes[used]) + 1)
    shape = appended(-1, parent), appended(frames[label], ids)
    return _Samples(
        Thread(label, str(thread.get("pid", ""))), *shape, np.searchsorted(used, stack) + 1, start, cost
    )


def _all_samples(document: _Json, frames: Interned[Frame]) -> Iterator[_Samples]:
    shared = document.get("shared", {})
    common = _Tables(shared) if "stackTable" in shared else None
    processes, threads, nodes = [document], 0, 0
    for process in processes:  # In the raw format, child processes are profiles inside their parent's.
        processes += process.get("processes", [])
        offset = process["meta"].get("startTime", 0) - document["meta"].get("startTime", 0)
        limits.check(threads := threads + len(process["threads"]), limits.THREADS, "threads")
        for thread in process["threads"]:
            tables = common or _Tables(shared | thread)
            if found := _samples(thread, tables, float(process["meta"]["interval"]), frames):
                limits.check(nodes := nodes + len(found.parent), limits.NODES, "tree nodes")
                yield found._replace(start=found.start + offset)


def _profile(document: _Json, keeps_events: bool) -> Profile:
    frames: Interned[Frame] = Interned()
    threads = list(_all_samples(document, frames))
    if not threads:
        raise ProfileError("the profile has no samples")
    firsts = np.cumsum([0, *(len(each.parent) for each in threads)])
    placed = list(zip(threads, firsts, strict=False))
    parent = np.concatenate([np.where(each.parent < 0, -1, each.parent + first) for each, first in placed])
    ids = np.concatenate([each.frame for each in threads])
    shape, node = merge_paths(list(frames), parent, ids, depths_of(parent))
    leaves = node[np.concatenate([each.stack + first for each, first in placed])]
    cost = np.concatenate([each.cost for each in threads])
    tree = with_totals(shape, leaves, {"self": cost / 1e3})
    meta: Meta = {"running_lines": True, "samples": len(leaves)}
    warnings = []
    if document["meta"].get("symbolicated") is False:
        warnings.append(
            "The file has addresses in place of names. Open it with `samply load`, and save it from there."
        )
    profile = tree_profile("gecko", without_lone_thread(tree), meta, warnings)
    if not keeps_events:
        return profile
    thread = np.repeat(np.arange(len(threads)), [len(each.stack) for each in threads])
    start = np.concatenate([each.start for each in threads])
    start -= (origin := start.min())  # Sums of floats as large as the time since 1970 are rounded.
    last = appended(thread[1:] != thread[:-1], True)
    gap = np.where(last, np.inf, np.diff(start, append=0))
    end = start + np.where(gap <= _LONGEST_SAMPLE * cost, gap, cost)
    times = nanoseconds(start / 1e3), nanoseconds(end / 1e3)
    events = events_from_samples(
        tree, [each.thread for each in threads], thread, leaves, *times, {"self": cost / 1e3}
    )
    return replace(profile, events=counted_from(events, origin / 1e3))


def read(stream: Stream) -> list[Profile]:
    document = decode_document(stream, _Json, "Firefox Profiler file")
    try:
        # Old developer tools saved the profile inside a recording.
        return [_profile(document if "threads" in document else document["profile"], stream.keeps_events)]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise ProfileError("the Firefox Profiler file is damaged: its tables do not fit together") from None
