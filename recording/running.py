"""Runs a command under a recorder, to its end."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from .destination import OutputFiles
from .injected.sitecustomize import mailbox
from .own_frames import INJECTED
from .program import Program
from .recorders import Recorder, SamplingRecorder, StepRecorder
from .sampler import Sampling

_TICK = 0.02
_SECONDS_TO_LEAVE = 2.0


class Settings(NamedTuple):
    recorder: str
    sampling: Sampling
    warmup: int  # optimizer steps before torch.profiler records; 2 or more
    active: int  # steps that it records


class Outcome(NamedTuple):
    status: int  # the program's; minus the number of the signal that ended it
    is_told_to_end: bool  # profwalk got SIGTERM or SIGHUP, so nobody waits for a result
    why_empty: str  # if nothing was saved, and that has not been said yet
    notes: list[str]  # what the user should still see once the browser covers it


def record(
    command: Sequence[str],
    environment: Mapping[str, str],
    settings: Settings,
    destination: OutputFiles,
    say: Callable[[str], None],
) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="profwalk-", ignore_cleanup_errors=True) as folder:
        recorder = _recorder(settings, folder, destination, say)
        with Program(command, _with_recorder(environment, settings, folder)) as program:
            try:
                status, caught = _watch(program, recorder, say)
            finally:
                recorder.stop()
                recorder.save()
    return Outcome(status, bool(caught & {signal.SIGTERM, signal.SIGHUP}), recorder.why_empty, recorder.notes)


def _recorder(settings: Settings, folder: str, destination: OutputFiles, say: Callable[[str], None]) -> Recorder:
    if settings.recorder == mailbox.PY_SPY:
        return SamplingRecorder(folder, destination, say, settings.sampling)
    if settings.recorder == mailbox.TORCH:
        return StepRecorder(folder, destination, say)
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


def _watch(program: Program, recorder: Recorder, say: Callable[[str], None]) -> tuple[int, set[int]]:
    """Returns the program's status, and the signals that came. A program that outlasts Ctrl+C may be saving
    its work, so it is only ended by force once the user has been told, and asks again."""
    caught: set[int] = set()
    harder, next_signal = [signal.SIGTERM, signal.SIGKILL], None
    tell_at: float | None = None
    while True:
        status, signals = program.status, program.relay_signals()
        caught.update(signals)
        if status is not None:
            return status, caught
        if signal.SIGINT in signals:
            recorder.stop()
            if next_signal:
                program.send(next_signal)
            next_signal, tell_at = None, tell_at or time.monotonic() + _SECONDS_TO_LEAVE
        if tell_at and time.monotonic() > tell_at and harder:
            next_signal, tell_at = harder.pop(0), None
            say(f"waiting for the program to end; Ctrl+C again sends it {next_signal.name}")
        recorder.serve(program.pid)
        time.sleep(_TICK)
