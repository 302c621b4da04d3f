"""The recorded program, as a child that keeps the terminal, the descriptors and the signals."""

import signal
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from .errors import RecordingError

_RELAYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_SECONDS_TO_WITNESS = 0.3
_WITNESS = "import os, resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.read(0, 1)"


class Program:
    """A context in which the program runs, and gets each signal that profwalk does, once.

    It shares profwalk's process group, so a signal for the group (Ctrl+C) reaches it anyway, while one for
    profwalk alone must be passed on. A handler cannot tell which came. A witness can: an idle process in the
    same group, which only the first kind ends.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._command, self._environment = command, environment
        self._caught: deque[int] = deque()

    def __enter__(self) -> "Program":
        with ExitStack() as undo:
            for number in _RELAYED:
                if signal.getsignal(number) != signal.SIG_IGN:  # What is ignored stays so, for the program too.
                    before = signal.signal(number, lambda caught, _: self._caught.append(caught))
                    undo.callback(signal.signal, number, before)
            self._witness = _start_witness()
            undo.callback(lambda: self._witness.communicate())
            try:
                self._process = subprocess.Popen(self._command, env=self._environment, close_fds=False)
            except FileNotFoundError:
                raise RecordingError(f"{self._command[0]}: command not found") from None
            except OSError as error:
                raise RecordingError(f"{self._command[0]}: {(error.strerror or '').lower()}") from None
            self._undo = undo.pop_all()
        self.pid = self._process.pid
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    @property
    def status(self) -> int | None:
        """None while it runs; minus the number of the signal that ended it."""
        return self._process.poll()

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
