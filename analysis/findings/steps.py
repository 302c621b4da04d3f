"""Rules about the steps of one recording."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..metrics import Metric
from ..views.view import View
from .finding import Cause, Finding, Link, Place, Prominence, first_as

if TYPE_CHECKING:
    from ..trace.trace import Trace


_MOST = 5


def step_causes(trace: "Trace", index: int) -> list[Cause]:
    causes = trace.step_list.causes(index)
    return [Cause(trace.grouper.group(c.frame, "function"), c.excess, Link.UNDER) for c in causes]


def odd_steps(view: View, _: Metric) -> Iterator[Finding]:
    """Of those in the window on show. A step's time is the host's, whichever metric is chosen."""
    trace = view.trace
    if trace is None or not len(trace.steps):
        return
    listed, steps = trace.step_list, trace.steps
    is_shown = trace.steps_in(view.window)
    odd = [index for index in listed.outliers if is_shown[index]]
    for place, index in enumerate(odd[:_MOST]):
        causes, duration = step_causes(trace, index), float(listed.duration[index])
        usual = float(listed.usual[index])
        yield Finding(
            "step",
            causes[0].frame if causes else None,
            duration - usual,
            view.metrics[0]._replace(unit="seconds"),
            causes=causes,
            place=Place(step=int(steps.number[index])),
            figures={"value": duration, "median": usual},
            prominence=first_as(Prominence.ALARM, place),
        )
