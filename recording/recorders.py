"""profwalk's side of each recorder: it serves the program's processes, and saves what they yield."""

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from .calls import joined_stats
from .destination import OutputFiles
from .errors import RecordingError
from .injected.sitecustomize import mailbox
from .janitor import Janitor
from .refusals import is_running, refusal
from .sampler import Sampler, Sampling
from .stacks import collapsed, pid_of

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

    def save(self, seconds: float) -> None:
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
        self._counts: Counter[str] = Counter()
        self._starting: list[Sampler] = []
        self._running: dict[int, Sampler] = {}
        self._has_sampled = self._has_fallen_back = self._is_stopped = False
        # Until a process reports, py-spy searches the whole program: its Python may not load the recorder.
        self._search: Sampler | None = None
        self._search_from: float | None = time.monotonic() + _SECONDS_TO_REPORT
        self._found: Counter[str] = Counter()
        self._reported: set[int] = set()
        self.why_empty = "py-spy found no Python process that it could read"

    def serve(self, pid: int) -> None:
        for waiting, since in mailbox.take_all(self.folder, mailbox.WAITING):
            self._waiting_since[waiting] = float(since)
            self._welcome(waiting)
        for sampler in list(self._starting):
            has_ended = sampler.has_ended  # Asked first, since it may begin and end between the two questions.
            if sampler.has_begun:
                self._starting.remove(sampler)
                self._running[sampler.pid], self._has_sampled = sampler, True
                self._answer(sampler.pid, mailbox.PY_SPY)
            elif has_ended:
                self._starting.remove(sampler)
                self._fall_back(sampler.pid, refusal(sampler.pid, sampler.log))
                sampler.finish()
        for sampler in list(self._running.values()):
            if sampler.has_ended:
                self._collect(self._running.pop(sampler.pid))
        self._go_on_searching(pid)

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
                self._starting.append(Sampler(pid, self._sampling, self._janitor))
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
        if self._search and self._search.has_ended:
            if is_running(pid):
                self.why_empty = f"{refusal(pid, self._search.log)}\n{_NOT_LOADED}"
            self._end_search()
            self._search_from = time.monotonic() + _SECONDS_TO_REPORT
        if self._search_from is not None and time.monotonic() > self._search_from:
            self._search_from = None
            with suppress(RecordingError):
                self._search = Sampler(pid, self._sampling, self._janitor)

    def _end_search(self) -> None:
        self._collect(self._search)
        self._search = self._search_from = None

    def _collect(self, sampler: Sampler | None) -> None:
        if sampler:
            (self._found if sampler is self._search else self._counts).update(sampler.finish())
            if sampler.fell_behind:
                self.note("py-spy fell behind, so times may be too low; lower --rate, or add --nonblocking")
            if sampler.is_cut_short and sampler is not self._search:
                self.note("py-spy ended before it had written its samples, so some or all are missing")
                self.is_whole = False

    def stop(self) -> None:
        self._is_stopped = True
        self._end_search()
        for sampler in self._starting:
            self._answer(sampler.pid, mailbox.PY_SPY)
        for sampler in [*self._starting, *self._running.values()]:
            self._collect(sampler)
        self._starting, self._running = [], {}

    def save(self, seconds: float) -> None:
        # Of a process that reported later, the search saw only the start, perhaps under its launcher's name.
        self._counts.update({stack: n for stack, n in self._found.items() if pid_of(stack) not in self._reported})
        if self._has_sampled and self.is_whole and not self._counts:
            self.note("the program ended before the first sample; --with cprofile sees every call")
        if self._counts or (self._has_sampled and self.is_whole):
            duration = max(seconds - self._waited, 0.0)
            self.destination.save(collapsed(self._counts, self._sampling.rate, duration), ".collapsed")
        elif self._has_sampled:
            self.why_empty = ""
        super().save(seconds)


class StepRecorder(Recorder):
    """Saves each process's torch trace as soon as it is whole, since the training may go on for days."""

    why_empty = f"no torch optimizer got past the warm-up (for inference, leave out --with)\n{_NOT_LOADED}"

    def serve(self, pid: int) -> None:
        is_first = not self.destination.saved
        self._save_traces()
        if is_first and self.destination.saved:
            self._say(
                f"the steps are recorded ({self.destination.saved[0]}); Ctrl+C ends the program and shows them"
            )

    def save(self, seconds: float) -> None:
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
