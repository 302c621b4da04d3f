"""Runs py-spy on a process and its descendants."""

import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections import Counter
from typing import NamedTuple

from .errors import RecordingError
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


class Sampler:
    """One py-spy process, started at once."""

    def __init__(self, pid: int, sampling: Sampling, seconds: int | None = None) -> None:
        self.pid = pid
        self.fell_behind = False  # known once it is finished
        self._stacks, self._log = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        command = [find_py_spy(), "record", "--pid", str(pid), "--rate", str(sampling.rate)]
        command += ["--subprocesses", "--threads", "--idle", "--full-filenames", "--format", "raw"]
        command += ["--output", f"/dev/fd/{self._stacks.fileno()}"]
        if not sampling.pauses:
            command.append("--nonblocking")
        if seconds:
            command += ["--duration", str(seconds)]
        try:
            # In a session of its own, Ctrl+C and Ctrl+Z do not reach it.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[self._stacks.fileno()],
                start_new_session=True,
                env={**os.environ, "RUST_LOG": "warn", "RUST_BACKTRACE": "0"},
            )
        except OSError as error:
            raise RecordingError(f"py-spy could not be started: {error.strerror}") from None

    @property
    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 16, 0).decode(errors="replace")

    @property
    def has_begun(self) -> bool:
        return "Sampling process" in self.log

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def finish(self) -> Counter[str]:
        """End it, if it still runs, and take its samples by stack. Call this once."""
        with self._stacks, self._log:
            self._process.send_signal(signal.SIGINT)
            try:
                self._process.wait(_SECONDS_TO_WRITE)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
            self._log.seek(0)
            self.fell_behind = any(b"behind in sampling" in line for line in self._log)
            self._stacks.seek(0)
            return read_stacks(self._stacks.read().decode(errors="replace"))
