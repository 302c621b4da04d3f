"""Which findings to tell first, and which only repeat another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...model.arrays import Floats, Mask
from ..frames.ownership import is_own_code
from ..metrics import Metric
from ..trees.callers import frame_mask, places
from ..views.imports import import_mask, is_loader
from ..views.remembering import remembered
from ..views.view import STACKS, View, grouper_of
from . import code
from .finding import Finding
from .own_code import library_calls, own_caller

_MOST = 0.6  # of a finding's cost: another one inside it that has so much is the better answer
_SECOND = 0.1  # of the total, for a second finding to be told with the first
_SAME = 0.9
_IN_CODE = ("self", "spread", "imports", "mine")


@remembered
def foremost(view: View, metric: Metric, folded: bool) -> list[Finding]:
    """The one or two costliest findings about the code. They share little of their cost."""
    own = code.own_costs(view, metric, 3, folded)
    # Where every frame is an import, that they are is no news.
    imports = () if grouper_of(view.profile).names_are_modules else code.imports(view, metric)
    found = without_repeats([*own, *code.spread(view, metric), *imports])
    found.sort(key=lambda finding: -finding.cost)
    if view.structure != STACKS or not found:
        # A table's first rows are the next own costs. Only imports are not among them.
        return found[: 2 if found and found[0].kind == "imports" else 1]
    chosen = _distinct(view, metric, found)
    if all(each.kind == "imports" or (each.subject and is_own_code(each.subject)) for each in chosen):
        return chosen
    return _with_own_code(view, metric, found, chosen) if any(map(is_own_code, view.table.frames)) else chosen


def _distinct(view: View, metric: Metric, found: list[Finding]) -> list[Finding]:
    """Of findings in order of cost."""
    whole = view.total(metric) or found[0].cost
    found = [each for each in found if each.cost >= min(_SECOND * whole, _MOST * found[0].cost)]
    overlap = _overlaps(view, metric, found)
    chosen: list[int] = []
    for index, finding in enumerate(found):
        # Imports are one thing to the reader, whatever they spend their time in.
        has_better = finding.kind != "imports" and (overlap[index, index + 1 :] >= _MOST * finding.cost).any()
        is_told = (overlap[index, chosen] >= 0.5 * finding.cost).any()
        if not (has_better or is_told) and (not chosen or finding.cost >= _SECOND * whole):
            chosen.append(index)
    return [found[index] for index in chosen[:2]]


def _with_own_code(view: View, metric: Metric, found: list[Finding], chosen: list[Finding]) -> list[Finding]:
    """A library's hotspot is not the reader's to change. The function of theirs above it is."""
    for mine in library_calls(view, metric):
        if mine.cost >= chosen[0].cost:
            first, *rest = _distinct(view, metric, sorted([mine, *found], key=lambda each: -each.cost))
            if first is mine:
                return [mine, *rest, *chosen][:2]

    def under_own_code(finding: Finding) -> Finding:
        # A cause with no file is an operator, or a label that the user gave.
        is_explained = any(is_own_code(cause.frame) or not cause.frame.file for cause in finding.causes)
        if finding.kind != "self" or not finding.subject or is_explained:
            return finding
        cause = own_caller(view, metric, finding.subject)
        return replace(finding, causes=[cause]) if cause else finding

    return list(map(under_own_code, chosen))


def _overlaps(view: View, metric: Metric, found: Sequence[Finding]) -> Floats:
    """For each two findings, the cost that both count."""
    overlap = np.zeros((len(found), len(found)))
    if len(found) < 2:
        return overlap
    tree = view.tree(folded=False)
    total = view.weights(tree, metric)
    own = total - tree.child_sums(total)

    def counted(finding: Finding) -> Mask:
        assert finding.subject
        if finding.kind == "imports":
            chosen = import_mask(view, tree) | np.array([is_loader(frame) for frame in tree.frames])
        else:
            chosen = frame_mask(tree.frames, finding.subject)
        return chosen[tree.frame] if finding.kind == "self" else tree.covering(chosen[tree.frame]) > 0

    masks = [counted(finding) for finding in found]
    for row, mask in enumerate(masks):
        for column in range(row):
            overlap[row, column] = overlap[column, row] = own[mask & masks[column]].sum()
    return overlap


def nested(view: View, metric: Metric, found: Sequence[Finding]) -> list[tuple[Finding, int]]:
    """Each finding with its depth. One whose cost is part of another's stands below that, so none counts twice.

    The parts of imports are left out.
    """
    in_code = [each for each in found if each.kind in _IN_CODE and each.metric == metric and each.subject]
    overlap = _overlaps(view, metric, in_code if view.structure == STACKS else ())
    parts: dict[int, list[Finding]] = {id(each): [] for each in found}
    inner = set()
    for index, finding in enumerate(in_code[: len(overlap)]):
        holders = np.flatnonzero(overlap[index, :index] >= _SAME * finding.cost).tolist()
        if holders := [holder for holder in holders if in_code[holder].kind != "self"]:
            parts[id(in_code[holders[-1]])].append(finding)
            inner.add(id(finding))

    def walk(finding: Finding, depth: int) -> Iterator[tuple[Finding, int]]:
        yield finding, depth
        for part in parts[id(finding)] if finding.kind != "imports" else ():
            yield from walk(part, depth + 1)

    return [row for finding in found if id(finding) not in inner for row in walk(finding, 0)]


def without_repeats(found: Sequence[Finding]) -> list[Finding]:
    """For people, each cost once. Of two findings that give it, the one that says more stays."""

    def repeats(finding: Finding, other: Finding, is_later: bool) -> bool:
        if finding.kind in ("device", "busy"):
            return bool(other.verdict and other.verdict.time)
        if other.metric != finding.metric:
            return is_later and other.kind == finding.kind == "copy"
        is_importer = finding.subject is not None and "importlib._bootstrap" in (finding.subject.file or "")
        if is_importer and (finding.kind, other.kind) == ("self", "imports") and finding.cost <= other.cost:
            return True
        is_loading = other.kind == "imports" and finding.subject is not None and is_loader(finding.subject)
        is_same = _SAME * other.cost <= finding.cost <= other.cost / _SAME
        return (
            finding.kind == "self" != other.kind and is_same and (other.subject == finding.subject or is_loading)
        )

    return [
        finding
        for place, finding in enumerate(found)
        if not any(repeats(finding, other, place > at) for at, other in enumerate(found))
    ]


def costliest_place(view: View, finding: Finding, folded: bool) -> int | None:
    """The node of the view's tree where most of a finding's cost is."""
    tree = view.tree(folded)
    if finding.subject is None or not len(nodes := places(tree, finding.subject)):
        return None
    own, total = (view.weights(tree, finding.metric, own=is_own)[nodes] for is_own in (True, False))
    # In a tree, an operator's own device time stands on its kernels.
    is_own = finding.kind == "self" and own.sum() >= 0.5 * finding.cost
    return int(nodes[np.argmax(own if is_own else total)])
