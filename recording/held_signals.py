"""Ends a process whose recorder keeps a fatal signal waiting. See `injected/sitecustomize/ending.py`."""

import os
import signal
import time
from contextlib import suppress

from .injected.sitecustomize import mailbox

_SECONDS_TO_ANSWER = 1.0


class HeldSignals:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._seen_at: dict[tuple[int, int], float] = {}
        self.enforced: dict[int, int] = {}  # by process, the signal that SIGKILL stood in for

    def enforce(self) -> None:
        """Called often."""
        for number in (signal.SIGTERM, signal.SIGHUP):
            kind = f"{mailbox.SIGNAL}{number:d}"
            for pid in mailbox.senders(self._folder, kind):
                with suppress(OSError):  # It has answered, or ended.
                    if os.path.getsize(mailbox.path_of(self._folder, pid, kind)):
                        seen_at = self._seen_at.setdefault((pid, number), time.monotonic())
                        if time.monotonic() > seen_at + _SECONDS_TO_ANSWER:
                            mailbox.take(self._folder, pid, kind)
                            os.kill(pid, signal.SIGKILL)
                            self.enforced[pid] = number
