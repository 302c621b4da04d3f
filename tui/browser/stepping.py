"""The keys that move through a trace's steps, and compare them."""

from dataclasses import replace

from ...analysis.errors import NotAvailableError
from ...analysis.memory.moments import PEAK
from ...analysis.trace.periods import TYPICAL, Period
from .state import State


def next_step(state: State, by: int) -> None:
    """From the whole, to the first or the last step. From a range, to the step at its edge."""
    trace = state.traces()[0]
    listed, period = trace.step_list, state.query.period
    if period and period.step is not None:
        index = (listed.index_of(period.step) + by) % len(listed)
    else:
        inside = trace.steps_in(state.window).nonzero()[0].tolist() or [0, len(listed) - 1]
        index = inside[0 if by > 0 else -1]
    state.show_step(index)


def compare_step(state: State, number: int) -> None:
    """First against the typical step, then as the base for the others, then no more."""
    query, listed = state.query, state.traces()[0].step_list
    if len(listed) < 2:
        raise NotAvailableError("There is only one step")
    step = Period(step=number)
    if query.base_period is None:
        state.change(replace(query, base=query.runs, base_period=TYPICAL, period=step))
        state.message = "{ and } choose the step; D makes it the base in place of the typical one"
    elif query.base_period.is_typical:
        following = int(listed.steps.number[(listed.index_of(number) + 1) % len(listed)])
        state.change(replace(query, base_period=step, period=Period(step=following)))
        state.message = "{ and } choose the step to compare with the base; D stops comparing"
    else:
        state.change(replace(query, base=None, base_period=None))


def whole(state: State) -> None:
    """Back to the peak, or else to all the time, or else to all the runs."""
    query = state.query
    if query.moment != PEAK:
        state.show_moment(PEAK)
    elif query.period is None:
        state.all_runs()
    else:
        state.change(replace(query, period=None, base_period=None, base=None if query.base_period else query.base))
