"""Runs py-spy on a process and its descendants."""

import os
import shutil
import signal
import subprocess
import sysconfig
import threading
from collections import Counter
from typing import NamedTuple

from .errors import RecordingError
from .janitor import Janitor
from .stacks import read_stacks

_SECONDS_TO_WRITE = 10


class Sampling(NamedTuple):
    """A pause makes each stack exact. Without one the target loses no time, but a stack may change mid-read."""

    rate: int  # samples a second
    pauses: bool


def find_py_spy() -> str:
    """The one installed with profwalk comes first: under pipx, it is not on the PATH."""
    found = shutil.which("py-spy", path=sysconfig.get_path("scripts")) or shutil.which("py-spy")
    if not found:
        raise RecordingError("py-spy is not installed")
    return found


class _Pipe:
    """Gathers what a child writes. Unlike a file, it cannot be cut short by a full disk."""

    def __init__(self) -> None:
        reading, self.writing = os.pipe()
        self._content = bytearray()
        self._reader = threading.Thread(target=self._gather, args=[reading], daemon=True)
        self._reader.start()

    def _gather(self, reading: int) -> None:
        while chunk := os.read(reading, 1 << 16):
            self._content += chunk
        os.close(reading)

    def text(self, is_whole: bool) -> str:
        if is_whole:
            self._reader.join()
        return self._content.decode(errors="replace")


class Sampler:
    """One py-spy process, started at once."""

    def __init__(self, pid: int, sampling: Sampling, janitor: Janitor) -> None:
        self.pid, self._janitor = pid, janitor
        self.fell_behind = self.is_cut_short = False  # known once it is finished
        command = [find_py_spy(), "record", "--pid", str(pid), "--rate", str(sampling.rate)]
        command += ["--subprocesses", "--threads", "--idle", "--full-filenames", "--format", "raw"]
        self._stacks, self._log = _Pipe(), _Pipe()
        command += ["--output", f"/dev/fd/{self._stacks.writing}"]
        if not sampling.pauses:
            command.append("--nonblocking")
        try:
            # In a session of its own, Ctrl+C and Ctrl+Z do not reach it.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._log.writing,
                stderr=self._log.writing,
                pass_fds=[self._stacks.writing],
                start_new_session=True,
                env={**os.environ, "RUST_LOG": "warn", "RUST_BACKTRACE": "0"},
            )
        except OSError as error:
            raise RecordingError(f"py-spy could not be started: {error.strerror}") from None
        finally:
            os.close(self._stacks.writing)
            os.close(self._log.writing)
        janitor.watch(self._process.pid)

    @property
    def log(self) -> str:
        return self._log.text(self.has_ended)

    @property
    def has_begun(self) -> bool:
        return "Sampling process" in self.log

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> None:
        """It ends at its next sample."""
        self._process.send_signal(signal.SIGINT)

    def finish(self) -> Counter[str]:
        """End it, if it still runs, and take its samples by stack. Call this once."""
        self.stop()
        try:
            self._process.wait(_SECONDS_TO_WRITE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._janitor.forget(self._process.pid)
        self.fell_behind = "behind in sampling" in self.log
        self.is_cut_short = self.has_begun and "Wrote raw" not in self.log
        return read_stacks(self._stacks.text(is_whole=True))
