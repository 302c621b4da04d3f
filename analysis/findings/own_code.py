"""Rules that name the user's function above time that is spent in libraries."""

from collections.abc import Iterator

import numpy as np

from ...model.arrays import Floats, Ints, add_up, nearest
from ...model.frames import Frame
from ...model.tree import Tree
from ..frames.names import COARSE_GROUPS
from ..metrics import Metric
from ..trees.callers import frame_mask
from ..trees.mine import ownership
from ..views.imports import import_mask, is_loader
from ..views.remembering import remembered
from ..views.view import STACKS, View
from .finding import Cause, Finding, Link

_MOST = 0.5
_WORTH_TELLING = 0.1  # of the total


@remembered
def _charged(view: View, metric: Metric) -> tuple[Tree, Floats, Ints, Ints]:
    """For each node its own work, imports aside, and the frames of its owner and of its library call, or -1."""
    tree = view.tree(folded=False)
    found, frame = ownership(tree), np.append(tree.frame, -1)
    imports = import_mask(view, tree) | np.array([is_loader(each) for each in tree.frames])
    work = view.work(tree, metric) * (tree.covering(imports[tree.frame]) == 0)
    entry = nearest(tree.parent, found.is_entry)
    return tree, work, frame[found.owner], frame[np.where(entry > found.owner, entry, -1)]


def _applies(view: View, metric: Metric) -> bool:
    return (
        view.structure == STACKS and view.group not in COARSE_GROUPS and metric.name != "calls" and not view.base
    )


def _largest(frame: Ints, work: Floats) -> tuple[int, float]:
    sums = add_up(frame + 1, work, 2)[1:]
    return int(np.argmax(sums)), float(sums.max())


def own_hotspot(view: View, metric: Metric) -> Frame | None:
    """The user's function that costs most, with the libraries that it calls."""
    if not _applies(view, metric):
        return None
    tree, work, owner, _ = _charged(view, metric)
    function, cost = _largest(owner, work)
    return tree.frames[function] if cost > 0 else None


def own_caller(view: View, metric: Metric, frame: Frame) -> Cause | None:
    """The user's function under which most of a library function's cost lies."""
    if not _applies(view, metric):
        return None
    tree, work, owner, _ = _charged(view, metric)
    work = work * (tree.covering(frame_mask(tree.frames, frame)[tree.frame]) > 0)
    function, cost = _largest(owner, work)
    if cost <= _MOST * work.sum() or tree.frames[function] == frame:
        return None
    return Cause(tree.frames[function], cost, Link.UNDER if cost >= 0.9 * work.sum() else Link.MOSTLY_UNDER)


def library_calls(view: View, metric: Metric) -> Iterator[Finding]:
    """The user's costliest function, where its cost is mostly in the libraries that it calls."""
    function, whole = own_hotspot(view, metric), view.total(metric)
    if function is None or not whole:
        return
    tree, work, owner, entry = _charged(view, metric)
    work = work * (owner == tree.frames.index(function))
    call, in_call = _largest(entry, work)
    if work.sum() >= _WORTH_TELLING * whole and work[entry >= 0].sum() > _MOST * work.sum():
        yield Finding(
            "mine", function, float(work.sum()), metric, whole, [Cause(tree.frames[call], in_call, Link.IN)]
        )
