"""What was run, and the findings."""

from collections.abc import Callable

from ....analysis.findings.finding import Finding
from ....analysis.findings.ranking import findings, told
from ....analysis.views.lens import Lens
from ....model.frames import Frame
from ....model.profile import values_at
from ...text import summary
from ...text.lines import Line, as_cursor, clip
from ...text.styles import PLAIN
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
        self._most: int | None = summary.BEST
        self.cursor = self.top = 0
        self._run = ""
        self._notes: list[str] = []
        self._laid_out: tuple[int, list[summary.Paragraph]] | None = None  # for a width
        self._owners: list[int] = []  # the finding on each line, or -1

    def prepare(self, lens: Lens) -> None:
        findings(lens)

    def rebuild(self) -> None:
        self.findings, self._laid_out = told(findings(self.state))[: self._most], None
        self._run, self._notes = summary.what_was_run(self.state), summary.notes(self.state, self.findings)
        self.move(0)

    @property
    def finding(self) -> Finding | None:
        return self.findings[self.cursor] if self.findings else None

    def selection(self) -> Frame | None:
        return self.finding.subject if self.finding else None

    def values(self) -> dict[str, float]:
        if self.finding and self.finding.verdict:  # It is about the steps, and the table about the whole.
            return {}
        table, frame = self.state.unsplit.view.table, self.selection()
        return values_at(table.values, table.frames.index(frame)) if frame in table.frames else {}

    def render(self) -> list[Line]:
        state, width = self.state, self.width
        if not self._laid_out or self._laid_out[0] != width:
            self._laid_out = width, list(summary.paragraphs(state, self.findings, width))
        lines = summary.dimmed([self._run] if self._run else [], width)
        lines += [] if self.findings else [[("Nothing stands out.", PLAIN)]]
        self._owners = [-1] * len(lines)
        for index, (above, (first, *rest)) in enumerate(self._laid_out[1]):
            lines += [*above, as_cursor(first, width) if index == self.cursor else first, *rest]
            self._owners += [-1] * len(above) + [index] * (1 + len(rest))
        own = [y for y, owner in enumerate(self._owners) if owner == self.cursor] or [0]
        if self._notes:
            lines += [[], *summary.dimmed(self._notes, width)]
        # The last finding brings what follows it into view.
        end = len(lines) if 0 < self.cursor == len(self.findings) - 1 else own[-1] + 1
        self.top = min(max(self.top if self.cursor else 0, end - self.height), own[0])
        return [clip(line, width) for line in lines[self.top :]]

    def right(self) -> None:
        self._most, self._signature = None, None

    def left(self) -> None:
        self._most, self._signature = summary.BEST, None

    def enter(self) -> Destination | None:
        return evidence(self.finding, self.state) if self.finding else None

    def bookmark(self) -> Callable[[], object]:
        place = self.cursor, self.top

        def restore() -> None:
            self.cursor, self.top = place
            self.move(0)

        return restore

    def hints(self) -> list[Hint]:
        left_out = len(told(findings(self.state))) - len(self.findings)
        more = [Hint("right", f"{left_out} more", "→")] if left_out else []
        return [
            Hint("enter", "show"),
            *more,
            Hint("callers", "callers"),
            Hint("drop", "drop"),
            Hint("focus", "focus"),
        ]

    def click(self, x: int, y: int) -> None:
        if self.top + y < len(self._owners) and self._owners[self.top + y] >= 0:
            self.cursor = self._owners[self.top + y]

    def move(self, by: int, with_page: bool = False) -> None:
        self.cursor = max(0, min(self.cursor + by, len(self.findings) - 1))
