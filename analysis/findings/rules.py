"""Every rule. A new one is a function from a view and a metric to findings, and a line here."""

from collections.abc import Callable, Iterable, Iterator

from ..metrics import Metric
from ..views.view import View
from . import changes, code, devices, hangs, operators, own_code, programs, steps, time_change
from .finding import Finding

Rule = Callable[[View, Metric], Iterable[Finding]]


def _of_memory(view: View, metric: Metric) -> Iterator[Finding]:
    """Most profiles have no history of memory, and start sooner without its modules."""
    if any(part.trace or "memory" in part.profile.meta for part in view.pooled or [view]):
        from . import memory

        for rule in memory.RULES:
            yield from rule(view, metric)


# Findings of equal prominence keep this order.
RULES: list[Rule] = [
    programs.program_verdict,
    _of_memory,
    hangs.odd_stacks,
    devices.stragglers,
    devices.device_verdicts,
    steps.odd_steps,
    changes.odd_runs,
    devices.even_ranks,
    devices.inference_stages,
    devices.wasteful_kernels,
    devices.pageable_copies,
    own_code.library_calls,
    code.imports,
    code.cheap_calls,
    operators.copies,
    operators.waits,
    code.spread,
    code.own_costs,
    operators.host_and_device,
    operators.busy,
]
COMPARISON_RULES: list[Rule] = [time_change.device_change, changes.largest_changes, changes.hidden_change]
