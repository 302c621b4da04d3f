"""Starts the browser on the terminal."""

import asyncio
import os
import sys
from argparse import Namespace

from ..session.opening import Opening
from ..signals import ending_cleanly, rescue
from .surroundings import forget_misleading_variables

# Textual reads these when it is imported.
_TEXTUAL_SETTINGS = {
    "TEXTUAL_FPS": "1000",  # It holds each frame back until the next tick; the app paces its own frames.
    "TEXTUAL_COLOR_SYSTEM": "standard",
    "TEXTUAL_DISABLE_KITTY_KEY": "1",
    "TEXTUAL_SMOOTH_SCROLL": "0",
}


def browse(opening: Opening, options: Namespace) -> None:
    added = [key for key in _TEXTUAL_SETTINGS if key not in os.environ]
    os.environ.update({key: _TEXTUAL_SETTINGS[key] for key in added})
    from .app import ProfwalkApp

    for key in added:  # The editor should not inherit them.
        del os.environ[key]
    if "-" in options.files and not options.follow:
        opening.wait_for_first_bytes()
    # A small file is ready by now, and a bad one should fail before the screen flashes.
    if opening.wait(0.05):
        opening.runs()
    # Textual draws on stderr, which may have been redirected.
    errors = os.dup(2)
    os.dup2(1, 2)
    forget_misleading_variables()
    app = ProfwalkApp(opening, options.ascii)
    statuses = []

    def end(status: int) -> None:
        """An exception could land in the middle of Textual's start, and leave its threads running for good."""
        statuses.append(status)
        rescue()
        try:
            asyncio.get_running_loop().call_soon_threadsafe(app.exit)
        except RuntimeError:  # The app is not running yet, or no longer.
            sys.exit(status)

    try:
        with ending_cleanly(end):
            error = app.run(mouse=not options.no_mouse)
    finally:
        os.dup2(errors, 2)
    if statuses:
        sys.exit(statuses[0])
    if error:
        raise error
