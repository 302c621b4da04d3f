"""What `run` and `attach` share: their options, and showing what they have recorded."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial

from ..errors import UsageError
from .messages import say
from .options import DEFAULTS, add_own, add_profile_options, add_source_root, at_least
from .screen import take_terminal

_RATE = 100


def add_recording_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", help="a file or folder (default: a new file here, named by the time)")
    add("--force", action="store_true", help="replace OUT if it exists")
    add("--rate", type=partial(at_least, 1), default=_RATE, metavar="N", help=f"samples a second ({_RATE})")
    add("--format", choices=("text", "json", "csv", "markdown"), help="print the summary so, and do not browse")
    add_own(parser)
    add_source_root(parser)
    add("--ascii", action="store_true", help="draw with ASCII only")
    add("--no-mouse", action="store_true", help="leave text selection to the terminal")


def require_posix() -> None:
    if sys.platform == "win32":
        raise UsageError("recording needs Linux or macOS; profwalk opens what py-spy or cProfile record here")


def tell_saved(paths: Sequence[str]) -> None:
    for path in paths:
        say(f"saved {path}")


def viewing(files: Sequence[str], options: Namespace) -> Namespace:
    """The options with which to open a recording: the browser's defaults, and those given that it shares."""
    parser = ArgumentParser()
    add_profile_options(parser)
    given = {name: vars(options)[name] for name in ("own", "source_root", "ascii", "no_mouse")}
    chosen = {"files": list(files), "format": options.format or "text", "command": "summary"}
    return Namespace(**(DEFAULTS | vars(parser.parse_args([])) | given | chosen))


def takes_terminal(options: Namespace) -> bool:
    return not options.format and take_terminal(viewing([], options)) is not None
