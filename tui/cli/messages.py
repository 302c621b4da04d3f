import sys

from ...model.text import printable


def say(message: str) -> None:
    """One line on stderr."""
    print(f"profwalk: {printable(message)}", file=sys.stderr)
