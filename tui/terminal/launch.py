"""Starts the browser on the terminal."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from ..session.opening import Opening
from ..signals import ending_cleanly, rescue
from .first_screen import FirstScreen
from .surroundings import forget_misleading_variables

if TYPE_CHECKING:
    from .host import TerminalHost

_FIRST_FRAME = 0.6  # seconds to wait for it, before a loading screen is drawn that would only delay it
# Textual reads these when it is imported.
_TEXTUAL_SETTINGS = {
    "TEXTUAL_FPS": "1000",  # It holds each frame back until the next tick; the app paces its own frames.
    "TEXTUAL_COLOR_SYSTEM": "standard",
    "TEXTUAL_DISABLE_KITTY_KEY": "1",
    "TEXTUAL_SMOOTH_SCROLL": "0",
}


def browse(opening: Opening, options: Namespace) -> None:
    if "-" in options.files and not options.follow:
        opening.wait_for_first_bytes()
    forget_misleading_variables()
    first_screen, statuses = FirstScreen(), []
    stop: Callable[[int], object] = sys.exit

    def end(status: int) -> None:
        statuses.append(status)
        rescue()
        stop(status)

    def stop_app(status: int) -> None:
        """An exception could land in the middle of Textual's start, and leave its threads running for good."""
        try:
            import_module("asyncio").get_running_loop().call_soon_threadsafe(app.exit)
        except RuntimeError:  # The app is not running yet, or no longer.
            sys.exit(status)

    with ending_cleanly(end):
        try:
            with _textual_settings():
                host = _show_first_screen(opening, first_screen, options.ascii)
                from .app import ProfwalkApp
            app, stop = ProfwalkApp(host, options.ascii, first_screen), stop_app
            with _stderr_on_terminal():
                # An exit that a signal raised in the middle of an import may have been swallowed there.
                error = None if statuses else app.run(mouse=not options.no_mouse)
        finally:
            first_screen.give_back()
    if statuses:
        sys.exit(statuses[0])
    if error:
        raise error


def _show_first_screen(opening: Opening, first_screen: FirstScreen, ascii_only: bool) -> "TerminalHost":
    if sys.platform != "win32":
        first_screen.hold()
    from .host import TerminalHost

    host, size = TerminalHost(opening), shutil.get_terminal_size()
    import_module("..session.choices", __package__)  # The engine's thread and this one should not import in turns.
    host.fit(*size)
    host.has_answered.wait(0.05 if opening.is_slow else _FIRST_FRAME)
    if host.error:  # A bad file should fail before the screen flashes.
        raise host.error
    if first_screen.modes_before:
        first_screen.paint(host.engine.frame or host.loading_screen(size.columns), ascii_only)
    return host


@contextmanager
def _textual_settings() -> Iterator[None]:
    added = [key for key in _TEXTUAL_SETTINGS if key not in os.environ]
    os.environ.update({key: _TEXTUAL_SETTINGS[key] for key in added})
    yield
    for key in added:  # The editor should not inherit them.
        del os.environ[key]


@contextmanager
def _stderr_on_terminal() -> Iterator[None]:
    """Textual draws on stderr, which may have been redirected."""
    errors = os.dup(2)
    os.dup2(1, 2)
    try:
        yield
    finally:
        os.dup2(errors, 2)
