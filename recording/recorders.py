"""profwalk's side of each recorder: it serves the program's processes, and saves what they yield."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from .awaits import add_awaits
from .calls import joined_stats
from .destination import OutputFiles
from .errors import RecordingError
from .injected.sitecustomize import mailbox
from .janitor import Janitor
from .observer import CUT_SHORT, Observer
from .refusals import is_running, refusal
from .sampled import SampledProgram
from .sampler import Sampling
from .stacks import StackTable

_NOT_LOADED = "the recorder needs Python 3.7 or later, without -I, -E or -S, and with its PYTHONPATH kept"
_SECONDS_TO_REPORT = 0.3
_NO_ROOM = "could not be written to the temporary folder: its disk is full, or a limit on files was reached"


class Recorder:
    """The base records with cProfile, which the program's processes do on their own."""

    why_empty = f"no Python process saved its calls: SIGKILL or a crash leaves none\n{_NOT_LOADED}"

    def __init__(self, folder: str, destination: OutputFiles, say: Callable[[str], None]) -> None:
        self.folder, self.destination, self._say = folder, destination, say
        self.notes: list[str] = []
        self.is_whole = True

    def note(self, note: str) -> None:
        """Tell the user once, though every process may have the same to say."""
        if note not in self.notes:
            self.notes.append(note)
            self._say(note)

    def serve(self, pid: int) -> None:
        """Called often while the program, which has this id, runs."""

    def stop(self) -> None:
        """Record no more, though the program may go on."""

    def save(self, seconds: float, was_interrupted: bool) -> None:
        """Called once, after the program has ended. It was recorded for this long."""
        self._pass_on_notes()
        if dumps := [dump for _, dump in mailbox.take_all(self.folder, mailbox.STATS)]:
            self.destination.save(joined_stats(dumps), ".prof")

    def _pass_on_notes(self) -> None:
        notes = [text.decode() for _, text in mailbox.take_all(self.folder, mailbox.NOTE)]
        if mailbox.take_all(self.folder, mailbox.UNWRITTEN):
            notes.append(f"what a process recorded is missing, as it {_NO_ROOM}")
            self.is_whole = False
        for note in "\n".join(notes).splitlines():
            if note:
                self.note(note)
                self.why_empty = ""


class SamplingRecorder(Recorder):
    """Starts py-spy on each outermost Python process as that reports, and sends it to cProfile if py-spy fails."""

    def __init__(
        self,
        folder: str,
        destination: OutputFiles,
        say: Callable[[str], None],
        sampling: Sampling,
        janitor: Janitor,
    ) -> None:
        super().__init__(folder, destination, say)
        self._sampling, self._janitor = sampling, janitor
        # The time that processes spend loading the recorder and waiting for py-spy is not the program's.
        self._waiting_since: dict[int, float] = {}
        self._waited = self._last_answer = 0.0
        self._program = SampledProgram(sampling.rate, StackTable())
        self._starting: list[Observer] = []
        self._running: dict[int, Observer] = {}
        self._has_sampled = self._has_fallen_back = self._is_stopped = False
        # Until a process reports, py-spy searches the whole program: its Python may not load the recorder.
        self._search: Observer | None = None
        self._search_from: float | None = time.monotonic() + _SECONDS_TO_REPORT
        self._searches: list[Observer] = []  # that have ended
        self._reported: set[int] = set()
        self.why_empty = "py-spy found no Python process that it could read"

    def serve(self, pid: int) -> None:
        for waiting, since in mailbox.take_all(self.folder, mailbox.WAITING):
            self._waiting_since[waiting] = float(since)
            self._welcome(waiting)
        for observer in list(self._starting):
            has_ended = observer.has_ended  # Asked first, since it may begin and end between the two questions.
            if observer.has_begun:
                self._starting.remove(observer)
                self._running[observer.pid], self._has_sampled = observer, True
                self._answer(observer.pid, mailbox.PY_SPY)
            elif has_ended:
                self._starting.remove(observer)
                self._fall_back(observer.pid, refusal(observer.pid, observer.log))
                observer.finish()
        for observer in list(self._running.values()):
            observer.serve()
            if observer.has_ended:
                self._collect(self._running.pop(observer.pid))
        self._go_on_searching(pid)

    def _observer(self, pid: int) -> Observer:
        return Observer(pid, self._sampling, self._program.table, self._janitor)

    def _welcome(self, pid: int) -> None:
        self._reported.add(pid)
        self._end_search()
        self._collect(self._running.pop(pid, None))  # It has replaced itself, by exec.
        if self._is_stopped:
            self._answer(pid, mailbox.PY_SPY)
        elif self._has_fallen_back:
            self._fall_back(pid, "")
        else:
            try:
                self._starting.append(self._observer(pid))
            except RecordingError as error:
                self._fall_back(pid, str(error))

    def _fall_back(self, pid: int, why: str) -> None:
        if not self._has_fallen_back:
            self.note(f"recording with cProfile, which has no lines and no subprocesses, because {why}")
        self._has_fallen_back, self.why_empty = True, Recorder.why_empty
        self._answer(pid, mailbox.CPROFILE)

    def _answer(self, pid: int, recorder: str) -> None:
        mailbox.post(self.folder, pid, recorder)
        since = max(self._waiting_since.pop(pid, time.time()), self._last_answer)
        self._last_answer = time.time()
        self._waited += self._last_answer - since

    def _go_on_searching(self, pid: int) -> None:
        if self._search:
            self._search.serve()
        if self._search and self._search.has_ended:
            if is_running(pid):
                self.why_empty = f"{refusal(pid, self._search.log)}\n{_NOT_LOADED}"
            self._end_search()
            self._search_from = time.monotonic() + _SECONDS_TO_REPORT
        if self._search_from is not None and time.monotonic() > self._search_from:
            self._search_from = None
            with suppress(RecordingError):
                self._search = self._observer(pid)

    def _end_search(self) -> None:
        self._collect(self._search)
        self._search = self._search_from = None

    def _collect(self, observer: Observer | None) -> None:
        if not observer:
            return
        observer.finish()
        if observer is self._search:
            self._searches.append(observer)
            return
        self._program.add(observer)
        if observer.is_cut_short:
            self.note(CUT_SHORT)
            self._program.warnings, self.is_whole = [f"{CUT_SHORT}."], False

    def stop(self) -> None:
        self._is_stopped = True
        self._end_search()
        for observer in self._starting:
            self._answer(observer.pid, mailbox.PY_SPY)
        for observer in [*self._starting, *self._running.values()]:
            self._collect(observer)
        self._starting, self._running = [], {}

    def save(self, seconds: float, was_interrupted: bool) -> None:
        program = self._program
        for search in self._searches:
            # Of a process that reported later, the search saw only the start, perhaps under its launcher's name.
            program.add(search, without=self._reported)
        for pid, notes in mailbox.take_all(self.folder, mailbox.AWAITS):
            add_awaits(program, pid, notes)
        if self._has_sampled and self.is_whole and not program.tracks:
            self.note("the program ended before the first sample; --with cprofile sees every call")
        if program.tracks or (self._has_sampled and self.is_whole):
            program.duration, program.was_running = max(seconds - self._waited, 0.0), was_interrupted
            program.save(self.destination)
        elif self._has_sampled:
            self.why_empty = ""
        super().save(seconds, was_interrupted)


class MemoryRecorder(Recorder):
    """Saves what memray has captured in each Python process."""

    why_empty = f"no Python process saved its allocations\n{_NOT_LOADED}"

    def save(self, seconds: float, was_interrupted: bool) -> None:
        self._pass_on_notes()
        for pid in mailbox.senders(self.folder, mailbox.CAPTURE):
            if capture := mailbox.take(self.folder, pid, mailbox.CAPTURE):
                self.destination.save(capture, ".memray")


class StepRecorder(Recorder):
    """Saves each process's torch trace as soon as it is whole, since the training may go on for days."""

    why_empty = f"no torch optimizer or module got past the warm-up\n{_NOT_LOADED}"

    def serve(self, pid: int) -> None:
        is_first = not self.destination.saved
        self._save_traces()
        if is_first and self.destination.saved:
            self._say(
                f"the steps are recorded ({self.destination.saved[0]}); Ctrl+C ends the program and shows them"
            )

    def save(self, seconds: float, was_interrupted: bool) -> None:
        self._save_traces()

    def _save_traces(self) -> None:
        self._pass_on_notes()
        for pid, message in mailbox.take_all(self.folder, mailbox.TRACED):
            from .traces import is_cut_short, whole_steps

            rank, _, script_folder = os.fsdecode(message).partition(" ")
            trace = mailbox.take(self.folder, pid, mailbox.RAW_TRACE) or b""
            try:
                trace = whole_steps(trace, script_folder)
            except ValueError as error:
                self.is_whole = False
                if is_cut_short(trace):
                    self.note(f"a trace is missing, as it {_NO_ROOM}")
                    self.why_empty = ""
                    continue
                self.note(f"the trace is saved as torch wrote it, without steps: {error}")
            self.destination.save(trace, ".pt.trace.json", int(rank) if rank else None)
