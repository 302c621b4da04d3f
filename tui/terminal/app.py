"""The Textual app: it feeds keys to the browser, shows its lines, and runs what must not block them."""

import queue
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from textual import events
from textual.app import ComposeResult, SuspendNotSupported

from ...analysis.errors import NotAvailableError
from ...analysis.lens import Lens
from ...parsers.model.profile import Run
from ..browser.browser import Browser
from ..browser.host import Job
from ..opening import Opening
from ..source_files import Source
from ..text.lines import Line, clip
from ..text.styles import BOLD, DIM, PLAIN
from .canvas import Canvas
from .driver import LeanApp
from .editor import editor_command

_FOLLOW_SECONDS = 0.25
_WHEEL_ROWS = 3


class ProfwalkApp(LeanApp):
    """The browser's host. It shows progress until the opening is ready, and keeps the keys typed until then.

    The browser is only ever touched on the app's own thread; one worker thread runs the jobs, in order.
    """

    ENABLE_COMMAND_PALETTE = False
    CSS = "Screen { overflow: hidden; } Canvas { width: 100%; height: 100%; }"
    TITLE = "profwalk"

    def __init__(self, opening: Opening, ascii_only: bool = False) -> None:
        super().__init__(ansi_color=True)
        self.opening = opening
        self.canvas = Canvas(ascii_only)
        self.browser: Browser | None = None
        self._typed_ahead: list[str] = []
        self._paint_is_due = False
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        self._progress = self.set_interval(0.1, self._paint_soon)
        if self.opening.is_ready:
            self._open(self.opening.lens())
        else:
            self.in_background(lambda: partial(self._open, self.opening.lens()))
        # A daemon, so that quitting never waits for a load or a search.
        threading.Thread(target=self._work, daemon=True).start()
        self._paint()

    def _open(self, lens: Lens) -> None:
        self._progress.stop()
        self.browser = Browser(lens, self, self.opening.source_roots, self.opening.is_following)
        self.browser.state.feed = self.opening.feed
        self._fit()
        for key in self._typed_ahead:
            self.browser.press(key)

    def in_background(self, work: Job) -> None:
        self._jobs.put(work)

    def _work(self) -> None:
        try:
            while True:
                with suppress(queue.Empty):
                    job = self._jobs.get(timeout=_FOLLOW_SECONDS if self.opening.is_following else None)
                    if then := job():
                        self.call_later(self._apply, then)
                if runs := self.opening.new_runs():
                    self.call_later(self._apply, partial(self._add_runs, runs))
        except Exception as error:
            self.call_later(self.exit, error)

    def _add_runs(self, runs: list[Run]) -> None:
        if self.browser:
            self.browser.add_runs(runs)

    def _apply(self, change: Callable[[], None]) -> None:
        change()
        self._paint_soon()

    async def on_event(self, event: events.Event) -> None:
        # Keys are taken here, in the order typed. Routing them by focus could reorder those typed ahead.
        if isinstance(event, events.Key):
            self._press(event)
        elif isinstance(event, (events.MouseEvent, events.Paste)):
            if self.browser:
                self._point(self.browser, event)
        elif not isinstance(event, (events.AppFocus, events.AppBlur)):
            await super().on_event(event)
            if isinstance(event, events.Resize):
                self._paint_soon()

    def _press(self, event: events.Key) -> None:
        keys = [event.character if event.character and event.is_printable else event.key]
        if event.key.startswith("alt+"):  # Esc and a key, arriving together.
            keys = ["escape", event.character or event.key.removeprefix("alt+")]
        for key in keys:
            if self.browser:
                self.browser.press(key)
            elif key == "ctrl+c" or (key == "q" and not {"/", ":"} & set(self._typed_ahead)):
                self.leave()
            elif key == "ctrl+z":
                self.pause()
            else:
                self._typed_ahead.append(key)
        self._paint_soon()

    def _point(self, browser: Browser, event: events.Event) -> None:
        if isinstance(event, events.Paste):
            browser.paste(event.text)
        elif isinstance(event, events.MouseDown):
            browser.click(event.screen_x, event.screen_y)
        elif isinstance(event, (events.MouseScrollDown, events.MouseScrollUp)):
            browser.scroll(_WHEEL_ROWS if isinstance(event, events.MouseScrollDown) else -_WHEEL_ROWS)
        self._paint_soon()

    def _paint_soon(self) -> None:
        """After the keys that are already waiting, so that a burst of them costs one frame."""
        if not self._paint_is_due:
            self._paint_is_due = True
            self.call_later(self._paint)

    def _fit(self) -> None:
        if self.browser:
            self.browser.width, self.browser.height = max(self.size.width, 20), max(self.size.height, 6)

    def _paint(self) -> None:
        if self.is_congested:
            self.set_timer(0.02, self._paint)
            return
        self._paint_is_due = False
        self._fit()
        self.canvas.show(self.browser.render() if self.browser else self._loading_screen())

    def after_frame(self) -> None:
        if self.canvas.lines:
            self.opening.on_screen()

    def _loading_screen(self) -> list[Line]:
        lines: list[Line] = [
            [(self.opening.title, BOLD)],
            [],
            [(self.opening.progress(), PLAIN)],
            [],
            [("q quits", DIM)],
        ]
        return [clip(line, self.size.width) for line in lines]

    def leave(self) -> None:
        self.exit()

    def edit(self, source: Source) -> None:
        command = editor_command(source)
        problem = ""
        try:
            with self.suspend():
                try:
                    subprocess.run(command, check=False)
                except OSError as error:
                    problem = f"Could not run {command[0]}: {error.strerror}"
                except KeyboardInterrupt:
                    pass
        except SuspendNotSupported:
            problem = "This terminal cannot be handed to an editor"
        if problem:
            raise NotAvailableError(problem)
