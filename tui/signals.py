"""Turns the signals that end a process into a call, so that whatever is under way cleans up."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ending_cleanly(end: Callable[[int], object] = sys.exit) -> Iterator[None]:
    """`end` gets the exit status."""
    endings = [signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        endings.append(signal.SIGHUP)
    before = [signal.signal(ending, lambda number, _: end(128 + number)) for ending in endings]
    try:
        yield
    finally:
        for ending, handler in zip(endings, before, strict=True):
            signal.signal(ending, handler)
