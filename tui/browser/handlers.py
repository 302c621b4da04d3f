"""What the keys do, where that takes more than one call."""

from collections.abc import Callable

from ...analysis.errors import NotAvailableError
from ...analysis.findings.own_code import own_hotspot
from ...analysis.findings.ranking import findings
from ...analysis.frames.names import location
from ...model.frames import THREAD, Frame
from ...model.text import printable
from ..source.costed import CostedSource
from ..text.facts import value_text
from .overlays.pages import details_page, text_page
from .overlays.source import SourcePage
from .panes.base import Destination, Pane
from .stepping import compare_step
from .workspace import Workspace

Handler = Callable[[Workspace], None]


def in_front(work: Callable[[Pane], object]) -> Handler:
    def handler(space: Workspace) -> None:
        work(space.front)
        space.note_choice()

    return handler


def show(tab: str) -> Handler:
    return lambda space: space.show(tab)


def next_tab(space: Workspace, by: int) -> None:
    tabs = list(space.tab_labels())
    space.show(tabs[(tabs.index(space.tab) + by) % len(tabs)])


def transform(verb: str) -> Handler:
    return lambda space: space.state.transform(verb, space.pane.subject())


def hot_path(space: Workspace) -> None:
    if not space.pane.hot_path():
        space.show("tree")
        space.pane.hot_path()
    space.note_choice()


def enter(space: Workspace) -> None:
    if destination := space.pane.enter():
        space.go(destination)


def callers(space: Workspace) -> None:
    space.go(Destination("callers", space.pane.selection()))


def slowest_call(space: Workspace) -> None:
    space.state.traces()
    space.go(Destination("timeline", _selected(space)))


def diff(space: Workspace) -> None:
    state, step = space.state, space.pane.selected_step()
    if step is not None and (state.query.base_period or not state.query.base):
        compare_step(state, step)
    else:
        state.toggle_diff(space.pane.selected_runs())
    if space.state.query.base and not space.panes[space.tab].shows_changes:
        space.show("table")


def _selected(space: Workspace) -> Frame:
    if frame := space.pane.selection():
        return frame
    raise NotAvailableError("Select a function first")


def _with_source(space: Workspace) -> Frame:
    """From the top of the program, where there is nothing to read, go on to the user's costliest function."""
    frame, state = _selected(space), space.state
    callers = [each for each in space.pane.call_path() if each.kind != THREAD]
    is_top = frame.kind == THREAD or (callers == [frame] and frame.name.startswith("<module"))
    is_top = is_top or (space.pane.shows_places and not space.has_chosen)
    if state.view.profile.samples or state.view.profile.memory:
        # A verdict has the very line, which need not be its function's costliest.
        lines = [(each.subject, each.slowdown.line) for each in findings(state) if each.slowdown]
        if line := next((line for subject, line in lines if is_top or subject == frame), None):
            return line
    return (is_top and own_hotspot(state.view, state.metric)) or frame


def source(space: Workspace) -> None:
    function = _with_source(space)
    with space.state.cancel.aside():
        page = SourcePage(space.state, space, function)
    space.overlay = page


def edit(space: Workspace) -> None:
    space.host.edit(CostedSource(space.state, _with_source(space), space.source_roots).source)


def copy(space: Workspace) -> None:
    frame, path = _selected(space), space.pane.call_path()
    lines = [printable(f"{each.name}  {location(each)}").rstrip() for each in path or [frame]]
    space.host.copy_to_clipboard("\n".join(lines) + f"  {value_text(space.state, space.pane.values())}")
    space.state.message = f"Copied the {'call path' if path else 'row'}"


def details(space: Workspace) -> None:
    space.overlay = details_page(space.state, _selected(space), space.pane.values(), space.pane.call_path())


def warnings(space: Workspace) -> None:
    space.overlay = text_page(space.state, "Warnings", space.state.warnings() or ["None: everything was read."])
