"""The search over every function and run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

import numpy as np

from ....analysis.frames.names import library_path, location
from ....analysis.frames.short_names import short_name
from ....analysis.metrics import Metric, amount
from ....analysis.search import SearchIndex, matched_letters, shows_match
from ....analysis.views.query import Query
from ....analysis.views.searchable import SearchCosts, as_searched
from ....model.arrays import zeroed
from ....model.frames import Frame
from ....model.keys import Aspect, aspect_of, plain_key, short_label_of, unit_of
from ....model.profile import values_at
from ....model.text import printable
from ...text.facts import counted
from ...text.labels import Label, labelled
from ...text.lines import Line, marked, plain, width_of
from ...text.styles import ACCENT, DIM, PLAIN
from ..state import State
from .picker import MOST_RESULTS, Picker, Stage

_CELL = 10


class Result(NamedTuple):
    frame: Frame
    values: dict[str, float]
    run: int | None  # another run, if those on show do not have it
    metric: Metric  # in which it costs something


class Catalogue:
    """Every frame that can be found: those on show, then those that only other runs have."""

    def __init__(self, state: State) -> None:
        self.signature = state.view, state.metric
        view, study, query = state.unsplit.view, state.study, state.query
        self._table, self._costs = view.table, SearchCosts(state.unsplit)
        frames, cost = list(view.table.frames), [self._costs.ranks]
        self._elsewhere: list[Result] = []
        others = sorted(set(range(len(study.runs))) - {*query.runs, *(query.base or ())})
        seen = {study.shared(frame, query) for frame in frames} if others else set()
        for run in others:
            there = Query((run,), query.group if query.group in study.groups(run) else study.groups(run)[0])
            for frame, values in study.view(there).table:
                if (shared := study.shared(frame, there)) not in seen:
                    seen.add(shared)
                    self._elsewhere.append(Result(frame, values, run, state.metric))
        cost.append(zeroed(np.array([r.values.get(state.metric.total_key, 0.0) for r in self._elsewhere])))
        self.searched = as_searched(view, frames + [result.frame for result in self._elsewhere])
        self.index = SearchIndex(self.searched, np.concatenate(cost))

    def __getitem__(self, item: int) -> Result:
        if item >= len(self._table):
            return self._elsewhere[item - len(self._table)]
        return Result(
            self._table.frames[item], values_at(self._table.values, item), None, self._costs.metric_of(item)
        )


@dataclass
class LastSearch:
    """What is kept from one search to the next, and how far `n` has come."""

    catalogue: Catalogue | None = None
    results: list[Result] = field(default_factory=list)
    result: int = 0
    place: int = 0  # -1 while the pane shows no places


class SearchPicker(Picker):
    """Functions, with their costs and with the letters that matched marked."""

    symbol = "/"

    def __init__(
        self, state: State, stage: Stage, catalogue: Catalogue, show: Callable[[list[Result], int], None]
    ) -> None:
        """`show` gets all results, and the index of the one chosen."""
        super().__init__(state, stage, catalogue.index)
        self.catalogue, self._show = catalogue, show

    def choose(self) -> None:
        self._show([self.catalogue[item] for item in self.found], self.cursor)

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
        metric = self._metric
        labels = "".join(_label(key).rjust(_CELL) for key in self.state.view.brief_keys(metric))
        is_cut = len(self.found) == MOST_RESULTS
        count = f"{MOST_RESULTS}+ matches" if is_cut else counted(len(self.found), "match", "matches")
        other = "" if metric == self.state.metric else f" by {printable(metric.label)}"
        return [[(f"{labels}  {count}", DIM), (other, ACCENT)]]

    @property
    def _metric(self) -> Metric:
        """That of the best match. A row of another one says so."""
        return self.catalogue[self.found[0]].metric

    def draw(self, page: range) -> list[Line]:
        starts = [self._start(self.catalogue[self.found[index]]) for index in page]
        frames = [self.catalogue.searched[self.found[index]] for index in page]
        labels = [Label(frame, self.width - width_of(start)) for frame, start in zip(frames, starts, strict=True)]
        shortened = map(plain, labelled(labels, short_name))
        return list(map(add, starts, map(self._name, labels, shortened)))

    def _start(self, result: Result) -> Line:
        _, values, run, metric = result
        view = self.state.view
        units = (view.profile if run is None else self.state.study.runs[run].profile).meta.get("units", {})
        keys, width = view.brief_keys(metric), _CELL * len(view.brief_keys(self._metric))
        amounts = (amount(values.get(key), unit_of(key, units), aspect_of(key) is Aspect.DELTA) for key in keys)
        costs = "".join(text.rjust(_CELL) for text in amounts).rjust(width)[:width]
        tag = f"run {run + 1} " if run is not None else "" if metric == self._metric else f"{metric.name} "
        return [(costs + "  ", PLAIN), (printable(tag), ACCENT)]

    def _name(self, label: Label, shortened: str) -> Line:
        """As the table has it, if the match shows there. Otherwise in full."""
        frame, room = label.frame, label.room
        if short_name(frame) != frame.name and shows_match(shortened, self.answered):
            return marked(shortened, PLAIN, matched_letters(Frame(shortened), self.answered))
        letters, place = matched_letters(frame, self.answered), location(frame)
        # A long name starts where its match can be seen.
        first = min(letters, default=0)
        skipped = first - room // 3 if room - len(self.answered) <= first < len(frame.name) else 0
        line = [("…" if skipped else "", PLAIN), *marked(frame.name[skipped:][:500], PLAIN, letters, skipped)]
        start = len(frame.name) + 2
        if place:
            # The install prefix is shown only if the match is in it.
            skip = len(frame.file or "") - len(library_path(frame.file or ""))
            if any(start <= at < start + skip for at in letters):
                skip = 0
            line += [("  ", PLAIN), *marked(place[skip:], DIM, letters, start + skip)]
            start += len(place) + 2
        return line + ([("  ", PLAIN), *marked(frame.detail[:500], DIM, letters, start)] if frame.detail else [])


def _label(key: str) -> str:
    label = short_label_of(plain_key(key))
    return f"+/- {label}" if aspect_of(key) is Aspect.DELTA else label
