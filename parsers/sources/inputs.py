"""Loads the files, folders and pipes that the user named, in the background and in parallel."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ...model.errors import ProfileError
from ...model.profile import Profile, Run
from ..cache.folder import RUNS, SUMMARY, CacheFolder
from ..loading import read_input
from ..streams.members import is_zip, natural_order
from ..streams.packing import packing_of
from ..streams.stream import Spread
from ..unreadable import is_uftrace_folder
from .shelf import InputFile, Reading, Summariser, cached_summaries, read_and_shelve, read_file
from .workers import Report, Task, Workers, can_fork, processors

STDIN = "-"
# Below this many bytes, starting processes takes longer than reading.
PARALLEL_BYTES = 8 << 20
# From this many bytes in three files or more, events are let go until they are asked for.
SHELVED_BYTES = 128 << 20
# A load that took this long is kept in the cache, but for its files that took less than a tenth of that.
SLOW_SECONDS = 0.3
_FORKED_BYTES = 100_000
_SHORT_LOAD_BYTES = 2 << 20
_USUAL_PACKING_RATIO = 10


class _CancelledError(Exception):
    pass


def files_in(path: str) -> list[str]:
    """The path itself, or a folder's files, with rank10 after rank9. nsys's export stands for its report."""
    if not os.path.isdir(path) or is_uftrace_folder(path):
        return [path]
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [os.path.join(folder, name) for name in names if not name.startswith(".")]
    exported = {file.removesuffix(".sqlite") + ".nsys-rep" for file in found if file.endswith(".sqlite")}
    found = [file for file in found if os.path.isfile(file) and file not in exported]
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
        cache: CacheFolder | None = None,
    ) -> None:
        """With `is_busy`, this process has urgent work, and a long load holds back until `may_go_on` is set.

        With a `summariser`, the events of many large files are shelved, and so are those in the `cache`.
        """
        self.may_go_on = threading.Event()
        if not is_busy:
            self.may_go_on.set()
        named = [(argument, file) for argument, path in enumerate(paths) for file in files_in(path)]
        self._arguments = [argument for argument, _ in named]
        self._files = [
            InputFile.at(file, input_format, keep_events, None if file == STDIN else cache) for _, file in named
        ]
        self._stdin, self._summariser = stdin, summariser
        self._sizes = [_size(file.path) for file in self._files]
        self._read = [0] * len(self._files)
        self._cancelled = False
        self._jobs: dict[int, Task[Reading]] = {}
        self._readings: list[Reading] = []
        self._seconds = 0.0
        self.runs: list[Run] = []
        self.argument_of_run: list[int] = []
        self.errors: list[str] = []
        self.finished = threading.Event()
        self._start_workers(is_busy)
        threading.Thread(target=self._collect, daemon=True).start()

    def _start_workers(self, is_busy: bool) -> None:
        sizes = [_likely_size(file.path, size) for file, size in zip(self._files, self._sizes, strict=True)]
        is_much = sum(map(bool, sizes)) > 2 and sum(sizes) >= SHELVED_BYTES
        self.shelves = self._summariser is not None and is_much
        for index, file in enumerate(self._files):
            if (self._summariser and file.has_cached(SUMMARY)) or (not self.shelves and file.has_cached(RUNS)):
                sizes[index] = 0
        on_disk = [index for index, size in enumerate(sizes) if size]
        self.is_long = sum(sizes) > _SHORT_LOAD_BYTES
        is_large = sum(sizes) >= PARALLEL_BYTES
        elsewhere = []
        if is_large and len(on_disk) > 1:
            elsewhere = on_disk
        elif not is_large and is_busy and can_fork() and processors() > 1:
            # Parsed beside the start-up. A packed file stays here, since it may unpack to any size.
            elsewhere = [index for index in on_disk if sizes[index] == self._sizes[index] >= _FORKED_BYTES]
        # Where this process reads, it takes a core too, and the workers get parts of its file.
        self._workers = Workers(processors()) if elsewhere else Workers(processors() - 1, depth=3)
        for index in elsewhere:
            self._jobs[index] = self._workers.submit(self._work(self._files[index]))
        if elsewhere:
            self._workers.start(len(elsewhere))
        elif is_large and can_fork():
            self._workers.start(processors())

    def _work(self, file: InputFile, spread: Spread | None = None) -> Callable[[Report], Reading]:
        if self.shelves and self._summariser and file.stamp:
            return partial(read_and_shelve, file, self._summariser)
        return partial(read_file, file, spread=spread)

    def progress(self) -> tuple[int, int]:
        """Bytes read, and bytes in all, or 0 where a pipe hides that."""
        elsewhere = sum(max(job.progress - self._read[index], 0) for index, job in self._jobs.items())
        return sum(self._read) + elsewhere, sum(self._sizes) if all(self._sizes) else 0

    def cancel(self) -> None:
        self._cancelled = True
        self._workers.close()

    def keep(self, summarise: Callable[[int], object] | None, at_any_cost: bool) -> None:
        """Store what was slow to read. `summarise` takes a place in `runs`.

        Unless `at_any_cost`, a trace's summary is left to the next time, when there is no parsing to wait for.
        """
        first = 0
        for reading in self._readings:
            if self._seconds >= SLOW_SECONDS and (reading.seconds or 0) >= SLOW_SECONDS / 10:
                reading.keep()
            runs = range(first, first := first + len(reading.profiles))
            is_due = at_any_cost or reading.seconds is None
            if summarise and self._summariser and is_due and reading.lacks_summary():
                reading.keep_summary(list(map(summarise, runs)), self._summariser)

    def _collect(self) -> None:
        started = time.monotonic()
        try:
            for index, (argument, file) in enumerate(zip(self._arguments, self._files, strict=True)):
                path = file.path
                name = "standard input" if path == STDIN else path
                try:
                    profiles = self._wait_for(index, file)
                    self.runs += [Run(profile, "stdin" if path == STDIN else path) for profile in profiles]
                    self.argument_of_run += [argument] * len(profiles)
                except ProfileError as error:
                    self.errors.append(f"{name}: {error}" if path == STDIN else str(error))
                except _CancelledError:
                    return
                except MemoryError:
                    self.errors.append(f"{name}: there is not enough memory to read it")
                except Exception as error:  # One file must not take the others down with it.
                    self.errors.append(f"{name}: could not be read ({type(error).__name__}: {error})")
        finally:
            self._seconds = time.monotonic() - started
            self._workers.close()
            self.finished.set()

    def _wait_for(self, index: int, file: InputFile) -> list[Profile]:
        def note(count: int) -> None:
            self._read[index] = count
            # A parsing thread makes imports many times slower.
            if not self.may_go_on.is_set() and sum(self._read) > _SHORT_LOAD_BYTES:
                self.may_go_on.wait()
            if self._cancelled:
                raise _CancelledError

        spread = self._workers.map if processors() > 1 else None
        reading = self._jobs[index].wait() if index in self._jobs else None
        if file.path == STDIN:
            with open(self._stdin, "rb", buffering=0, closefd=False) as pipe:
                reading = Reading(file, read_input(pipe, file.input_format, note, file.keep_events, spread), None)
        elif not reading and self._summariser:
            reading = cached_summaries(file, self._summariser)
        reading = reading or self._work(file, spread)(note)
        self._readings.append(reading)
        return reading.profiles
