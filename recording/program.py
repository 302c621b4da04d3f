"""The recorded program, as a child that keeps the terminal, the descriptors and the signals."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from .errors import RecordingError

_RELAYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_SECONDS_TO_WITNESS = 0.3
_WITNESS = """
import os, resource, signal
signal.signal(signal.SIGTSTP, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.read(0, 1)
"""


class Program:
    """A context in which the program runs, and gets each signal that profwalk does, once.

    It shares profwalk's process group, so a signal for the group (Ctrl+C) reaches it anyway, while one for
    profwalk alone must be passed on. A handler cannot tell which came. A witness can: an idle process in the
    same group, which only the first kind ends.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._command, self._environment = command, environment
        self._caught: deque[int] = deque()
        self._is_asked_to_stop = False
        self._ended = threading.Event()
        self._ended_at: float | None = None

    def __enter__(self) -> "Program":
        with ExitStack() as undo:
            for number in _RELAYED:
                if signal.getsignal(number) != signal.SIG_IGN:  # What is ignored stays so, for the program too.
                    before = signal.signal(number, lambda caught, _: self._caught.append(caught))
                    undo.callback(signal.signal, number, before)
            if hasattr(os, "waitid") and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
                signal.signal(signal.SIGTSTP, self._ask_to_stop)
                undo.callback(signal.signal, signal.SIGTSTP, signal.SIG_DFL)
            self._witness = _start_witness()
            undo.callback(lambda: self._witness.communicate())
            undo.callback(lambda: self._witness.kill())
            try:
                self._process = subprocess.Popen(self._command, env=self._environment, close_fds=False)
            except FileNotFoundError:
                raise RecordingError(f"{self._command[0]}: command not found") from None
            except OSError as error:
                raise RecordingError(f"{self._command[0]}: {(error.strerror or '').lower()}") from None
            self._undo = undo.pop_all()
        self.pid, self._started_at = self._process.pid, time.monotonic()
        threading.Thread(target=self._note_the_end, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def _note_the_end(self) -> None:
        """A thread waits, so that the time is exact whatever else profwalk is doing."""
        self._process.wait()
        self._ended_at = time.monotonic()
        self._ended.set()

    @property
    def seconds(self) -> float:
        """How long it ran, or has run so far."""
        return (self._ended_at or time.monotonic()) - self._started_at

    def wait(self, seconds: float) -> int | None:
        """Its status, or minus the number of the signal that ended it. None if it still runs by then."""
        return self._process.returncode if self._ended.wait(seconds) else None

    def _ask_to_stop(self, *_: object) -> None:
        self._is_asked_to_stop = True

    def follow_into_stop(self) -> None:
        """After Ctrl+Z, profwalk stops once the program has. The shell takes the terminal back as profwalk
        stops, and a program that was still reading would get what is typed for the shell."""
        with suppress(ChildProcessError):
            if self._is_asked_to_stop and os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT):
                self._is_asked_to_stop = False
                signal.signal(signal.SIGTSTP, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTSTP)
                signal.signal(signal.SIGTSTP, self._ask_to_stop)

    def send(self, number: int) -> None:
        self._process.send_signal(number)

    def relay_signals(self) -> list[int]:
        """Returns those that have come since the last call."""
        caught = [self._caught.popleft() for _ in range(len(self._caught))]
        if caught:
            try:
                self._witness.wait(_SECONDS_TO_WITNESS)
            except subprocess.TimeoutExpired:
                for number in caught:
                    self.send(number)
            else:
                self._witness.communicate()
                self._witness = _start_witness()
        return caught


def _start_witness() -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-IS", "-c", _WITNESS]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    try:
        return f"was ended by {signal.Signals(-status).name}"
    except ValueError:
        return f"was ended by signal {-status}"
