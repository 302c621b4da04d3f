"""A finding in words. It keeps its parts, so that each front can style and shorten them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...analysis.findings.finding import Finding
from .lines import Line


class Sentence(NamedTuple):
    """Printed, it reads `title: name  cost` and the rest. Any part may be empty."""

    title: str = ""
    name: str = ""
    cost: str = ""
    rest: str = ""
    aside: str = ""  # less important than all before it
    finding: Finding | None = None  # what it words, which knows where the evidence is
    figure: tuple[str, str] | None = None  # `cost` as an amount and a share, which the screen puts first
    below: Callable[[int], list[Line]] | None = None  # further lines for the Summary, in a width

    @property
    def lead(self) -> str:
        return f"{self.title}: " if self.title else ""

    @property
    def body(self) -> str:
        name = f"{self.name}  " if self.name else ""
        return f"{name}{self.cost}{self.rest}{self.aside}"

    @property
    def text(self) -> str:
        return self.lead + self.body


def aligned(sentences: Sequence[Sentence]) -> list[Sentence]:
    """With their figures padded, so that they stand in columns."""
    figures = [sentence.figure for sentence in sentences if sentence.figure]
    amounts, shares = (max((len(figure[part]) for figure in figures), default=0) for part in (0, 1))
    return [
        each._replace(figure=(each.figure[0].rjust(amounts), each.figure[1].rjust(shares)))
        if each.figure
        else each
        for each in sentences
    ]
