"""What becomes of one run's profile before it is grouped: its window of time, then the transforms."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...model.arrays import Mask, add_up
from ...model.frames import GROUP, Frame
from ...model.meta import without
from ...model.profile import Profile, Table, tabulate
from ...model.tree import Tree
from ...model.window import Window
from ..errors import NotAvailableError
from ..frames.names import grouper_of
from ..memory.moments import NO_HISTORY, PEAK, Moment, state_of
from ..trees import flat
from ..trees.estimated.tree import ESTIMATED, can_be_estimated, edges_in, estimated_tree
from ..trees.mine import only_mine
from ..trees.transforms import drop, focus, fold_recursion, merge
from .groups import frame_grouping
from .query import Transform
from .run_view import RunView

if TYPE_CHECKING:
    from ..trace.trace import Trace, TraceSummary


def at_moment(profile: Profile, moment: Moment) -> Profile:
    """The profile of what was live at a moment, where it has no events."""
    if moment == PEAK:
        return profile
    if profile.memory is None:
        raise NotAvailableError(NO_HISTORY)
    tree = profile.memory.tree(state_of(profile.memory, moment))
    return replace(profile, rows=tabulate(tree), tree=tree, meta={**profile.meta, "moment": moment.label})


def in_window(
    profile: Profile, trace: "Trace", window: Window | None, modules: str, moment: Moment = PEAK
) -> Profile:
    """The profile of a window, or of everything, with what only events can tell. `modules` is a group or empty."""
    if (whole := trace.summarised_profile) and not window and not modules and moment == PEAK:
        return replace(whole, shelved=profile.shelved)
    found = _from_events(replace(profile, events=trace.events), trace, window, modules, moment)
    return replace(found, events=profile.events)  # A cached profile must not keep shelved events alive.


def summarised(profile: Profile) -> "TraceSummary":
    """What stands in for a run's events while they are shelved."""
    from ..trace.trace import Trace

    trace = Trace(0, profile)
    return trace.summarised(in_window(profile, trace, None, ""))


def _from_events(profile: Profile, trace: "Trace", window: Window | None, modules: str, moment: Moment) -> Profile:
    from ..memory.traces import live_charges
    from ..trace.device.efficiency import with_efficiency
    from ..trace.device.idle import idle_charges
    from ..trace.device.modules import module_profile
    from ..trace.device.waiting import waiting_charges
    from ..trace.windows import windowed

    events = trace.events
    if moment != PEAK:
        if not len(events.allocations):
            raise NotAvailableError(NO_HISTORY)
        profile = replace(profile, meta={**profile.meta, "moment": moment.label})
    if events.is_sampled:
        return windowed(profile, window) if window else profile
    if modules:
        return module_profile(windowed(profile, window) if window else profile, window, modules == "class")
    found = {"idle": idle_charges(events, window or trace.whole), "waiting": waiting_charges(events, window)}
    charges = {name: each for name, each in found.items() if each is not None and len(each.event)}
    charges |= live_charges(events, moment, trace.whole.start, window)
    if window or charges:
        profile = windowed(profile, window, charges)
    return with_efficiency(profile, window)


class Transformed(NamedTuple):
    profile: Profile
    dropped_kinds: frozenset[str] = frozenset()  # of the rows with device time that a table has lost


def apply(before: Transformed, transform: Transform, aliases: dict[Frame, Frame]) -> Transformed:
    (profile, dropped_kinds), (verb, targets, by, _) = before, transform
    tree, is_estimated = profile.tree, can_be_estimated(profile)
    if tree is None and is_estimated:
        tree = estimated_tree(profile)
    frames = profile.rows.frames if tree is None else tree.frames
    groups = grouper_of(profile).group_all(frames, frame_grouping(by), aliases)
    chosen = np.fromiter(map(targets.__contains__, groups), bool, len(groups))
    if by == "family" and any(target.kind == GROUP for target in targets):
        from ..trees.families import rows_in_families, without_families

        if tree is None:
            chosen = rows_in_families(frames, targets)
        else:
            tree, verb = without_families(tree, targets, others=verb == "focus"), "drop"
    if tree is None:
        if verb == "drop":
            dropped_kinds |= flat.kinds_with_device_time(profile.rows, chosen)
        return Transformed(flat.transform_flat(profile, verb, chosen, dropped_kinds), dropped_kinds)
    if verb == "recursion":
        if profile.meta.get("running_lines") and by != "line":
            tree = RunView(profile, "function", (), {}).tree(folded=False)
        tree = fold_recursion(tree)
    elif verb == "mine":
        tree = only_mine(tree)
    else:
        if verb == "drop" and is_estimated:
            tree = _doubting_callers(tree, chosen)
        tree = {"focus": focus, "merge": merge, "drop": drop}[verb](tree, chosen)
    meta, rows, edges = profile.meta, tabulate(tree), None
    if verb in ("focus", "drop"):
        meta = without(meta, "self_total", "device_time", "duration")
    if is_estimated:
        rows = Table(rows.frames, {key: column for key, column in rows.values.items() if key != ESTIMATED})
        edges, meta = edges_in(tree, rows), without(meta, "calls", "primitive_calls", "functions")
        meta["note"] = "after a transform, all values come from the estimated stacks"
    return Transformed(replace(profile, rows=rows, tree=tree, edges=edges, meta=meta, by_shape=None))


def _doubting_callers(tree: Tree, dropped: Mask) -> Tree:
    """What is left of a total is an estimate if what is taken off is one."""
    marks = tree.values[ESTIMATED]
    outer = tree.outermost_of(np.flatnonzero(dropped[tree.frame]))
    doubtful = add_up(outer, marks[outer], len(tree))
    return tree.with_values(tree.values | {ESTIMATED: marks + tree.subtree_sums(doubtful)})
