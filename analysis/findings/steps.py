"""Rules about the steps of one recording."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..metrics import Metric
from ..views.view import View
from .finding import Cause, Finding, Link, Place, Prominence, first_as

if TYPE_CHECKING:
    from ..trace.step_causes import StepCause
    from ..trace.trace import Trace


def _by_function(trace: "Trace", causes: "list[StepCause]") -> list[Cause]:
    return [Cause(trace.grouper.group(c.frame, "function"), c.excess, Link.UNDER) for c in causes]


def step_causes(trace: "Trace", index: int) -> list[Cause]:
    return _by_function(trace, trace.step_list.causes(index))


def odd_steps(view: View, _: Metric) -> Iterator[Finding]:
    """Of those in the window on show. A step's time is the host's, whichever metric is chosen."""
    if not (trace := view.trace):
        return
    for place, step in enumerate(trace.odd_steps(view.window)):
        causes = _by_function(trace, step.causes)
        yield Finding(
            "step",
            causes[0].frame if causes else None,
            step.duration - step.usual,
            view.metrics[0]._replace(unit="seconds"),
            causes=causes,
            place=Place(step=step.number),
            figures={"value": step.duration, "median": step.usual},
            prominence=first_as(Prominence.ALARM, place),
        )
