"""Forward and backward time of each `nn.Module`, as a profile of its own."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ....model.arrays import Columns, Ints, Mask, add_up, look_up, nearest
from ....model.clipping import device_events, lengths, overlaps
from ....model.details import Links
from ....model.events import Events
from ....model.frames import Frame, Interned
from ....model.meta import without, without_totals
from ....model.profile import Profile, tabulate
from ....model.tree import Tree, depths_of, merge_paths, regroup
from ....model.window import Window
from ...frames.purposes import MODULE_PREFIX, Purpose
from ...memo import remembered
from ..calls import calls_for

_INSTANCE_NUMBER = re.compile(r"_\d+$")


def has_modules(events: Events) -> bool:
    """Only a trace with stacks names its modules."""
    return len(calls_for(events, Purpose.MODULE)) > 0


def module_frame(frame: Frame, by_class: bool) -> Frame:
    """The row that a call of a module counts in. Any other frame stays as it is."""
    if not frame.name.startswith(MODULE_PREFIX):
        return frame
    instance = Frame(frame.name.removeprefix(MODULE_PREFIX))
    return _class_of(instance) if by_class else instance


def _class_of(instance: Frame) -> Frame:
    return Frame(_INSTANCE_NUMBER.sub("", instance.name))


@dataclass(frozen=True, eq=False)
class _Scopes:
    """The host events that decide whose work everything under them is: module calls and backward operators."""

    tree: Tree  # of instances, without values
    event: Ints
    above: Ints  # the scope around it, or -1
    node: Ints  # of its module, or -1
    is_backward: Mask
    is_call: Mask  # a module's call in the forward pass
    of_device: Ints  # for each device event, the scope of its launch, or -1


@remembered
def _scopes(events: Events) -> _Scopes:
    calls, links = calls_for(events, Purpose.MODULE), events.details.forward
    event = np.union1d(np.union1d(calls, calls_for(events, Purpose.BACKWARD)), links.event)
    is_scope = np.zeros(events.host_count, bool)
    is_scope[event] = True
    # The scope that each host event lies in, and -1 for the event -1.
    scope = np.append(np.cumsum(is_scope, dtype=np.int32) - 1, -1)
    scope = scope[np.append(nearest(events.parent[: events.host_count], is_scope), -1)]
    above, is_module = scope[events.parent[event]], np.isin(event, calls)
    is_backward = nearest(above, ~is_module) >= 0

    names: Interned[Frame] = Interned()
    used, slot = np.unique(events.frame[event[is_module]], return_inverse=True)
    instances = [names[module_frame(events.frames[each], by_class=False)] for each in used.tolist()]
    frame = np.full(len(event), -1, np.int32)
    frame[is_module] = np.array(instances, np.int32)[slot]
    # A call that checkpointing repeats stands where the same instance stood in the forward pass.
    is_call = is_module & ~is_backward
    is_repeat = is_module & (above >= 0) & ~is_module[above]
    parent = np.where(is_repeat, look_up(frame[is_call], above[is_call], frame), above)
    modules = np.flatnonzero(is_module)
    parent = Links(modules, np.arange(len(modules))).at(parent[modules])
    tree, module_node = merge_paths(list(names), parent, frame[modules], depths_of(parent))

    node = np.full(len(event) + 1, -1, np.int32)
    node[modules] = module_node
    node[:-1][~is_module] = node[scope[links.at(event[~is_module])]]
    launcher = events.launcher[events.host_count :]
    of_device = scope[np.where(launcher >= 0, launcher, events.owner)]
    is_call &= events.pieces.at(event) < 0
    return _Scopes(tree, event, above, node[:-1], is_backward, is_call, of_device)


def module_profile(profile: Profile, window: Window | None = None, by_class: bool = False) -> Profile:
    """A row for each instance or class, and a tree by nesting. Work outside every module is left out."""
    events = profile.events
    assert events
    scopes = _scopes(events)
    tree = scopes.tree.with_values(_values(events, scopes, window))
    if by_class:
        classes: Interned[Frame] = Interned()
        renumber = np.array([classes[_class_of(f)] for f in tree.frames], np.int32)
        tree = regroup(tree, list(classes), renumber)
    is_used = tree.subtree_sums(tree.values["calls"] + tree.values["self"] + tree.values.get("self_device", 0)) > 0
    tree = tree.keeping(is_used).with_values({key: column[is_used] for key, column in tree.values.items()})
    meta = without(without_totals(profile.meta), "device_time")
    return replace(profile, rows=tabulate(tree, credit_launchers=False), tree=tree, meta=meta, by_shape=None)


def _values(events: Events, scopes: _Scopes, window: Window | None) -> Columns:
    tree, count = scopes.tree, len(scopes.event)
    inside = (
        overlaps(events.start[scopes.event], events.end[scopes.event], window) if window else np.ones(count, bool)
    )
    length = np.where(inside, lengths(events, scopes.event, window), 0)
    own = {"": length - add_up(scopes.above + 1, length, count + 1)[1:]}
    if events.host_count < len(events):
        own["_device"] = np.zeros(count)
        for batch in device_events(events, window):
            scope = scopes.of_device[np.r_[batch] - events.host_count]
            length = lengths(events, batch, None if window and window.by_launch else window)
            own["_device"] += add_up(scope + 1, length, count + 1)[1:]

    values = {}
    for side, nanoseconds in own.items():
        forward, backward = (
            add_up(scopes.node + 1, nanoseconds * chosen, len(tree) + 1)[1:]
            for chosen in (~scopes.is_backward, scopes.is_backward)
        )
        values[f"self{side}"] = (forward + backward) / 1e9
        for key, column in (("total", forward + backward), ("forward", forward), ("backward", backward)):
            values[key + side] = tree.subtree_sums(column) / 1e9
    values["calls"] = add_up(scopes.node + 1, scopes.is_call & inside, len(tree) + 1)[1:]
    return values
