"""Puts a process's ranges and calls on their threads, in order and nested."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....model import limits
from ....model.arrays import Ints, Mask, appended, distinct, look_up, no_ints, run_starts
from ....model.details import Links
from ....model.events import Role
from ....model.frames import AUTOGRAD_THREAD, Frame, Interned
from ....model.intervals import Nest, cut_crossings, nest, nesting_order, rows_of_pieces
from .database import Rows, taken
from .tables import ID_MASK, OPEN, Process, joined

BACKWARD_PASS = Frame("[backward pass]")  # what autograd's thread does while the main one is in no range
_TORCH_KERNEL = re.compile(r"\bat::native::")
_MAIN_SHARE = 0.1  # of the busiest thread's calls: with so many, the process's first thread is the main one
_CALLS_A_PASS = 10
_COLUMNS = ("start", "end", "thread", "frame", "role", "link")


class HostThreads(NamedTuple):
    rows: Rows  # in the order of `Events`, with `parent`; `thread` is a place in `threads`
    threads: list[int]  # their ids
    main: int | None  # its id
    autograd: list[int]  # the ids of those that run backward passes
    pieces: Links
    last: int  # when the last range, call or device event ends; ranges that were open end there

    @property
    def nest(self) -> Nest:
        return Nest(*(self.rows[name] for name in ("thread", "start", "end", "parent")))


def _no_rows() -> Rows:
    kinds = (np.int64, np.int64, np.int32, np.int32, np.int8, np.int64)
    return {name: np.zeros(0, kind) for name, kind in zip(_COLUMNS, kinds, strict=True)}


def host_of(process: Process, frames: Interned[Frame], names: Mapping[int, str]) -> HostThreads:
    """Uses the process's host tables up. `names` are those of its threads."""
    ranges, calls = process.ranges or _no_rows(), _once_each(process.calls or _no_rows())
    is_open = ranges["end"] == OPEN
    ends = (ranges["start"], ranges["end"][~is_open], calls["end"], process.work.get("end", no_ints()))
    last = max((int(each.max()) for each in ends if len(each)), default=0)
    ranges["end"][is_open] = last
    main = _main_thread(process, ranges, calls, names)
    autograd = _autograd_threads(process, calls, main, frames, names)
    working = distinct(np.concatenate([ranges["thread"], calls["thread"]]))
    overhead = process.overhead and taken(process.overhead, np.isin(process.overhead["thread"], working))
    process.ranges, process.calls = {}, {}
    rows = joined([ranges, calls, overhead])
    if main is not None and len(autograd) == 1:
        rows = _with_backward_on_main(rows, main, autograd[0], frames)
    if process.system:
        rows = joined([rows, _between_calls(_while_it_runs(process.system, rows, main, last), rows)])
    threads = distinct(rows["thread"])
    limits.check(len(threads), limits.THREADS, "threads")
    rows["thread"] = np.searchsorted(threads, rows["thread"]).astype(np.int32)
    pieces = _nest(rows)
    return HostThreads(rows, threads.tolist(), main, autograd, pieces, last)


def _once_each(calls: Rows) -> Rows:
    """A call that was recorded with its stack is there twice, one inside the other."""
    link = calls["link"]
    if run_starts(np.sort(link)).all():
        return calls
    order = np.lexsort((calls["start"] - calls["end"], calls["frame"], link))
    same = (~run_starts(calls[name][order])[1:] for name in ("link", "frame", "thread"))
    is_inside = (calls["start"][order[1:]] >= calls["start"][order[:-1]]) & (
        calls["end"][order[1:]] <= calls["end"][order[:-1]]
    )
    return taken(calls, order[~appended(False, np.all([*same, is_inside], axis=0))])


def _launching(process: Process, calls: Rows) -> Mask:
    links = process.work.get("link", no_ints())
    launches: Mask = look_up(links, links, calls["link"]) >= 0
    return launches


def _main_thread(process: Process, ranges: Rows, calls: Rows, names: Mapping[int, str]) -> int | None:
    """The one that gives the device its work. Failing that, the one with the calls, or with the ranges."""
    first = process.id & ID_MASK
    is_alone = process.work and (calls["thread"] == calls["thread"][:1]).all()  # That spares the join.
    for thread in (
        calls["thread"][slice(None) if is_alone else _launching(process, calls)],
        ranges["thread"],
        calls["thread"],
    ):
        ids, counts = np.unique(thread, return_counts=True)
        own = {n: c for n, c in zip(ids.tolist(), counts.tolist(), strict=True) if not _is_autograd(names.get(n))}
        if own:
            busiest = max(own, key=own.__getitem__)
            return first if own.get(first, 0) >= _MAIN_SHARE * own[busiest] else busiest
    return first if first in process.system.get("thread", ()) else None


def _is_autograd(name: str | None) -> bool:
    return (name or "").startswith(AUTOGRAD_THREAD)


def _autograd_threads(
    process: Process, calls: Rows, main: int | None, frames: Interned[Frame], names: Mapping[int, str]
) -> list[int]:
    """Before PyTorch named it, it shows as a thread that takes long turns with the main one on the same stream."""
    threads = distinct(calls["thread"]).tolist()
    if len(threads) < 2 or not process.work:
        return []
    is_launch, work = _launching(process, calls), process.work
    launching = [each for each in distinct(calls["thread"][is_launch]).tolist() if each != main]
    if named := [each for each in launching if _is_autograd(names.get(each))]:
        return named
    table = list(frames)
    if not launching or not any(_TORCH_KERNEL.search(table[n].name) for n in distinct(work["frame"]).tolist()):
        return []
    thread = look_up(calls["link"], calls["thread"], work["link"])
    streams = distinct(work["stream"][thread == main])
    ids, counts = np.unique(
        thread[np.isin(work["stream"], streams) & np.isin(thread, launching)], return_counts=True
    )
    if not len(ids):
        return []
    other = int(ids[counts.argmax()])
    ours = np.sort(calls["start"][calls["thread"] == main])
    theirs = calls["start"][(calls["thread"] == other) & is_launch]
    return [other] if len(theirs) >= _CALLS_A_PASS * len(distinct(np.searchsorted(ours, theirs))) else []


def _outermost(start: Ints, end: Ints) -> tuple[Ints, Ints, Ints]:
    """The stretches that intervals cover, and the one that each lies in."""
    order = np.argsort(start, kind="stable")
    reach = np.maximum.accumulate(end[order])
    is_first = appended(True, start[order][1:] >= reach[:-1])[: len(order)]
    stretch = np.empty(len(order), np.int64)
    stretch[order] = np.cumsum(is_first) - 1
    return start[order][is_first], reach[np.roll(is_first, -1)], stretch


def _fits(rows: Rows, start: Ints, end: Ints) -> tuple[Mask, Ints]:
    """Whether each interval lies between the calls of one thread, with no edge of a range inside it.

    Also numbers the stretches between the edges.
    """
    edges, is_range = [np.sort(rows[name]) for name in ("start", "end")], rows["role"] != Role.LAUNCH
    begun, ended = (np.searchsorted(each, start, "right") for each in edges)
    opened, closed = (np.searchsorted(np.sort(rows[name][is_range]), start, "right") for name in ("start", "end"))
    is_between_edges = begun + ended >= sum(np.searchsorted(each, end) for each in edges)
    return is_between_edges & (begun - ended == opened - closed), begun + ended


def _with_backward_on_main(rows: Rows, main: int, autograd: int, frames: Interned[Frame]) -> Rows:
    """The main thread stands still in `backward` while autograd's runs it, so the two are one line of calls."""
    ours, theirs = taken(rows, rows["thread"] == main), np.flatnonzero(rows["thread"] == autograd)
    start, end, stretch = _outermost(rows["start"][theirs], rows["end"][theirs])
    fits, place = _fits(ours, start, end)
    rows["thread"][theirs[fits[stretch]]] = main
    begun, ended = (np.searchsorted(np.sort(ours[name]), start, "right") for name in ("start", "end"))
    is_bare = fits & (begun == ended)
    if not is_bare.any():
        return rows
    is_first = run_starts(place[is_bare])
    passes = {"start": start[is_bare][is_first], "end": end[is_bare][np.roll(is_first, -1)]}
    for name, value in zip(_COLUMNS[2:], (main, frames[BACKWARD_PASS], Role.ANNOTATION, -1), strict=True):
        passes[name] = np.full(len(passes["start"]), value, rows[name].dtype)
    return joined([passes, rows])


def _while_it_runs(system: Rows, rows: Rows, main: int | None, last: int) -> Rows:
    """A helper's sleep can begin before the capture and end after it, and must not stretch the recording."""
    if not len(rows["start"]):
        return system
    ours = taken(system, system["thread"] == main)
    first = ours["start"].min(initial=rows["start"].min())
    last = ours["end"].max(initial=last)
    system |= {"start": np.maximum(system["start"], first), "end": np.minimum(system["end"], last)}
    return taken(system, system["end"] > system["start"])


def _between_calls(system: Rows, rows: Rows) -> Rows:
    """A system call inside a CUDA call, or around a backward pass, is only the way in which that is waited for."""
    is_kept = np.ones(len(system["start"]), bool)
    for thread in np.intersect1d(system["thread"], distinct(rows["thread"])).tolist():
        own, is_ours = system["thread"] == thread, rows["thread"] == thread
        ours = {name: rows[name][is_ours] for name in ("start", "end", "role")}
        is_kept[own] = _fits(ours, system["start"][own], system["end"][own])[0]
    return taken(system, is_kept)


def _reorder(rows: Rows, order: Ints) -> None:
    for name in rows:  # One at a time, to keep the peak low.
        rows[name] = rows[name][order]


def _nest(rows: Rows) -> Links:
    """Ranges of different domains, and those that are started and ended, may cross. Returns the further pieces."""

    def in_order() -> tuple[Nest, Ints]:
        _reorder(rows, nesting_order(rows["thread"], rows["start"], rows["end"]))
        return nest(rows["thread"], rows["start"], rows["end"])

    def is_concurrent(one: Ints, other: Ints) -> Mask:
        are_outermost = (nested.parent[one] < 0) & (nested.parent[other] < 0)
        are_alike: Mask = are_outermost & (rows["frame"][one] == rows["frame"][other])
        return are_alike

    (nested, crossed), links = in_order(), Links()
    if len(crossed) and len((pieces := cut_crossings(nested, crossed, is_concurrent)).interval):
        whole, pieces, is_further = rows_of_pieces(rows["start"], rows["end"], pieces)
        rows["call"] = np.arange(len(rows["start"]))
        _reorder(rows, np.concatenate([pieces.interval, whole]))
        rows["start"][: len(is_further)], rows["end"][: len(is_further)] = pieces.start, pieces.end
        rows["is_further"] = appended(is_further, np.zeros(len(whole), np.int8))
        nested, _ = in_order()
        call, marks = rows.pop("call"), rows.pop("is_further")
        further, longest = np.flatnonzero(marks), np.flatnonzero(marks == 0)
        links = Links.of(further, look_up(call[longest], longest, call[further]))
        rows["link"][further] = -1
    rows["parent"] = nested.parent
    return links
