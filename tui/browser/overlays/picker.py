"""A list that narrows as the user types."""

from collections.abc import Callable
from typing import Protocol

from ....analysis.search import SearchIndex
from ....model.text import printable
from ...text.lines import Line
from ...text.styles import ACCENT, BOLD, PLAIN
from ..action import Hint
from ..host import Host
from ..panes.lists import ListPane
from ..state import State

MOST_RESULTS = 300
# Above this many names a search runs in a worker, so that typing never waits for it.
_INSTANT = 10_000
_LONGEST_QUERY = 500
_ROWS_BY_KEY = {"up": -1, "ctrl+p": -1, "shift+tab": -1, "down": 1, "ctrl+n": 1, "tab": 1}
_PAGES_BY_KEY = {"pageup": -1, "pagedown": 1}


class Stage(Protocol):
    """What a picker is shown on."""

    host: Host

    def close_overlay(self) -> None: ...


class Picker(ListPane):
    """`found` answers `answered`, which lags behind `query` while a worker searches."""

    symbol = ""

    def __init__(self, state: State, stage: Stage, index: SearchIndex) -> None:
        super().__init__(state)
        self.index, self._stage = index, stage
        self.query = self.answered = ""
        self.found: list[int] = []
        if len(index) > _INSTANT:
            stage.host.in_background(index.prepare)

    def choose(self) -> None:
        """Act on the row under the cursor."""
        raise NotImplementedError

    def find(self, query: str, cancelled: Callable[[], bool] = lambda: False) -> list[int]:
        """Safe to call from a worker."""
        return [match.item for match in self.index.search(query, MOST_RESULTS, cancelled)]

    def count(self) -> int:
        return len(self.found)

    def layout(self) -> object:
        return self.answered

    def hints(self) -> list[Hint]:
        return [Hint("enter", "go"), Hint("back", "cancel")]

    def prompt(self) -> Line:
        return [(self.symbol, ACCENT), (self.query, BOLD), ("█", PLAIN)]

    def type_key(self, key: str) -> None:
        kept_by_key = {"backspace": -1, "ctrl+w": self.query.rstrip().rfind(" ") + 1, "ctrl+u": 0}
        if len(key) == 1:
            self.type_text(key)
        elif key == "escape" or (key == "backspace" and not self.query):
            self._stage.close_overlay()
        elif key in kept_by_key:
            self._ask(self.query[: kept_by_key[key]])
        else:
            self._catch_up()
            if key in _ROWS_BY_KEY:
                self.move(_ROWS_BY_KEY[key])
            elif key in _PAGES_BY_KEY:
                self.turn_page(_PAGES_BY_KEY[key])
            elif key == "enter" and self.found:
                self._stage.close_overlay()
                self.choose()

    def type_text(self, text: str) -> None:
        self._ask((self.query + printable(text))[:_LONGEST_QUERY])

    def _ask(self, query: str) -> None:
        self.query = query
        if len(self.index) <= _INSTANT:
            self._catch_up()
            return

        def work() -> Callable[[], None]:
            was_overtaken = False

            def cancelled() -> bool:
                nonlocal was_overtaken
                was_overtaken |= self.query != query
                return was_overtaken

            found = [] if cancelled() else self.find(query, cancelled)
            return lambda: None if was_overtaken else self._answer(query, found)

        self._stage.host.in_background(work)

    def _catch_up(self) -> None:
        if self.query != self.answered:
            self._answer(self.query, self.find(self.query))

    def _answer(self, query: str, found: list[int]) -> None:
        if query == self.query != self.answered:
            self.answered, self.found, self.cursor = query, found, 0
