"""The entry point: it picks the browser or a printing command, and turns errors into one line and a status."""

import atexit
import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress

from ..text.glyphs import locale_is_utf8
from .arguments import parse


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if argv is None else argv, os.isatty(0))
    options.ascii |= not locale_is_utf8()
    # No BLAS is used, and starting its threads on a large machine takes longer than most commands.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up and parsing make many objects and little garbage; the default collects far too often.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)  # The last collection would only delay the exit.
    try:
        return _run(options)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _run(options: Namespace) -> int:
    from ...analysis.errors import NotAvailableError
    from ...parsers import ProfileError
    from ..opening import Opening, UsageError, demo_files
    from .messages import say

    if options.demo:
        options.files = demo_files()
    opening = None
    try:
        stdin = None if options.command else _take_terminal(options)
        opening = Opening(options, stdin or 0, is_busy=stdin is not None)
        if stdin is None:
            from .printing import print_command

            return print_command(opening, options)
        from ..terminal.launch import browse

        browse(opening, options)
        return 0
    except (ProfileError, NotAvailableError, UsageError) as error:
        for line in str(error).split("\n"):
            say(line)
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        raise
    except OSError as error:
        say(f"{error.filename or 'output'}: {(error.strerror or str(error)).lower()}")
        return 1
    except Exception as error:
        if os.environ.get("PROFWALK_DEBUG"):
            raise
        say(f"internal error ({type(error).__name__}: {error}); PROFWALK_DEBUG=1 shows where")
        return 1
    finally:
        if opening:
            opening.cancel()


def _take_terminal(options: Namespace) -> int | None:
    """Put the terminal on descriptor 0 for keys. Returns where standard input now is, or None to print."""
    if not sys.stdout.isatty() or os.environ.get("TERM", "dumb" if os.name == "posix" else "") in (
        "dumb",
        "unknown",
    ):
        return None
    if os.isatty(0):
        return None if "-" in options.files else 0
    with suppress(OSError):
        terminal, pipe = os.open("/dev/tty", os.O_RDWR), os.dup(0)
        os.dup2(terminal, 0)
        os.close(terminal)
        options.files = ["-" if path in ("/dev/stdin", "/dev/fd/0") else path for path in options.files]
        options.is_piped = True
        return pipe
    return None
