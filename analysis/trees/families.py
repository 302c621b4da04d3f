"""Kernels by family, in a call tree or a table."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ...model.arrays import Ints, Mask, appended, numbered, sum_known
from ...model.frames import DEVICE, GROUP, Frame, has_kind
from ...model.kernels import FAMILIES, family_of
from ...model.profile import Table
from ...model.tree import Tree, merge_paths, with_totals
from .transforms import drop

FAMILY_FRAMES = [Frame(family, kind=GROUP) for family in FAMILIES]


def family_numbers(frames: Sequence[Frame], kernel: Ints, operator: Ints) -> Ints:
    """The place in FAMILIES of each launch. Both columns are places in `frames`, and -1 is for no operator."""
    kernels, operators, pair = numbered(kernel, operator + 1)
    names = zip(kernels.tolist(), operators.tolist(), strict=True)
    found = [family_of(frames[each].name, frames[above - 1].name if above else "") for each, above in names]
    numbers: Ints = np.array([FAMILIES.index(family) for family in found], np.int8)[pair]
    return numbers


def _kernel_nodes(tree: Tree) -> tuple[Ints, Ints]:
    """With the family of each."""
    nodes = np.flatnonzero(has_kind(tree.frames, DEVICE)[tree.frame])
    return nodes, family_numbers(tree.frames, tree.frame[nodes], appended(tree.frame, -1)[tree.parent[nodes]])


def family_tree(source: Tree | Table) -> Tree:
    """Each family, and under it its kernels. A table holds kernels only, and does not say what launched them."""
    if isinstance(source, Tree):
        places, family = _kernel_nodes(source)
        frame = source.frame[places]
    else:
        places = frame = np.arange(len(source))
        family = family_numbers(source.frames, frame, np.full(len(source), -1))
    count, absent = len(places), np.full(len(source), np.nan)
    parent, depth = appended(np.full(count, -1), np.arange(count)), np.repeat([0, 1], count)
    ids = appended(family.astype(np.int32), frame + len(FAMILIES))
    shape, node = merge_paths([*FAMILY_FRAMES, *source.frames], parent, ids, depth)
    seconds, calls = (source.values.get(key, absent)[places] for key in ("self_device", "calls"))
    tree = with_totals(shape, node[count:], {"self_device": seconds})
    return tree.with_values(tree.values | {"calls": sum_known(node[count:], calls, len(tree))})


def rows_in_families(frames: Sequence[Frame], families: Collection[Frame]) -> Mask:
    names = {family.name for family in families}
    return np.array([frame.kind == DEVICE and family_of(frame.name) in names for frame in frames], bool)


def without_families(tree: Tree, families: Collection[Frame], others: bool) -> Tree:
    """Without the kernels of these families, or with `others` without all other kernels."""
    (nodes, family), frame, count = _kernel_nodes(tree), tree.frame.copy(), len(tree.frames)
    is_dropped = np.array([(each in families) != others for each in FAMILY_FRAMES])
    # One kernel can serve several families, so the nodes to drop get a frame of their own.
    frame[nodes[is_dropped[family]]] = count
    marked = replace(tree, frames=[*tree.frames, Frame("")], frame=frame)
    return replace(drop(marked, np.arange(count + 1) == count), frames=tree.frames)
