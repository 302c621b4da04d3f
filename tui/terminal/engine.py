"""Runs the browser on a thread of its own, so that no key can freeze the terminal."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto

from ...model.cancelling import CancelledError
from ...model.profile import Run
from ..browser.browser import Browser
from ..text.lines import Line

Change = Callable[[Browser], object]
_REST = 2  # after new runs were taken in, in multiples of the time that it took


class _Doing(Enum):
    INPUT = auto()
    GROWTH = auto()


class Engine:
    """The only one to touch the browser. It does all that waits, in order, and then draws one `frame`.

    Input can be cancelled, and new runs give way to input and are taken in later. Either happens only while the
    browser builds a view aside, so the last frame is then still true.
    """

    browser: Browser

    def __init__(self, on_frame: Callable[[], object], on_error: Callable[[Exception], object]) -> None:
        """Both are called on the engine's thread."""
        self.frame: list[Line] | None = None
        self._on_frame, self._on_error = on_frame, on_error
        self._turn = threading.Condition()
        self._input: deque[Change] = deque()
        self._chores: deque[Change] = deque()
        self._runs: list[Run] = []
        self._rested_at = 0.0
        self._busy_since: float | None = None
        self._doing: _Doing | None = None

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
        with self._turn:
            queue.append(change)
            self._busy_since = self._busy_since or time.monotonic()
            self._interrupt(_Doing.GROWTH)
            self._turn.notify_all()

    def take_runs(self, runs: list[Run], in_place_of_others: bool) -> None:
        with self._turn:
            self._runs = runs if in_place_of_others else self._runs + runs
            self._turn.notify_all()

    def cancel(self) -> bool:
        """Give up the input that is being worked on, and what was typed behind it. False if there is none."""
        with self._turn:
            if is_cancelled := self._interrupt(_Doing.INPUT):
                self._input.clear()
                self._busy_since = time.monotonic() if self._chores else None
                self._turn.notify_all()
            return is_cancelled

    @property
    def can_cancel(self) -> bool:
        return self._doing is _Doing.INPUT and self.browser.state.cancel.can_cancel

    @property
    def waited(self) -> float | None:
        """For how many seconds the frame has been behind the user. None if it is not."""
        since = self._busy_since
        return None if since is None else time.monotonic() - since

    def wait(self, seconds: float) -> bool:
        """Until the frame has caught up."""
        with self._turn:
            return self._turn.wait_for(lambda: self._busy_since is None, seconds)

    def _interrupt(self, doing: _Doing) -> bool:
        return self._doing is doing and self.browser.state.cancel.set()

    def _run(self, open_browser: Callable[[], Browser]) -> None:
        try:
            self.browser = open_browser()
            self._show(self._work_off(self._chores))
            while True:
                self._show(self._next_frame())
        except Exception as error:
            self._on_error(error)

    def _show(self, frame: list[Line] | None) -> None:
        with self._turn:
            self.frame = frame or self.frame
            self._busy_since = time.monotonic() if self._input or self._chores else None
            self._turn.notify_all()
        self._on_frame()

    def _next_frame(self) -> list[Line] | None:
        with self._turn:
            while not (self._chores or self._input or (self._runs and time.monotonic() >= self._rested_at)):
                self._turn.wait(self._rested_at - time.monotonic() if self._runs else None)
            self._doing = None if self._chores else _Doing.INPUT if self._input else _Doing.GROWTH
        if self._doing is _Doing.GROWTH:
            return self._grow()
        return self._work_off(self._input if self._doing else self._chores)

    def _work_off(self, queue: deque[Change]) -> list[Line]:
        with suppress(CancelledError):
            while change := self._pop(queue):
                change(self.browser)
        return self.browser.render()

    def _pop(self, queue: deque[Change]) -> Change | None:
        with self._turn:
            return queue.popleft() if queue else None

    def _grow(self) -> list[Line] | None:
        runs, started, frame = self._runs, time.monotonic(), None
        with suppress(CancelledError):
            self.browser.add_runs(runs)
            frame, taken = self.browser.render(), set(map(id, runs))
            with self._turn:
                self._runs = [run for run in self._runs if id(run) not in taken]
        self._rested_at = time.monotonic() + _REST * min(time.monotonic() - started, 2)
        return frame
