"""Every key. This table feeds the bindings, the footer, the help page and the palette."""

from collections.abc import Sequence
from typing import Any

from ...analysis.views.query import MINE
from . import finder, handlers, stepping
from .action import Action, OverPage
from .handlers import in_front, transform
from .offers import offers
from .overlays.help import help_page
from .overlays.palette import Palette
from .overlays.source import SourcePage
from .panes import PANES
from .panes.base import FAR, Pane
from .workspace import Workspace

_ACTS, _CLOSES = OverPage.ACTS, OverPage.ONLY_CLOSES
_FIRST_IN_HELP = 12
SELDOM = "Seldom needed"


def _help(space: Workspace) -> None:
    """Keys of a pane that this profile has nothing for are left out."""
    pane = space.pane
    actions = actions_in(pane)
    names = [*(hint.action for hint in offers(space, pane)), "down", "up", "next_view", "enter", "back"]
    first = [actions[name] for name in dict.fromkeys(names)][:_FIRST_IN_HELP]
    unused = {f"In the {each.name}" for each in space.panes.values() if not each.has_content()}
    rest = {title: section for title, section in all_sections().items() if title not in unused}
    space.overlay = help_page(space.state, first, rest)


def _palette(space: Workspace) -> None:
    choices = [*space.pane.actions, *(action for action in ACTIONS.values() if action.name != "palette")]
    space.overlay = Palette(space.state, space, choices, space.act)


SECTIONS: dict[str, list[Action[Workspace]]] = {
    "Find the cost": [
        Action("hot_path", "H", "Open the heaviest path below the cursor", handlers.hot_path),
        Action(
            "enter",
            "enter",
            "Show where the selection is; in the tree, zoom in on it",
            handlers.enter,
            _CLOSES,
        ),
        Action("back", "escape", "Go back", Workspace.back, _CLOSES),
        Action("callers", "c", "Who calls the selection, and what it calls", handlers.callers),
        Action("slowest_call", "t", "Show the selection's slowest call on the timeline", handlers.slowest_call),
        Action("search", "/", "Search every function and run", finder.open_search),
        Action(
            "next_place", "n", "Next place of the search result, heaviest first", lambda w: finder.next_place(w, 1)
        ),
        Action("previous_place", "N", "Previous place", lambda w: finder.next_place(w, -1)),
    ],
    "Change what is counted": [
        Action("drop", "d", "Drop the function, and see what is left without it", transform("drop")),
        Action("focus", "f", "Focus on the function: all its call sites as one tree", transform("focus")),
        Action(
            "mine",
            "M",
            "My code: charge the time in libraries to your own functions",
            lambda w: w.state.toggle(MINE),
        ),
        Action(
            "sleepers",
            "Z",
            "Bring back the threads that only sleep, or set them aside",
            lambda w: w.state.toggle_sleepers(),
        ),
        Action(
            "split",
            "T",
            "Split the threads or processes that do one job, or merge them",
            lambda w: w.state.toggle_merging(),
        ),
        Action(
            "raise_threshold",
            "+",
            "Raise the threshold: gather small children into one row",
            lambda w: w.state.change_threshold(1),
        ),
        Action("lower_threshold", "-", "Lower the threshold", lambda w: w.state.change_threshold(-1)),
        Action("undo", "u", "Undo a drop, a focus, or the choice of a step or range", lambda w: w.state.undo()),
        Action(
            "fold",
            "z",
            "Show or hide the hidden frames: wrappers, importlib, start-up",
            lambda w: w.state.toggle_fold(),
        ),
        Action(
            "metric",
            "x",
            "Next metric, such as time, device time, memory or calls",
            lambda w: w.state.next_metric(),
        ),
        Action(
            "group",
            "b",
            "Next grouping, such as line, kernel, family, module or file",
            lambda w: w.state.next_group(),
        ),
        Action("sort", "s", "Sort by the next column", in_front(lambda pane: pane.sort_by_next())),
        Action("reverse", "S", "Reverse the order", in_front(lambda pane: pane.reverse())),
    ],
    "Views": [
        *(
            Action(f"view_{pane.name}", str(n), pane.help, handlers.show(pane.name))
            for n, pane in enumerate(PANES, 1)
        ),
        Action("next_view", "tab", "Next view", lambda w: handlers.next_tab(w, 1)),
        Action("previous_view", "shift+tab", "Previous view", lambda w: handlers.next_tab(w, -1)),
    ],
    "Move": [
        Action("down", "j down", "Down", in_front(lambda pane: pane.move(1)), _ACTS),
        Action("up", "k up", "Up", in_front(lambda pane: pane.move(-1)), _ACTS),
        Action(
            "right", "l right", "Open a row, or show more columns or findings", in_front(lambda pane: pane.right())
        ),
        Action("left", "h left", "Close it again, or go to the caller", in_front(lambda pane: pane.left())),
        Action("toggle", "space", "Open or close", in_front(lambda pane: pane.toggle())),
        Action("page_down", "pagedown", "Page down", in_front(lambda pane: pane.turn_page(1)), _ACTS),
        Action("page_up", "pageup", "Page up", in_front(lambda pane: pane.turn_page(-1)), _ACTS),
        Action("half_down", "ctrl+d", "Half a page down", in_front(lambda pane: pane.turn_page(0.5)), _ACTS),
        Action("half_up", "ctrl+u", "Half a page up", in_front(lambda pane: pane.turn_page(-0.5)), _ACTS),
        Action("first", "g home", "First row", in_front(lambda pane: pane.move(-FAR)), _ACTS),
        Action("last", "G end", "Last row", in_front(lambda pane: pane.move(FAR)), _ACTS),
    ],
    "Runs and steps": [
        Action("next_run", "]", "Next run or file", lambda w: w.state.next_run(1)),
        Action("previous_run", "[", "Previous run or file", lambda w: w.state.next_run(-1)),
        Action("next_step", "}", "Next step of a trace", lambda w: stepping.next_step(w.state, 1)),
        Action("previous_step", "{", "Previous step", lambda w: stepping.next_step(w.state, -1)),
        Action(
            "all_runs",
            "=",
            "Back to the whole: all the time, then all runs as medians",
            lambda w: stepping.whole(w.state),
        ),
        Action("diff", "D", "Compare with this run, or a step with the typical one; or stop", handlers.diff),
        Action("combine", "a", "Add the runs up, or take their medians again", lambda w: w.state.toggle_pooling()),
        Action("pause", "p", "Pause or resume the watching of a process", lambda w: w.state.toggle_pause(), _ACTS),
    ],
    "More": [
        Action("source", "v", "Show the source, with each line's cost", handlers.source, _CLOSES),
        Action("edit", "o", "Open the source in $VISUAL or $EDITOR", handlers.edit, _ACTS),
        Action("copy", "y", "Copy the row, or in a tree its call path (OSC 52)", handlers.copy),
        Action("details", "i", "Show the selection's full name, path and values", handlers.details, _CLOSES),
        Action("warnings", "w", "Show the warnings", handlers.warnings, _CLOSES),
        Action("palette", ": ctrl+p", "Find a command by name", _palette),
        Action("help", "?", "Help", _help, _CLOSES),
        Action("suspend", "ctrl+z", "Suspend", lambda w: w.host.pause(), _ACTS),
        Action("quit", "q ctrl+c", "Quit", lambda w: w.host.leave(), _ACTS),
    ],
    SELDOM: [
        Action("merge", "m", "Merge the function into its callers", transform("merge")),
        Action("recursion", "r", "Merge recursive calls", transform("recursion")),
        Action(
            "open_subtree", "*", "Open everything below the cursor", in_front(lambda pane: pane.open_subtree())
        ),
        Action("open_all", "E", "Open all", in_front(lambda pane: pane.open_all())),
        Action("close_all", "C", "Close all", in_front(lambda pane: pane.close_all())),
    ],
}
ACTIONS = {action.name: action for section in SECTIONS.values() for action in section}
ACTION_OF = {key: action for action in ACTIONS.values() for key in action.keys.split()}


def actions_in(pane: Pane) -> dict[str, Action[Any]]:
    """By name. A pane's own go before the browser's."""
    return ACTIONS | {action.name: action for action in pane.actions}


def all_sections() -> dict[str, Sequence[Action[Any]]]:
    """The browser's keys, those that a pane has for itself, and last those that few people need."""
    panes: list[type[Pane]] = [*PANES, SourcePage]
    usual = {title: section for title, section in SECTIONS.items() if title != SELDOM}
    of_panes = {f"In the {pane.name}": pane.actions for pane in panes if pane.actions}
    return {**usual, **of_panes, SELDOM: SECTIONS[SELDOM]}
