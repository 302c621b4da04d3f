"""The events of an export, as columns for each process."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ....model import limits
from ....model.arrays import Ints, distinct, numbered, run_starts
from ....model.details import LaunchConfig
from ....model.events import Role
from ....model.frames import DEVICE, Frame, Interned
from ....model.kernels import whole_graph_name
from .database import Database, Rows, taken, text_of
from .names import range_frame

ID_BITS = 24  # A global id has the thread in its lowest bits, and the process and its machine above them.
ID_MASK = (1 << ID_BITS) - 1
OPEN = np.iinfo(np.int64).max  # the end of a range that was never closed
_CUPTI = "CUPTI_ACTIVITY_KIND_"
_NVTX = "NVTX_EVENTS"
_RANGES = "eventType IN (59, 60, 70, 71)"  # push and pop, start and end, and the same from an NVTXT file
_DOMAIN_NAME = 75
_LIBRARIES = re.compile(r"NCCL|CCCL|NVSHMEM|cu(?:BLAS|DNN|FFT|SPARSE|SOLVER)\w*")  # Their ranges are operators.
_API_VERSION = re.compile(r"(?:_v\d+|_pt[sd][sz])+$")
_LATEST = 1 << 61
_DIRECTIONS = {1: "HtoD", 2: "DtoH", 3: "HtoA", 4: "AtoH", 5: "AtoA", 6: "AtoD", 7: "DtoA", 8: "DtoD", 9: "HtoH"}
_DIRECTIONS |= {10: "PtoP", 11: "HtoD", 12: "DtoH", 13: "DtoD"}
_MIGRATIONS = (11, 12, 13)
_MEMORY = {0: "Pageable", 1: "Pinned", 2: "Device", 3: "Array", 4: "Managed", 5: "Device", 6: "Managed"}

_CONFIG_COLUMNS = [f"{part}{axis}" for part in ("grid", "block") for axis in "XYZ"]
_CONFIG_COLUMNS += ["registersPerThread", "staticSharedMemory", "dynamicSharedMemory"]
# CUDA's own limits let a launch's configuration fit into two numbers.
_GRID = "(gridX << 32) | (gridY << 16) | gridZ"
_BLOCK = "(blockX << 52) | (blockY << 41) | (blockZ << 34) | (registersPerThread << 24)"
_BLOCK += " | (staticSharedMemory + dynamicSharedMemory)"


@dataclass
class Process:
    """Each table has `start`, `end`, `frame` and `role`, and those of the host `thread` and `link`."""

    id: int
    ranges: Rows = field(default_factory=dict)  # `link` is the place of its payload, or -1
    calls: Rows = field(default_factory=dict)  # `link` is the correlation id
    overhead: Rows = field(default_factory=dict)
    system: Rows = field(default_factory=dict)
    work: Rows = field(default_factory=dict)  # with `device`, `stream`, `link`, and `note`: a config, or bytes


def joined(parts: list[Rows]) -> Rows:
    """Uses the parts up."""
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else {}
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def by_process(rows: Rows, process: Ints) -> Iterator[tuple[int, Rows]]:
    if len(process) and process.min() == process.max():
        yield int(process[0]), rows
        return
    order = np.argsort(process, kind="stable")
    firsts = np.flatnonzero(run_starts(process[order]))
    limits.check(len(firsts), limits.THREADS, "processes")
    for first, own in zip(firsts.tolist(), np.split(order, firsts[1:]), strict=False):
        yield int(process[order[first]]), taken(rows, own)


class Tables:
    """`frames`, `configs` and `payloads` are shared by the processes."""

    def __init__(self, database: Database, with_details: bool) -> None:
        self._database = database
        self.frames: Interned[Frame] = Interned()
        self.configs: list[LaunchConfig] = []
        self.payloads: Interned[str] = Interned()
        self.untimed = 0
        self.processes: dict[int, Process] = {}
        work = [self._kernels(with_details), self._graphs(), self._copies(), self._memsets()]
        self._share("work", joined(work))
        working = [each.work for each in self.processes.values()]
        self._share("calls", self._calls(_CUPTI + "RUNTIME", Role.LAUNCH, lambda name: _API_VERSION.sub("", name)))
        self._share("ranges", self._ranges())
        own = self._calls("PROFILER_OVERHEAD", Role.LAUNCH, "Profiler overhead: {}".format)
        if own:  # The profiler's start and end are no part of the program.
            first = min((work["start"].min() for work in working), default=0)
            last = max((work["end"].max() for work in working), default=0)
            own = taken(own, (own["start"] > first) & (own["start"] < last))
        self._share("overhead", joined([self._calls(_CUPTI + "OVERHEAD", Role.LAUNCH, str), own]))
        self._share("system", self._calls("OSRT_API", Role.OPERATOR, str))

    def _share(self, table: str, rows: Rows) -> None:
        if not rows:
            return
        start, end = rows["start"], rows["end"]
        is_timed = (end >= start) & (start > -_LATEST) & (start < _LATEST) & ((end < _LATEST) | (end == OPEN))
        if table == "work":  # The driver leaves zeros for work that it could not time.
            is_timed &= (end != OPEN) & (end != 0)
        if not is_timed.all():
            self.untimed += int(np.count_nonzero(~is_timed)) * (table in ("work", "calls", "ranges"))
            rows = taken(rows, is_timed)
        ids = rows.pop("id")
        if table != "work":
            rows["thread"] = (ids & ID_MASK).astype(np.int32)
        for process, own in by_process(rows, ids >> ID_BITS):
            setattr(self.processes.setdefault(process, Process(process)), table, own)

    def _framed(self, keys: Ints, frame_of: Callable[[int], Frame]) -> Ints:
        known = distinct(keys)
        limits.check(len(self.frames) + len(known), limits.NAMES, "names")
        numbers = np.array([self.frames[frame_of(key)] for key in known.tolist()], np.int32)
        return numbers[np.searchsorted(known, keys)]

    def _calls(self, table: str, role: int, spelled: Callable[[str], str]) -> Rows:
        database = self._database
        is_needed = table.endswith("RUNTIME")
        if not database.has(table) or not (is_needed or database.has(table, "globalTid", "nameId")):
            return {}
        link = "correlationId" if is_needed else "-1"
        where = "globalTid IS NOT NULL" if is_needed else "globalTid IS NOT NULL AND end > start"
        rows = database.numbers(table, where, start="start", end="end", id="globalTid", link=link, frame="nameId")
        rows["frame"] = self._framed(rows["frame"], lambda name: Frame(spelled(database.string(name))))
        return rows | {"role": np.full(len(rows["start"]), role, np.int8)}

    def _work(self, kind: str, role: int, name_of: Callable[[int], str], name: str, **more: str) -> Rows:
        if not self._database.has(table := _CUPTI + kind):
            return {}
        link = self._database.optional(table, "correlationId")
        # Each column costs time, so those of a stream come as one.
        stream = "(deviceId << 32) | (streamId & 0x7FFFFFFF)"
        rows = self._database.numbers(
            table, start="start", end="end", id="globalPid", link=link, frame=name, stream=stream, **more
        )
        rows["frame"] = self._framed(rows["frame"], lambda key: Frame(name_of(key), kind=DEVICE))
        rows["link"][rows["link"] == 0] = -1  # A migration of unified memory has no launch.
        rows["device"], rows["stream"] = ((rows["stream"] >> n & 0x7FFFFFFF).astype(np.int32) for n in (32, 0))
        count = len(rows["start"])
        rows.setdefault("note", np.full(count, -1, np.int32))
        return rows | {"role": np.full(count, role, np.int8)}

    def _kernels(self, with_configs: bool) -> Rows:
        database, table = self._database, _CUPTI + "KERNEL"
        name = "ifnull({}, {})".format(
            *(database.optional(table, name) for name in ("demangledName", "shortName"))
        )
        if not with_configs or not database.has(table, *_CONFIG_COLUMNS):
            return self._work("KERNEL", Role.KERNEL, database.string, name)
        rows = self._work("KERNEL", Role.KERNEL, database.string, name, grid=_GRID, block=_BLOCK)
        rows["note"] = self._configs(rows.pop("grid"), rows.pop("block"))
        return rows

    def _configs(self, grid: Ints, block: Ints) -> Ints:
        """Each kernel's place in `configs`."""
        grids, blocks = distinct(grid), distinct(block)
        one, other, place = numbered(np.searchsorted(grids, grid), np.searchsorted(blocks, block))
        limits.check(len(one), limits.NAMES, "ways to launch a kernel")
        self.configs = list(map(_launch_config, grids[one].tolist(), blocks[other].tolist()))
        return place

    def _graphs(self) -> Rows:
        graph = self._database.optional(_CUPTI + "GRAPH_TRACE", "graphId", "graphExecId")
        return self._work("GRAPH_TRACE", Role.KERNEL, whole_graph_name, graph)

    def _copies(self) -> Rows:
        source, target = (self._database.optional(_CUPTI + "MEMCPY", name) for name in ("srcKind", "dstKind"))
        kinds = f"copyKind * 65536 + ifnull({source}, 255) * 256 + ifnull({target}, 255)"
        return self._work("MEMCPY", Role.COPY, _copy_name, kinds, note="bytes")

    def _memsets(self) -> Rows:
        return self._work("MEMSET", Role.COPY, lambda _: "Memset (Device)", "0", note="bytes")

    def _ranges(self) -> Rows:
        database = self._database
        if not database.has(_NVTX):
            return {}
        optional = (database.optional(_NVTX, name) for name in ("textId", "domainId", "jsonText", "jsonTextId"))
        columns = "globalTid, text, {}, {}, {}, {}".format(*optional)

        def name_of(text: object, number: int | None) -> str:
            return text_of(text) if text or number is None else database.string(number)

        libraries = {}
        for thread, text, number, domain, *_ in database.rows(_NVTX, columns, f"eventType = {_DOMAIN_NAME}"):
            if isinstance(thread, int):
                libraries[thread >> ID_BITS, domain] = bool(_LIBRARIES.fullmatch(name_of(text, number)))
        where = f"{_RANGES} AND globalTid IS NOT NULL"
        rows = database.numbers(_NVTX, where, start="start", end=f"ifnull(end, {OPEN})", id="globalTid")
        described = np.empty((len(rows["start"]), 3), np.int32)
        for row, (thread, text, number, domain, *payload) in enumerate(database.rows(_NVTX, columns, where)):
            frame, role = range_frame(name_of(text, number))
            link = -1
            if libraries and libraries.get((int(thread) >> ID_BITS, domain)):
                role, link = Role.OPERATOR, self.payloads[name_of(*payload)]
            described[row] = self.frames[frame], role, link
        limits.check(len(self.frames), limits.NAMES, "names")
        frames, roles, links = described.T
        return rows | {"frame": frames, "role": roles.astype(np.int8), "link": links.astype(np.int64)}


def _launch_config(grid: int, block: int) -> LaunchConfig:
    sizes = (grid >> 32, grid >> 16 & 0xFFFF, grid & 0xFFFF), (block >> 52, block >> 41 & 2047, block >> 34 & 127)
    return LaunchConfig(*sizes, block >> 24 & 1023, block & 0xFFFFFF, None)


def _copy_name(kinds: int) -> str:
    """As PyTorch's profiler spells it."""
    direction, source, target = kinds >> 16, _MEMORY.get(kinds >> 8 & 255), _MEMORY.get(kinds & 255)
    name = f"Memcpy {_DIRECTIONS.get(direction, '')}".strip()
    if direction in _MIGRATIONS:
        return f"{name} (Unified memory)"
    return f"{name} ({source} -> {target})" if source and target else name
