"""Loads the files, folders and pipes that the user named, in the background and in parallel."""

import os
import re
import signal
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import ProfileError
from ..loading import load_with_helpers
from ..model.profile import Profile, Run
from ..streams.stream import is_packed
from ..unreadable import is_uftrace_folder
from .forked import start_forked

if TYPE_CHECKING:
    from concurrent.futures import Future

STDIN = "-"
# Below this many bytes, starting processes takes longer than reading.
PARALLEL_BYTES = 8 << 20
_FORKED_BYTES = 100_000
_SHORT_LOAD_BYTES = 2 << 20
_MOST_PROCESSES = 8  # The machine is often shared with a training job.


class _CancelledError(Exception):
    pass


def files_in(path: str) -> list[str]:
    """The path itself, or a folder's files, with rank10 after rank9."""
    if not os.path.isdir(path) or is_uftrace_folder(path):
        return [path]
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [os.path.join(folder, name) for name in names if not name.startswith(".")]
    found = [file for file in found if os.path.isfile(file)]
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file)) or [path]


def _size(path: str) -> int:
    return os.path.getsize(path) if path != STDIN and os.path.isfile(path) else 0


def _processors() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, _MOST_PROCESSES)


_bytes_read: Any = None  # In a worker: the parent's count for each file, in shared memory.


def _load_in_worker(index: int, file: str, input_format: str | None, keep_events: bool) -> list[Profile]:
    return load_with_helpers(file, input_format, partial(_bytes_read.__setitem__, index), 1, keep_events)


def _start_worker(bytes_read: Any) -> None:
    """A worker leaves Ctrl+C to its parent, and never outlives it."""
    from multiprocessing import parent_process

    global _bytes_read
    _bytes_read = bytes_read

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Loader:
    """Starts at once. Read `runs` and `errors` after `finished` is set."""

    def __init__(
        self,
        paths: Sequence[str],
        input_format: str | None = None,
        stdin: int = 0,
        is_busy: bool = False,
        keep_events: bool = False,
    ) -> None:
        """With `is_busy`, this process has urgent work, and a long load holds back until `may_go_on` is set."""
        self.may_go_on = threading.Event()
        if not is_busy:
            self.may_go_on.set()
        self._files = [(argument, file) for argument, path in enumerate(paths) for file in files_in(path)]
        self._format, self._stdin, self._keep_events = input_format, stdin, keep_events
        self._sizes = [_size(file) for _, file in self._files]
        self._read: Any = [0] * len(self._files)
        self._cancelled = False
        self._futures: dict[int, Future[list[Profile]]] = {}
        self._forked: dict[int, Callable[[], list[Profile]]] = {}
        self.runs: list[Run] = []
        self.argument_of_run: list[int] = []
        self.errors: list[str] = []
        self.finished = threading.Event()
        on_disk = [index for index, size in enumerate(self._sizes) if size]
        if len(on_disk) > 1 and sum(self._sizes) >= PARALLEL_BYTES:
            self._submit(on_disk)
        elif is_busy and sum(self._sizes) < PARALLEL_BYTES and _processors() > 1:
            for index in [index for index in on_disk if self._sizes[index] >= _FORKED_BYTES][: _processors()]:
                if not is_packed(file := self._files[index][1]):  # That may unpack to any size.
                    self._forked[index] = start_forked(
                        partial(load_with_helpers, file, input_format, None, 1, keep_events)
                    )
        threading.Thread(target=self._collect, daemon=True).start()

    def _submit(self, indexes: list[int]) -> None:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        workers = min(len(indexes), _processors())
        try:
            context = multiprocessing.get_context("spawn")
            self._read = context.RawArray("q", len(self._files))
            pool = ProcessPoolExecutor(workers, context, _start_worker, (self._read,))
            self._futures = {
                i: pool.submit(_load_in_worker, i, self._files[i][1], self._format, self._keep_events)
                for i in indexes
            }
            pool.shutdown(wait=False)
        except (OSError, NotImplementedError):  # Some containers have no semaphores.
            self._futures = {}

    def progress(self) -> tuple[int, int]:
        """Bytes read, and bytes in all, or 0 where a pipe hides that."""
        return sum(self._read), sum(self._sizes) if all(self._sizes) else 0

    def cancel(self) -> None:
        self._cancelled = True
        if self._futures:
            import multiprocessing

            for worker in multiprocessing.active_children():
                worker.kill()

    def _collect(self) -> None:
        try:
            for index, (argument, file) in enumerate(self._files):
                name = "standard input" if file == STDIN else file
                try:
                    profiles = self._wait_for(index, file)
                    self.runs += [Run(profile, "stdin" if file == STDIN else file) for profile in profiles]
                    self.argument_of_run += [argument] * len(profiles)
                except ProfileError as error:
                    self.errors.append(f"{name}: {error}" if file == STDIN else str(error))
                except _CancelledError:
                    return
                except MemoryError:
                    self.errors.append(f"{name}: there is not enough memory to read it")
                except Exception as error:  # One file must not take the others down with it.
                    self.errors.append(f"{name}: could not be read ({type(error).__name__}: {error})")
        finally:
            self.finished.set()

    def _wait_for(self, index: int, file: str) -> list[Profile]:
        if index in self._futures:
            return self._futures[index].result()
        return self._forked[index]() if index in self._forked else self._load(index, file)

    def _load(self, index: int, file: str) -> list[Profile]:
        def note(count: int) -> None:
            self._read[index] = count
            # A parsing thread makes imports many times slower.
            if not self.may_go_on.is_set() and sum(self._read) > _SHORT_LOAD_BYTES:
                self.may_go_on.wait()
            if self._cancelled:
                raise _CancelledError

        if file != STDIN:
            return load_with_helpers(file, self._format, note, _processors(), self._keep_events)
        with open(self._stdin, "rb", buffering=0, closefd=False) as pipe:
            return load_with_helpers(pipe, self._format, note, 1, self._keep_events)
