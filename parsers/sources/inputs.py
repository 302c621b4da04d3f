"""Loads the files, folders and pipes that the user named, in the background and in parallel."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ...model.errors import ProfileError
from ...model.profile import Profile, Run
from ..loading import read_input
from ..streams.members import is_zip, natural_order
from ..streams.packing import packing_of
from ..unreadable import is_uftrace_folder
from .shelf import Summariser, read_and_shelve
from .workers import Task, Workers, can_fork, processors

STDIN = "-"
# Below this many bytes, starting processes takes longer than reading.
PARALLEL_BYTES = 8 << 20
# From this many bytes in three files or more, events are let go until they are asked for.
SHELVED_BYTES = 128 << 20
_FORKED_BYTES = 100_000
_SHORT_LOAD_BYTES = 2 << 20
_USUAL_PACKING_RATIO = 10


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
    return sorted(found, key=natural_order) or [path]


def _size(path: str) -> int:
    return os.path.getsize(path) if path != STDIN and os.path.isfile(path) else 0


def _likely_size(path: str, size: int) -> int:
    """Once unpacked."""
    if size:
        with suppress(OSError), open(path, "rb") as file:
            if packing_of(head := file.read(16)) or is_zip(head):
                return size * _USUAL_PACKING_RATIO
    return size


class Loader:
    """Starts at once. Read `runs` and `errors` after `finished` is set."""

    def __init__(
        self,
        paths: Sequence[str],
        input_format: str | None = None,
        stdin: int = 0,
        is_busy: bool = False,
        keep_events: bool = False,
        summariser: Summariser | None = None,
    ) -> None:
        """With `is_busy`, this process has urgent work, and a long load holds back until `may_go_on` is set.

        With a `summariser`, the events of many large files are shelved.
        """
        self.may_go_on = threading.Event()
        if not is_busy:
            self.may_go_on.set()
        self._files = [(argument, file) for argument, path in enumerate(paths) for file in files_in(path)]
        self._format, self._stdin, self._keep_events = input_format, stdin, keep_events
        self._sizes = [_size(file) for _, file in self._files]
        self._read = [0] * len(self._files)
        self._cancelled = False
        self._jobs: dict[int, Task[list[Profile]]] = {}
        self.runs: list[Run] = []
        self.argument_of_run: list[int] = []
        self.errors: list[str] = []
        self.finished = threading.Event()
        self._start_workers(is_busy, summariser)
        threading.Thread(target=self._collect, daemon=True).start()

    def _start_workers(self, is_busy: bool, summariser: Summariser | None) -> None:
        sizes = [_likely_size(file, size) for (_, file), size in zip(self._files, self._sizes, strict=True)]
        on_disk = [index for index, size in enumerate(sizes) if size]
        is_large = sum(sizes) >= PARALLEL_BYTES
        elsewhere = []
        if is_large and len(on_disk) > 1:
            elsewhere = on_disk
        elif not is_large and is_busy and can_fork() and processors() > 1:
            # Parsed beside the start-up. A packed file stays here, since it may unpack to any size.
            elsewhere = [index for index in on_disk if sizes[index] == self._sizes[index] >= _FORKED_BYTES]
        # Where this process reads, it takes a core too, and the workers get parts of its file.
        self._workers = Workers(processors()) if elsewhere else Workers(processors() - 1, depth=2)
        self._summariser = summariser if len(elsewhere) > 2 and sum(sizes) >= SHELVED_BYTES else None
        for index in elsewhere:
            file = self._files[index][1]
            if self._summariser:
                work = partial(read_and_shelve, file, self._format, self._summariser)
            else:
                work = partial(read_input, file, self._format, keep_events=self._keep_events)
            self._jobs[index] = self._workers.submit(work)
        if elsewhere:
            self._workers.start(len(elsewhere))
        elif is_large and can_fork():
            self._workers.start(processors())

    def progress(self) -> tuple[int, int]:
        """Bytes read, and bytes in all, or 0 where a pipe hides that."""
        elsewhere = sum(max(job.progress - self._read[index], 0) for index, job in self._jobs.items())
        return sum(self._read) + elsewhere, sum(self._sizes) if all(self._sizes) else 0

    def cancel(self) -> None:
        self._cancelled = True
        self._workers.close()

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
            self._workers.close()
            self.finished.set()

    def _wait_for(self, index: int, file: str) -> list[Profile]:
        profiles = self._jobs[index].wait() if index in self._jobs else None
        return self._load(index, file) if profiles is None else profiles

    def _load(self, index: int, file: str) -> list[Profile]:
        def note(count: int) -> None:
            self._read[index] = count
            # A parsing thread makes imports many times slower.
            if not self.may_go_on.is_set() and sum(self._read) > _SHORT_LOAD_BYTES:
                self.may_go_on.wait()
            if self._cancelled:
                raise _CancelledError

        if self._summariser and index in self._jobs:
            return self._jobs[index].work(note)
        spread = self._workers.map if processors() > 1 else None
        if file != STDIN:
            return read_input(file, self._format, note, self._keep_events, spread)
        with open(self._stdin, "rb", buffering=0, closefd=False) as pipe:
            return read_input(pipe, self._format, note, self._keep_events, spread)
