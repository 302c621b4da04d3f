"""Where the time of two traces goes, side by side."""

from typing import NamedTuple

from ..views.lens import Lens
from ..views.query import Query
from .devices import judged


class SideTime(NamedTuple):
    parts: dict[str, float]  # seconds over the whole window, as a summary gives them
    steps: int  # a trace without steps is one

    def per_step(self, part: str) -> float:
        return self.parts.get(part, 0.0) / self.steps


def side_times(lens: Lens) -> list[SideTime]:
    """Before and after, or nothing unless both sides are traces. Of several runs, the one that is judged."""
    query, times = lens.query, []
    for runs, period in ((query.base or (), query.base_period or query.period), (query.runs, query.period)):
        if not (found := judged(lens.study.view(Query(runs, "function", period=period)))):
            return []
        verdict, steps = found.verdicts[0], int(found.trace.steps_in(found.window).sum())
        times.append(SideTime(verdict.time._asdict() if verdict.time else {"window": verdict.window}, steps or 1))
    return times
