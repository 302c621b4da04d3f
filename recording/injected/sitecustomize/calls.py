"""Records the process with cProfile, from now until it ends. A profiler of the program's own comes first."""

from __future__ import annotations

import marshal
import os
import sys
from _thread import get_ident
from time import perf_counter

from . import mailbox
from .ending import LastWord
from .isolation import IsolatedImports
from .profile_hook import current_hook, hide_hook

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SPARE_TOOL = 4  # an id of `sys.monitoring` that is reserved for no kind of tool


def record(folder: str) -> None:
    with IsolatedImports():
        from cProfile import Profile

    profiler = Profile()
    calls = _MonitoredCalls(profiler) if hasattr(sys, "monitoring") else _HookedCalls(profiler, folder)

    def finish() -> None:
        calls.stop()
        profiler.snapshot_stats()
        if profiler.stats:
            mailbox.post(folder, os.getpid(), mailbox.STATS, marshal.dumps(profiler.stats))

    LastWord(folder, finish)
    os.register_at_fork(after_in_child=calls.leave_child)
    calls.start()


class _MonitoredCalls:
    """From Python 3.12, cProfile takes the one tool id for profilers, and a second cProfile would raise.

    So while ours starts and stops, this object stands in for `sys.monitoring` and gives it another id.
    Both then record everything.
    """

    def __init__(self, profiler: Any) -> None:
        self._profiler, self._monitoring = profiler, vars(sys)["monitoring"]

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._monitoring, name)
        return (lambda _, *others: member(_SPARE_TOOL, *others)) if callable(member) else member

    def _with_spare_id(self, switch: Callable[[], None]) -> None:
        vars(sys)["monitoring"] = self
        try:
            switch()
        finally:
            vars(sys)["monitoring"] = self._monitoring

    def start(self) -> None:
        self._with_spare_id(self._profiler.enable)

    def stop(self) -> None:
        self._with_spare_id(self._profiler.disable)

    leave_child = stop


class _HookedCalls:
    """Before Python 3.12, any profiler that the program starts takes cProfile's hook. The recording ends there."""

    def __init__(self, profiler: Any, folder: str) -> None:
        self._profiler, self._folder = profiler, folder
        self._thread: int | None = None  # the one whose hook is ours
        self._started_at = perf_counter()
        self._displaced_at: float | None = None

    def start(self) -> None:
        if current_hook() is not None:
            self._displaced_at = self._started_at
            return
        if hasattr(sys, "addaudithook"):  # Python 3.7 has none.
            sys.addaudithook(self._notice)
        self._profiler.enable()
        hide_hook()
        self._thread = get_ident()

    def _notice(self, event: str, _: object) -> None:
        if event == "sys.setprofile" and self._thread == get_ident():
            self._thread, self._displaced_at = None, perf_counter()

    def stop(self) -> None:
        thread, displaced_at, self._thread = self._thread, self._displaced_at, None
        if displaced_at is not None:
            # The calls that were open then end at that time, and not now.
            self._profiler.__init__(lambda: displaced_at)
            self._tell(f"after {displaced_at - self._started_at:.2f} s")
        elif thread == get_ident() and current_hook() is not self._profiler:
            self._tell("on the way")
            return
        self._profiler.disable()

    def _tell(self, when: str) -> None:
        what = f"the program started a profiler of its own {when}, and no later call is recorded"
        mailbox.note(self._folder, f"{what}; --with py-spy records beside it")

    def leave_child(self) -> None:
        self._thread = None
        if current_hook() is self._profiler:
            self._profiler.disable()
