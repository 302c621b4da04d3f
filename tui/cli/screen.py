"""Hands the terminal to the browser."""

import gc
import os
import sys
from argparse import Namespace
from contextlib import closing, suppress

from ..session.opening import Opening


def show(opening: Opening, options: Namespace) -> None:
    with closing(opening):
        gc.freeze()  # All that is imported stays, so the collector need not stop the start to go through it.
        from ..terminal.launch import browse

        browse(opening, options)


def take_terminal(options: Namespace) -> int | None:
    """Put the terminal on descriptor 0 for keys. Returns where standard input now is, or None to print."""
    kind = os.environ.get("TERM", "dumb" if os.name == "posix" else "")
    if not sys.stdout.isatty() or kind in ("dumb", "unknown"):
        return None
    if os.isatty(0):
        return None if "-" in options.files else 0
    with suppress(OSError):
        terminal, pipe = os.open("/dev/tty", os.O_RDWR), os.dup(0)
        os.dup2(terminal, 0)
        os.close(terminal)
        options.files = ["-" if path in ("/dev/stdin", "/dev/fd/0") else path for path in options.files]
        return pipe
    return None
