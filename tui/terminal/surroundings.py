"""Prepares the process's environment for taking over the terminal."""

import os


def forget_misleading_variables() -> None:
    """Textual takes an empty NO_COLOR as set, and prefers an exported size to the terminal's own."""
    if os.environ.get("NO_COLOR") == "":
        del os.environ["NO_COLOR"]
    if all(os.get_terminal_size(1)):  # A serial line, or a container's terminal, may not know its size.
        os.environ.pop("COLUMNS", None)
        os.environ.pop("LINES", None)
