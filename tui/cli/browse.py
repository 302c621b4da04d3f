"""What `profwalk FILE` does: it opens the browser, or prints where there is no terminal."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress

from ..opening import Opening
from . import commands
from .options import add_profile_options, add_source_root


def add_arguments(parser: ArgumentParser) -> None:
    add_profile_options(parser)
    add = parser.add_argument
    add("--diff", action="store_true", help="compare two files: BEFORE AFTER")
    add("--follow", action="store_true", help="watch a growing log or a pipe for more reports")
    add_source_root(parser)
    add("--no-mouse", action="store_true", help="leave text selection to the terminal")


def run(options: Namespace) -> int:
    stdin = _take_terminal(options)
    if stdin is None:
        return commands.named(_stand_in(options)).run(options)
    # Loading starts before Textual is imported, and goes on beside that.
    with closing(Opening(options, stdin, is_busy=True)) as opening:
        from ..terminal.launch import browse

        browse(opening, options)
    return 0


def _stand_in(options: Namespace) -> str:
    if options.follow:
        return "runs"
    return "diff" if options.diff else "top"


def _take_terminal(options: Namespace) -> int | None:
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
