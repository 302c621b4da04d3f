"""The browser without its terminal: keys in, lines out."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ...analysis.errors import NotAvailableError
from ...analysis.names import location, printable
from ...analysis.view import GROUPS, STACKS
from ...parsers.model.frames import Frame
from ...parsers.model.profile import Run
from ..source_files import Source, find_source
from ..text.lines import Line, clip, spread
from ..text.styles import BOLD, DIM
from . import header as chrome
from .finder import Finder
from .keys import ACTION_OF
from .overlays import pages
from .overlays.pickers import Picker
from .panes.base import Hint, Pane, value_text
from .panes.callers import CallersPane
from .panes.flame import FlamePane
from .panes.runs import RunsPane
from .panes.summary import SummaryPane
from .panes.table import TablePane
from .panes.tree import TreePane
from .state import State


class Host(Protocol):
    """What the browser needs from the terminal around it."""

    def leave(self) -> None: ...
    def pause(self) -> None: ...
    def edit(self, source: Source) -> None: ...
    def copy_to_clipboard(self, text: str) -> None: ...
    def in_background(self, work: Callable[[], Callable[[], None] | None]) -> None:
        """Run `work` in a thread, and then what it returns in the browser's own."""


class Browser:
    """An action is a method `do_ACTION`, here or on the view."""

    def __init__(
        self, state: State, host: Host, source_roots: Sequence[str] = (), is_following: bool = False
    ) -> None:
        self.state, self.host, self.source_roots, self.is_following = state, host, source_roots, is_following
        self.width, self.height = 80, 24
        self.tree, self.flame = TreePane(state), FlamePane(state)
        self.callers, self.runs, self.summary = CallersPane(state), RunsPane(state), SummaryPane(state)
        panes = (self.tree, TablePane(state), self.callers, self.flame, self.runs, self.summary)
        self.panes: dict[str, Pane] = dict(zip(chrome.TABS, panes, strict=True))
        self.tab = "tree" if state.view.structure == STACKS and not state.scope.base else "table"
        self.overlay: Pane | None = None
        self.finder = Finder(self)
        self._followed: Frame | None = None  # the function that the user last chose, which views follow
        self._headlines: tuple[Any, list[Line]] = (None, [])
        self._commands: dict[str, Callable[[], None]] = {
            "raise_threshold": lambda: state.change_threshold(1),
            "lower_threshold": lambda: state.change_threshold(-1),
            "undo": state.undo,
            "fold": state.toggle_fold,
            "metric": state.next_metric,
            "group": state.next_group,
            "next_run": lambda: state.step_run(1),
            "previous_run": lambda: state.step_run(-1),
            "all_runs": state.all_runs,
            "search": self.finder.open_search,
            "palette": self.finder.open_palette,
            "next_place": lambda: self.finder.step(1),
            "previous_place": lambda: self.finder.step(-1),
            "suspend": host.pause,
            "quit": host.leave,
        }
        state.message = next(iter(state.warnings()), "")

    def _header(self) -> list[Line]:
        state, width = self.state, self.width
        if self._headlines[0] != state.signature:
            self._headlines = state.signature, chrome.headlines(state)
        headlines = (
            [] if self.overlay or self.tab == "summary" else self._headlines[1][: max(self.height // 5 - 1, 1)]
        )
        return [
            chrome.title(state, width, self.is_following),
            chrome.tabs(state, width, self.tab),
            *chrome.transforms(state, width),
            *(chrome.fit_headline(line, width) for line in headlines),
        ]

    @property
    def _detail_height(self) -> int:
        return (
            0
            if isinstance(self.overlay, pages.Page)
            else 3
            if self.height >= 30
            else 2
            if self.height >= 16
            else 1
        )

    def _ready(self, pane: Pane, header_height: int) -> Pane:
        pane.width, pane.height = self.width, max(self.height - header_height - self._detail_height - 1, 1)
        pane.sync()
        return pane

    @property
    def pane(self) -> Pane:
        """The view on show, up to date, even while a page covers it."""
        return self._ready(self.panes[self.tab], len(self._header()))

    def render(self) -> list[Line]:
        header = self._header()
        pane = self._ready(self.overlay or self.panes[self.tab], len(header))
        body = pane.render()[: pane.height]
        detail = [*pane.detail(), [], []][:2]
        if self.state.message:
            detail[self._detail_height > 1] = [(printable(self.state.message), BOLD)]
        detail = ([[("─" * self.width, DIM)], *detail] if self._detail_height == 3 else detail)[
            : self._detail_height
        ]
        lines = [*header, *body, *[[]] * (pane.height - len(body)), *(clip(line, self.width) for line in detail)]
        return [*lines[: self.height - 1], self._footer(pane)]

    def _footer(self, pane: Pane) -> Line:
        state = self.state
        if isinstance(pane, Picker):
            return spread(
                pane.input_line(),
                chrome.footer([("enter", "go"), ("back", "cancel")], self.width // 2, []),
                self.width,
            )
        if self.overlay:
            return (
                clip([(printable(state.message), BOLD)], self.width)
                if state.message
                else chrome.footer(pane.hints(), self.width, [])
            )
        optional: list[tuple[Any, Hint]] = [
            (state.trail, ("back", "back")),
            (state.can_undo, ("undo", "undo")),
            (self.finder.results, ("next_place", "next")),
            (True, ("search", "search")),
        ]
        later: list[tuple[Any, Hint]] = [
            (len(state.study.runs) > 1, ("next_run", "run")),
            (len(state.view.metrics) > 1, ("metric", "metric")),
            (True, ("group", "group")),
            (True, ("source", "source")),
        ]
        own = [hint for hint in pane.hints() if hint[0] != "callers" or state.view.structure != GROUPS]
        first, last = ([hint for applies, hint in hints if applies] for hints in (optional, later))
        runs_or_metrics = len(last) - 2
        return chrome.footer(
            [*first, *own[:3], *last[:runs_or_metrics], *own[3:], *last[runs_or_metrics:]],
            self.width,
            [("help", "help"), ("quit", "quit")],
        )

    def press(self, key: str) -> None:
        """`key` is a printable character, or Textual's name for another key."""
        self.state.message = ""
        if isinstance(self.overlay, Picker) and key not in ("ctrl+c", "ctrl+z"):
            self._guarded(lambda: self.finder.press(key))
        elif action := ACTION_OF.get("space" if key == " " else key):
            self._guarded(lambda: self.act(action))

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except NotAvailableError as error:
            first, *rest = str(error).split("\n")
            if rest or len(first) > self.width:
                self.overlay = pages.text_page(self.state, "Not available", [first, *rest])
            else:
                self.state.message = first

    def act(self, action: str) -> None:
        if self.overlay and action not in ("quit", "suspend", "edit"):
            if method := getattr(self.overlay, f"do_{action}", None):
                method()
                return
            self.overlay = None
            if action in ("back", "help", "enter", "source", "details", "warnings"):
                return
        if action.startswith("view_"):
            self.show(action.removeprefix("view_"))
        elif action in ("focus", "merge", "drop", "recursion"):
            self.state.transform(action, self._function())
        elif method := self._commands.get(action) or getattr(self, f"do_{action}", None):
            method()
        elif method := getattr(self.pane, f"do_{action}", None):
            method()
            self._followed = self.pane.selection() or self._followed
        elif action == "hot_path":
            self.show("tree", follow=False)
            self.act(action)

    def click(self, x: int, y: int) -> None:
        self.render()  # Keys may have come since the last frame, and views lay themselves out as they draw.
        header = len(self._header())
        if y == 1:
            for tab, label in zip(chrome.TABS, chrome.tab_labels(self.width, self.tab), strict=True):
                if 0 <= x < len(label):
                    self.overlay = None
                    self.show(tab)
                x -= len(label)
        elif y >= header:
            (self.overlay or self.pane).click(x, y - header)
            self._followed = self.pane.selection() or self._followed

    def scroll(self, by: int) -> None:
        (self.overlay or self.pane).move(by)

    def add_runs(self, runs: Sequence[Run]) -> None:
        self.state.is_growing = True
        self._guarded(lambda: self.state.add_runs(self.state.study.extended(runs)))
        self.pane.sync()
        self.state.is_growing = False

    def _function(self) -> Frame | None:
        """What an action is about. In Callers, that is the function in the middle until the cursor moves."""
        pane = self.pane
        return self.callers.subject if pane is self.callers and not self.callers.has_moved else pane.selection()

    def show(self, tab: str, follow: bool = True) -> None:
        if self.tab == "callers" and self._followed:
            self._followed = self._function()
        self.tab = tab
        if follow and self._followed:
            self.pane.select(self._followed)

    def remember(self) -> None:
        """Let Esc come back to this view."""
        tab, subject, runs = self.tab, self.callers.subject, self.state.scope.runs

        def restore() -> None:
            if tab in ("runs", "summary"):
                self.state.show_runs(runs)
            self.tab = tab
            if tab == "callers" and subject:
                self.pane.select(subject)
            self._followed = self._function()

        self.state.trail.append(restore)

    def go_to(self, frame: Frame, tab: str = "tree") -> None:
        """Show a function at its heaviest place, unfolding the plumbing if it is part of that."""
        self.tab, self._followed = tab, frame
        if (pane := self.pane) in (self.tree, self.flame):
            assert isinstance(pane, (TreePane, FlamePane))
            if not len(pane.places(frame)) and self.state.folded and frame in self.state.view.table.frames:
                self.state.folded, self.state.message = False, "Plumbing unfolded to show it; z folds it again"
                pane.sync()
            if len(places := pane.places(frame)):
                pane.go_to(int(places[0]))
        else:
            pane.select(frame)

    def do_enter(self) -> None:
        pane, state = self.pane, self.state
        if isinstance(pane, (TreePane, FlamePane)):
            tab, path = self.tab, pane.zoom_path()

            def zoom_out() -> None:
                self.tab = tab
                self.pane.sync()
                pane.zoom_to(path)

            if pane.zoom():
                state.trail.append(zoom_out)
        elif pane is self.runs:
            self.remember()
            state.show_runs((self.runs.run,))
            self.show("tree" if state.view.structure == STACKS else "table")
        elif pane is self.summary and (finding := self.summary.finding):
            self.remember()
            state.metric_name = finding.metric.name if finding.metric else state.metric_name
            frame = finding.frame
            if finding.run is not None:
                state.show_runs((state.scope.runs[finding.run],))
                frame = frame and state.study.local(frame, state.scope)
            tab = "callers" if finding.kind == "spread" else "tree" if state.view.structure == STACKS else "table"
            self.go_to(frame or state.view.table.frames[0], tab)
        elif frame := pane.selection():
            self.remember()
            self.go_to(frame)

    def do_back(self) -> None:
        if self.state.trail:
            self.state.trail.pop()()
        else:
            self.finder.forget()

    def do_callers(self) -> None:
        frame = self.pane.selection()
        self.remember()
        self.tab = "callers"
        if frame and self.pane.select(frame):
            self._followed = frame

    def do_next_view(self, by: int = 1) -> None:
        self.show(chrome.TABS[(chrome.TABS.index(self.tab) + by) % len(chrome.TABS)])

    def do_previous_view(self) -> None:
        self.do_next_view(-1)

    def do_diff(self) -> None:
        self.state.toggle_diff((self.runs.run,) if self.pane is self.runs else self.state.scope.runs)
        if self.tab == "runs" and self.state.scope.base:
            self.show("table")

    def _selected(self) -> Frame:
        if frame := self.pane.selection():
            return frame
        raise NotAvailableError("Select a function first")

    def do_source(self) -> None:
        self.overlay = pages.source_page(self.state, find_source(self._selected(), self.source_roots))

    def do_edit(self) -> None:
        self.host.edit(find_source(self._selected(), self.source_roots))

    def do_copy(self) -> None:
        frame, path = self._selected(), self.pane.call_path()
        lines = [printable(f"{step.name}  {location(step)}").rstrip() for step in path or [frame]]
        self.host.copy_to_clipboard("\n".join(lines) + f"  {value_text(self.state, self.pane.values())}")
        self.state.message = f"Copied the {'call path' if path else 'row'}"

    def do_details(self) -> None:
        self.overlay = pages.details_page(self.state, self._selected(), self.pane.values(), self.pane.call_path())

    def do_warnings(self) -> None:
        self.overlay = pages.text_page(
            self.state, "Warnings", self.state.warnings() or ["None: everything was read."]
        )

    def do_help(self) -> None:
        self.overlay = pages.help_page(self.state)
