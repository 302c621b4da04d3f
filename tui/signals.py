"""Turns the signals that end a process into a call, so that whatever is under way cleans up."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_rescues: list[Callable[[], None]] = []


@contextmanager
def ending_cleanly(end: Callable[[int], object] = sys.exit, takes_ctrl_c: bool = False) -> Iterator[None]:
    """`end` gets the exit status, once: a hang-up often comes twice, and must not cut its own clean-up short."""
    endings = [signal.SIGTERM, signal.SIGINT] if takes_ctrl_c else [signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        endings.append(signal.SIGHUP)
    pending = [end]
    before = [signal.signal(each, lambda number, _: pending and pending.pop()(128 + number)) for each in endings]
    try:
        yield
    finally:
        for ending, handler in zip(endings, before, strict=True):
            signal.signal(ending, handler)


@contextmanager
def rescuing(save: Callable[[], None]) -> Iterator[None]:
    """Has `rescue` call `save`, which must bear being called again, and from any thread."""
    _rescues.append(save)
    try:
        yield
    finally:
        _rescues.remove(save)


def rescue() -> None:
    """Save what cannot be made again. Without its terminal the browser may never return, so no `finally` runs."""
    for save in list(_rescues):
        save()
