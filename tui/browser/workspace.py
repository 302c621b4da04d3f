"""Which pane is on show, how much room it has, and the way from one to another."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...analysis.errors import NotAvailableError
from ...analysis.findings.ranking import findings
from ...analysis.trace.periods import Period
from ...analysis.views.lens import Lens
from ...analysis.views.query import Query
from ...analysis.views.view import STACKS, View
from ...model.cancelling import CancelledError
from ...model.frames import Frame
from ..text.headline import headline
from ..text.lines import Line, by_size
from ..text.sentence import Sentence
from ..text.wording import headlines
from . import header
from .action import Action, OverPage
from .host import Host
from .overlays.search import LastSearch
from .panes import PANES
from .panes.base import Destination, Pane
from .state import State


class Workspace:
    """What actions work on: the state, a pane for each tab, and perhaps an overlay that covers it."""

    def __init__(
        self, lens: Lens, host: Host, source_roots: Sequence[str] = (), is_following: bool = False
    ) -> None:
        self.state, self.host, self.source_roots, self.is_following = State(lens), host, source_roots, is_following
        self.width, self.height = 80, 24
        self.panes = {pane.name: pane(self.state) for pane in PANES}
        self.tab = self._first_tab()
        self.state.bookmark, self.state.prepare = self._bookmark, self._prepare
        self.overlay: Pane | None = None
        self.search = LastSearch()
        self._chosen: Frame | None = None  # the function that the user last chose, which the panes follow
        self._headlines: tuple[Any, list[Sentence]] = (None, [])
        unlike = "These runs did different things: `a` adds them up" if lens.view.are_unlike else ""
        self.greeting = self.state.message = next(iter(lens.warnings()), unlike)

    def _first_tab(self) -> str:
        """With a device's events at hand, the verdict says more than any one branch."""
        view = self.state.view
        if view.base:
            return "table"
        trace = (view.pooled[0] if view.pooled else view).trace
        return "summary" if trace and trace.has_device else _home(view)

    def _bookmark(self) -> Callable[[], object]:
        tab, restore = self.tab, self.pane.bookmark()

        def restore_pane() -> None:
            self._ready(self.panes[tab])
            restore()

        return restore_pane

    def _prepare(self, lens: Lens, tab: str | None) -> None:
        pane = self.panes[tab or self.tab]
        if pane.has_headline:
            findings(lens)
        if lens.changes:
            lens.whole_before_transforms()
        pane.prepare(lens)

    def tab_labels(self) -> dict[str, str]:
        """Of the tabs that lead somewhere, and the current one."""
        words = {name: pane.tab * (name == self.tab or pane.has_content()) for name, pane in self.panes.items()}
        return header.tab_labels(words, self.width, self.tab)

    def header(self) -> list[Line]:
        state, width = self.state, self.width
        return [
            header.title(state, width, self.is_following),
            header.tabs(state, width, self.tab_labels(), self.tab),
            *header.transforms(state, width),
            *(headline(sentence, width) for sentence in self.headlines()),
        ]

    def headlines(self) -> list[Sentence]:
        """Those that have room. They are the header's last lines."""
        if self.overlay or not self.panes[self.tab].has_headline:
            return []
        if self._headlines[0] != self.state.signature:
            self._headlines = self.state.signature, headlines(self.state)
        return self._headlines[1][: max(self.height // 5 - 1, 1)]

    @property
    def detail_height(self) -> int:
        if not (self.overlay or self.panes[self.tab]).has_detail:
            return 0
        return by_size(self.height, {0: 1, 16: 2, 30: 3})

    def _ready(self, pane: Pane) -> Pane:
        if pane is not self.overlay:
            pane = self.panes[pane.name] = pane.loaded()
        pane.width, pane.height = self.width, max(self.height - len(self.header()) - self.detail_height - 1, 1)
        pane.sync()
        return pane

    @property
    def pane(self) -> Pane:
        """The current tab's pane, up to date, even while an overlay covers it."""
        return self._ready(self.panes[self.tab])

    @property
    def front(self) -> Pane:
        return self._ready(self.overlay or self.panes[self.tab])

    def cover(self, overlay: Pane | None) -> None:
        self.overlay = overlay

    def close_overlay(self) -> None:
        self.overlay = None

    def act(self, action: Action[Any]) -> None:
        """Run an action of the pane in front, or one of the browser's."""
        if action in (self.overlay or self.panes[self.tab]).actions:
            destination = action.handler(self.front)
            self.note_choice()
            if isinstance(destination, Destination):
                self.go(destination)
            return
        if self.overlay and action.over_page is not OverPage.ACTS:
            self.close_overlay()
            if action.over_page is OverPage.ONLY_CLOSES:
                return
        action.handler(self)

    @property
    def has_chosen(self) -> bool:
        return self._chosen is not None

    def note_choice(self) -> None:
        if not self.overlay:
            self._chosen = self.pane.selection() or self._chosen

    def show(self, tab: str) -> None:
        """Switch tabs, and select there the function that was chosen here."""
        with self.state.cancel.aside():
            self._prepare(self.state, tab)
        self.state.cancel.note_change()
        self._chosen = self._chosen and self.panes[self.tab].handed_on(self._chosen)
        self.tab = tab
        if self._chosen:
            self.pane.select(self._chosen)

    def go(self, destination: Destination) -> None:
        """Arrive somewhere, and let Esc come back."""
        self.close_overlay()
        state, tab, restore = self.state, self.tab, self._bookmark()
        left = state.query
        self.arrive(destination)
        changed = {name: value for name, value in vars(left).items() if value != vars(state.query)[name]}
        changed.pop("folded", None)

        def come_back() -> None:
            """Undoes only what going there changed."""
            state.move_to(replace(state.query, **changed), tab)
            self.tab = tab
            restore()
            self._chosen = self.pane.subject()

        state.trail.append(come_back)

    def arrive(self, destination: Destination) -> None:
        state, frame = self.state, destination.frame
        query = state.with_runs(destination.runs) if destination.runs else state.query
        query = replace(
            query,
            metric=destination.metric or query.metric,
            period=query.period if destination.step is None else Period(step=destination.step),
            moment=destination.moment or query.moment,
            group=destination.group or query.group,
        )
        with state.cancel.aside():
            view = state.study.view(Query(query.runs[-1:], "function")) if destination.runs else state.view
            tab = destination.pane or _home(view)
            if frame and not (self.panes[tab].shows_places and view.structure == STACKS):
                with suppress(NotAvailableError):  # `move_to` knows what to show instead.
                    query = state.listing(query, frame)
        state.move_to(query, tab)
        if frame:
            self.tab, self._chosen = tab, frame
        elif tab != self.tab:
            self.show(tab)
        self.pane.arrive(destination)

    def back(self) -> None:
        if self.state.trail:
            way_back = self.state.trail.pop()
            try:
                way_back()
            except CancelledError:
                self.state.trail.append(way_back)
                raise
        else:
            self.search.results, self.state.matches = [], frozenset()


def _home(view: View) -> str:
    return "tree" if view.structure == STACKS else "table"
