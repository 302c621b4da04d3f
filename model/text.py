"""Text that is safe to show."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text, made unable to move the cursor or change the terminal."""
    return text if text.isprintable() else _CONTROL.sub(lambda c: " " if c[0].isspace() else "", text)
