"""Rules that name the user's function above time that is spent in libraries."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ...model.arrays import Floats, Ints, add_up, appended, nearest, zeroed
from ...model.frames import Frame
from ...model.tree import Tree
from ..frames.names import COARSE_GROUPS, is_anonymous
from ..frames.ownership import is_own_code, one_of_each_file
from ..frames.plumbing import plumbing_mask
from ..memo import remembered
from ..metrics import Metric
from ..trees.callers import frame_mask
from ..trees.mine import ownership
from ..views.imports import import_mask, is_loader
from ..views.view import STACKS, View
from .finding import Cause, Counted, Finding, Link

_MOST = 0.5
_WORTH_TELLING = 0.1  # of the total
_ALWAYS_TOLD = 1 / 3


@remembered
def _charged(view: View, metric: Metric) -> tuple[Tree, Floats, Ints, Ints]:
    """For each node its own work, imports aside, and the frames of its owner and of its library call, or -1."""
    tree = view.tree(folded=False)
    found, frame = ownership(tree), appended(tree.frame, -1)
    imports = import_mask(view, tree) | np.array([is_loader(each) for each in tree.frames])
    work = view.work(tree, metric) * (tree.covering(imports[tree.frame]) == 0)
    entry = nearest(tree.parent, found.is_entry)
    return tree, work, frame[found.owner], frame[np.where(entry > found.owner, entry, -1)]


@remembered
def _applies(view: View, metric: Metric) -> bool:
    if view.structure != STACKS or view.group in COARSE_GROUPS or metric.name == "calls" or view.base:
        return False
    return any(map(is_own_code, one_of_each_file(view.table.frames)))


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


def under_own_code(view: View, finding: Finding) -> Finding:
    """A library's hotspot is not the reader's to change, so its cause becomes the function of theirs above it."""
    # A cause with no file is an operator, or a label that the user gave.
    is_explained = any(is_own_code(cause.frame) or not cause.frame.file for cause in finding.causes)
    if (
        finding.kind not in ("self", "spread")
        or not finding.subject
        or is_own_code(finding.subject)
        or is_explained
    ):
        return finding
    cause = own_caller(view, finding.metric, finding.subject)
    return replace(finding, causes=[cause]) if cause else finding


def library_calls(view: View, metric: Metric) -> Iterator[Finding]:
    """The user's costliest function, where its cost is mostly in the libraries that it calls."""
    if metric.name in ("device", "idle") or all(map(is_own_code, one_of_each_file(view.table.frames))):
        return
    function, whole = own_hotspot(view, metric), view.total(metric)
    if function is None or not whole:
        return
    tree, work, owner, entry = _charged(view, metric)
    # That the user's loop calls a model is no news: there the operators say what is slow.
    is_operator = np.array([frame.name.startswith("aten::") for frame in tree.frames], bool)[tree.frame]
    work = work * (owner == tree.frames.index(function)) * (tree.covering(is_operator) == 0)
    call, in_call = _largest(entry, work)
    if work.sum() >= _WORTH_TELLING * whole and work[entry >= 0].sum() > _MOST * work.sum():
        causes, counted = [Cause(tree.frames[call], in_call, Link.IN)], Counted(frozenset([function]), True)
        yield Finding("mine", function, float(work.sum()), metric, whole, causes, counted=counted)


def unnamed_functions(view: View, metric: Metric, told: Sequence[Finding]) -> list[Finding]:
    """The user's functions that hold a third of the time with what they call, and that no finding names.

    One that only hands its time down to another of them is left to that one.
    """
    whole, table = view.total(metric), view.table
    if metric.name != "host" or not whole or not told or view.times_every_call or not _applies(view, metric):
        return []
    totals = zeroed(table.column(metric.total_key))
    large = {
        table.frames[row]: float(totals[row]) for row in np.flatnonzero(totals >= _ALWAYS_TOLD * whole).tolist()
    }
    large = {
        f: cost for f, cost in large.items() if is_own_code(f) and f.name != "<module>" and not is_anonymous(f)
    }
    plumbing = set(compress(large, plumbing_mask(list(large))))
    named = plumbing | {each.subject for each in told}
    named |= {c.frame for each in told for c in each.causes if c.cost >= _MOST * large.get(c.frame, 0)}
    tree, found = view.tree(folded=False), []
    for function in large.keys() - named:
        is_under = tree.covering(frame_mask(tree.frames, function)[tree.frame]) > 0
        callees = {tree.frames[each] for each in set(tree.frame[is_under].tolist())} - {function}
        if not any(_MOST * large[function] < large[each] <= large[function] for each in callees & large.keys()):
            found.append(Finding("total", function, large[function], metric, whole))
    return sorted(found, key=lambda each: -each.cost)
