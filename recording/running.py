"""Runs a command under a recorder, to its end."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from .destination import OutputFiles
from .held_signals import HeldSignals
from .injected.sitecustomize import mailbox
from .janitor import Janitor
from .own_frames import INJECTED
from .program import Program
from .recorders import MemoryRecorder, Recorder, SamplingRecorder, StepRecorder
from .sampler import Sampling

_ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_TICK = 0.02
_SECONDS_TO_LEAVE = 2.0


class Settings(NamedTuple):
    recorder: str
    sampling: Sampling
    warmup: int  # optimizer steps before torch.profiler records; 2 or more
    active: int  # steps that it records


class Outcome(NamedTuple):
    status: int  # the program's; minus the number of the signal that ended it
    interruptions: set[int]  # which of SIGINT, SIGTERM and SIGHUP profwalk got
    is_whole: bool  # nothing that was recorded is missing
    why_empty: str  # if nothing was saved, and that has not been said yet
    notes: list[str]  # what the user should still see once the browser covers it


def record(
    command: Sequence[str],
    environment: Mapping[str, str],
    settings: Settings,
    destination: OutputFiles,
    say: Callable[[str], None],
) -> Outcome:
    folder = tempfile.mkdtemp(prefix="profwalk-")
    with closing(Janitor(folder)) as janitor:
        recorder = _recorder(settings, folder, destination, say, janitor)
        with Program(command, _with_recorder(environment, settings, folder)) as program:
            watch = _Watch(program, recorder, say)
            status = 0
            try:
                status = watch.to_the_end()
            finally:
                recorder.stop()
                recorder.save(watch.seconds or program.seconds, status < 0 or bool(watch.caught & _ENDINGS))
            caught = watch.caught.union(program.relay_signals())
    interruptions = caught & _ENDINGS
    why_empty = "" if destination.failures else recorder.why_empty
    for failure in destination.failures:
        recorder.note(failure)
    return Outcome(
        status, interruptions, recorder.is_whole and not destination.failures, why_empty, recorder.notes
    )


def _recorder(
    settings: Settings, folder: str, destination: OutputFiles, say: Callable[[str], None], janitor: Janitor
) -> Recorder:
    if settings.recorder == mailbox.PY_SPY:
        return SamplingRecorder(folder, destination, say, settings.sampling, janitor)
    if settings.recorder == mailbox.TORCH:
        return StepRecorder(folder, destination, say)
    if settings.recorder == mailbox.MEMRAY:
        return MemoryRecorder(folder, destination, say)
    return Recorder(folder, destination, say)


def _with_recorder(environment: Mapping[str, str], settings: Settings, folder: str) -> dict[str, str]:
    return {
        **{name: value for name, value in environment.items() if name != mailbox.ROOT},
        "PYTHONPATH": os.pathsep.join(filter(None, [INJECTED, environment.get("PYTHONPATH")])),
        mailbox.FOLDER: folder,
        mailbox.RECORDER: settings.recorder,
        mailbox.OWNER: str(os.getpid()),
        mailbox.SCHEDULE: f"{settings.warmup} {settings.active}",
    }


class _Watch:
    """Serves the recorder and passes signals on, while the program runs."""

    def __init__(self, program: Program, recorder: Recorder, say: Callable[[str], None]) -> None:
        self._program, self._recorder, self._say = program, recorder, say
        self._held = HeldSignals(recorder.folder)
        self.caught: set[int] = set()
        self.seconds: float | None = None  # after which Ctrl+C ended the recording, if it did

    def to_the_end(self) -> int:
        """Returns the program's status. A program that outlasts Ctrl+C may be saving its work, so it is only
        ended by force once the user has been told, and asks again."""
        program, recorder = self._program, self._recorder
        harder, next_signal = [signal.SIGTERM, signal.SIGKILL], None
        tell_at: float | None = None
        while True:
            status, signals = program.wait(_TICK), program.relay_signals()
            self.caught.update(signals)
            if status is not None:
                return self._as_without_recorder(status)
            if signal.SIGINT in signals:
                self.seconds = self.seconds or program.seconds
                recorder.stop()
                if next_signal:
                    program.send(next_signal)
                next_signal, tell_at = None, tell_at or time.monotonic() + _SECONDS_TO_LEAVE
            if tell_at and time.monotonic() > tell_at and harder:
                next_signal, tell_at = harder.pop(0), None
                self._say(f"waiting for the program to end; Ctrl+C again sends it {next_signal.name}")
            program.follow_into_stop()
            self._held.enforce()
            recorder.serve(program.pid)

    def _as_without_recorder(self, status: int) -> int:
        for number in self._held.enforced.values():
            name = signal.Signals(number).name
            self._recorder.note(f"{name} came during a long call into C, so that process could save nothing")
            self._recorder.why_empty, self._recorder.is_whole = "", False
        return -self._held.enforced.get(self._program.pid, -status)
