"""A function's source, in colour, with each line's cost in a gutter."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

from ....analysis.errors import NotAvailableError
from ....analysis.metrics import amount, percent_of
from ....analysis.views.view import STACKS
from ....model.frames import Frame
from ....model.text import printable
from ...source.costed import CostedSource
from ...text.colouring import Colouring
from ...text.lines import Line, bar, clip_start
from ...text.styles import BAR, BOLD, DIM, PLAIN, WARNING
from ..action import Action, Hint
from ..host import Host
from ..panes.base import Destination, Pane
from ..panes.lists import ListPane
from ..state import State

_LINES_ABOVE = 6
_BAR = 3


class _Stage(Protocol):
    host: Host
    source_roots: Sequence[str]

    def cover(self, overlay: Pane | None) -> None: ...


class SourcePage(ListPane):
    """A whole file, opened at the function's costliest line, or else at its first."""

    name = "source"
    has_detail = False
    actions: ClassVar[Sequence[Action["SourcePage"]]] = (
        Action("next_line", "n", "Next hot line", lambda page: page.next_hot_line(1)),
        Action("previous_line", "N", "Previous hot line", lambda page: page.next_hot_line(-1)),
        Action("callee", "enter", "Go to what the line calls", lambda page: page.go_to_callee()),
        Action("caller", "escape", "Back to the calling line, or close", lambda page: page.go_back()),
        Action("edit", "o", "Open this line in the editor", lambda page: page.edit()),
    )

    def __init__(self, state: State, stage: _Stage, function: Frame, caller: "SourcePage | None" = None) -> None:
        super().__init__(state)
        self._stage, self._caller = stage, caller
        self.file = CostedSource(state, function, stage.source_roots)
        self._colouring = Colouring(self.file.source.path, self.file.lines)
        self._hot = [line for line in self.file.costs.hot_lines() if line <= self.count()]
        self.cursor = min(self.file.source.line, self.count()) - 1
        self.top = max(self.cursor - _LINES_ABOVE, 0)

    def count(self) -> int:
        return len(self.file.lines)

    def layout(self) -> object:
        return None

    def header(self) -> list[Line]:
        where = f"  line {self.cursor + 1} of {self.count()}"
        title = [(clip_start(printable(self.file.source.path), self.width - len(where)), BOLD), (where, DIM)]
        return [title, [(self.file.doubt.capitalize(), WARNING)]] if self.file.doubt else [title]

    def row(self, index: int) -> Line:
        return [*self._gutter(index + 1), (f"{index + 1:>5} ", DIM), *self._colouring[index]]

    def _gutter(self, line: int) -> Line:
        costs, unit = self.file.costs, self.state.metric.unit
        if not self._hot:
            return []
        cost, width = costs.cost(line), 9 if unit in ("seconds", "bytes") else 7
        share = float(percent_of(cost, costs.whole)) if cost and costs.whole else None
        text = amount(cost, unit).rjust(width)
        if costs.whole and self.width >= 60:
            text += amount(share, "percent").rjust(6)
        longest = costs.whole or costs.cost(self._hot[0]) or 1
        return [(text, PLAIN if line in self._hot else DIM), (" " + bar((cost or 0) / longest, _BAR), BAR)]

    def hints(self) -> list[Hint]:
        hot = [Hint("next_line", "next hot line")] if len(self._hot) > 1 else []
        calls = [Hint("callee", "what it calls")] if self._hot and self.state.view.structure == STACKS else []
        return [Hint("caller", "back" if self._caller else "close"), *hot, *calls, Hint("edit", "edit")]

    def edit(self) -> None:
        self._stage.host.edit(self.file.source._replace(line=self.cursor + 1))

    def next_hot_line(self, by: int) -> None:
        if not self._hot:
            raise NotAvailableError("This profile has no costs by line; `profwalk run` records them")
        line = self.cursor + 1
        self.cursor = self._hot[(self._hot.index(line) + by) % len(self._hot) if line in self._hot else 0] - 1

    def go_to_callee(self) -> Destination | None:
        """To its source, or where that is not here, to its place in the tree."""
        line = self.file.costs.frames.get(self.cursor + 1)
        callee = line and self.state.callee_of_line(line)
        if callee is None:
            raise NotAvailableError("No call was recorded on this line")
        try:
            self._stage.cover(SourcePage(self.state, self._stage, callee, self))
        except NotAvailableError:
            self.state.message = f"The source of {callee.name} is not here"
            return Destination("tree", callee, group="function")
        return None

    def go_back(self) -> None:
        self._stage.cover(self._caller)
