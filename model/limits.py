"""Bounds that keep a damaged file from using all memory or time. docs/formats.md lists them."""

from .errors import ProfileError

MIB = 1 << 20
UNPACKED_BYTES = 64 << 30
# Traces pack about 30 to 1. Far beyond that, a file is filler.
PACKING_RATIO = 500
PACKING_LAYERS = 5
PACKING_GRACE_BYTES = 256 * MIB
DOCUMENT_BYTES = 1 << 30
DOCUMENTS = 100_000
LINE_BYTES = 64 * MIB
DEPTH = 20_000
NODES = 20_000_000
STACK_FRAMES = 100_000_000
EVENTS = 200_000_000


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ProfileError(f"past the limit of {limit:,} {what}")
