"""What a text format gives the scanner, and what it gets from it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ...model.profile import Profile

_MOST_WARNINGS = 12
# What marks the line after a report's last row as one more row.
_NUMBER_CELLS = re.compile(r"(?<!\S)(?:-?\d[\d.,/e+-]{0,30} ?(?:%|[numµ]?s)?[ |]{1,60}){3}")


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
    own. The lines end at another format's header, or long after the last one taken. What lies inside the
    report, and was neither taken nor passed over, is counted in a warning.
    """

    def __init__(self, source: Callable[["Lines"], Iterator[tuple[int, int, str]]]) -> None:
        self._source = source(self)
        self._index = self.number = 0
        self.taken: list[int] = []
        self.untaken = 0  # lines with text since the last one taken
        self.after_blank = False  # whether a blank line has come since the last one taken
        self._is_understood = False
        self._problems: list[tuple[int, str]] = []
        self._damaged: list[tuple[int, str]] = []
        self._strays: list[tuple[int, str]] = []
        self._strays_inside = 0  # the later ones follow the report

    def __iter__(self) -> Iterator[str]:
        for index, number, text in self._source:
            self._index, self.number = index, number
            if not text or text.isspace():
                self.after_blank = True
                continue
            self.untaken += 1
            self._is_understood = False
            yield text
            if not self._is_understood and self.taken and _says_something(text):
                self._strays.append((number, text))
                runs_on = not self.after_blank and self._strays_inside == len(self._strays) - 1
                if runs_on and _NUMBER_CELLS.search(text, 0, 2000):
                    self._strays_inside += 1

    def take(self) -> None:
        self.taken.append(self._index)
        self.untaken, self.after_blank, self._is_understood = 0, False, True
        self._strays_inside = len(self._strays)

    def pass_over(self) -> None:
        """The line holds no cost, and does not show that the report goes on."""
        self._is_understood = True

    def warn(self, message: str, line: int | None = None) -> None:
        self._problems.append((line or self.number, message))

    def skip_damaged(self, text: str) -> None:
        self.take()
        self._damaged.append((self.number, text))

    def warnings(self, with_strays: bool) -> list[str]:
        counted = _skipped(self._damaged, "row that is cut off or damaged", "rows that are cut off or damaged")
        if with_strays:
            strays = self._strays[: self._strays_inside]
            counted += _skipped(strays, "line that was not understood", "lines that were not understood")
        problems = counted + self._problems
        if unlisted := problems[_MOST_WARNINGS:]:
            problems[_MOST_WARNINGS:] = [(unlisted[0][0], f"{len(unlisted):,} more problems are not listed")]
        return [f"Line {line}: {message}." for line, message in problems]


def _says_something(text: str) -> bool:
    """Rules say nothing, and nor does a progress bar, which the repair cuts down to its percentage."""
    return any(map(str.isalnum, text)) and not text.endswith("%")


def _skipped(lines: list[tuple[int, str]], one: str, many: str) -> list[tuple[int, str]]:
    if not lines:
        return []
    first, text = lines[0]
    excerpt = repr(" ".join(text[:400].split())[:50])
    if len(lines) == 1:
        return [(first, f"skipped 1 {one} ({excerpt})")]
    return [(first, f"skipped {len(lines):,} {many}, up to line {lines[-1][0]} (the first is {excerpt})")]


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
    # Text between its lines is unexpected, and gets a warning.
    owns_its_lines: bool = False
    # Makes one profile of two that follow each other, if they are parts of one.
    join: Callable[[Profile, Profile], Profile | None] | None = None
