"""Bytes to text."""

import re

_ACCENT_IN_A_CLUSTER = re.compile("[\xc0-\u024f][^\0-\x7f]")


def decode(block: bytes) -> str:
    """A byte that is not UTF-8 is spelled out, as `\\xe9`, so that names which differ in it stay apart."""
    return block.decode(errors="backslashreplace")


def undo_mojibake(text: str) -> str:
    if not _ACCENT_IN_A_CLUSTER.search(text):
        return text
    from ftfy import fix_encoding  # It is slow to import.

    return "\n".join(line if line.isascii() else fix_encoding(line) for line in text.split("\n"))
