"""Whether a job got slower: by more than is allowed, and by more than the runs' own spread can explain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Floats
from ..errors import NotAvailableError
from ..metrics import Metric
from ..trace.periods import Period
from .lens import Lens
from .view import View

if TYPE_CHECKING:
    from ..trace.trace import Trace

# Noise only ever adds time: a cold cache, a neighbour on the machine. So each side's slowest fifth is left out.
_ONE_IN = 5
# The z score of the Mann-Whitney test that four samples a side reach when they do not overlap. With five runs a
# side, equal code gets that far one time in 42, and must then still be over the limit.
_BEYOND_CHANCE = 2.3


@dataclass(frozen=True, eq=False)
class Measured:
    """The judged quantity in each run of both sides. Where a side is one trace, in each of its steps."""

    before: Floats
    after: Floats
    unit: str
    what: str
    each: tuple[str, str] = "run", "run"  # what one sample of each side is

    @property
    def growth(self) -> float:
        """Of the median, in percent."""
        before, after = float(np.median(self.before)), float(np.median(self.after))
        if not before:
            return np.inf if after > 0 else 0.0
        return round(100 * (after - before) / abs(before), 9)

    @property
    def is_beyond_spread(self) -> bool:
        """Whether the side after is the larger one too consistently for chance."""
        before, after = (np.sort(side)[: len(side) - len(side) // _ONE_IN] for side in (self.before, self.after))
        if after[0] > before[-1]:
            return True
        pairs = len(before) * len(after)
        larger = (np.searchsorted(before, after, "left") + np.searchsorted(before, after, "right")).sum() / 2
        return bool(larger - pairs / 2 >= _BEYOND_CHANCE * np.sqrt(pairs * (len(before) + len(after) + 1) / 12))

    def fails(self, allowed: float) -> bool:
        return self.growth > allowed and self.is_beyond_spread


def measured(lens: Lens, metric: Metric | None) -> Measured:
    """Of a comparison. Without a metric, time by the clock is judged, as far as the profiles tell it."""
    view, query = lens.view, lens.query
    sides = [query.base or (), query.runs]
    if metric is None and all(side.wall_time() is not None for side in view.parts):
        traces = [[lens.study.trace(run) for run in side] for side in sides]
        if all(map(all, traces)):
            return _of_traces([[trace for trace in side if trace] for side in traces], query.period)
    if metric is None and not query.transforms and not query.period:
        profiles = [[lens.study.runs[run].profile for run in side] for side in sides]
        if all(each.traits.times_the_program and "duration" in each.meta for side in profiles for each in side):
            times = [np.array([each.meta["duration"] for each in side]) for side in profiles]
            before, after = (side.sum(keepdims=True) if query.pooling == "sum" else side for side in times)
            return Measured(before, after, "seconds", "wall time")
    metric = metric or _longest_clock(view)
    before, after = (
        _amounts(side, metric, by_the_clock=bool(view.is_per_step or query.period)) for side in view.parts
    )
    each = "step" if view.is_per_step else "run"
    return Measured(before, after, metric.unit, metric.label, (each, each))


def _longest_clock(view: View) -> Metric:
    """A table's host may run ahead of its device."""
    clocks = [metric for metric in view.metrics if metric.name in ("host", "device") and metric.unit == "seconds"]
    return max(clocks, key=lambda metric: view.total(metric) or 0, default=view.metrics[0])


def _amounts(side: View, metric: Metric, by_the_clock: bool) -> Floats:
    """Runs that are added up are one job, and so one sample."""
    parts = side.pooled if side.pooled and side.pooling == "median" else [side]
    amounts = [part.extent(metric) if by_the_clock else part.total(metric) for part in parts]
    if not (known := [amount for amount in amounts if amount is not None]):
        raise NotAvailableError("--fail-above needs a total, and these reports give none")
    return np.array(known)


def _of_traces(sides: "Sequence[Sequence[Trace]]", period: Period | None) -> Measured:
    """Steps of one process vary less than runs do, so they stand in only where a side has a single run."""
    from ..trace.windows import time_taken

    by_step = not period and all(len(trace.steps) for side in sides for trace in side)

    def times(trace: "Trace") -> "dict[tuple[str | None, int], Floats]":
        if by_step:
            return trace.step_list.usual_times()
        return {(None, 0): np.array([time_taken(trace.events, trace.window(period) if period else None)])}

    def joined(side: list[Floats]) -> Floats:
        return side[0] if len(side) == 1 else np.array([np.median(run) for run in side])

    first, second = ("step" if by_step and len(side) == 1 else "run" for side in sides)
    by_kind = [list(map(times, side)) for side in sides]
    found = []
    for stage, tokens in by_kind[0][0]:
        if all((stage, tokens) in run for side in by_kind for run in side):
            before, after = (joined([run[stage, tokens] for run in side]) for side in by_kind)
            what = f"{stage} step time" if stage else "step time" if by_step else "time"
            found.append(Measured(before, after, "seconds", what, (first, second)))
    if not found:  # The sides have no kind of step in common.
        before, after = (joined([np.concatenate(list(run.values())) for run in side]) for side in by_kind)
        return Measured(before, after, "seconds", "step time", (first, second))
    # A lone step has no spread to weigh, so it is judged only where nothing repeats.
    repeated = [each for each in found if min(len(each.before), len(each.after)) > 1]
    return max(repeated or found, key=lambda each: (each.is_beyond_spread, each.growth))
