import sys

from ...analysis.frames.names import printable


def say(message: str) -> None:
    """One line on stderr."""
    print(f"profwalk: {printable(message)}", file=sys.stderr)
