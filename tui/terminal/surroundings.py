"""Prepares the process's environment and signals for taking over the terminal."""

import os
import signal
import sys


def forget_misleading_variables() -> None:
    """Textual takes an empty NO_COLOR as set, and prefers an exported size to the terminal's own."""
    if os.environ.get("NO_COLOR") == "":
        del os.environ["NO_COLOR"]
    if all(os.get_terminal_size(1)):  # A serial line, or a container's terminal, may not know its size.
        os.environ.pop("COLUMNS", None)
        os.environ.pop("LINES", None)


def end_cleanly_on_signals() -> None:
    """Exit by an exception, which restores the terminal on its way out."""
    endings = [signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        endings.append(signal.SIGHUP)
    for ending in endings:
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
