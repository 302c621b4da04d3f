"""Samples a running process for as long as it is watched."""

import os
import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress

from ..model.profile import Run
from ..parsers import load
from .command import named_inputs
from .destination import OutputFiles
from .errors import RecordingError
from .janitor import Janitor
from .refusals import is_running, refusal
from .sampler import Sampler, Sampling
from .stacks import collapsed, rounds

_SLICE_SECONDS = 1


def source_roots(pid: int) -> list[str]:
    """The way to the files of a process in another container."""
    with suppress(OSError):
        if not os.path.samefile(f"/proc/{pid}/ns/mnt", "/proc/self/ns/mnt"):
            return [f"/proc/{pid}/root"]
    return []


def inputs_of(pid: int) -> list[str]:
    """What its command line names, where the system tells."""
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return named_inputs(os.fsdecode(file.read()).split("\0"), os.readlink(f"/proc/{pid}/cwd"))
    return []


class Slices:
    """Adds up slices of sampling. Each one's samples share the time that it really took, so that none is lost
    while py-spy starts, or for want of a sample."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._counts: defaultdict[str, float] = defaultdict(float)
        self._latest: Counter[str] = Counter()
        self._duration = self._unshared = 0.0

    def add(self, counts: Counter[str], seconds: float) -> None:
        """The time of a slice without samples goes to those of the slice before, or else of the next."""
        self._duration += seconds
        self._unshared += seconds
        self._latest = counts or self._latest
        if self._latest:
            weight, self._unshared = self._unshared * self._rate / rounds(self._latest), 0.0
            for stack, count in self._latest.items():
                self._counts[stack] += count * weight

    def as_collapsed(self) -> bytes | None:
        return collapsed(self._counts, self._rate, self._duration) if self._counts else None


class Attachment:
    """A feed of everything sampled since the start, pauses left out.

    py-spy writes only as it ends, so a new one takes over each second. It only reads memory, so nothing can
    leave the process stopped.
    """

    def __init__(self, pid: int, rate: int) -> None:
        """Raises RecordingError, with the cause and the remedy, where the process cannot be read."""
        self.pid, self._sampling, self.title = pid, Sampling(rate, pauses=False), f"process {pid}"
        self._lock = threading.Lock()  # The browser polls from a thread that outlives it.
        self.is_paused = self.has_ended = self._is_detached = False
        self._slices = Slices(rate)
        self._stopping: deque[tuple[Sampler, float]] = deque()  # with the seconds of its slice
        if not is_running(pid):
            raise RecordingError(refusal(pid, ""))
        self._janitor = Janitor()
        sampler = Sampler(pid, self._sampling, self._janitor)
        while not sampler.has_ended and not sampler.has_begun:
            time.sleep(0.01)
        if not sampler.has_begun:
            why = refusal(pid, sampler.log)
            sampler.finish()
            self._janitor.close()
            raise RecordingError(why)
        self._sampler: Sampler | None = sampler
        self._since = time.monotonic()

    def poll(self) -> list[Run]:
        with self._lock:
            if self.has_ended:
                return []
            self.has_ended = not is_running(self.pid)
            is_wanted = not (self.has_ended or self.is_paused)
            if sampler := self._sampler:
                is_due = sampler.has_begun and time.monotonic() > self._since + _SLICE_SECONDS
                if is_due or sampler.has_ended or not is_wanted:
                    self._end_slice()
            else:
                self._since = time.monotonic()
            if is_wanted and not self._sampler:
                self._sampler = Sampler(self.pid, self._sampling, self._janitor)
            stacks = self._slices.as_collapsed() if self._collect() or self.has_ended else None
        return [Run(profile, self.title) for profile in load(stacks)] if stacks else []

    def _end_slice(self) -> None:
        if self._sampler:
            now = time.monotonic()
            self._sampler.stop()
            self._stopping.append((self._sampler, now - self._since))
            self._sampler, self._since = None, now

    def _collect(self) -> bool:
        """Returns whether there was a slice to take. It waits for py-spy only at the end."""
        waiting = len(self._stopping)
        while self._stopping and (self.has_ended or self._stopping[0][0].has_ended):
            sampler, seconds = self._stopping.popleft()
            counts = sampler.finish()
            if sampler.has_begun:  # If not, there was no Python to see.
                self._slices.add(counts, seconds)
        return len(self._stopping) < waiting

    def detach(self, destination: OutputFiles) -> None:
        """Stop, and save the samples if there are any. A second call only waits for the first."""
        with self._lock:
            if self._is_detached:
                return
            self.has_ended = self._is_detached = True
            self._end_slice()
            self._collect()
            if stacks := self._slices.as_collapsed():
                destination.save(stacks, ".collapsed")
            self._janitor.close()
