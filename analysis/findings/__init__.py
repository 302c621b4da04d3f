"""What stands out in a profile. Each rule is general, and each finding has a measured cost."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from ..metrics import Metric
from ..view import View
from . import changes, code, devices, hangs, memory, operators, steps
from .finding import Finding


class Rank(IntEnum):
    """Where a rule's findings stand among the others."""

    FIRST = 0
    BY_COST = 1  # those of the chosen metric before those of others
    LAST = 2


class Rule(NamedTuple):
    find: Callable[[View, Metric], Iterable[Finding]]
    rank: Rank = Rank.BY_COST
    is_for_comparisons: bool = False


RULES = [
    Rule(memory.failure, Rank.FIRST),
    Rule(memory.peak, Rank.FIRST),
    Rule(memory.growth, Rank.FIRST),
    Rule(memory.fragmentation, Rank.FIRST),
    Rule(memory.holders, Rank.FIRST),
    Rule(hangs.odd_stacks, Rank.FIRST),
    Rule(devices.stragglers, Rank.FIRST),
    Rule(devices.device_verdicts, Rank.FIRST),
    Rule(devices.even_ranks, Rank.FIRST),
    Rule(changes.odd_runs, Rank.FIRST),
    Rule(steps.odd_steps, Rank.FIRST),
    Rule(code.own_costs),
    Rule(code.spread),
    Rule(code.imports),
    Rule(code.cheap_calls),
    Rule(devices.plain_floats),
    Rule(devices.pageable_copies),
    Rule(operators.copies),
    Rule(operators.waits),
    Rule(operators.host_and_device, Rank.LAST),
    Rule(operators.busy, Rank.LAST),
    Rule(memory.peak_beside_time, Rank.LAST),
    Rule(changes.hidden_change, Rank.FIRST, is_for_comparisons=True),
    Rule(changes.largest_changes, Rank.FIRST, is_for_comparisons=True),
]


def findings(view: View, metric: Metric) -> list[Finding]:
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
