"""The findings, and below them what was recorded."""

from collections.abc import Callable

from ....analysis.findings.finding import Finding
from ....analysis.findings.ranking import findings, told
from ....analysis.metrics import Metric, quantity
from ....analysis.views.lens import Lens
from ....model.frames import Frame
from ....model.profile import values_at
from ....model.text import printable
from ...text.facts import recorded_facts
from ...text.lines import Line, as_cursor, clip, wrap, wrap_line
from ...text.sentence import Sentence, aligned
from ...text.styles import BOLD, DIM, PLAIN
from ...text.wording import worded
from ..action import Hint
from ..headline import headline
from ..state import State
from .base import Destination, Pane
from .evidence import evidence


def _paragraph(sentence: Sentence, width: int) -> list[Line]:
    """A cost takes one line."""
    if sentence.figure:
        return [headline(sentence, width)]
    return wrap_line([(sentence.lead, BOLD), (printable(sentence.body[:600]), PLAIN)], width, "  ")


def _table_of(sentence: Sentence) -> Metric | None:
    return sentence.finding.metric if sentence.figure and sentence.finding else None


class SummaryPane(Pane):
    """A cursor over the findings, each of which leads to its evidence."""

    name, help = "summary", "Summary of findings"
    has_headline = shows_functions = False

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.findings: list[Finding] = []
        self.facts: list[str] = []
        self.cursor = self.top = 0
        self._worded: list[Sentence] = []
        self._owners: list[int] = []  # the finding on each line, or -1

    def prepare(self, lens: Lens) -> None:
        findings(lens)

    def rebuild(self) -> None:
        state, view = self.state, self.state.view
        self.facts = recorded_facts(view, state.metric)
        self.findings = told(findings(state))
        self._worded = aligned([worded(finding, state) for finding in self.findings])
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
        lines: list[Line] = [] if self.findings else [[("Nothing stands out.", PLAIN)]]
        self._owners = [-1] * len(lines)
        for index, sentence in enumerate(self._worded):
            between = self._between(self._worded[index - 1] if index else None, sentence)
            lines += between
            self._owners += [-1] * len(between)
            first, *rest = _paragraph(sentence, self.width)
            rest += sentence.below(self.width) if sentence.below else []
            lines += [as_cursor(first, self.width) if index == self.cursor else first, *rest]
            self._owners += [index] * (1 + len(rest))
        own = [y for y, owner in enumerate(self._owners) if owner == self.cursor] or [0]
        lines += [[], *([(text, DIM)] for fact in self.facts for text in wrap(printable(fact), self.width, "  "))]
        # The last finding brings what follows it into view.
        end = len(lines) if 0 < self.cursor == len(self.findings) - 1 else own[-1] + 1
        self.top = min(max(self.top if self.cursor else 0, end - self.height), own[0])
        return [clip(line, self.width) for line in lines[self.top :]]

    def _between(self, above: Sentence | None, below: Sentence) -> list[Line]:
        """The costs of one metric stand together, as a table. Where there are several clocks, it says which."""
        before, metric = above and _table_of(above), _table_of(below)
        if above and before == metric and not above.below:
            return []
        lines: list[Line] = [[]] if above and not (before and metric) else []
        view = self.state.view
        if metric and any(each.name == "device" for each in view.metrics):
            whole = quantity(view.total(metric), metric.unit)
            lines.append([(printable(f"Of the {metric.label}, {whole}" if whole else metric.label), DIM)])
        return lines or ([[]] if above else [])

    def enter(self) -> Destination | None:
        return evidence(self.finding, self.state) if self.finding else None

    def bookmark(self) -> Callable[[], object]:
        place = self.cursor, self.top

        def restore() -> None:
            self.cursor, self.top = place
            self.move(0)

        return restore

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
