"""Lists that narrow as the user types: the search, and the command palette."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....analysis.combined import Compared
from ....analysis.metrics import amount, unit_of
from ....analysis.names import library_path, location
from ....analysis.search import SearchIndex, matched_letters
from ....analysis.study import Scope
from ....parsers.model.arrays import zeroed
from ....parsers.model.frames import Frame
from ....parsers.model.profile import values_at
from ...text.lines import Line, marked
from ...text.styles import ACCENT, BOLD, DIM, PLAIN
from ..keys import KEYS
from ..panes.base import ListPane
from ..state import State

MOST_RESULTS = 300


class Picker(ListPane):
    prompt = ""

    def __init__(self, state: State, index: SearchIndex) -> None:
        super().__init__(state)
        self.index = index
        self.query = self.answered = ""
        self.found: list[int] = []

    def find(self, query: str, cancelled: Callable[[], bool] = lambda: False) -> list[int]:
        """Safe to call from a worker."""
        return [match.item for match in self.index.search(query, MOST_RESULTS, cancelled)]

    def answer(self, query: str, found: list[int]) -> None:
        if query == self.query != self.answered:
            self.answered, self.found, self.cursor = query, found, 0

    def catch_up(self) -> None:
        if self.query != self.answered:
            self.answer(self.query, self.find(self.query))

    def count(self) -> int:
        return len(self.found)

    def layout(self) -> object:
        return self.answered

    def input_line(self) -> Line:
        return [(self.prompt, ACCENT), (self.query, BOLD), ("█", PLAIN)]


class Result(NamedTuple):
    frame: Frame
    values: dict[str, float]
    run: int | None  # another run, if those on show do not have it


class Catalogue:
    """Every frame that can be found: those on show, then those that only other runs have."""

    def __init__(self, state: State) -> None:
        self.signature = state.view, state.metric
        view, study, scope = state.view, state.study, state.scope
        self._table = view.table
        frames, cost = (
            list(view.table.frames),
            [view.weights(view.table, state.metric, own=isinstance(view, Compared))],
        )
        self._elsewhere: list[Result] = []
        others = sorted(set(range(len(study.runs))) - {*scope.runs, *(scope.base or ())})
        seen = {study.shared(frame, scope) for frame in frames} if others else set()
        for run in others:
            there = Scope((run,), scope.group if scope.group in study.groups(run) else study.groups(run)[0])
            for frame, values in study.view(there).table:
                if (shared := study.shared(frame, there)) not in seen:
                    seen.add(shared)
                    self._elsewhere.append(Result(frame, values, run))
        cost.append(zeroed(np.array([r.values.get(state.metric.total_key, 0.0) for r in self._elsewhere])))
        self.index = SearchIndex(frames + [result.frame for result in self._elsewhere], np.concatenate(cost))

    def __getitem__(self, item: int) -> Result:
        if item >= len(self._table):
            return self._elsewhere[item - len(self._table)]
        return Result(self._table.frames[item], values_at(self._table.values, item), None)


class SearchPicker(Picker):
    prompt = "/"

    def __init__(self, state: State, catalogue: Catalogue) -> None:
        super().__init__(state, catalogue.index)
        self.catalogue = catalogue
        metric = state.metric
        keys = dict.fromkeys((metric.total_key, metric.cost_key))
        self._keys = [key for key in keys if key in state.view.table.values]
        if isinstance(state.view, Compared):
            self._keys = [f"delta:{metric.cost_key}", metric.cost_key]

    def selection(self) -> Frame | None:
        return self.catalogue[self.found[self.cursor]].frame if self.found else None

    def values(self) -> dict[str, float]:
        result = self.catalogue[self.found[self.cursor]]
        return result.values if result.run is None else {}

    def header(self) -> list[Line]:
        if not self.answered.strip():
            return [[("Type part of a name or a path. Initials and small typos work too.", DIM)]]
        if not self.found:
            return [[("No match.", DIM)]]
        labels = "".join(key.partition("_")[0].replace("delta:", "+/- ").rjust(9) for key in self._keys)
        count = f"{len(self.found)}{'+' * (len(self.found) == MOST_RESULTS)} match{'es' * (len(self.found) > 1)}"
        return [[(f"{labels}  {count}", DIM)]]

    def row(self, index: int) -> Line:
        frame, values, run = self.catalogue[self.found[index]]
        profile = self.state.view.profile if run is None else self.state.study.runs[run].profile
        costs = "".join(amount(values.get(key), unit_of(key, profile), ":" in key).rjust(9) for key in self._keys)
        letters, place = matched_letters(frame, self.answered), location(frame)
        line = [(costs + "  ", PLAIN), *([] if run is None else [(f"run {run + 1} ", ACCENT)])]
        line += marked(frame.name[:500], PLAIN, letters)
        start = len(frame.name) + 2
        if place:
            # The install prefix is shown only if the match is in it.
            skip = len(frame.file or "") - len(library_path(frame.file or ""))
            skip *= not any(start <= at < start + skip for at in letters)
            line += [("  ", PLAIN), *marked(place[skip:], DIM, letters, start + skip)]
            start += len(place) + 2
        return line + ([("  ", PLAIN), *marked(frame.detail[:500], DIM, letters, start)] if frame.detail else [])


class Palette(Picker):
    prompt = ":"

    def __init__(self, state: State) -> None:
        self.actions = [action for action in KEYS if action != "palette"]
        frames = [Frame(KEYS[action].meaning, detail=action.replace("_", " ")) for action in self.actions]
        super().__init__(state, SearchIndex(frames, np.zeros(len(frames))))
        self.found = self.find("")

    def find(self, query: str, cancelled: Callable[[], bool] = lambda: False) -> list[int]:
        return super().find(query) if query.strip() else list(range(len(self.actions)))

    def row(self, index: int) -> Line:
        key = KEYS[self.actions[self.found[index]]]
        letters = matched_letters(Frame(key.meaning), self.answered)
        return [(key.label.rjust(10) + "  ", ACCENT), *marked(key.meaning, PLAIN, letters)]
