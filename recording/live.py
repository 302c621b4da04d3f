"""Samples a running process for as long as it is watched."""

import os
import threading
import time
from contextlib import suppress

from ..model.profile import Run
from ..parsers.loading import read_input
from .command import named_inputs
from .destination import OutputFiles
from .errors import RecordingError
from .janitor import Janitor
from .observer import CUT_SHORT, Observer
from .refusals import is_running, refusal
from .sampled import SampledProgram
from .sampler import Sampling
from .stacks import StackTable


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


class Attachment:
    """A feed of everything sampled since the start, pauses left out.

    It only reads memory, so nothing can leave the process stopped.
    """

    def __init__(self, pid: int, rate: int, is_shown: bool) -> None:
        """Raises RecordingError, with the cause and the remedy, where the process cannot be read."""
        self.pid, self._sampling, self.title = pid, Sampling(rate, pauses=False), f"process {pid}"
        self._lock = threading.Lock()  # The browser polls from a thread that outlives it.
        self.is_paused = self.has_ended = self._is_detached = False
        self._is_shown, self._table = is_shown, StackTable()
        if not is_running(pid):
            raise RecordingError(refusal(pid, ""))
        self._janitor = Janitor()
        self._finished: list[Observer] = []
        self._observer: Observer | None = (observer := self._new_observer())
        while not observer.has_ended and not observer.has_begun:
            time.sleep(0.01)
        if not observer.has_begun:
            why = refusal(pid, observer.log)
            observer.finish()
            self._janitor.close()
            raise RecordingError(why)

    def _new_observer(self) -> Observer:
        return Observer(self.pid, self._sampling, self._table, self._janitor, self._is_shown)

    def poll(self) -> list[Run]:
        with self._lock:
            if self.has_ended:
                return []
            self.has_ended = not is_running(self.pid)
            is_wanted = not (self.has_ended or self.is_paused)
            has_grown = self.has_ended or bool(self._observer and self._observer.serve())
            if self._observer and (self._observer.has_ended or not is_wanted):
                self._finish()
                has_grown = True
            if is_wanted and not self._observer:
                self._observer = self._new_observer()
            program = self._program() if has_grown and self._is_shown else None
            recording = program and program.as_speedscope()
        return (
            [Run(profile, self.title) for profile in read_input(recording, keep_events=True)] if recording else []
        )

    def _finish(self) -> None:
        if self._observer:
            self._observer.finish()
            self._finished += [self._observer] * self._observer.has_begun
            self._observer = None

    def _program(self) -> SampledProgram | None:
        program = SampledProgram(self._sampling.rate, self._table)
        program.was_running = is_running(self.pid)
        for observer in filter(None, [*self._finished, self._observer]):
            program.add(observer)
            program.duration += observer.seconds
            program.warnings = [f"{CUT_SHORT}."] if observer.is_cut_short else program.warnings
        return program if program.tracks else None

    def detach(self, destination: OutputFiles) -> None:
        """Stop, and save the samples if there are any. A second call only waits for the first."""
        with self._lock:
            if self._is_detached:
                return
            self.has_ended = self._is_detached = True
            self._finish()
            if program := self._program():
                program.save(destination)
            self._janitor.close()
