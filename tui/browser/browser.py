"""The browser as the terminal sees it: keys and clicks in, lines out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...analysis.errors import NotAvailableError
from ...analysis.views.study import Study
from ...model.cancelling import CancelledError
from ...model.profile import Run
from ...model.text import printable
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
        front, name = self.overlay or self.panes[self.tab], "space" if key == " " else key
        own = next((action for action in front.actions if name in action.keys.split()), None)
        with self._attempt():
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
                    with self._attempt():
                        self.close_overlay()
                        self.show(tab)
                x -= len(label)
        elif y >= top:
            self.front.click(x, y - top)
            self.note_choice()
        elif top - y <= len(self.headlines()) and (finding := self.headlines()[y - top].finding):
            with self._attempt():
                self.go(evidence(finding, self.state))

    def scroll(self, by: int) -> None:
        self.front.move(by)

    def add_runs(self, runs: Sequence[Run]) -> None:
        """A followed log's runs join the others; a feed's take their place."""
        study, message = self.state.study, self.state.message
        with self._attempt():
            self.state.message = message
            self.state.add_runs(Study(runs, study.fold_patterns) if self.state.feed else study.extended(runs))
        self.state.is_growing = True
        self.pane.sync()
        self.state.is_growing = False

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """One key or click. A refusal becomes a message, and a cancellation is passed on."""
        overlay, message, self.state.message = self.overlay, self.state.message, ""
        self.state.cancel.begin_key()
        try:
            yield
        except CancelledError:
            self.overlay, self.state.message = overlay, message  # Only these go before the work begins.
            raise
        except NotAvailableError as error:
            first, *rest = str(error).split("\n")
            if rest or len(first) > self.width:
                self.overlay = text_page(self.state, "Not available", [first, *rest])
            else:
                self.state.message = first
