"""The Textual app: it feeds keys to the browser, and shows its lines."""

import subprocess
import threading

from textual import events
from textual.app import ComposeResult, SuspendNotSupported

from ...analysis.errors import NotAvailableError
from ..source.files import Source
from ..text.lines import Line
from ..text.styles import ACCENT, BOLD, DIM
from .canvas import Canvas
from .driver import LeanApp
from .editor import editor_command
from .first_screen import FirstScreen
from .host import TerminalHost

_WHEEL_ROWS = 3
_TICK, _PATIENCE = 0.04, 0.1  # seconds: how often a wait is looked at, and from when the user is told of it


class ProfwalkApp(LeanApp):
    """Shows the engine's frames, and progress while there is none or it is late."""

    ENABLE_COMMAND_PALETTE = False
    CSS = "Screen { overflow: hidden; } Canvas { width: 100%; height: 100%; }"
    TITLE = "profwalk"

    def __init__(
        self, host: TerminalHost, ascii_only: bool = False, first_screen: FirstScreen | None = None
    ) -> None:
        self.first_screen = first_screen
        super().__init__(ansi_color=True)
        self.host, self.engine = host, host.engine
        self.canvas = Canvas(ascii_only)
        self._typed_ahead: set[str] = set()  # of the first frame
        self._shows_progress = self._shows_browser = self._paint_is_due = False
        # A daemon, so that quitting never waits for it.
        self._after_answer = threading.Thread(target=host.opening.after_answer, daemon=True)

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        self._ticks = self.set_interval(_TICK, self.paint_soon)
        self.host.join(self)
        self._paint()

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
                self.host.fit(*self.size)
                self.paint_soon()

    def _press(self, event: events.Key) -> None:
        keys = [event.character if event.character and event.is_printable else event.key]
        if event.key.startswith("alt+"):  # Esc and a key, arriving together.
            keys = ["escape", event.character or event.key.removeprefix("alt+")]
        for key in keys:
            self._take_key(key)
        self.paint_soon()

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
        self.paint_soon()

    def paint_soon(self) -> None:
        """After the keys that are already waiting, so that a burst of them costs one frame."""
        if not self._paint_is_due:
            self._paint_is_due = True
            self.call_later(self._paint)

    def _paint(self) -> None:
        if self.is_congested:
            self.set_timer(0.02, self._paint)
            return
        self._paint_is_due = False
        self.host.fit(*self.size)
        if self.engine.frame and not self._shows_progress:
            self.engine.wait(_TICK)  # Most keys are done by then, and the two threads have not taken turns.
        waited, frame = self.engine.waited, self.engine.frame
        (self._ticks.pause if waited is None else self._ticks.resume)()
        self._shows_progress = frame is not None and waited is not None and waited >= _PATIENCE
        if frame and waited and self._shows_progress:
            frame = [*frame[:-1], self._progress_line(waited)]
        self._shows_browser = frame is not None
        self.canvas.show(frame or self.host.loading_screen(self.size.width))

    def _progress_line(self, seconds: float) -> Line:
        line = [("Working" if seconds < 1 else f"Working for {seconds:.0f} s", BOLD)]
        return [*line, ("  Esc", ACCENT), (" cancel", DIM)] if self.engine.can_cancel else line

    def after_frame(self) -> None:
        if self.canvas.lines:
            self.host.opening.on_screen()
        if self._shows_browser and not self._after_answer.ident:
            self._after_answer.start()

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
