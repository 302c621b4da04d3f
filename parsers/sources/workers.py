"""The one way to use other processes. They only ever save time: what a worker fails to do, its caller does."""

import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any, Generic, NoReturn, TypeVar

import numpy as np

from ...model import limits
from ...model.errors import ProfileError

Item = TypeVar("Item")
Result = TypeVar("Result")
Report = Callable[[int], None]

_MOST_PROCESSES = 8  # The machine is often shared with a training job.
_WORTH_A_RESTART = 50  # items of a `map`
_READY, _PROGRESS, _RESULT, _ERROR = range(4)


def processors() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MOST_PROCESSES)


def can_fork() -> bool:
    """A copy of this process starts in a millisecond, with everything imported. A new one takes 0.2 s."""
    return sys.platform == "linux" and threading.active_count() == 1


class Task(Generic[Result]):
    """Work for another process. It is given a function to `report` its progress to, and never returns None."""

    def __init__(self, work: Callable[[Report], Result]) -> None:
        self.work = work
        self.progress = 0
        self.result: Result | None = None
        self.error: ProfileError | None = None
        self.ended = threading.Event()

    def wait(self) -> Result | None:
        """None if the job was lost, as when its worker was killed or none could start."""
        self.ended.wait()
        if self.error:
            raise self.error
        return self.result


class Workers:
    """Up to `most` processes that take jobs in order, each holding `depth` at a time. `close` ends them.

    A worker leaves Ctrl+C to its parent, and never outlives it.
    """

    def __init__(self, most: int, depth: int = 1) -> None:
        self._most, self._depth = most, depth
        self._started: list[_Worker] = []
        self._waiting: deque[Task[Any]] = deque()
        self._lock = threading.RLock()

    def submit(self, work: Callable[[Report], Result]) -> Task[Result]:
        """The job waits for `start`, if there is no worker yet."""
        job = Task(work)
        with self._lock:
            self._waiting.append(job)
            self._hand_out()
        return job

    def start(self, count: int) -> None:
        """Add workers. Call it before any thread is started, where that is possible: see `can_fork`."""
        with self._lock:
            first = len(self._started)
            try:
                for _ in range(min(count, self._most - first)):
                    self._started.append(_fork(self._started) if can_fork() else _spawn())
            except OSError:
                self._most = len(self._started)
            self._hand_out()
            for worker in self._started[first:]:
                threading.Thread(target=worker.send, daemon=True).start()
                threading.Thread(target=self._receive, args=(worker,), daemon=True).start()
            self._give_up_if_alone()

    def close(self) -> None:
        with self._lock:
            self._most = 0
            self._kill()

    def _kill(self) -> None:
        for worker in self._started:
            if not worker.is_gone:
                with suppress(ProcessLookupError):
                    os.kill(worker.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def _dismiss_if_idle(self) -> None:
        """Their memory is free then for what is made of their results. A later `map` starts others."""
        with self._lock:
            if not self._waiting and not any(worker.jobs for worker in self._started):
                self._kill()
                self._started = []

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order, with few items held at a time. This process works too, rather than wait."""
        window: deque[Task[Result]] = deque()
        count = 0
        remaining = (self.submit(partial(_call, function, item)) for item in items)
        try:
            while True:
                while len(window) < len(self._started) * self._depth + 2 and (job := next(remaining, None)):
                    window.append(job)
                if not window:
                    return
                if not window[0].ended.is_set() and (spare := self._take_back(window)):
                    self.start(1)
                    spare.result = spare.work(_ignore)
                    spare.ended.set()
                else:
                    job, count = window.popleft(), count + 1
                    result = job.wait()
                    yield job.work(_ignore) if result is None else result
        finally:
            while self._take_back(window):
                pass
            if count >= _WORTH_A_RESTART:
                self._dismiss_if_idle()

    def _take_back(self, jobs: Iterable[Task[Result]]) -> Task[Result] | None:
        with self._lock:
            if job := next((job for job in jobs if job in self._waiting), None):
                self._waiting.remove(job)
            return job

    def _hand_out(self) -> None:
        ready = [worker for worker in self._started if worker.is_ready and not worker.is_gone]
        for held in range(self._depth):
            for worker in ready:
                if self._waiting and len(worker.jobs) == held:
                    worker.jobs.append(self._waiting.popleft())
                    worker.outbox.put(worker.jobs[-1].work)

    def _give_up_if_alone(self) -> None:
        while self._waiting and all(worker.is_gone for worker in self._started):
            self._waiting.popleft().ended.set()

    def _receive(self, worker: "_Worker") -> None:
        # These are our own worker's messages. No input is ever unpickled.
        with suppress(Exception), worker.results:  # However they break off, the worker is of no more use.
            while True:
                self._on_message(worker, *pickle.load(worker.results))
        with self._lock:
            worker.is_gone = True
            worker.outbox.put(None)
            while worker.jobs:
                worker.jobs.popleft().ended.set()
            self._give_up_if_alone()
        with suppress(ChildProcessError):
            worker.reap()

    def _on_message(self, worker: "_Worker", kind: int, value: Any) -> None:
        with self._lock:
            if kind == _READY:
                worker.is_ready = True
            elif kind == _PROGRESS:
                worker.jobs[0].progress = value
            else:
                job = worker.jobs.popleft()
                job.result, job.error = (value, None) if kind == _RESULT else (None, value)
                job.ended.set()
            self._hand_out()


def _call(function: Callable[[Item], Result], item: Item, report: Report) -> Result:
    return function(item)


def _ignore(progress: int) -> None:
    pass


class _Worker:
    """The parent's end of one process."""

    def __init__(self, pid: int, orders: IO[bytes], results: IO[bytes], reap: Callable[[], object]) -> None:
        self.pid, self.orders, self.results, self.reap = pid, orders, results, reap
        self.is_ready = self.is_gone = False
        self.jobs: deque[Task[Any]] = deque()
        self.outbox: SimpleQueue[Callable[[Report], Any] | None] = SimpleQueue()
        if sys.platform == "linux":  # With room for whole messages, neither side waits for the other.
            import fcntl

            for pipe in (orders, results):
                with suppress(OSError):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, limits.MIB)

    def send(self) -> None:
        with suppress(OSError), self.orders:
            for work in iter(self.outbox.get, None):
                _write(work, self.orders)


def _write(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _fork(others: list[_Worker]) -> _Worker:
    (read_orders, write_orders), (read_results, write_results) = os.pipe(), os.pipe()
    # Blocked from before the fork, and in the copy for good, Ctrl+C finds no moment to raise in it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        if not (pid := os.fork()):
            try:
                # A worker sees its parent go only if no other holds the parent's end of its pipe.
                for descriptor in (write_orders, read_results, *(other.orders.fileno() for other in others)):
                    os.close(descriptor)
                serve(read_orders, write_results)
            finally:
                os._exit(1)
    finally:
        os.close(read_orders)
        os.close(write_results)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    worker = _Worker(pid, os.fdopen(write_orders, "wb"), os.fdopen(read_results, "rb"), lambda: os.waitpid(pid, 0))
    worker.is_ready = True
    return worker


def _spawn() -> _Worker:
    from subprocess import DEVNULL, PIPE, Popen

    # The working folder is taken off the path: it may hold anyone's numpy.py.
    code = f"import sys; sys.path[:] = {[p for p in sys.path if p]!r}; from {__name__} import serve; serve(0, 1)"
    process = Popen([sys.executable, "-c", code], stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True)
    assert process.stdin and process.stdout
    return _Worker(process.pid, process.stdin, process.stdout, process.wait)


def serve(orders: int, results: int) -> NoReturn:
    """A worker's whole life. Its orders end when its parent is gone."""
    inbox: SimpleQueue[Callable[[Report], Any]] = SimpleQueue()

    def listen() -> None:
        try:
            with open(orders, "rb") as pipe:
                while True:
                    inbox.put(pickle.load(pipe))
        finally:
            os._exit(1)

    sys.setswitchinterval(0.0005)  # The next job should arrive while this one is worked on.
    threading.Thread(target=listen, daemon=True).start()
    with open(results, "wb") as pipe, np.errstate(all="ignore"):
        _write((_READY, None), pipe)
        while True:
            try:
                _write((_RESULT, inbox.get()(lambda done: _write((_PROGRESS, done), pipe))), pipe)
            except ProfileError as error:  # Any other ends the worker, and shows when its caller tries.
                _write((_ERROR, error), pipe)
