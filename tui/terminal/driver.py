"""Textual, adapted to a slow link that may drop. No other module uses its private API."""

import codecs
import os
import re
import select
import signal
import sys
import time
from collections import deque
from contextlib import suppress
from typing import Any

from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.driver import Driver
from textual.message import Message

from ..signals import rescue
from .first_screen import OTHER_SCREEN, FirstScreen

if sys.platform == "win32":  # Windows has no termios, and keeps Textual's own driver.
    LinuxDriver = Driver
else:
    import termios

    from textual.drivers.linux_driver import LinuxDriver

_ASK_POSITION = "\x1b[6n"
# The Esc key, even if the next key has caught up with it. A terminal's own sequences go on with [ or O.
_LONE_ESCAPE = re.compile(r"\x1b(?![\[O])")
_ESCAPE_SECONDS = 0.1
_ASK_EVERY, _MOST_UNSHOWN = 2_000, 8_000
_PATIENCE = 2.0


class LeanDriver(LinuxDriver):
    """SSH buffers megabytes, so a write that returns says nothing about what has been shown.

    Every few kilobytes the terminal is asked for its cursor position. The answer shows that it has
    drawn everything before the question; until then, further frames are skipped and not queued.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._written = self._asked_at = self._shown = 0
        self._questions: deque[tuple[int, float]] = deque()
        self._answers = False
        self._first_screen = self._app.first_screen if isinstance(self._app, LeanApp) else None
        # Textual's handlers stop this one process by force. That hangs a pipeline, and `ssh -t` for good.
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.signal(signal.SIGCONT, signal.SIG_DFL)

    def stop_job(self) -> None:
        """What Ctrl+Z does to any program. Returns once the job is in the foreground again."""
        os.killpg(os.getpgrp(), signal.SIGTSTP)
        with suppress(termios.error):  # After `bg`, this stops the job again.
            termios.tcsetattr(self.fileno, termios.TCSANOW, termios.tcgetattr(self.fileno))

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        if self._first_screen and self._first_screen.modes_before:
            self.attrs_before = self._first_screen.modes_before
            self._first_screen.hand_over()

    def write(self, data: str) -> None:
        if data == OTHER_SCREEN and self._first_screen and self._first_screen.is_painted:
            return  # It would clear what is there.
        self._written += len(data)
        super().write(data)

    def ask_for_receipt(self) -> None:
        is_due = self._written - self._asked_at > _ASK_EVERY if self._answers else not self._asked_at
        if is_due and self._written:
            self._asked_at = self._written
            self._questions.append((self._written, time.monotonic()))
            self.write(_ASK_POSITION)

    def _is_waiting(self) -> bool:
        waiting = list(self._questions)
        return self._answers and bool(waiting) and time.monotonic() - waiting[0][1] < _PATIENCE

    @property
    def is_congested(self) -> bool:
        return self._written - self._shown > _MOST_UNSHOWN and self._is_waiting()

    def disable_input(self) -> None:
        # An answer that came after the exit would land on the shell's prompt.
        deadline = time.monotonic() + 0.5
        while self._is_waiting() and time.monotonic() < deadline:
            time.sleep(0.005)
        self._questions.clear()
        super().disable_input()

    def _enable_mouse_support(self) -> None:
        if self._mouse:  # Clicks and the wheel, but not motion.
            self.write("\x1b[?1000h\x1b[?1006h")

    def run_input_thread(self) -> None:
        parser = XTermParser(False)
        decode = codecs.getincrementaldecoder("utf-8")("ignore").decode
        while not self.exit_event.is_set():
            messages: list[Message] = []
            if select.select([self.fileno], [], [], 0.02 if parser._timeout_time else 0.1)[0]:
                text = decode(self._read())
                # Only what comes next, or nothing coming, tells the Esc key from the start of a sequence.
                while text.endswith("\x1b") and select.select([self.fileno], [], [], _ESCAPE_SECONDS)[0]:
                    text += decode(self._read())
                for number, piece in enumerate(_LONE_ESCAPE.split(text)):
                    if number:
                        messages.append(events.Key("escape", "\x1b"))
                    if piece:
                        messages += parser.feed(piece)
            for message in [*messages, *parser.tick()]:
                if isinstance(message, events.CursorPosition) and self._questions:
                    self._shown, self._answers = self._questions.popleft()[0], True
                else:
                    self.process_message(message)

    def _read(self) -> bytes:
        try:
            if data := os.read(self.fileno, 4096):
                return data
        except OSError:
            pass
        # The terminal is gone, and there is nothing to restore. Under nohup no signal would come.
        try:
            rescue()
        finally:
            os._exit(128 + signal.SIGHUP)


class LeanApp(App[Exception]):
    """An app on the lean driver, where the platform has one. `run` returns the error that ended it, if one did."""

    first_screen: FirstScreen | None = None  # from which it takes the terminal over

    def get_driver_class(self) -> type[Driver]:
        return super().get_driver_class() if sys.platform == "win32" else LeanDriver

    @property
    def is_congested(self) -> bool:
        """The terminal is too far behind for another frame to be worth sending."""
        return isinstance(self._driver, LeanDriver) and self._driver.is_congested

    def pause(self) -> None:
        """Stop as a shell's job, where there are jobs."""
        if isinstance(self._driver, LeanDriver):
            with self.suspend():
                self._driver.stop_job()

    def after_frame(self) -> None:
        """For a subclass to act on."""

    def post_display_hook(self) -> None:
        self.after_frame()
        if isinstance(self._driver, LeanDriver):
            self._driver.ask_for_receipt()

    def _handle_exception(self, error: Exception) -> None:
        """Leave with the terminal restored, and let the command line say what happened in one line."""
        if self.is_headless:
            super()._handle_exception(error)
        else:
            self.exit(error)
