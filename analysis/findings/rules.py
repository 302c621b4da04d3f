"""Every rule, and where its findings stand. A new one is a function and a line in `RULES`."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from ..metrics import Metric
from ..views.view import View
from . import changes, code, devices, hangs, memory, operators, own_code, steps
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
    Rule(own_code.library_calls),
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
