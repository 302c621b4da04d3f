"""What profwalk says beside its answer, and what it does when nobody listens."""

import os
import sys
from typing import TextIO

from ...model.text import printable


def say(message: str) -> None:
    """One line on stderr. A closed pipe or a terminal that has hung up costs neither the work nor the status."""
    try:
        print(f"profwalk: {printable(message)}", file=sys.stderr)
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Python flushes a broken stream once more as it exits, and would make the exit status 120."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
