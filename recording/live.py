"""Samples a running process for as long as it is watched."""

import os
import threading
import time
from collections import Counter
from contextlib import suppress

from ..model.profile import Run
from ..parsers import load
from .destination import OutputFiles
from .errors import RecordingError
from .refusals import is_running, refusal
from .sampler import Sampler, Sampling
from .stacks import collapsed

_SLICE_SECONDS = 1


def source_roots(pid: int) -> list[str]:
    """The way to the files of a process in another container."""
    with suppress(OSError):
        if not os.path.samefile(f"/proc/{pid}/ns/mnt", "/proc/self/ns/mnt"):
            return [f"/proc/{pid}/root"]
    return []


class Attachment:
    """A feed of everything sampled since the start, pauses left out.

    py-spy writes only as it ends, so it is run a second at a time. That also means that none stays behind
    if profwalk is killed. It only reads memory, so nothing can leave the process stopped.
    """

    def __init__(self, pid: int, rate: int) -> None:
        """Raises RecordingError, with the cause and the remedy, where the process cannot be read."""
        self.pid, self._sampling, self.title = pid, Sampling(rate, pauses=False), f"process {pid}"
        self._lock = threading.Lock()  # The browser polls from a thread that outlives it.
        self.is_paused = self.has_ended = False
        self._counts: Counter[str] = Counter()
        self._sampler: Sampler | None = None
        if not is_running(pid):
            raise RecordingError(refusal(pid, ""))
        sampler = self._sampler = Sampler(pid, self._sampling, _SLICE_SECONDS)
        while not sampler.has_ended and not sampler.has_begun:
            time.sleep(0.01)
        if not sampler.has_begun:
            why = refusal(pid, sampler.log)
            sampler.finish()
            raise RecordingError(why)

    def poll(self) -> list[Run]:
        with self._lock:
            if self.has_ended or self.is_paused or (self._sampler and not self._sampler.has_ended):
                return []
            has_grown = self._collect()
            self.has_ended = not is_running(self.pid)
            if not self.has_ended:
                self._sampler = Sampler(self.pid, self._sampling, _SLICE_SECONDS)
            if not self._counts or not (has_grown or self.has_ended):
                return []
            stacks = collapsed(self._counts, self._sampling.rate)
        return [Run(profile, self.title) for profile in load(stacks)]

    def _collect(self) -> bool:
        sampler, self._sampler = self._sampler, None
        counts = sampler.finish() if sampler else Counter()
        self._counts.update(counts)
        return bool(counts)

    def detach(self, destination: OutputFiles) -> None:
        """Stop, and save the samples if there are any."""
        with self._lock:
            self.has_ended = True
            self._collect()
        if self._counts:
            destination.save(collapsed(self._counts, self._sampling.rate), ".collapsed")
