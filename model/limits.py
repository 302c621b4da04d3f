"""Bounds that keep a damaged file from using all memory or time. docs/formats.md lists the main ones."""

from typing import NamedTuple

from .errors import ProfileError

MIB = 1 << 20
UNPACKED_BYTES = 64 << 30
# Traces pack about 30 to 1. Far beyond that, a file is filler.
PACKING_RATIO = 500
PACKING_LAYERS = 5
PACKING_GRACE_BYTES = 256 * MIB
DOCUMENT_BYTES = 1 << 30
DOCUMENTS = 10_000
LINE_BYTES = 64 * MIB
DEPTH = 20_000
NODES = 20_000_000
STACK_FRAMES = 100_000_000
EVENTS = 200_000_000
THREADS = 50_000
TABLES = 10_000  # in a database
NAMES = 5_000_000  # of functions, in a database
NAME_BYTES = MIB
PAGE_PARTS = 500_000
INTERPRETED_OPCODES = 2_000_000
PICKLE_RUN = 1_000_000
SAMPLE_BYTES = MIB
SVG_TAGS = 5_000_000
MARSHALLED_VALUES = 10_000_000
SKIPPED_LINES = 1_000_000
LISTED_LINES = 1_000_000  # of a Scalene profile or a py-spy dump, as JSON objects
REPORTS = 100_000
REPORT_LINES = 2_000_000
# Lines in stretches that say a few things over and over. A line of a printed report takes longer to read.
REPEATED_LINES = 1_000_000
REPEATED_REPORT_LINES = 100_000


class Density(NamedTuple):
    """A limit on things that take a byte or two in a file, and far more to read. Real files spread them out."""

    free: int
    bytes_each: float  # for each one beyond those


JSON_CONTAINERS = JSON_STRINGS = Density(5_000_000, 16)
JSON_VALUES = Density(20_000_000, 2.5)
PICKLE_CONTAINERS = Density(1_000_000, 8)
PICKLE_OPCODES = Density(5_000_000, 1.5)
PROTOBUF_FIELDS = Density(1_000_000, 6)
DAMAGED_EVENTS = Density(2_000, 2048)
PACKED_PARTS = Density(10_000, 1024)
TRACE_EVENTS = Density(100_000, 24)
SQL_ROWS = Density(100_000, 8)
SQL_INSTRUCTIONS = Density(10_000_000, 0.1)


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ProfileError(f"past the limit of {limit:,} {what}")


def check_density(count: int, size: int, limit: Density, what: str) -> None:
    """`count` things were found in `size` bytes."""
    check(count, limit.free + int(size / limit.bytes_each), f"{what} in {size:,} bytes")
