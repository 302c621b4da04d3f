"""Gives a recorder that lives inside the program a last word, however the program ends.

SIGTERM and SIGHUP need a handler for that, and Python runs none during a long call into C. So faulthandler, which
needs no interpreter, writes to a file as the signal comes. If the handler does not remove that file soon,
profwalk ends the process.
"""

from __future__ import annotations

import atexit
import faulthandler
import fcntl
import os
from _thread import get_ident

from . import mailbox

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_signal: Any = __import__("_signal")  # The `signal` module calls these functions, whenever it is imported.
_FATAL = (_signal.SIGTERM, _signal.SIGHUP)
# A program that closes every descriptor must not get ours again for a file of its own.
_HIGH_DESCRIPTOR = 200


class LastWord:
    """Calls `finish` once, in this process and not its forks. The program's own signal handlers come first."""

    def __init__(self, folder: str, finish: Callable[[], None]) -> None:
        self._folder, self._pending, self._pid = folder, [finish], os.getpid()
        self._set_handler, self._get_handler = _signal.signal, _signal.getsignal
        self._alarms: dict[int, int] = {}  # by signal, the descriptor that faulthandler writes to
        self._masks: dict[int, set[int]] = {}  # by thread, while it forks
        self._is_finishing = False
        self._fatal = 0  # the signal to die of, once one has come
        exit_at_once = os._exit

        def finish_and_exit(status: int) -> None:
            try:
                self._finish()
            finally:
                exit_at_once(status)

        atexit.register(self._finish)
        os._exit = finish_and_exit  # type: ignore[assignment]
        # A program that passes a signal on to the handler before its own must find none there.
        _signal.signal = self._set_for_program
        _signal.getsignal = lambda number: self._as_seen(self._get_handler(number))
        os.register_at_fork(before=self._block, after_in_parent=self._unblock, after_in_child=self._leave_child)
        self._reset_handlers()

    def cancel(self) -> None:
        """There is nothing more to save, so signals take their course."""
        self._pending.clear()
        self._reset_handlers()

    def _finish(self) -> None:
        if self._is_finishing:  # A hang-up often comes twice, and the second must not cut the saving short.
            return
        self._is_finishing = True
        try:
            if self._pending and os.getpid() == self._pid:
                self._pending.pop()()
        finally:
            self._is_finishing = False
            if self._fatal:
                self._set_handler(self._fatal, _signal.SIG_DFL)
                os.kill(os.getpid(), self._fatal)

    def _reset_handlers(self) -> None:
        for number in _FATAL:
            if self._as_seen(self._get_handler(number)) == _signal.SIG_DFL:
                try:
                    self._set_for_program(number, _signal.SIG_DFL)
                except ValueError:  # Only the main thread may.
                    return

    def _as_seen(self, handler: object) -> object:
        return _signal.SIG_DFL if handler == self._finish_and_die else handler

    def _set_for_program(self, number: int, handler: object) -> object:
        before = self._set_handler(number, handler)
        if number in self._alarms:
            faulthandler.unregister(number)  # That puts an earlier handler back.
            self._set_handler(number, handler)
        if number in _FATAL and handler == _signal.SIG_DFL and self._pending:
            try:
                alarm = self._alarm(number)
            except OSError:  # The signal matters more than the recording.
                return self._as_seen(before)
            self._set_handler(number, self._finish_and_die)
            faulthandler.register(number, alarm, all_threads=False, chain=True)
        return self._as_seen(before)

    def _alarm(self, number: int) -> int:
        if number not in self._alarms:
            with open(mailbox.path_of(self._folder, self._pid, f"{mailbox.SIGNAL}{number}"), "wb") as file:
                self._alarms[number] = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
        return self._alarms[number]

    def _finish_and_die(self, number: int, _: object) -> None:
        self._fatal = self._fatal or number
        for each in _FATAL:
            mailbox.take(self._folder, self._pid, f"{mailbox.SIGNAL}{each}")
        self._finish()

    def _block(self) -> None:
        """A signal for a new child waits until the child has its default handlers back."""
        self._masks[get_ident()] = _signal.pthread_sigmask(_signal.SIG_BLOCK, _FATAL)

    def _unblock(self) -> None:
        if get_ident() in self._masks:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, self._masks.pop(get_ident()))

    def _leave_child(self) -> None:
        self.cancel()
        self._unblock()
