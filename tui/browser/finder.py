"""Typing into the search or the palette, and walking a result's places afterwards."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ...analysis.errors import NotAvailableError
from ...analysis.names import describe, printable
from ...analysis.view import GROUPS
from .keys import ACTION_OF
from .overlays.pickers import Catalogue, Palette, Picker, Result, SearchPicker

if TYPE_CHECKING:
    from .browser import Browser
    from .panes.flame import FlamePane
    from .panes.tree import TreePane

# Above this many names a search runs in a worker, so that typing never waits for it.
_INSTANT = 10_000
_MOVES = {"up", "down", "pageup", "pagedown"}
_OTHER_MOVES = {"ctrl+p": "up", "ctrl+n": "down", "tab": "down", "shift+tab": "up"}


class Finder:
    def __init__(self, browser: "Browser") -> None:
        self._browser, self._state = browser, browser.state
        self._catalogue: Catalogue | None = None
        self.results: list[Result] = []
        self._result = self._place = 0

    def open_search(self) -> None:
        state = self._state
        if self._catalogue is None or self._catalogue.signature != (state.view, state.metric):
            self._catalogue = Catalogue(state)
            if len(index := self._catalogue.index) > _INSTANT:
                self._browser.host.in_background(index.prepare)
        self._browser.overlay = SearchPicker(state, self._catalogue)

    def open_palette(self) -> None:
        self._browser.overlay = Palette(self._state)

    def forget(self) -> None:
        self.results, self._state.matches = [], frozenset()

    def press(self, key: str) -> None:
        picker = self._browser.overlay
        assert isinstance(picker, Picker)
        key = _OTHER_MOVES.get(key, key)
        if key == "escape" or (key == "backspace" and not picker.query):
            self._browser.overlay = None
        elif key == "enter":
            picker.catch_up()
            self._choose(picker)
        elif key in _MOVES:
            picker.catch_up()
            getattr(picker, f"do_{ACTION_OF[key]}")()
        elif key in ("backspace", "ctrl+w", "ctrl+u"):
            last_word = picker.query.rstrip().rfind(" ") + 1
            self._set_query(picker, picker.query[: {"backspace": -1, "ctrl+w": last_word, "ctrl+u": 0}[key]])
        elif len(key) == 1:
            self.type(key)

    def type(self, text: str) -> None:
        if isinstance(picker := self._browser.overlay, Picker):
            self._set_query(picker, (picker.query + printable(text))[:500])

    def _set_query(self, picker: Picker, query: str) -> None:
        picker.query = query
        if len(picker.index) <= _INSTANT:
            picker.catch_up()
            return

        def work() -> Callable[[], None]:
            was_overtaken = False

            def cancelled() -> bool:
                nonlocal was_overtaken
                was_overtaken |= picker.query != query
                return was_overtaken

            found = [] if cancelled() else picker.find(query, cancelled)
            return lambda: None if was_overtaken else picker.answer(query, found)

        self._browser.host.in_background(work)

    def _choose(self, picker: Picker) -> None:
        if not picker.found:
            return
        self._browser.overlay = None
        if isinstance(picker, Palette):
            self._browser.act(picker.actions[picker.found[picker.cursor]])
        elif isinstance(picker, SearchPicker):
            self.results = [picker.catalogue[item] for item in picker.found]
            self._state.matches = frozenset(result.frame for result in self.results)
            self._reveal(picker.cursor)

    def _reveal(self, index: int) -> None:
        browser, state = self._browser, self._state
        self._result, self._place = index, 0
        frame, _, run = self.results[index]
        if run is not None and frame not in state.view.table.frames:
            state.look_at(replace(state.scope, runs=(run,), base=None, steps=()))
        is_flat = state.view.structure == GROUPS
        browser.go_to(
            frame, browser.tab if browser.tab not in ("runs", "summary") else "table" if is_flat else "tree"
        )
        if browser.tab in ("tree", "flame"):
            self._say(len(self._walker().places(frame)))
        else:
            self._place = -1

    def _walker(self) -> "TreePane | FlamePane":
        return self._browser.flame if self._browser.tab == "flame" else self._browser.tree

    def _say(self, places: int) -> None:
        where = (
            f"place {self._place + 1} of {places}"
            if places > 1
            else f"match {self._result + 1} of {len(self.results)}"
        )
        self._state.message = self._state.message or f"{where}: {describe(self.results[self._result].frame)}"

    def step(self, by: int) -> None:
        """To the result's next place. A result with only one place gives way to the next result."""
        if not self.results:
            raise NotAvailableError("Search first, with /")
        browser, frame = self._browser, self.results[self._result].frame
        if self._state.view.structure != GROUPS:
            browser.go_to(frame, "flame" if browser.tab == "flame" else "tree")
            places = self._walker().places(frame)
            if len(places) > 1 or (len(places) and self._place < 0):
                self._place = (max(self._place, -(by > 0)) + by) % len(places)
                self._walker().go_to(int(places[self._place]))
                self._say(len(places))
                return
        self._reveal((self._result + by) % len(self.results))
        self._say(1)
