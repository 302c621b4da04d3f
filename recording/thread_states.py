"""Asks Linux, many times a second, what each thread of a process and its descendants is doing.

py-spy's stacks cannot tell a line that computes from one that waits. The system call in which a thread is
blocked can. Nothing here stops or touches the program.
"""

import os
import platform
import random
import threading
import time
from contextlib import suppress

from ..model.thread_states import ThreadState

_READ, _SELECT = -1, -2  # System calls whose arguments say what they wait for.
# By machine, the numbers of the calls for each kind of waiting. What blocks in any other is taken for the disk.
_SYSTEM_CALLS = {
    "x86_64": {
        ThreadState.LOCK: (202, 65, 220, 449, 455),
        ThreadState.SLEEP: (34, 35, 128, 130, 230),
        ThreadState.CHILD: (56, 57, 58, 61, 247, 435),
        ThreadState.NETWORK: (7, 42, 43, 44, 45, 46, 47, 232, 271, 281, 288, 299, 307, 441),
        ThreadState.COMPUTING: (9, 10, 11, 12, 24, 25, 28, 60, 231),  # They wait only for the memory map.
        _READ: (0, 1, 19, 20),
        _SELECT: (23, 270),
    },
    "aarch64": {
        ThreadState.LOCK: (98, 192, 193, 449, 455),
        ThreadState.SLEEP: (101, 115, 133, 137),
        ThreadState.CHILD: (95, 220, 260, 435),
        ThreadState.NETWORK: (22, 73, 202, 203, 206, 207, 211, 212, 242, 243, 269, 441),
        ThreadState.COMPUTING: (93, 94, 124, 214, 215, 216, 222, 226, 233),
        _READ: (63, 64, 65, 66),
        _SELECT: (72,),
    },
}
_WAITS = {call: wait for wait, calls in _SYSTEM_CALLS.get(platform.machine(), {}).items() for call in calls}
_RESTARTED = {"x86_64": 219, "aarch64": 128}.get(platform.machine())  # A timed wait goes on so after a pause.
_PRIVATE_FUTEX = 128
_DESCRIPTORS = (
    ("socket:", ThreadState.NETWORK),
    ("pipe:", ThreadState.PIPE),
    (("/dev/pts", "/dev/tty"), ThreadState.TERMINAL),
)
_LARGEST_BSS = 1 << 19  # bytes; Python's own has about half of this
_LEAST_USE = 0.03  # of a core. A thread that is ready to run and uses less was only woken, as py-spy's pause does.
_PROGRESS = 300_000  # nanoseconds on a core, which is more than a pause costs a sleeping thread
_LARGEST_LOAD = 0.1  # of a core, for the asking itself
_SECONDS_BETWEEN_SEARCHES = 0.03


def can_list_threads() -> bool:
    return os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def _read(path: str) -> bytes:
    """Empty where the thread has ended, or the system does not tell."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 1 << 16)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


class _Interpreter:
    """The GIL lies in Python's static data, whereas a program's locks are allocated."""

    def __init__(self, pid: int) -> None:
        self._pid, self._read_at = pid, -1.0
        self._data: list[range] = []

    def holds(self, address: int) -> bool:
        if not any(address in each for each in self._data) and time.monotonic() > self._read_at + 1:
            with suppress(OSError):  # It is read again now and then, since the process may replace itself.
                self._read_at, self._data = time.monotonic(), self._static_data()
        return any(address in each for each in self._data)

    def _static_data(self) -> list[range]:
        program, found = os.readlink(f"/proc/{self._pid}/exe"), []
        with open(f"/proc/{self._pid}/maps", errors="surrogateescape") as maps:
            for line in maps:
                addresses, mode, *_, path = line.rstrip("\n").split(" ", 5)
                start, end = (int(each, 16) for each in addresses.split("-"))
                if "w" in mode and (path.strip() == program or "/libpython" in path):
                    found.append(range(start, end))
                elif found and not path.strip() and start == found[-1].stop:
                    found.append(range(start, min(end, start + _LARGEST_BSS)))
        return found


class ThreadHistory:
    """When one thread's state changed. A state is repeated where the thread ran between two looks at it."""

    def __init__(self, pid: int, tid: int, interpreter: _Interpreter, now: float) -> None:
        self.pid, self.tid, self._interpreter = pid, tid, interpreter
        self.changes: list[tuple[float, int]] = [(now, ThreadState.UNKNOWN)]
        self.born, self.ended = now, float("inf")
        self.stack_pointer, self.worked_at = 0, now
        self.on_core = self.queued = 0  # nanoseconds of computing: on a core, and in the queue for one
        self._folder, self._schedule = f"/proc/{pid}/task/{tid}/", b""
        self._used = self._queued = self._used_before_running = 0

    def look(self, now: float, is_paused: bool) -> None:
        """`is_paused` says whether a py-spy pauses the process, which wakes every thread."""
        schedule, (since, before) = _read(f"{self._folder}schedstat"), self.changes[-1]
        used, queued = map(int, schedule.split()[:2] or (0, 0))
        if used and schedule == self._schedule:  # It has not been on a core.
            return
        state = self._state(before)
        if before == ThreadState.UNKNOWN and len(self.changes) == 1:
            self.changes[0] = since, state
        elif state != before:
            was_woken = used and used - self._used_before_running < _LEAST_USE * (now - since) * 1e9
            if before == ThreadState.COMPUTING and was_woken and len(self.changes) > 1:
                before = self.changes[-2][1]
                self.changes.pop()
            if state != before:
                self.changes.append((now, state))
            self._used_before_running = self._used
        elif state > ThreadState.SLEEP and used - self._used > _PROGRESS * is_paused:
            self.changes.append((now, state))
        if not self._used or used - self._used > _PROGRESS:
            self.worked_at = now
        if self._used and ThreadState.COMPUTING in (before, state):
            self.on_core += used - self._used
            self.queued += queued - self._queued
        self._schedule, self._used, self._queued = schedule, used, queued

    def _state(self, before: int) -> int:
        words = _read(f"{self._folder}syscall").split()
        if not words or not _WAITS:
            return before
        if len(words) < 9:  # It runs, or waits for a page of memory.
            return ThreadState.COMPUTING
        number, first, self.stack_pointer = int(words[0]), int(words[1], 16), int(words[7], 16)
        state = _WAITS.get(number, ThreadState.DISK)
        if number == _RESTARTED:  # It keeps its arguments: a futex's second is an operation, and poll's a count.
            state = ThreadState.LOCK if int(words[2], 16) & _PRIVATE_FUTEX else ThreadState.NETWORK
        if state == _READ:
            state = self._descriptor_state(first)
        elif state == _SELECT:
            state = (
                ThreadState.NETWORK if first else ThreadState.SLEEP
            )  # Before 3.11, `time.sleep` selects among none.
        elif state == ThreadState.LOCK and self._interpreter.holds(first):
            state = ThreadState.GIL
        if state == ThreadState.DISK and _read(f"{self._folder}stat").rpartition(b") ")[2][:1] not in b"DS":
            return ThreadState.COMPUTING  # py-spy has paused it on its way out of a call that did not block.
        return state

    def _descriptor_state(self, descriptor: int) -> int:
        with suppress(OSError):
            target = os.readlink(f"/proc/{self.pid}/fd/{descriptor}")
            return next((state for start, state in _DESCRIPTORS if target.startswith(start)), ThreadState.DISK)
        return ThreadState.DISK


class StateWatcher:
    """A thread of profwalk's that keeps looking, until it is closed."""

    def __init__(self, pid: int, rate: int) -> None:
        self.histories: list[ThreadHistory] = []
        self.is_paused = True
        self._interval = 1 / min(max(rate, 20), 200)
        self._processes = {pid: _Interpreter(pid)}
        self._living: dict[int, ThreadHistory] = {}
        self._searched_at = 0.0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    @property
    def thread_count(self) -> int:
        return len(self._living)

    @property
    def worked_at(self) -> float:
        """When any of the threads last did."""
        return max((each.worked_at for each in self._living.values()), default=time.monotonic())

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _watch(self) -> None:
        while True:
            before = time.thread_time()
            self._look(time.monotonic())
            pause = max(self._interval, (time.thread_time() - before) / _LARGEST_LOAD)
            if self._closed.wait(pause * random.uniform(0.5, 1.5)):  # Even steps could fall in with the program's.
                return

    def _look(self, now: float) -> None:
        living = {}
        for pid, interpreter in list(self._processes.items()):
            try:
                tids = [int(name) for name in os.listdir(f"/proc/{pid}/task")]
            except OSError:
                tids = []
            if not tids or (len(tids) == 1 and _read(f"/proc/{pid}/statm")[:2] in (b"", b"0 ")):  # It has ended.
                del self._processes[pid]
                continue
            for tid in tids:
                living[tid] = self._living.get(tid) or ThreadHistory(pid, tid, interpreter, now)
                living[tid].look(now, self.is_paused)
                if tid not in self._living:
                    self.histories.append(living[tid])
        for tid in self._living.keys() - living.keys():
            self._living[tid].ended = now
        self._living = living
        if now > self._searched_at + _SECONDS_BETWEEN_SEARCHES:
            self._searched_at = now
            for each in living.values():
                for child in map(int, _read(f"/proc/{each.pid}/task/{each.tid}/children").split()):
                    self._processes.setdefault(child, _Interpreter(child))
