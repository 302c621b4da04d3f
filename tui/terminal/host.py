"""Runs the browser and its background work. It starts before Textual is imported, and the app joins it later."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from ..browser.browser import Browser
from ..browser.host import BackgroundWork
from ..session.opening import Opening
from ..source.files import Source
from ..text.lines import Line, clip
from ..text.styles import BOLD, DIM, PLAIN
from .engine import Engine

_FOLLOW_SECONDS = 0.25


class HostApp(Protocol):
    def call_later(self, callback: Callable[..., object], *arguments: object) -> object: ...
    def call_from_thread(self, callback: Callable[..., object], *arguments: object) -> object: ...
    def exit(self, result: Exception | None = None) -> None: ...
    def paint_soon(self) -> None: ...
    def pause(self) -> None: ...
    def edit(self, source: Source) -> None: ...
    def copy_to_clipboard(self, text: str) -> None: ...


class TerminalHost:
    """The terminal as the browser sees it from the engine's thread. Only keys ask anything of the app."""

    _app: HostApp

    def __init__(self, opening: Opening) -> None:
        self.opening = opening
        self.engine = Engine(self._on_frame, self._on_error)
        self.error: Exception | None = None
        self.has_answered = threading.Event()  # with a frame or an error
        self._has_app = False
        self._size: tuple[int, int] | None = None
        self._jobs: queue.SimpleQueue[BackgroundWork] = queue.SimpleQueue()

    def fit(self, width: int, height: int) -> None:
        """The first size starts the engine."""
        before, size = self._size, (max(width, 20), max(height, 6))
        if size != before:
            self._size = size
            self.engine.take_chore(lambda browser: browser.resize(*size))
        if not before:
            self.engine.start(self._open)

    def join(self, app: HostApp) -> None:
        self._app, self._has_app = app, True
        if self.error:
            app.exit(self.error)

    def loading_screen(self, width: int) -> list[Line]:
        opening = self.opening
        lines: list[Line] = [[(opening.title, BOLD)], [], [(opening.progress(), PLAIN)], [], [("q quits", DIM)]]
        return [clip(line, width) for line in lines]

    def _on_frame(self) -> None:
        self.has_answered.set()
        if self._has_app:
            self._app.call_later(self._app.paint_soon)

    def _on_error(self, error: Exception) -> None:
        self.error = error
        self.has_answered.set()
        if self._has_app:
            self._app.call_later(self._app.exit, error)

    def _open(self) -> Browser:
        opening = self.opening
        browser = Browser(opening.lens(), self, opening.source_roots, opening.is_following)
        browser.state.feed = opening.feed
        # A daemon, so that quitting never waits for a search.
        threading.Thread(target=self._work, daemon=True).start()
        return browser

    def _work(self) -> None:
        try:
            while True:
                with suppress(queue.Empty):
                    self._do(self._jobs.get(timeout=_FOLLOW_SECONDS if self.opening.is_following else None))
                if runs := self.opening.new_runs():
                    self.engine.take_runs(runs, in_place_of_others=self.opening.feed is not None)
        except Exception as error:
            self._on_error(error)

    def _do(self, job: BackgroundWork) -> None:
        if then := job():
            self.engine.take_chore(lambda _: then())

    def leave(self) -> None:
        self._app.call_later(self._app.exit)

    def pause(self) -> None:
        self._app.call_later(self._app.pause)

    def edit(self, source: Source) -> None:
        self._app.call_from_thread(self._app.edit, source)

    def copy_to_clipboard(self, text: str) -> None:
        self._app.call_later(self._app.copy_to_clipboard, text)

    def in_background(self, work: BackgroundWork) -> None:
        self._jobs.put(work)
