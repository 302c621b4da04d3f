"""Runs py-spy on a process and its descendants."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
import threading
import time
from datetime import datetime, timezone
from typing import NamedTuple

from .errors import RecordingError
from .janitor import Janitor

_SECONDS_TO_WRITE = 10
_LOGGED_AT = re.compile(r"\[(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6})\d*Z INFO")

# What a py-spy writes
CHANGES = ("--format", "chrometrace", "--idle")  # each change of a thread's stack, with its time
RUNNING_COUNTS = ("--format", "raw")  # how often each stack was seen running
ALL_COUNTS = ("--format", "raw", "--idle")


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

    def __init__(self, pid: int, sampling: Sampling, output: tuple[str, ...], janitor: Janitor) -> None:
        self._janitor = janitor
        command = [find_py_spy(), "record", "--pid", str(pid), "--rate", str(sampling.rate)]
        command += ["--subprocesses", "--threads", "--full-filenames", *output]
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
                env={**os.environ, "RUST_LOG": "warn,py_spy::config=info", "RUST_BACKTRACE": "0"},
            )
        except OSError as error:
            raise RecordingError(f"py-spy could not be started: {error.strerror}") from None
        finally:
            os.close(self._stacks.writing)
            os.close(self._log.writing)
        self._spawned_at, self._epoch = time.monotonic(), time.time() - time.monotonic()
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

    @property
    def origin(self) -> float:
        """From when its time stamps count, on the monotonic clock. It logs its settings at that moment."""
        if not (logged := _LOGGED_AT.search(self.log)):
            return self._spawned_at
        return datetime.fromisoformat(logged[1]).replace(tzinfo=timezone.utc).timestamp() - self._epoch

    @property
    def sample_count(self) -> int | None:
        """None unless it has ended and written its samples."""
        written = re.search(r"Wrote .* Samples: (\d+)", self.log)
        return int(written[1]) if written else None

    @property
    def cpu_seconds(self) -> float:
        """So far; 0 where the system does not tell."""
        try:
            with open(f"/proc/{self._process.pid}/stat", "rb") as file:
                user, system = file.read().rpartition(b") ")[2].split()[11:13]
        except (OSError, ValueError):
            return 0.0
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def stop(self) -> None:
        """It ends at its next sample."""
        self._process.send_signal(signal.SIGINT)

    def finish(self) -> str:
        """End it, if it still runs, and take what it wrote. Call this once."""
        self.stop()
        try:
            self._process.wait(_SECONDS_TO_WRITE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._janitor.forget(self._process.pid)
        return self._stacks.text(is_whole=True)
