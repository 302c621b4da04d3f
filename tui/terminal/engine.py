"""Runs the browser on a thread of its own, so that no key can freeze the terminal."""

import ctypes
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from enum import Enum, auto

from ...model.profile import Run
from ..browser.browser import Browser
from ..text.lines import Line

Change = Callable[[Browser], object]
_REST = 2  # after new runs were taken in, in multiples of the time that it took


class Cancelled(BaseException):
    """Raised in the engine's thread wherever it is, as Ctrl+C is in a program's."""


def _unless_cancelled(problem: "sys.UnraisableHookArgs") -> None:
    """A finalizer swallows the exception. The work then runs to its end, and is undone all the same."""
    if problem.exc_type is not Cancelled:
        sys.__unraisablehook__(problem)


class _Doing(Enum):
    INPUT = auto()
    GROWTH = auto()


class Engine:
    """The only one to touch the browser. It does all that waits, in order, and then draws one `frame`.

    Input can be cancelled, and new runs give way to input and are taken in later. Either way the browser
    goes back to the last frame, so the work itself needs to know nothing of this.
    """

    browser: Browser

    def __init__(self, on_frame: Callable[[], object], on_error: Callable[[Exception], object]) -> None:
        """Both are called on the engine's thread."""
        self.frame: list[Line] | None = None
        self._on_frame, self._on_error = on_frame, on_error
        # Entered directly: a Condition's `with` runs Python code, where Cancelled could leave it locked.
        self._lock = threading.Lock()
        self._turn = threading.Condition(self._lock)
        self._input: deque[Change] = deque()
        self._chores: deque[Change] = deque()
        self._runs: list[Run] = []
        self._rested_at = 0.0
        self._busy_since: float | None = None
        self._doing: _Doing | None = None  # only while it may be interrupted
        self._thread_id = 0

    def start(self, open_browser: Callable[[], Browser]) -> None:
        self._busy_since = time.monotonic()
        # A daemon, so that quitting never waits for it.
        threading.Thread(target=self._run, args=(open_browser,), daemon=True).start()

    def take_input(self, change: Change) -> None:
        """A key or a click."""
        self._queue(self._input, change)

    def take_chore(self, change: Change) -> None:
        """What must not be lost to a cancellation: a new size, or the result of a search."""
        self._queue(self._chores, change)

    def _queue(self, queue: deque[Change], change: Change) -> None:
        with self._lock:
            queue.append(change)
            self._busy_since = self._busy_since or time.monotonic()
            self._interrupt(_Doing.GROWTH)
            self._turn.notify_all()

    def take_runs(self, runs: list[Run], in_place_of_others: bool) -> None:
        with self._lock:
            self._runs = runs if in_place_of_others else self._runs + runs
            self._turn.notify_all()

    def cancel(self) -> bool:
        """Give up the input that is being worked on, and what was typed behind it. False if there is none."""
        with self._lock:
            if is_cancelled := self._interrupt(_Doing.INPUT):
                self._input.clear()
                self._busy_since = time.monotonic()
            return is_cancelled

    @property
    def can_cancel(self) -> bool:
        return self._doing is _Doing.INPUT

    @property
    def waited(self) -> float | None:
        """For how many seconds the frame has been behind the user. None if it is not."""
        since = self._busy_since
        return None if since is None else time.monotonic() - since

    def wait(self, seconds: float) -> bool:
        """Until the frame has caught up."""
        with self._lock:
            return self._turn.wait_for(lambda: self._busy_since is None, seconds)

    def _interrupt(self, doing: _Doing) -> bool:
        if self._doing is not doing:
            return False
        self._doing = None
        self._raise_cancelled()
        return True

    def _raise_cancelled(self) -> None:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread_id), ctypes.py_object(Cancelled))

    def _run(self, open_browser: Callable[[], Browser]) -> None:
        self._thread_id, sys.unraisablehook = threading.get_ident(), _unless_cancelled
        try:
            self.browser = open_browser()
            # A key takes the terminal's thread many turns, and by default each waits 5 ms behind this one.
            sys.setswitchinterval(0.001)
            frame: list[Line] | None = self._work_off(self._chores)
            while True:
                go_back = self.browser.checkpoint()
                self._show(frame)
                frame = self._next_frame(go_back)
        except Exception as error:
            self._on_error(error)

    def _show(self, frame: list[Line] | None) -> None:
        with self._lock:
            self.frame = frame or self.frame
            self._busy_since = time.monotonic() if self._input or self._chores else None
            self._turn.notify_all()
        self._on_frame()

    def _next_frame(self, go_back: Callable[[], None]) -> list[Line] | None:
        with self._lock:
            while not (self._chores or self._input or (self._runs and time.monotonic() >= self._rested_at)):
                self._turn.wait(self._rested_at - time.monotonic() if self._runs else None)
        if self._chores:
            return self._work_off(self._chores)
        if self._input:
            if frame := self._attempt(_Doing.INPUT, lambda: self._work_off(self._input)):
                return frame
            go_back()
            self.browser.state.message = "Cancelled"
            return self.browser.render()
        runs, started = self._runs, time.monotonic()
        if frame := self._attempt(_Doing.GROWTH, lambda: self._grow(runs)):
            taken = set(map(id, runs))
            with self._lock:
                self._runs = [run for run in self._runs if id(run) not in taken]
        else:
            go_back()
        self._rested_at = time.monotonic() + _REST * min(time.monotonic() - started, 2)
        return frame

    def _work_off(self, queue: deque[Change]) -> list[Line]:
        while change := self._pop(queue):
            change(self.browser)
        return self.browser.render()

    @staticmethod
    def _pop(queue: deque[Change]) -> Change | None:
        try:
            return queue.popleft()
        except IndexError:  # Asking first would race with `cancel`.
            return None

    def _grow(self, runs: list[Run]) -> list[Line]:
        self.browser.add_runs(runs)
        return self.browser.render()

    def _attempt(self, doing: _Doing, work: Callable[[], list[Line]]) -> list[Line] | None:
        """None if it was interrupted."""
        try:
            with self._lock:
                if doing is _Doing.GROWTH and self._busy_since:
                    return None
                self._doing = doing
            frame = work()
            with self._lock:
                was_interrupted, self._doing = self._doing is None, None
            while was_interrupted:
                # It may still be on its way, and must land here. Withdrawing it hangs a traced Python 3.11.
                self._raise_cancelled()
        except Cancelled:
            return None
        return frame
