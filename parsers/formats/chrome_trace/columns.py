"""Turns batches of trace events into columns, so that no Python object is kept for an event."""

import re
import struct
from array import array
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import limits
from ...model.arrays import Ints
from ...model.frames import DEVICE, THREAD, Frame, Interned, split_location
from .decoding import Event


class Role:
    """Plain integers: numpy compares an array with an enum member ten times more slowly."""

    OPERATOR = 0
    PYTHON = 1
    LAUNCH = 2  # a call into the device's runtime or driver
    KERNEL = 3  # or a copy
    BEGIN = 4
    END = 5
    FLOW_START = 6
    FLOW_END = 7
    MEMORY = 8
    NAMING = 9
    IGNORED = 10


_DEVICE_CATEGORIES = {"kernel", "gpu_memcpy", "gpu_memset", "memcpy", "memset", "mtia_ccp_events"}
# These lie over other events, and would count their time again.
_OVERLAYS = {"trace", "gpu_user_annotation", "cuda_sync", "cuda_event"}
_LAUNCH_FLOWS = {"ac2g", "async_gpu", "async_cpu_to_gpu", "async", "cpu_to_cuda"}
_STEP = re.compile(r"ProfilerStep#(\d{1,9})")
_Site = tuple[str, str, str | int, int | str, int | str]


def _role(phase: str, category: str, name: str, process: str) -> int:
    if phase == "X":
        if category in _DEVICE_CATEGORIES or process == "CUDA functions":
            return Role.KERNEL
        if category in _OVERLAYS:
            return Role.IGNORED
        if category == "runtime" or category.endswith(("_runtime", "_driver")):
            return Role.LAUNCH
        return Role.PYTHON if category == "python_function" else Role.OPERATOR
    if phase in ("s", "f") and category in _LAUNCH_FLOWS:
        return Role.FLOW_START if phase == "s" else Role.FLOW_END
    if phase in ("i", "I") and name == "[memory]":
        return Role.MEMORY
    if phase == "M" and name in ("thread_name", "process_name"):
        return Role.NAMING
    return {"B": Role.BEGIN, "E": Role.END}.get(phase, Role.IGNORED)


class Batches:
    """Columns that grow a batch at a time."""

    def __init__(self, **types: str) -> None:
        self._columns: dict[str, array[Any]] = {name: array(code) for name, code in types.items()}

    def add(self, **columns: NDArray[Any]) -> None:
        for name, column in columns.items():
            self._columns[name].frombytes(column.astype(self._columns[name].typecode, copy=False).tobytes())

    def absorb(self, other: "Batches", **changes: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
        """Append another's columns, each through its function in `changes` if it has one."""
        for name in self._columns:
            column = other.pop(name)
            self.add(**{name: changes[name](column) if name in changes else column})

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def pop(self, name: str) -> NDArray[Any]:
        """Hand a column over, so that its memory is freed when the caller is done with it."""
        column = self._columns.pop(name)
        return np.frombuffer(column, column.typecode) if column else np.zeros(0, column.typecode)


class _Sites(dict[_Site, int]):
    """Everything that is the same for all events of one name on one thread, looked up once an event."""

    def __init__(self) -> None:
        self.frames: Interned[Frame] = Interned()
        self.threads: Interned[tuple[str, str]] = Interned()
        self.role, self.frame, self.thread = array("b"), array("i"), array("i")
        self.steps: set[int] = set()

    def __missing__(self, site: _Site) -> int:
        phase, category, name, process, thread = map(str, site)
        role = _role(phase, category.lower(), name, process)
        if step := _STEP.fullmatch(name):
            self.steps.add(int(step[1]))
            name = "ProfilerStep*"
        frame = Frame(name, kind=DEVICE) if role == Role.KERNEL else split_location(name)
        self.role.append(role)
        self.frame.append(self.frames[frame])
        self.thread.append(self.threads[process, thread])
        self[site] = len(self)
        return len(self) - 1


class TraceColumns:
    def __init__(self) -> None:
        self.sites = _Sites()
        self.shapes: Interned[bytes] = Interned({b"": 0})
        self.host = Batches(site="i", start="q", length="q", shape="i", link="q")
        self.kernels = Batches(site="i", start="q", length="q", correlation="q", external="q")
        self.points = Batches(site="i", time="q", link="q")  # begins, ends and flows
        self.memory = Batches(site="i", time="q", size="d", on_device="b")
        self.untimed = 0
        self.resolution = 0.0  # of the timestamps as floats, in microseconds
        self._origin: float | None = None
        self._names: dict[tuple[str, str | None], str] = {}
        self._flow_ids: Interned[int | str] = Interned()

    def thread_frame(self, key: tuple[str, str], name_process: bool) -> Frame:
        process, thread = key
        named = self._names.get((process, thread), "")
        label = named if thread in named else f"{named or 'thread'} {thread}"
        if name_process:
            label = f"{self._names.get((process, None), 'process')} {process} / {label}"
        return Frame(label.strip(), kind=THREAD)

    def add(self, events: list[Event]) -> None:
        if not events:
            return
        sites = self.sites
        site = _column([sites[e.ph, e.cat, e.name, e.pid, e.tid] for e in events], "i")
        role = np.frombuffer(self.sites.role, np.int8)[site]
        ts, dur = _column([e.ts for e in events], "d"), _column([e.dur for e in events], "d")
        for event in _pick(events, np.flatnonzero(role == Role.NAMING)):
            thread = str(event.tid) if event.name == "thread_name" else None
            self._names[str(event.pid), thread] = str(event.args.name or "").strip()
        is_timed = (np.abs(ts) < 4e15) & ((role > Role.KERNEL) | ((dur >= 0) & (dur < 1e15)))
        self.untimed += int(np.count_nonzero(~is_timed & (role <= Role.END)))
        role[~is_timed] = Role.IGNORED
        used = role < Role.NAMING
        if not used.any():
            return
        if self._origin is None:
            self._origin = float(np.floor(ts[used][0]))
        self.resolution = max(self.resolution, float(np.spacing(np.abs(ts[used]).max())))
        start = np.rint(np.where(used, ts - self._origin, 0) * 1000).astype(np.int64)
        length = np.rint(np.where(role <= Role.KERNEL, dur, 0) * 1000).astype(np.int64)
        self._add_host(events, role, site, start, length)
        self._add_others(events, role, site, start, length)
        self._check_size()

    def _check_size(self) -> None:
        limits.check(len(self.host) + len(self.kernels) + len(self.points), limits.EVENTS, "trace events")

    def absorb(self, later: "TraceColumns") -> None:
        """Append the columns that were made from a later part of the same trace."""
        site = np.array([self.sites[key] for key in later.sites], np.int32).__getitem__
        shape = np.array([self.shapes[key] for key in later.shapes], np.int32).__getitem__
        named_flow = np.array([0, *(-2 - self._flow_ids[key] for key in later._flow_ids)], np.int64)
        if self._origin is None:
            self._origin = later._origin
        shift = int((later._origin or 0) - (self._origin or 0)) * 1000

        def moved(times: Ints) -> Ints:
            return times + shift

        def flow(link: Ints) -> Ints:
            is_named = (link < -1) & (link >= -len(named_flow))
            return np.where(is_named, named_flow[np.where(is_named, -1 - link, 0)], link)

        self.host.absorb(later.host, site=site, shape=shape, start=moved)
        self.kernels.absorb(later.kernels, site=site, start=moved)
        self.points.absorb(later.points, site=site, time=moved, link=flow)
        self.memory.absorb(later.memory, site=site, time=moved)
        self.untimed += later.untimed
        self.resolution = max(self.resolution, later.resolution)
        self._names |= later._names
        self._check_size()

    def _add_host(self, events: list[Event], role: Any, site: Ints, start: Ints, length: Ints) -> None:
        rows = np.flatnonzero(role <= Role.LAUNCH)
        args = [event.args for event in _pick(events, rows)]
        # An operator is linked to by its external id, and a launch by its correlation.
        link = _ids([a.external_id for a in args])
        launches = np.flatnonzero(role[rows] == Role.LAUNCH)
        link[launches] = _ids([args[i].correlation for i in launches.tolist()])
        shape = np.zeros(len(rows), np.int32)
        if [a for a in args if a.shapes is not a.old_shapes]:
            shape = _column([self.shapes[bytes(a.shapes or a.old_shapes)] for a in args], "i")
        self.host.add(site=site[rows], start=start[rows], length=length[rows], shape=shape, link=link)

    def _add_others(self, events: list[Event], role: Any, site: Ints, start: Ints, length: Ints) -> None:
        if len(rows := np.flatnonzero(role == Role.KERNEL)):
            args = [event.args for event in _pick(events, rows)]
            correlation = _ids([a.correlation for a in args])
            external = _ids([a.old_external_id if a.external_id < 0 else a.external_id for a in args])
            self.kernels.add(
                site=site[rows], start=start[rows], length=length[rows], correlation=correlation, external=external
            )
        if len(rows := np.flatnonzero((role >= Role.BEGIN) & (role <= Role.FLOW_END))):
            ids = [e.id if type(e.id) is int else -2 - self._flow_ids[e.id] for e in _pick(events, rows)]
            self.points.add(site=site[rows], time=start[rows], link=_ids(ids))
        if len(rows := np.flatnonzero(role == Role.MEMORY)):
            args = [event.args for event in _pick(events, rows)]
            size = np.nan_to_num(_column([a.size for a in args], "d"))
            on_device = _column([a.device_type != 0 for a in args], "b")
            self.memory.add(site=site[rows], time=start[rows], size=size, on_device=on_device)


def _pick(events: list[Event], rows: Ints) -> Iterable[Event]:
    return events if len(rows) == len(events) else [events[row] for row in rows.tolist()]


def _column(values: list[Any], code: str) -> NDArray[Any]:
    """struct converts a list twice as fast as numpy does."""
    return np.frombuffer(struct.pack(f"{len(values)}{code}", *values), code).copy()


def _ids(values: list[int]) -> Ints:
    try:
        return _column(values, "q")
    except struct.error:
        return _column([value % (1 << 63) for value in values], "q")
