"""What `profwalk FILE` does: it opens the browser, or prints where there is no terminal."""

from argparse import ArgumentParser, Namespace

from ..session.opening import Opening
from . import commands
from .options import add_profile_options, add_source_root
from .screen import show, take_terminal


def add_arguments(parser: ArgumentParser) -> None:
    add_profile_options(parser)
    add = parser.add_argument
    add("--diff", action="store_true", help="compare two files: BEFORE AFTER")
    add("--follow", action="store_true", help="watch a growing log or a pipe for more reports")
    add_source_root(parser)
    add("--no-mouse", action="store_true", help="leave text selection to the terminal")


def run(options: Namespace) -> int:
    stdin = take_terminal(options)
    if stdin is None:
        return commands.named(_stand_in(options)).run(options)
    # Loading starts before Textual is imported, and goes on beside that.
    show(Opening(options, stdin, is_for_browser=True), options)
    return 0


def _stand_in(options: Namespace) -> str:
    if options.follow:
        return "runs"
    return "diff" if options.diff else "top"
