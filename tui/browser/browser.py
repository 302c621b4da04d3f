"""The browser as the terminal sees it: keys and clicks in, lines out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import printable
from ...analysis.views.study import Study
from ...model.profile import Run
from ..text.lines import Line, clip
from ..text.styles import BOLD, DIM, PLAIN
from .footer import footer
from .keys import ACTION_OF
from .overlays.pages import text_page
from .panes.base import Pane
from .panes.evidence import evidence
from .workspace import Workspace

_NEVER_TYPED = ("ctrl+c", "ctrl+z")


class Browser(Workspace):
    """`render` always gives `height` lines of at most `width` cells. What cannot be done becomes a message."""

    def render(self) -> list[Line]:
        pane = self.front
        body = pane.render()[: pane.height]
        blank: list[Line] = [[]] * (pane.height - len(body))
        lines = [*self.header(), *body, *blank, *(clip(line, self.width) for line in self._detail(pane))]
        return [*lines[: self.height - 1], footer(self, pane)]

    def _detail(self, pane: Pane) -> list[Line]:
        lines, height = [*pane.detail(), [], []][:2], self.detail_height
        if self.state.message:
            style = PLAIN if self.state.message == self.greeting else BOLD  # It must not outshout the headline.
            lines[0 if height == 1 else 1] = [(printable(self.state.message), style)]
        return [[("─" * self.width, DIM)], *lines] if height == 3 else lines[:height]

    def press(self, key: str) -> None:
        """`key` is a printable character, or Textual's name for another key."""
        self.state.message = ""
        front, name = self.overlay or self.panes[self.tab], "space" if key == " " else key
        own = next((action for action in front.actions if name in action.keys.split()), None)
        with self._explaining():
            if front.prompt() and key not in _NEVER_TYPED:
                front.type_key(key)
            elif action := own or ACTION_OF.get(name):
                self.act(action)

    def resize(self, width: int, height: int) -> None:
        self.width, self.height = width, height

    def paste(self, text: str) -> None:
        self.front.type_text(text)

    def click(self, x: int, y: int) -> None:
        self.render()  # Keys may have come since the last frame, and panes lay themselves out as they draw.
        top = len(self.header())
        if y == 1:
            for tab, label in self.tab_labels().items():
                if 0 <= x < len(label):
                    self.close_overlay()
                    self.show(tab)
                x -= len(label)
        elif y >= top:
            self.front.click(x, y - top)
            self.note_choice()
        elif top - y <= len(self.headlines()) and (finding := self.headlines()[y - top].finding):
            with self._explaining():
                self.go(evidence(finding, self.state))

    def scroll(self, by: int) -> None:
        self.front.move(by)

    def add_runs(self, runs: Sequence[Run]) -> None:
        """A followed log's runs join the others; a feed's take their place."""
        study = self.state.study
        self.state.is_growing = True
        with self._explaining():
            self.state.add_runs(Study(runs, study.fold_patterns) if self.state.feed else study.extended(runs))
        self.pane.sync()
        self.state.is_growing = False

    def checkpoint(self) -> Callable[[], None]:
        """Returns what puts the browser back as it is now, from wherever a key's work was broken off."""
        state = self.state
        holders = [self, state, self.search, *self.panes.values(), *filter(None, [self.overlay])]
        saved = [(holder, vars(holder).copy()) for holder in holders]
        # The state's lists and the rows of up-to-date panes are changed in place; all else is replaced.
        lists = [(each, each.copy()) for each in vars(state).values() if isinstance(each, list)]
        panes, signature = self.panes.copy(), state.signature
        bookmarks = [pane.bookmark() for pane in panes.values() if pane._signature == signature]

        def go_back() -> None:
            for holder, attributes in saved:
                holder.__dict__ = attributes.copy()
            for each, items in lists:
                each[:] = items
            self.panes.update(panes)
            for restore in bookmarks:
                restore()

        return go_back

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except NotAvailableError as error:
            first, *rest = str(error).split("\n")
            if rest or len(first) > self.width:
                self.overlay = text_page(self.state, "Not available", [first, *rest])
            else:
                self.state.message = first
