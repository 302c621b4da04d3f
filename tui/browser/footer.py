"""The last line: the keys that matter here, as many as fit."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ...analysis.errors import NotAvailableError
from ...analysis.findings.ranking import findings
from ...analysis.memo import remembered
from ...analysis.views.query import MINE
from ...analysis.views.view import GROUPED, View
from ...model.text import printable
from ..source.files import find_source
from ..text.lines import Line, clip, spread, width_of
from ..text.styles import ACCENT, BOLD, DIM
from .action import Hint
from .keys import ACTIONS
from .panes.base import Pane
from .state import State
from .workspace import Workspace

_ALWAYS = (Hint("help", "help"), Hint("quit", "quit"))
_COSTLY_ROWS, _COSTLY_FILES = 30, 6


def footer(space: Workspace, pane: Pane) -> Line:
    width, message = space.width, space.state.message
    if prompt := pane.prompt():
        return spread(prompt, _fitted(pane, pane.hints(), width // 2), width)
    if not space.overlay:
        return _fitted(pane, _hints(space, pane), width, _ALWAYS)
    return clip([(printable(message), BOLD)], width) if message else _fitted(pane, pane.hints(), width)


def _hints(space: Workspace, pane: Pane) -> list[Hint]:
    """The most useful first."""
    state = space.state
    own = [hint for hint in pane.hints() if hint.action != "callers" or state.view.structure != GROUPED]
    is_paused = state.feed and state.feed.is_paused
    is_timed = any(map(state.study.trace, state.query.runs))
    offers: list[tuple[object, Hint]] = [
        (state.feed and not state.feed.has_ended, Hint("pause", "resume" if is_paused else "pause")),
        (state.trail, Hint("back", "back")),
        (state.can_undo, Hint("undo", "undo")),
        (space.search.results, Hint("next_place", "next")),
        (True, Hint("search", "search")),
        *((True, hint) for hint in own[:3]),
        (state.view.are_unlike, Hint("combine", "add up")),
        (state.sets_sleepers_aside, Hint("sleepers", "sleepers")),
        (_is_in_libraries(state), Hint("mine", "mine")),
        (is_timed and pane.shows_costs and pane.selection(), Hint("slowest_call", "timeline")),
        (_has_source(state.view, tuple(space.source_roots)), Hint("source", "source")),
        (is_timed and state.study.has_steps(state.query.runs), Hint("next_step", "step", "{ }")),
        (len(state.study.runs) > 1, Hint("next_run", "run", "[ ]")),
        (len(state.view.metrics) > 1 and pane.shows_costs, Hint("metric", "metric")),
        *((True, hint) for hint in own[3:]),
        (pane.shows_costs, Hint("group", "group")),
    ]
    return [hint for applies, hint in offers if applies]


def _is_in_libraries(state: State) -> bool:
    """Whether the headline leads from the user's code into a library."""
    if state.view.base or MINE in state.query.transforms:
        return False
    return any(each.kind == "mine" and each.is_headline for each in findings(state))


@remembered
def _has_source(view: View, roots: tuple[str, ...]) -> bool:
    """Judged by the costliest files, not by the selection, so that the footer is still as the cursor moves."""
    frames, weight = view.table.frames, view.weights(view.table, view.metrics[0])
    costliest = (frames[row] for row in np.argsort(-weight)[:_COSTLY_ROWS].tolist())
    for frame in list({frame.file: frame for frame in costliest}.values())[:_COSTLY_FILES]:
        with suppress(NotAvailableError):
            return bool(find_source(frame, roots))
    return False


def _fitted(pane: Pane, hints: Sequence[Hint], width: int, always: Sequence[Hint] = ()) -> Line:
    actions = ACTIONS | {action.name: action for action in pane.actions}

    def spans(hint: Hint) -> Line:
        first_key = actions[hint.action].labels[0]
        return [(hint.keys or first_key, ACCENT), (f" {hint.text}  ", DIM)]

    ending = [span for hint in always for span in spans(hint)]
    line: Line = []
    for hint in hints:
        if width_of(line + spans(hint) + ending) - 2 <= width:
            line += spans(hint)
    line += ending
    return clip([*line[:-1], (line[-1][0].rstrip(), DIM)], width) if line else []
