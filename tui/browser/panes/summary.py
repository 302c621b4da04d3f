"""What was recorded, and the findings."""

from collections.abc import Callable
from functools import partial

from ....analysis.findings import findings
from ....analysis.findings.finding import Finding
from ....analysis.names import printable
from ....parsers.model.frames import Frame
from ....parsers.model.profile import values_at
from ...text.facts import recording
from ...text.lines import Line, as_cursor, wrap
from ...text.styles import BOLD, DIM, PLAIN
from ...text.wording import worded
from ..action import Hint
from ..state import State
from .base import Destination, Pane
from .evidence import evidence


class SummaryPane(Pane):
    """A cursor over the findings, each of which leads to its evidence."""

    name, help = "summary", "Summary of findings"
    has_headline = shows_functions = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.findings: list[Finding] = []
        self.facts: list[str] = []
        self.cursor = self.top = 0
        self._owners: list[int] = []  # the finding on each line, or -1

    def rebuild(self) -> None:
        state = self.state
        self.facts = recording(state.view, state.metric)
        self.findings = findings(state.view, state.metric)
        self.move(0)

    @property
    def finding(self) -> Finding | None:
        return self.findings[self.cursor] if self.findings else None

    def selection(self) -> Frame | None:
        return self.finding.subject if self.finding else None

    def values(self) -> dict[str, float]:
        table, frame = self.state.view.table, self.selection()
        return values_at(table.values, table.frames.index(frame)) if frame in table.frames else {}

    def render(self) -> list[Line]:
        lines: list[Line] = [
            [(text, DIM)] for fact in self.facts for text in wrap(printable(fact), self.width, "  ")
        ]
        lines.append([] if self.findings else [("Nothing stands out.", PLAIN)])
        self._owners = [-1] * len(lines)
        for index, finding in enumerate(self.findings):
            sentence, number = worded(finding, self.state), f"{index + 1:>2} "
            first, *rest = wrap(number + printable(sentence.text[:400]), self.width, " " * 5)
            bold = len(number + sentence.lead) if sentence.title else 0
            for line in [[(first[:bold], BOLD), (first[bold:], PLAIN)], *([(text, PLAIN)] for text in rest)]:
                lines.append(as_cursor(line, self.width) if index == self.cursor else line)
                self._owners.append(index)
        own = [y for y, owner in enumerate(self._owners) if owner == self.cursor] or [0]
        self.top = max(min(self.top if self.cursor else 0, own[0]), own[-1] - self.height + 1)
        return lines[self.top :]

    def enter(self) -> Destination | None:
        return evidence(self.finding, self.state) if self.finding else None

    def bookmark(self) -> Callable[[], object]:
        return partial(self.state.show_runs, self.state.scope.runs)

    def hints(self) -> list[Hint]:
        return [
            Hint("enter", "evidence"),
            Hint("callers", "callers"),
            Hint("drop", "drop"),
            Hint("focus", "focus"),
        ]

    def click(self, x: int, y: int) -> None:
        if self.top + y < len(self._owners) and self._owners[self.top + y] >= 0:
            self.cursor = self._owners[self.top + y]

    def move(self, by: int, with_page: bool = False) -> None:
        self.cursor = max(0, min(self.cursor + by, len(self.findings) - 1))
