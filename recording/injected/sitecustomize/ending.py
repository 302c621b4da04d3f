"""Gives a recorder that lives inside the program a last word, however the program ends."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable


def at_any_exit(finish: Callable[[], None]) -> None:
    """`finish` is called once, in this process and not its forks. The program's own signal handlers come first."""
    import signal

    pending, pid, exit_at_once = [finish], os.getpid(), os._exit

    def finish_once() -> None:
        if pending and os.getpid() == pid:
            pending.pop()()

    def finish_and_exit(status: int) -> None:
        finish_once()
        exit_at_once(status)

    def finish_and_die(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        finish_once()
        os.kill(os.getpid(), number)

    def replace_handlers(old: Callable[..., None] | int, new: Callable[..., None] | int) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == old:
                signal.signal(number, new)

    atexit.register(finish_once)
    os._exit = finish_and_exit  # type: ignore[assignment]
    try:
        replace_handlers(signal.SIG_DFL, finish_and_die)
    except ValueError:  # Only the main thread may.
        return
    os.register_at_fork(after_in_child=lambda: replace_handlers(finish_and_die, signal.SIG_DFL))
