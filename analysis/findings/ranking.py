"""The one list of findings. Its head is the headline, in the browser and in print.

A rule says how prominent its own findings are. That leaves the costs, which overlap: a function, its caller and
its busiest callee can be three findings about the same seconds. Of those, one is told and the others are repeats.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...model.arrays import Floats, appended
from ...model.frames import DEVICE, Frame, has_kind
from ..memo import remembered
from ..memory.moments import PEAK
from ..metrics import Metric
from ..views.lens import Lens
from ..views.view import STACKS, View
from .finding import Finding, Prominence
from .own_code import under_own_code, unnamed_functions
from .rules import COMPARISON_RULES, RULES

_MOST = 0.6  # of a cost: a part that has so much is the better answer
_NEARLY_ALL = 0.9
_SECOND = 0.1  # of the total, for a second hotspot to be a headline
_SLIGHT = 0.02  # of a verdict's window: a smaller cost only distracts from it
_SET_UP = 0.05  # of that window: so much outside it can change the order of the costs
_ODD_ONES = ("step", "outlier")
_TOLD_BY_A_VERDICT = ("device", "busy")


def findings(lens: Lens) -> list[Finding]:
    """All of them, the most telling first. They are the same whether operators or kernels are listed."""
    return ranked(lens.unsplit.view, lens.metric)


@remembered
def ranked(view: View, metric: Metric) -> list[Finding]:
    found = [finding for rule in (COMPARISON_RULES if view.base else RULES) for finding in rule(view, metric)]
    costs = [each for each in found if each.prominence == Prominence.COST and each.metric.name == metric.name]
    kinds = {each.kind for each in found}
    # Beside the holders of memory, a function's sum of allocations would pass for memory in use.
    judged = [] if "holder" in kinds else _judged(view, metric, costs)
    if metric.name == "host" and any(each.slowdown and each.metric.name == "host" for each in found):
        judged = list(map(_repeat, judged))  # They add threads up, whereas the verdict goes by the wall clock.
    else:
        judged += unnamed_functions(view, metric, told(judged))
    others = [_in_context(view, each, kinds) for each in found if not any(each is cost for cost in costs)]

    def order(finding: Finding) -> tuple[Prominence, bool, float]:
        is_cost = finding.prominence == Prominence.COST
        is_other = is_cost and finding.metric.name != metric.name
        return finding.prominence, is_other, -finding.cost if is_cost else 0

    others = _alike_told_once(others)
    if metric.name == "host" and any(each.kind == "time" and each.subject for each in found):
        # Where the kernels changed, the host's largest change is mostly its wait for them.
        others = [replace(e, prominence=Prominence.FURTHER) if e.kind == "change" else e for e in others]
    if first := next((each for each in found if each.kind == "verdict"), None):
        judged, others = ([_beside(first, each) for each in some] for some in (judged, others))
    return sorted(judged + [_without_foreign_share(each, metric) for each in others], key=order)


def told(found: Sequence[Finding]) -> list[Finding]:
    """Those that people are shown."""
    return [finding for finding in found if finding.prominence != Prominence.REPEAT]


def _repeat(finding: Finding) -> Finding:
    return replace(finding, prominence=Prominence.REPEAT)


def _in_context(view: View, finding: Finding, kinds: set[str]) -> Finding:
    if finding.kind in _TOLD_BY_A_VERDICT and "verdict" in kinds:
        return _repeat(finding)
    # Whoever chose a moment asks about that one.
    chosen, its = view.profile.meta.get("moment", PEAK.label), finding.place.moment
    is_elsewhere = chosen != PEAK.label and its is not None and its.label != chosen
    return replace(finding, prominence=Prominence.FURTHER) if is_elsewhere and finding.is_headline else finding


def _alike_told_once(found: list[Finding]) -> list[Finding]:
    """Odd steps or runs with one cause are one finding: the worst of them, which says that it recurs."""
    firsts: dict[tuple[str, Frame | None], int] = {}
    merged = list(found)
    for index, each in enumerate(found):
        if each.kind in _ODD_ONES and (first := firsts.setdefault((each.kind, each.subject), index)) != index:
            merged[first] = replace(found[first], figures={**found[first].figures, "recurs": True})
            merged[index] = _repeat(each)
    return merged


def _beside(first: Finding, finding: Finding) -> Finding:
    """What a verdict has said is not said again. A device's verdict is of the clock, and so is every share."""
    if first.slowdown:
        entry = first.slowdown.entry
        is_named = entry is not None and (finding.kind, finding.subject) == (entry[0].value, entry[1])
        return _repeat(finding) if is_named and first.cost >= _NEARLY_ALL * finding.cost else finding
    verdict = first.verdict
    assert verdict
    if finding.kind == verdict.slowed_by and not finding.causes:
        return _repeat(finding)
    if finding.prominence not in (Prominence.HOTSPOT, Prominence.COST):
        return finding
    is_named = bool(finding.subject and first.subject and finding.subject.name == first.subject.name)
    is_slight = finding.metric.unit == "seconds" and finding.cost < _SLIGHT * verdict.whole
    # Start-up is not slow code. Of the costs, only idle time leaves a recording's set-up out.
    has_set_up = sum(verdict.left_out) >= _SET_UP * verdict.window and finding.metric.name != "idle"
    is_beside_the_point = is_named or is_slight or has_set_up or verdict.is_starting
    return _repeat(finding) if is_beside_the_point else replace(finding, whole=None)


def _without_foreign_share(finding: Finding, metric: Metric) -> Finding:
    """One screen has one denominator."""
    is_foreign = finding.prominence == Prominence.COST and finding.metric.name != metric.name
    return replace(finding, whole=None) if is_foreign else finding


def _judged(view: View, metric: Metric, costs: list[Finding]) -> list[Finding]:
    """The costs of one metric, each as a hotspot, a further cost or a repeat."""
    whole = view.total(metric) or max((each.cost for each in costs), default=0) or 1
    costs = sorted(costs, key=lambda each: -round(each.cost / whole, 9))  # so that equal ones keep their order
    shared = _shared_costs(view, metric, costs)
    shown: list[int] = []
    hotspots: list[int] = []
    for index, finding in enumerate(costs):
        is_told = any(_tells(costs[earlier], finding, shared[index, earlier]) for earlier in shown)
        if is_told or any(map(partial(_tells_better, finding), costs[index + 1 :], shared[index, index + 1 :])):
            continue
        shown.append(index)
        # A table's first rows are the next costs anyway. Only imports are not among them.
        room = 2 if view.structure == STACKS or costs[shown[0]].kind == "imports" else 1
        is_apart = finding.cost >= _SECOND * whole and not (shared[index, hotspots] >= finding.cost / 2).any()
        if not hotspots or (is_apart and len(hotspots) < room):
            hotspots.append(index)
    for index in hotspots:
        costs[index] = replace(under_own_code(view, costs[index]), prominence=Prominence.HOTSPOT)
    return [finding if index in shown else _repeat(finding) for index, finding in enumerate(costs)]


def _is_of_a_caller(finding: Finding) -> bool:
    """Whether it only says under which function the cost lies, and not what kind of work it is."""
    return finding.kind in ("spread", "mine")


def _tells(larger: Finding, part: Finding, shared: float) -> bool:
    """What a caller spends its time in is news. What imports or copies do is not."""
    return shared >= _NEARLY_ALL * part.cost and (_is_of_a_caller(part) or not _is_of_a_caller(larger))


def _tells_better(finding: Finding, smaller: Finding, shared: float) -> bool:
    if _is_of_a_caller(finding):
        return shared >= _MOST * finding.cost
    # To know what kind of work a function's own cost is, is worth a little of it.
    return finding.kind == "self" and not _is_of_a_caller(smaller) and shared >= _NEARLY_ALL * finding.cost


def _shared_costs(view: View, metric: Metric, costs: Sequence[Finding]) -> Floats:
    """For each two findings, the cost that both count."""
    shared = np.zeros((len(costs), len(costs)))
    if len(costs) < 2:
        return shared
    tree = view.tree(folded=False) if view.structure == STACKS else None
    if tree is None:
        frames, own = view.table.frames, view.weights(view.table, metric, own=True)
    else:
        total = view.weights(tree, metric)
        frames, own = tree.frames, total - tree.child_sums(total)
    wanted = frozenset().union(*(each.counted.frames for each in costs if each.counted))
    places = [(place, frame) for place, frame in enumerate(frames) if frame in wanted]
    masks = []
    for finding in costs:
        counted, mask = finding.counted, np.zeros(len(frames), bool)
        mask[[place for place, frame in places if counted and frame in counted.frames]] = True
        if tree is not None:
            mask = mask[tree.frame]
            if counted and counted.with_callees:
                mask = tree.covering(mask) > 0
            elif metric.name == "device":  # An operator's own device time stands on the kernels under it.
                mask |= appended(mask, False)[tree.parent] & has_kind(frames, DEVICE)[tree.frame]
        masks.append(mask)
    for row, mask in enumerate(masks):
        for column in range(row):
            shared[row, column] = shared[column, row] = own[mask & masks[column]].sum()
    return shared
