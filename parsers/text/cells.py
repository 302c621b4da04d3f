"""A line as typed cells. Reading types against a header works whether or not the columns line up."""

import re
from typing import NamedTuple

WORD = "w"


class Cells(NamedTuple):
    """`types` has one letter a cell, so a row's shape is a regular expression over it."""

    line: str
    types: str
    spans: list[tuple[int, int]]

    def text(self, first: int, stop: int) -> str:
        """The line's own text from cell `first` up to cell `stop`."""
        return self.line[self.spans[first][0] : self.spans[stop - 1][1]] if stop > first else ""

    def cell(self, index: int) -> str:
        return self.line[slice(*self.spans[index])]


class CellReader:
    def __init__(self, **types: str) -> None:
        """Each keyword is a type's letter, and its value the pattern of such a cell."""
        typed = "|".join(f"(?P<{letter}>{pattern})" for letter, pattern in types.items())
        self._pattern = re.compile(rf"(?:{typed})(?!\S)|(?P<{WORD}>\S+)")

    def __call__(self, line: str) -> Cells:
        matches = list(self._pattern.finditer(line))
        return Cells(line, "".join([m.lastgroup or WORD for m in matches]), [m.span() for m in matches])


def labels(pattern: re.Pattern[str], line: str, position: int = 0) -> tuple[list[re.Match[str]], int]:
    """The column labels that follow each other from `position`, and where they end."""
    found = []
    while match := pattern.match(line, position):
        found.append(match)
        position = match.end()
    return found, position
