"""What becomes of one run's profile before it is grouped: its window of time, then the transforms."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..parsers.model.events import Window
from ..parsers.model.frames import Frame
from ..parsers.model.meta import without
from ..parsers.model.profile import Profile, tabulate
from . import flat
from .device.efficiency import with_efficiency
from .device.idle import idle_charges
from .device.modules import module_profile
from .device.waiting import waiting_charges
from .groups import frame_grouping
from .periods import Recording
from .run_view import RunView
from .scope import Transform
from .time.windows import windowed
from .transforms import drop, focus, fold_recursion, merge
from .view import grouper_of


def in_window(profile: Profile, recording: Recording, window: Window | None, modules: str) -> Profile:
    """The profile of a window, or of everything, with what only events can tell. `modules` is a group or empty."""
    events = recording.events
    if events.is_sampled:
        return windowed(profile, window) if window else profile
    if modules:
        return module_profile(windowed(profile, window) if window else profile, window, modules == "class")
    found = {"idle": idle_charges(events, window or recording.whole), "waiting": waiting_charges(events, window)}
    charges = {name: each for name, each in found.items() if each is not None and len(each.event)}
    if window or charges:
        profile = windowed(profile, window, charges)
    return with_efficiency(profile, window)


class Transformed(NamedTuple):
    profile: Profile
    dropped_kinds: frozenset[str] = frozenset()  # of the rows with device time that a table has lost


def apply(before: Transformed, transform: Transform, aliases: dict[Frame, Frame]) -> Transformed:
    (profile, dropped_kinds), (verb, targets, by, _) = before, transform
    group, tree = grouper_of(profile).group, profile.tree
    frames = profile.rows.frames if tree is None else tree.frames
    chosen = np.array([group(aliases.get(frame, frame), frame_grouping(by)) in targets for frame in frames], bool)
    if tree is None:
        if verb == "drop":
            dropped_kinds |= flat.kinds_with_device_time(profile.rows, chosen)
        return Transformed(flat.transform_flat(profile, verb, chosen, dropped_kinds), dropped_kinds)
    if verb == "recursion":
        if profile.meta.get("running_lines") and by != "line":
            tree = RunView(profile, "function", (), {}).tree(folded=False)
        tree = fold_recursion(tree)
    else:
        tree = {"focus": focus, "merge": merge, "drop": drop}[verb](tree, chosen)
    meta = (
        without(profile.meta, "self_total", "device_time", "duration")
        if verb in ("focus", "drop")
        else profile.meta
    )
    return Transformed(replace(profile, rows=tabulate(tree), tree=tree, meta=meta, by_shape=None))
