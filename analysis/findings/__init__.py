"""What stands out in a profile. Each rule is general, and each finding has a measured cost."""

from ..metrics import Metric
from ..views.view import View
from . import changes, code
from .finding import Finding


def findings(view: View, metric: Metric) -> list[Finding]:
    from .rules import RULES, Rank

    ranked: dict[Rank, list[Finding]] = {rank: [] for rank in Rank}
    for rule in RULES:
        if rule.is_for_comparisons == bool(view.base):
            ranked[rule.rank] += rule.find(view, metric)
    if any(finding.kind == "holder" for finding in ranked[Rank.FIRST]):
        # They would only repeat the holders, or pass a sum of allocations off as memory in use.
        ranked[Rank.BY_COST] = [each for each in ranked[Rank.BY_COST] if each.metric != metric]
    ranked[Rank.BY_COST].sort(key=lambda finding: (finding.metric != metric, -finding.cost))
    return [finding for found in ranked.values() for finding in found]


def leading(view: View, metric: Metric, folded: bool = True) -> Finding | None:
    """The costliest row, or in a comparison the one that changed most."""
    found = changes.largest_changes(view, metric, 1) if view.base else code.own_costs(view, metric, 1, folded)
    return next(iter(found), None)
