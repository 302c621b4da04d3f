"""What folders and archives have in common: which of their files count, and in what order."""

import re

_TAR = re.compile(rb"(?s:.{257})ustar(?:\x0000|  \0)")


def is_tar(head: bytes) -> bool:
    return bool(_TAR.match(head))


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_hidden(name: str) -> bool:
    return any(part.startswith(".") and part not in (".", "..") for part in name.split("/"))


def natural_order(name: str) -> str:
    """A sort key that puts rank10 after rank9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
