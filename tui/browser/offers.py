"""The keys that would do something here, the most useful first. The footer and the help page begin with them."""

from contextlib import suppress

import numpy as np

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import COARSE_GROUPS
from ...analysis.frames.ownership import is_own_code, one_of_each_file
from ...analysis.memo import remembered
from ...analysis.trees.jobs import has_alike_threads
from ...analysis.views.groups import MODULE_GROUPS
from ...analysis.views.query import MINE
from ...analysis.views.view import STACKS, View, has_callers
from ..source.files import find_source
from .action import Hint
from .panes.base import Pane
from .workspace import Workspace

_COSTLY_ROWS, _COSTLY_FILES = 30, 6


def offers(space: Workspace, pane: Pane) -> list[Hint]:
    state = space.state
    view, query, study = state.view, state.query, state.study
    own = [hint for hint in pane.hints() if hint.action != "callers" or has_callers(view)]
    is_paused = state.feed and state.feed.is_paused
    is_timed = any(map(study.trace, query.runs))
    can_split = (
        query.merges_jobs and len(query.all_runs) == 1 and has_alike_threads(study.runs[query.runs[0]].profile)
    )
    chances: list[tuple[object, Hint]] = [
        (state.feed and not state.feed.has_ended, Hint("pause", "resume" if is_paused else "pause")),
        (state.trail, Hint("back", "back")),
        (state.can_undo, Hint("undo", "undo")),
        (space.search.results, Hint("next_place", "next")),
        *((True, hint) for hint in own[:1]),
        (pane.shows_costs and MINE not in query.transforms and _has_libraries(view), Hint("mine", "my code")),
        (pane.shows_costs and _has_source(view, tuple(space.source_roots)), Hint("source", "source")),
        (True, Hint("search", "search")),
        *((True, hint) for hint in own[1:3]),
        (view.are_unlike, Hint("combine", "add up")),
        (is_timed and pane.shows_costs and pane.selection(), Hint("slowest_call", "timeline")),
        (is_timed and study.has_steps(query.runs), Hint("next_step", "step", "{ }")),
        (len(study.runs) > 1, Hint("next_run", "run", "[ ]")),
        (len(view.metrics) > 1 and pane.shows_costs, Hint("metric", "metric")),
        (can_split and pane.shows_costs, Hint("split", "split threads")),
        (state.sets_sleepers_aside, Hint("sleepers", "sleeping threads")),
        *((True, hint) for hint in own[3:]),
        (pane.shows_costs, Hint("group", "group")),
    ]
    return [hint for applies, hint in chances if applies]


@remembered
def _has_libraries(view: View) -> bool:
    """Whether it has stacks with the user's code and with others'."""
    if view.structure != STACKS or view.group in (*COARSE_GROUPS, *MODULE_GROUPS, "family", "kernel"):
        return False
    return {is_own_code(frame) for frame in one_of_each_file(view.table.frames) if frame.file} == {True, False}


@remembered
def _has_source(view: View, roots: tuple[str, ...]) -> bool:
    """Judged by the costliest files, not by the selection, so that the footer is still as the cursor moves."""
    frames, weight = view.table.frames, view.weights(view.table, view.metrics[0])
    costliest = [frames[row] for row in np.argsort(-weight)[:_COSTLY_ROWS].tolist()]
    costliest = list(filter(is_own_code, costliest))  # A library's source is on any machine.
    for frame in one_of_each_file(costliest)[:_COSTLY_FILES]:
        with suppress(NotAvailableError):
            return bool(find_source(frame, roots))
    return False
