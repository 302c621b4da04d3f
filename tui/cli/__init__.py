"""The entry point: it runs the browser or a command, and turns errors into one line and a status."""

import atexit
import gc
import os
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from ... import __version__
from ..errors import UsageError
from ..text.glyphs import locale_is_utf8

_MOST_HEAPS = -8  # M_ARENA_MAX


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if list(words) == ["--version"]:  # The grammar would import numpy and every format's name.
        print(f"profwalk {__version__}")
        return 0
    environment = dict(os.environ)  # as it was given, for a program that is recorded
    # The PYTHONPATH is set for the user's program, whose `queue.py` must not stand in for Python's here.
    sys.path.sort(key=lambda entry: entry != os.path.dirname(os.__file__))
    # No BLAS is used, and starting its threads on a large machine takes longer than most commands.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up and parsing make many objects and little garbage; the default collects far too often.
    gc.set_threshold(100_000, 20, 20)
    sys.setswitchinterval(0.001)  # Keys, and the workers' pipes, should not wait long for a thread that parses.
    atexit.register(gc.freeze)  # The last collection would only delay the exit.
    try:
        _share_one_heap()
        # Imported only now, since numpy reads the setting above as it loads.
        from .arguments import parse

        options = parse(words, os.isatty(0))
        options.environment = environment
        options.ascii |= not locale_is_utf8()
        options.after_answer = []
        status = _run(options)
        for work in options.after_answer:
            work()
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return _reader_has_had_enough()


def _reader_has_had_enough() -> int:
    """As `head` does."""
    from .messages import silence

    silence(sys.stdout)
    return 0


def _share_one_heap() -> None:
    """glibc gives each thread a heap, so what the loading thread has freed would be of no use to the analysis."""
    if sys.platform == "linux":
        import ctypes

        if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
            set_option(_MOST_HEAPS, 1)


def _run(options: Namespace) -> int:
    from ...analysis.errors import NotAvailableError
    from ...parsers import ProfileError
    from ...recording.errors import RecordingError
    from .messages import say

    try:
        return int(options.execute(options))
    except (ProfileError, NotAvailableError, RecordingError, UsageError) as error:
        for line in str(error).split("\n"):
            say(_with_advice_for_scripts(line, options))
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        return _reader_has_had_enough()
    except OSError as error:
        say(f"{error.filename or 'output'}: {(error.strerror or str(error)).lower()}")
        return 1
    except Exception as error:
        if os.environ.get("PROFWALK_DEBUG"):
            raise
        say(f"internal error ({type(error).__name__}: {error}); PROFWALK_DEBUG=1 shows where")
        return 1


def _with_advice_for_scripts(problem: str, options: Namespace) -> str:
    for path in vars(options).get("files", ()):
        if path.endswith(".py") and problem.startswith(f"{path}: ") and os.path.isfile(path):
            return f"{path} is a script, not a profile; record it with: profwalk run {shlex.quote(path)}"
    return problem
