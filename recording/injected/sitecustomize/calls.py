"""Records the process with cProfile, from now until it ends."""

from __future__ import annotations

import marshal
import os
import sys

from . import mailbox
from .ending import at_any_exit


def record(folder: str) -> None:
    from cProfile import Profile

    for name in ("cProfile", "profile"):  # The program may have a profile.py of its own.
        sys.modules.pop(name, None)
    profiler = Profile()

    def finish() -> None:
        profiler.disable()
        profiler.snapshot_stats()
        mailbox.post(folder, os.getpid(), mailbox.STATS, marshal.dumps(profiler.stats))

    at_any_exit(finish)
    os.register_at_fork(after_in_child=profiler.disable)
    profiler.enable()
