"""The events of an export, as columns for each process."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ....model import limits
from ....model.arrays import Ints, distinct, run_starts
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

    def _work(self, kind: str, role: int, name_of: Callable[[int], str], name: str, note: str = "-1") -> Rows:
        if not self._database.has(table := _CUPTI + kind):
            return {}
        place = {"id": "globalPid", "device": "deviceId", "stream": "streamId"}
        link = self._database.optional(table, "correlationId")
        rows = self._database.numbers(table, start="start", end="end", link=link, frame=name, note=note, **place)
        rows["frame"] = self._framed(rows["frame"], lambda key: Frame(name_of(key), kind=DEVICE))
        rows["link"][rows["link"] == 0] = -1  # A migration of unified memory has no launch.
        narrow = {name: (rows[name] & 0x7FFFFFFF).astype(np.int32) for name in ("device", "stream")}
        return rows | narrow | {"role": np.full(len(rows["start"]), role, np.int8)}

    def _kernels(self, with_configs: bool) -> Rows:
        database, table = self._database, _CUPTI + "KERNEL"
        names = (database.optional(table, name) for name in ("demangledName", "shortName"))
        rows = self._work("KERNEL", Role.KERNEL, database.string, "ifnull({}, {})".format(*names))
        sizes = [f"{part}{axis}" for part in ("grid", "block") for axis in "XYZ"]
        needed = (*sizes, "registersPerThread", "staticSharedMemory", "dynamicSharedMemory")
        if with_configs and database.has(table, *needed):
            rows["note"] = self._configs(table)
        return rows

    def _configs(self, table: str) -> Ints:
        """Each kernel's place in `configs`. CUDA's own limits let a config fit into two numbers."""
        grid, rest = self._database.numbers(
            table,
            grid="(gridX << 32) | (gridY << 16) | gridZ",
            rest="(blockX << 52) | (blockY << 41) | (blockZ << 34) | (registersPerThread << 24)"
            " | (staticSharedMemory + dynamicSharedMemory)",
        ).values()
        grids, rests = distinct(grid), distinct(rest)
        pair = np.searchsorted(grids, grid) * len(rests) + np.searchsorted(rests, rest)
        pairs = distinct(pair)
        limits.check(len(pairs), limits.NAMES, "ways to launch a kernel")
        for one, other in zip(
            grids[pairs // len(rests)].tolist(), rests[pairs % len(rests)].tolist(), strict=True
        ):
            sizes = (
                (one >> 32, one >> 16 & 0xFFFF, one & 0xFFFF),
                (other >> 52, other >> 41 & 2047, other >> 34 & 127),
            )
            self.configs.append(LaunchConfig(*sizes, other >> 24 & 1023, other & 0xFFFFFF, None))
        return np.searchsorted(pairs, pair)

    def _graphs(self) -> Rows:
        graph = self._database.optional(_CUPTI + "GRAPH_TRACE", "graphId", "graphExecId")
        return self._work("GRAPH_TRACE", Role.KERNEL, whole_graph_name, graph)

    def _copies(self) -> Rows:
        source, target = (self._database.optional(_CUPTI + "MEMCPY", name) for name in ("srcKind", "dstKind"))
        kinds = f"copyKind * 65536 + ifnull({source}, 255) * 256 + ifnull({target}, 255)"
        return self._work("MEMCPY", Role.COPY, _copy_name, kinds, "bytes")

    def _memsets(self) -> Rows:
        return self._work("MEMSET", Role.COPY, lambda _: "Memset (Device)", "0", "bytes")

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


def _copy_name(kinds: int) -> str:
    """As PyTorch's profiler spells it."""
    direction, source, target = kinds >> 16, _MEMORY.get(kinds >> 8 & 255), _MEMORY.get(kinds & 255)
    name = f"Memcpy {_DIRECTIONS.get(direction, '')}".strip()
    if direction in _MIGRATIONS:
        return f"{name} (Unified memory)"
    return f"{name} ({source} -> {target})" if source and target else name
