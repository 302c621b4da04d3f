"""What an export says of the machine and of the capture. It can list every process, so only some is asked for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .database import Database, text_of
from .tables import ID_BITS, ID_MASK

_NO_CUDA = re.compile(r"No CUDA events collected|CUDA (?:injection|profiling) initialization failed")
_TOO_OLD = re.compile(r"driver version.{0,80}is not supported")
_LOST = re.compile(r"(?i)(?:CUDA|CUPTI).{0,80}\b(?:dropped|were lost)|(?:dropped|lost) .{0,40}(?:CUDA|CUPTI)")


class Target:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.epoch: int = next((time for (time,) in self._rows("TARGET_INFO_SESSION_START_TIME", "utcEpochNs")), 0)
        self._threads: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for thread, name in self._rows("ThreadNames", "globalTid", "nameId"):
            self._threads[thread >> ID_BITS][thread & ID_MASK] = name
        self._programs = dict(self._rows("PROCESSES", "globalPid", text="name"))
        self._models = dict(self._rows("TARGET_INFO_GPU", "id", text="name"))
        self._by_ordinal: dict[int, int] = dict(self._rows("TARGET_INFO_GPU", "cuDevice", "id"))
        mapped = self._rows("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId")
        self._by_process: dict[tuple[int, int], int] = {(pid, ordinal): gpu for pid, ordinal, gpu in mapped}
        said = [text for severity, text in self._rows("DIAGNOSTIC_EVENT", "severity", text="text") if severity > 1]
        # Any helper process brings the first of these, so it means something only where no CUDA event came.
        self.saw_no_cuda, self.is_too_old, self.lost_events = (
            any(pattern.search(text) for text in said) for pattern in (_NO_CUDA, _TOO_OLD, _LOST)
        )

    def _rows(self, table: str, *numbers: str, text: str = "") -> Iterator[tuple[Any, ...]]:
        """A version that lacks one of the columns has no rows."""
        columns = (*numbers, text) if text else numbers
        if self._database.has(table, *columns):
            for row in self._database.rows(table, ", ".join(columns)):
                if all(isinstance(value, int) for value in row[: len(numbers)]):
                    yield (*row[:-1], text_of(row[-1])) if text else row

    @staticmethod
    def pid(process: int) -> str:
        return str(process & ID_MASK)

    def program(self, process: int) -> str:
        """Without its folder or its arguments."""
        name: str = self._programs.get(process << ID_BITS, "")
        return name.partition(" ")[0].replace("\\", "/").rpartition("/")[2]

    def thread_names(self, process: int) -> dict[int, str]:
        return {thread: self._database.string(name) for thread, name in self._threads[process].items()}

    def gpu(self, process: int, ordinal: int) -> int:
        """The machine's number for a device. Each process has its own."""
        return self._by_process.get((process & ID_MASK, ordinal), self._by_ordinal.get(ordinal, ordinal))

    def model(self, gpu: int) -> str:
        name: str = self._models.get(gpu, "")
        return name
