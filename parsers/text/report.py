"""What a text format gives the scanner, and what it gets from it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..model.profile import Profile

_MOST_WARNINGS = 12


@dataclass(frozen=True)
class Anchor:
    """A place where a report can start. What stands before it on the line is a prefix."""

    # Every line passes through this, so it must begin with a literal, which `re` finds quickly.
    probe: re.Pattern[str]
    # Where the report's own text begins, if that is not where the probe matches.
    start: re.Pattern[str] | None = None
    is_header: bool = True
    # Text that every block with a match holds. Single characters are found fastest.
    hints: Sequence[str] = ("",)

    def find(self, line: str) -> re.Match[str] | None:
        found = self.probe.search(line)
        return self.start.search(line) if found and self.start else found


class Lines:
    """One writer's lines from a report's start on, without their prefix.

    Other output can come between a report's lines, so a reader calls `take` for each line that is its
    own. The lines end at another format's header, or long after the last one taken.
    """

    def __init__(self, source: Callable[["Lines"], Iterator[tuple[int, int, str]]]) -> None:
        self._source = source(self)
        self._index = self.number = 0
        self.taken: list[int] = []
        self.warnings: list[str] = []
        self.untaken = 0  # lines with text since the last one taken
        self.after_blank = False  # whether a blank line has come since the last one taken

    def __iter__(self) -> Iterator[str]:
        for index, number, text in self._source:
            self._index, self.number = index, number
            if text and not text.isspace():
                self.untaken += 1
                yield text
            else:
                self.after_blank = True

    def take(self) -> None:
        self.taken.append(self._index)
        self.untaken, self.after_blank = 0, False

    def warn(self, message: str, line: int | None = None) -> None:
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(f"Line {line or self.number}: {message}.")
        elif len(self.warnings) == _MOST_WARNINGS:
            self.warnings.append(f"Line {line or self.number}: more problems follow, and are not listed.")

    def skip_damaged(self, text: str) -> None:
        self.take()
        self.warn(f"skipped a row that is cut off or damaged ({' '.join(text[:200].split())[:50]!r})")


@dataclass(frozen=True)
class TextFormat:
    name: str
    anchors: Sequence[Anchor]
    read: Callable[[Lines], Profile | None]
    # Characters before an anchor that belong to the report, not to a prefix.
    indentation: str = " "
    # Pipes in the header mean that the report was made into a Markdown or HTML table.
    is_table: bool = False
    # The reader stops at a footer, so without one a growing report is not yet whole.
    has_footer: bool = False
    # Its lines can go on after another format's report.
    resumes: bool = False
    # Makes one profile of two that follow each other, if they are parts of one.
    join: Callable[[Profile, Profile], Profile | None] | None = None
