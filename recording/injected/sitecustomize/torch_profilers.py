"""Notices the program's own use of torch's profilers. Two at once crash the process."""

from __future__ import annotations

import sys
import time
from _thread import get_ident

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_signal: Any = __import__("_signal")
_PATIENCE = 30.0
# What each calls first. `torch.profiler` is built on the first, which a schedule calls at its warm-up.
_ENTRANCES = (
    ("torch.autograd.profiler", "profile", "_prepare_trace"),
    ("torch.autograd.profiler", "emit_nvtx", "__enter__"),
    ("torch.autograd.profiler", "emit_itt", "__enter__"),
    ("torch.autograd.profiler_legacy", "profile", "_start_trace"),
)


class ProgramsProfilers:
    """Calls `make_way` just before one of them starts."""

    def __init__(self, make_way: Callable[[], None]) -> None:
        self._make_way = make_way
        self._originals: dict[tuple[type, str], Any] = {}
        self._is_open: Callable[[], bool] = lambda: False

    @property
    def is_one_running(self) -> bool:
        """torch does not count a profiler that is warming up as enabled."""
        return self._is_open() or bool(sys.modules["torch"].autograd._profiler_enabled())

    def watch(self) -> None:
        """Covers the modules that are imported by now, and may be called again."""
        for module, name, method in _ENTRANCES:
            kind = getattr(sys.modules.get(module), name, None)
            if kind and hasattr(kind, method) and (kind, method) not in self._originals:
                self._originals[kind, method] = getattr(kind, method)
                setattr(kind, method, self._announced(getattr(kind, method)))

    def stop_watching(self) -> None:
        self._is_open = lambda: False
        while self._originals:
            (kind, method), original = self._originals.popitem()
            setattr(kind, method, original)

    def _announced(self, enter: Any) -> Any:
        def announce_and_enter(profiler: Any) -> Any:
            if getattr(profiler, "enabled", True):
                if hasattr(profiler, "kineto_results"):  # It has new ones once it has stopped.
                    before = profiler.kineto_results
                    self._is_open = lambda: profiler.kineto_results is before
                self._make_way()
            return enter(profiler)

        return announce_and_enter


class ThreadBell:
    """Lets another thread ask this one to stop its profiler, even while this one waits for the other.

    Only the main thread can be interrupted, by a signal that is otherwise ignored. Any other looks at `has_rung`.
    """

    def __init__(self, answer: Callable[[], None]) -> None:
        self._thread = get_ident()
        self.has_rung = self._is_closed = False
        self._handler = lambda *_: answer() if self.has_rung else None
        if _signal.getsignal(_signal.SIGURG) == _signal.SIG_DFL:
            self._handle_with(self._handler)

    def _handle_with(self, handler: object) -> None:
        try:
            _signal.signal(_signal.SIGURG, handler)
        except ValueError:  # Only the main thread may.
            return

    @property
    def is_own_thread(self) -> bool:
        return get_ident() == self._thread

    def ring(self) -> None:
        """Waits until the bell is closed."""
        self.has_rung = True
        if _signal.getsignal(_signal.SIGURG) is self._handler:
            _signal.pthread_kill(self._thread, _signal.SIGURG)
        deadline = time.monotonic() + _PATIENCE
        while not self._is_closed and time.monotonic() < deadline:
            time.sleep(0.005)

    def close(self) -> None:
        if _signal.getsignal(_signal.SIGURG) is self._handler:
            self._handle_with(_signal.SIG_DFL)
        self._is_closed = True
