"""A process that outlives profwalk by a moment, to end its py-spy and remove its folder, even after SIGKILL.

This file is also that process's script, so it imports only the standard library.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

_SECONDS_TO_END = 2.0


class Janitor:
    """It acts when its standard input closes, which the kernel does however profwalk ends."""

    def __init__(self, *folders: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-IS", __file__, *folders],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # A signal for profwalk's group does not reach it.
        )

    def watch(self, pid: int) -> None:
        self._tell(pid)

    def forget(self, pid: int) -> None:
        self._tell(-pid)

    def _tell(self, number: int) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(b"%d\n" % number)

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()


def _reaches(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def _clean_up_at_the_end(folders: list[str]) -> None:
    pids: set[int] = set()
    for pid in map(int, sys.stdin):
        (pids.add if pid > 0 else pids.discard)(abs(pid))
    # py-spy is asked first, so that it lets go of a program that it has paused.
    pids = {pid for pid in pids if _reaches(pid, signal.SIGINT)}
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    deadline = time.monotonic() + _SECONDS_TO_END
    while (pids := {pid for pid in pids if _reaches(pid, 0)}) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in pids:
        _reaches(pid, signal.SIGKILL)


if __name__ == "__main__":
    _clean_up_at_the_end(sys.argv[1:])
