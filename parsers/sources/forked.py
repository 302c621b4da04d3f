"""Runs one function in a copy of this process, which starts in a millisecond with everything imported."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")


def start_forked(work: Callable[[], Result]) -> Callable[[], Result]:
    """Returns what waits for the result. If the copy gives none, for any reason, that does the work itself."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return work
    reading, writing = os.pipe()
    try:
        child = os.fork()
    except OSError:
        child = None
    if child == 0:
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pickle.dump(work(), pipe, pickle.HIGHEST_PROTOCOL)
        finally:
            os._exit(0)
    os.close(writing)

    def wait() -> Result:
        try:
            # This is our own copy's message. No input is ever unpickled.
            with open(reading, "rb") as pipe, suppress(EOFError, pickle.UnpicklingError):
                result: Result = pickle.load(pipe)
                return result
        finally:
            with suppress(ChildProcessError):
                if child:
                    os.waitpid(child, 0)
        return work()

    return wait
