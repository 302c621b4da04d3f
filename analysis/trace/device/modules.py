"""Forward and backward time of each `nn.Module`, as a profile of its own.

In the forward pass a module's call is an event, and all that runs under it is the module's. The backward pass has
no such events: it has an operator for each node of the autograd graph, which the trace links to the forward
operator that made the node. So a backward operator counts for the module around its forward operator.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from ....model.arrays import Columns, Ints, Mask, add_up, appended, look_up, nearest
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
class _Regions:
    """The module calls and the backward operators. All that runs under one of them counts for its module."""

    tree: Tree  # of module instances, without values
    event: Ints  # this and the next four are by region
    enclosing: Ints  # the region around it, or -1
    node: Ints  # its module in `tree`, or -1
    is_backward: Mask
    is_forward_call: Mask
    of_device: Ints  # for each device event, the region that launched it, or -1


@remembered
def _regions(events: Events) -> _Regions:
    module_calls, to_forward = calls_for(events, Purpose.MODULE), events.details.forward
    event = np.union1d(np.union1d(module_calls, calls_for(events, Purpose.BACKWARD)), to_forward.event)
    region_of = _innermost_region(events, event)
    enclosing, is_module = region_of[events.parent[event]], np.isin(event, module_calls)
    is_backward = nearest(enclosing, ~is_module) >= 0
    tree, module_node = _instance_tree(events, event, enclosing, is_module, is_backward)

    node = np.full(len(event) + 1, -1, np.int32)  # The last entry stands for no region.
    node[np.flatnonzero(is_module)] = module_node
    node[np.flatnonzero(~is_module)] = node[region_of[to_forward.at(event[~is_module])]]
    launcher = events.launcher[events.host_count :]
    of_device = region_of[np.where(launcher >= 0, launcher, events.owner)]
    is_forward_call = is_module & ~is_backward & (events.pieces.at(event) < 0)
    return _Regions(tree, event, enclosing, node[:-1], is_backward, is_forward_call, of_device)


def _innermost_region(events: Events, regions: Ints) -> Ints:
    """For each host event, the place in `regions` of the one that it lies in, or -1. A last -1 is for no event."""
    is_region = np.zeros(events.host_count, bool)
    is_region[regions] = True
    place = appended(np.cumsum(is_region, dtype=np.int32) - 1, -1)
    innermost: Ints = place[appended(nearest(events.parent[: events.host_count], is_region), -1)]
    return innermost


def _instance_tree(
    events: Events, event: Ints, enclosing: Ints, is_module: Mask, is_backward: Mask
) -> tuple[Tree, Ints]:
    """The instances as they nest, and the node of each module call."""
    names: Interned[Frame] = Interned()
    used, slot = np.unique(events.frame[event[is_module]], return_inverse=True)
    instances = [names[module_frame(events.frames[each], by_class=False)] for each in used.tolist()]
    instance = np.full(len(event), -1, np.int32)
    instance[is_module] = np.array(instances, np.int32)[slot]
    # Checkpointing calls a module again under a backward operator. That call goes where the first one stood.
    is_first_call = is_module & ~is_backward
    is_recomputed = is_module & (enclosing >= 0) & ~is_module[enclosing]
    parent = np.where(
        is_recomputed, look_up(instance[is_first_call], enclosing[is_first_call], instance), enclosing
    )
    modules = np.flatnonzero(is_module)
    parent = Links(modules, np.arange(len(modules))).at(parent[modules])
    return merge_paths(list(names), parent, instance[modules], depths_of(parent))


def module_profile(profile: Profile, window: Window | None = None, by_class: bool = False) -> Profile:
    """A row for each instance or class, and a tree by nesting. Work outside every module is left out."""
    events = profile.events
    assert events
    regions = _regions(events)
    tree = regions.tree.with_values(_values(events, regions, window))
    if by_class:
        classes: Interned[Frame] = Interned()
        renumber = np.array([classes[_class_of(f)] for f in tree.frames], np.int32)
        tree = regroup(tree, list(classes), renumber)
    is_used = tree.subtree_sums(tree.values["calls"] + tree.values["self"] + tree.values.get("self_device", 0)) > 0
    tree = tree.keeping(is_used).with_values({key: column[is_used] for key, column in tree.values.items()})
    meta = without(without_totals(profile.meta), "device_time")
    return replace(profile, rows=tabulate(tree, credit_launchers=False), tree=tree, meta=meta, by_shape=None)


def _values(events: Events, regions: _Regions, window: Window | None) -> Columns:
    tree, count = regions.tree, len(regions.event)
    inside = (
        overlaps(events.start[regions.event], events.end[regions.event], window)
        if window
        else np.ones(count, bool)
    )
    length = np.where(inside, lengths(events, regions.event, window), 0)
    own = {"": length - add_up(regions.enclosing + 1, length, count + 1)[1:]}
    if events.host_count < len(events):
        own["_device"] = np.zeros(count)
        for batch in device_events(events, window):
            region = regions.of_device[np.r_[batch] - events.host_count]
            length = lengths(events, batch, None if window and window.by_launch else window)
            own["_device"] += add_up(region + 1, length, count + 1)[1:]

    values = {}
    for side, nanoseconds in own.items():
        forward, backward = (
            add_up(regions.node + 1, nanoseconds * chosen, len(tree) + 1)[1:]
            for chosen in (~regions.is_backward, regions.is_backward)
        )
        values[f"self{side}"] = (forward + backward) / 1e9
        for key, column in (("total", forward + backward), ("forward", forward), ("backward", backward)):
            values[key + side] = tree.subtree_sums(column) / 1e9
    values["calls"] = add_up(regions.node + 1, regions.is_forward_call & inside, len(tree) + 1)[1:]
    return values
