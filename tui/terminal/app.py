"""The Textual app: it feeds keys to the browser, shows its lines, and runs what must not block them."""

import queue
import subprocess
import threading
from contextlib import suppress
from functools import partial

from textual import events
from textual.app import ComposeResult, SuspendNotSupported

from ...analysis.errors import NotAvailableError
from ..browser.browser import Browser
from ..browser.host import BackgroundWork
from ..session.opening import Opening
from ..source.files import Source
from ..text.lines import Line, clip
from ..text.styles import ACCENT, BOLD, DIM, PLAIN
from .canvas import Canvas
from .driver import LeanApp
from .editor import editor_command
from .engine import Engine

_FOLLOW_SECONDS = 0.25
_FIRST_FRAME = 0.3  # seconds to wait for it, before a loading screen is drawn that would only delay it
_WHEEL_ROWS = 3
_TICK, _PATIENCE = 0.04, 0.1  # seconds: how often a wait is looked at, and from when the user is told of it


class ProfwalkApp(LeanApp):
    """Shows the engine's frames, and progress while there is none or it is late. One more thread runs the jobs."""

    ENABLE_COMMAND_PALETTE = False
    CSS = "Screen { overflow: hidden; } Canvas { width: 100%; height: 100%; }"
    TITLE = "profwalk"

    def __init__(self, opening: Opening, ascii_only: bool = False) -> None:
        super().__init__(ansi_color=True)
        self.opening = opening
        self.canvas = Canvas(ascii_only)
        self.engine = Engine(partial(self.call_later, self._paint_soon), partial(self.call_later, self.exit))
        self._typed_ahead: set[str] = set()  # of the first frame
        self._shows_progress = False
        self._fitted: tuple[int, int] | None = None
        self._paint_is_due = False
        self._jobs: queue.SimpleQueue[BackgroundWork] = queue.SimpleQueue()

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        self._ticks = self.set_interval(_TICK, self._paint_soon)
        self._fit()
        self.engine.start(self._open)
        if self.opening.is_ready:
            self.engine.wait(_FIRST_FRAME)
        self._paint()

    def _open(self) -> Browser:
        opening = self.opening
        browser = Browser(opening.lens(), _Host(self, self._jobs), opening.source_roots, opening.is_following)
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
            self.call_later(self.exit, error)

    def _do(self, job: BackgroundWork) -> None:
        if then := job():
            self.engine.take_chore(lambda _: then())

    async def on_event(self, event: events.Event) -> None:
        # Keys are taken here, in the order typed. Routing them by focus could reorder those typed ahead.
        if isinstance(event, events.Key):
            self._press(event)
        elif isinstance(event, (events.MouseEvent, events.Paste)):
            if self.engine.frame:
                self._point(event)
        elif not isinstance(event, (events.AppFocus, events.AppBlur)):
            await super().on_event(event)
            if isinstance(event, events.Resize):
                self._fit()
                self._paint_soon()

    def _press(self, event: events.Key) -> None:
        keys = [event.character if event.character and event.is_printable else event.key]
        if event.key.startswith("alt+"):  # Esc and a key, arriving together.
            keys = ["escape", event.character or event.key.removeprefix("alt+")]
        for key in keys:
            self._take_key(key)
        self._paint_soon()

    def _take_key(self, key: str) -> None:
        is_loading = self.engine.frame is None
        if key in ("escape", "ctrl+c") and self._shows_progress and self.engine.cancel():
            self._shows_progress = False
        elif key == "escape" and self._shows_progress:
            return  # It came too late to cancel, and was not meant to go back.
        elif key == "ctrl+c" or (key == "q" and is_loading and not {"/", ":"} & self._typed_ahead):
            self.exit()
        elif key == "ctrl+z" and (is_loading or self._shows_progress):
            self.pause()
        else:
            self._typed_ahead.add(key)
            self.engine.take_input(lambda browser: browser.press(key))

    def _point(self, event: events.Event) -> None:
        if isinstance(event, events.Paste):
            self.engine.take_input(lambda browser: browser.paste(event.text))
        elif isinstance(event, events.MouseDown):
            self.engine.take_input(lambda browser: browser.click(event.screen_x, event.screen_y))
        elif isinstance(event, (events.MouseScrollDown, events.MouseScrollUp)):
            rows = _WHEEL_ROWS if isinstance(event, events.MouseScrollDown) else -_WHEEL_ROWS
            self.engine.take_input(lambda browser: browser.scroll(rows))
        self._paint_soon()

    def _paint_soon(self) -> None:
        """After the keys that are already waiting, so that a burst of them costs one frame."""
        if not self._paint_is_due:
            self._paint_is_due = True
            self.call_later(self._paint)

    def _fit(self) -> None:
        size = max(self.size.width, 20), max(self.size.height, 6)
        if size != self._fitted:
            self._fitted = size
            self.engine.take_chore(lambda browser: browser.resize(*size))

    def _paint(self) -> None:
        if self.is_congested:
            self.set_timer(0.02, self._paint)
            return
        self._paint_is_due = False
        self._fit()
        if self.engine.frame and not self._shows_progress:
            self.engine.wait(_TICK)  # Most keys are done by then, and the two threads have not taken turns.
        waited, frame = self.engine.waited, self.engine.frame
        (self._ticks.pause if waited is None else self._ticks.resume)()
        self._shows_progress = frame is not None and waited is not None and waited >= _PATIENCE
        if frame and waited and self._shows_progress:
            frame = [*frame[:-1], self._progress_line(waited)]
        self.canvas.show(frame or self._loading_screen())

    def _progress_line(self, seconds: float) -> Line:
        line = [("Working" if seconds < 1 else f"Working for {seconds:.0f} s", BOLD)]
        return [*line, ("  Esc", ACCENT), (" cancel", DIM)] if self.engine.can_cancel else line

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


class _Host:
    """The app as the browser sees it from the engine's thread."""

    def __init__(self, app: ProfwalkApp, jobs: "queue.SimpleQueue[BackgroundWork]") -> None:
        self._app, self._jobs = app, jobs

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
