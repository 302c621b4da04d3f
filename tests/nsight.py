"""Builds small databases in the layout of Nsight Systems' export. Times are in milliseconds."""

import sqlite3
from collections import Counter
from contextlib import closing

SECRET = "TOKEN=never-show-this"
GEMM, FILL = "ampere_sgemm_128x64_tn", "void at::native::vectorized_elementwise_kernel<FillFunctor<float>>(int)"
_WORK = "start, end, deviceId, streamId, globalPid, correlationId"
_CONFIG = (
    "gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread, staticSharedMemory, dynamicSharedMemory"
)
_K = "CUPTI_ACTIVITY_KIND_"
COLUMNS = {
    _K + "KERNEL": f"{_WORK}, demangledName, {_CONFIG}",
    _K + "MEMCPY": f"{_WORK}, bytes, copyKind, srcKind, dstKind",
    _K + "GRAPH_TRACE": f"{_WORK}, graphId",
    _K + "RUNTIME": "start, end, globalTid, correlationId, nameId",
    "NVTX_EVENTS": "start, end, eventType, globalTid, text, textId, domainId, jsonText",
    "OSRT_API": "start, end, globalTid, nameId",
    "PROFILER_OVERHEAD": "start, end, globalTid, nameId",
    "COMPOSITE_EVENTS": "id, start, globalTid, cpuCycles",
    "SAMPLING_CALLCHAINS": "id, stackDepth, symbol, module, unresolved",
    "ThreadNames": "globalTid, nameId",
    "DIAGNOSTIC_EVENT": "severity, text",
    "TARGET_INFO_CUDA_DEVICE": "pid, cudaId, gpuId",
}


def _ns(*times):
    return [None if time is None else round(time * 1e6) for time in times]


class Capture:
    """`pid` and `device` are those of the events that are added next. A process's first thread has its id."""

    def __init__(self):
        self.pid, self.device = 100, 0
        self.tables, self._strings, self._links = {}, {SECRET: 0}, Counter()

    def add(self, table, *row):
        self.tables.setdefault(table, []).append(row)

    def string(self, text):
        return self._strings.setdefault(text, len(self._strings))

    def _id(self, thread=None):
        return 1 << 48 | self.pid << 24 | (self.pid if thread is None else thread)

    def call(self, name, start, end, thread=None, link=None):
        self._links[self.pid] += 1
        link = link or self._links[self.pid]
        self.add(_K + "RUNTIME", *_ns(start, end), self._id(thread), link, self.string(name))
        return link

    def _work(self, table, call, start, end, launched, thread, *rest):
        launched = start - 0.01 if launched is None else launched
        link = self.call(call, launched, launched + 0.005, thread) if call else 0
        self.add(_K + table, *_ns(start, end), self.device, 7, self._id(0), link, *rest)

    def kernel(self, name, start, end, launched=None, thread=None, blocks=512):
        config = blocks, 2, 1, 128, 1, 1, 32, 1024, 2048
        self._work("KERNEL", "cudaLaunchKernel_v7000", start, end, launched, thread, self.string(name), *config)

    def graph(self, start, end):
        self._work("GRAPH_TRACE", "cudaGraphLaunch_v10000", start, end, None, None, 4)

    def copy(self, start, end, kinds=(1, 0, 2)):
        call = "cudaMemcpyAsync_v3020" if kinds[0] < 11 else None
        self._work("MEMCPY", call, start, end, None, None, 4096, *kinds)

    def range(self, name, start, end, thread=None, kind=59, domain=0, payload=None, is_registered=False):
        names = (None, self.string(name)) if is_registered else (name, None)
        self.add("NVTX_EVENTS", *_ns(start, end), kind, self._id(thread), *names, domain, payload)

    def system(self, name, start, end, thread=None, table="OSRT_API"):
        self.add(table, *_ns(start, end), self._id(thread), self.string(name))

    def name_thread(self, thread, name):
        self.add("ThreadNames", self._id(thread), self.string(name))

    def sample(self, time, *stack, thread=None, cycles=1):
        """The stack is given from its root."""
        number = len(self.tables.get("COMPOSITE_EVENTS", ()))
        self.add("COMPOSITE_EVENTS", number, *_ns(time), self._id(thread), cycles)
        for depth, name in enumerate(reversed(stack)):
            symbol, module = self.string(name), self.string("/usr/lib/libwork.so")
            self.add("SAMPLING_CALLCHAINS", number, depth, symbol, module, name.startswith("0x"))

    def save(self, path, *statements):
        """Rows are written backwards, since an export has them in no order."""
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
            database.executemany("INSERT INTO StringIds (value, id) VALUES (?, ?)", self._strings.items())
            for table, rows in self.tables.items():
                database.execute(f"CREATE TABLE {table} ({COLUMNS[table]})")
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows[::-1])
            for statement in statements:
                database.execute(statement)
        return path


def training(steps=5, kernel=9.0, name="step {}", start=1000):
    """A second of set-up, and then steps that each run one kernel and last a millisecond longer."""
    capture = Capture()
    capture.call("cudaMalloc_v3020", 0, 200)
    capture.copy(300, 600)
    capture.kernel(FILL, 700, 700.01)
    for step in range(steps):
        begins = start + step * (kernel + 1)
        if name:
            capture.range(name.format(step + 10), begins, begins + kernel + 1)
        capture.kernel(FILL, begins + 0.1, begins + 0.11)
        capture.kernel(GEMM, begins + 0.2, begins + 0.2 + kernel)
    return capture
