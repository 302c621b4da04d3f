"""Refuses text that only repeats itself. It packs into almost nothing, and takes minutes to read."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain

from ...model import limits
from ..streams.stream import Stream

# How often each line of a block comes, on average, in filler.
_REPEATS = 1000
_BLOCK_LINES = 10_000


class Filler:
    """Counts the lines of blocks that hold only a few different ones."""

    def __init__(self, limit: int) -> None:
        self._limit, self._count = limit, 0
        self._block: list[str] = []

    def add(self, line: str) -> None:
        self._block.append(line)
        if len(self._block) == _BLOCK_LINES:
            self.check(self._block)
            self._block = []

    def check(self, lines: Sequence[Hashable]) -> None:
        # The first lines mostly settle it.
        most = len(lines) // _REPEATS
        if len(set(lines[: 4 * most + 1])) <= most and len(set(lines)) <= most:
            self._count += len(lines)
            limits.check(self._count, self._limit, "lines that repeat the same few")


def checked_lines(blocks: Iterable[list[bytes]]) -> Iterator[bytes]:
    filler = Filler(limits.REPEATED_LINES)

    def checked(lines: list[bytes]) -> list[bytes]:
        filler.check(lines)
        return lines

    return chain.from_iterable(map(checked, blocks))


def with_few_objects(stream: Stream) -> Stream:
    """The stream's JSON document, for a format whose only bulk is an object for each line of code."""
    data = stream.whole()
    limits.check(data.count(b"{"), limits.LISTED_LINES, "JSON objects in a file of this format")
    again = Stream(iter([data]))
    again.warnings = stream.warnings
    return again


class Skipped:
    """The lines that a reader did not understand."""

    def __init__(self) -> None:
        self.count = self.first = 0

    def add(self, number: int) -> None:
        self.count, self.first = self.count + 1, self.first or number
        limits.check(self.count, limits.SKIPPED_LINES, "lines that are not understood")

    def warnings(self, what_they_are: str) -> list[str]:
        lines = "1 line that is" if self.count == 1 else f"{self.count:,} lines that are"
        return [f"Line {self.first}: skipped {lines} {what_they_are}."] if self.count else []
