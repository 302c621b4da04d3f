"""What the fifth pane lists: the runs, or the steps of one."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ....analysis.findings.run_list import RunList
from ....analysis.findings.steps import step_causes
from ....analysis.metrics import quantity
from ....analysis.views.columns import Column
from ....analysis.views.step_table import StepTable
from ....model.arrays import Floats
from ....model.profile import values_at
from ....model.text import printable
from ...text.facts import counted, step_note
from ...text.lines import Line
from ...text.runs import batch_text, job_note, median_text, run_note
from ...text.styles import BOLD, DIM, PLAIN, WORSE
from ...text.wording import excesses
from ..state import State
from .base import Destination

if TYPE_CHECKING:
    from ....analysis.trace.trace import Trace


class Listing(Protocol):
    """Items that can be told apart by one number. The first column numbers them."""

    noun: str
    columns: list[Column]
    charted: list[int]  # the items that can be compared with each other
    heights: Floats  # by item
    unit: str
    odd: Collection[int]
    on_show: int | None  # the item that the other panes show

    def name(self, item: int) -> str: ...
    def label(self, item: int) -> Line: ...
    def detail(self, item: int) -> list[Line]: ...
    def destination(self, item: int) -> Destination: ...


def _odd_count(listing: Listing) -> str:
    odd = counted(len(listing.odd), "outlier") if listing.odd else "No outliers"
    return f"{odd} among {counted(len(listing.heights), listing.noun)}"


class RunListing:
    noun = "run"

    def __init__(self, state: State) -> None:
        self._state, study, shown = state, state.study, state.query.runs
        self._runs = RunList(study, state.query)
        number = np.arange(1.0, len(study.runs) + 1)
        self.columns = [Column("run", "run", "runs", number, rank=-number), *self._runs.columns()]
        self.charted = list(study.pool(range(len(study.runs)), shown[0]))
        self.heights, self.unit = self._runs.totals(state.metric), state.metric.unit
        ranks = self._runs.ranks
        self.odd: Collection[int] = [*self._runs.outliers, *filter(self._runs.is_straggler, ranks)]
        if all(run in ranks and ranks[run].wait is not None for run in self.charted):
            self.heights, self.unit = np.full(len(number), np.nan), "seconds"
            self.heights[list(ranks)] = [rank.window - (rank.wait or 0) for rank in ranks.values()]
        self.on_show = shown[0] if len(shown) == 1 else None

    def name(self, item: int) -> str:
        return f"run {item + 1}"

    def label(self, item: int) -> Line:
        line = [("  " + printable(self._state.study.labels[item]), PLAIN)]
        if note := run_note(self._runs, item):
            line.append((f"  {printable(note)}", WORSE))
        if self._state.query.base == (item,):
            line.append(("  base", BOLD))
        return line

    def detail(self, item: int) -> list[Line]:
        run, unit = self._state.study.runs[item], self.unit
        first = [(self.name(item), BOLD), (printable(f"  {run.source} · {run.profile.format}"), PLAIN)]
        if odd := self._runs.outliers.get(item):
            text = (
                f"{quantity(odd.value, unit)}, median {quantity(odd.median, unit)}: {excesses(odd.causes, unit)}"
            )
            return [first, [(printable(text), DIM)]]
        if self._runs.is_straggler(item):
            return [first, [(printable(run_note(self._runs, item)), DIM)]]
        if job := self._runs.jobs.get(item):
            chart = ". The chart leaves waiting out" if job.is_judged else ""
            return [first, [(job_note(job) + chart, DIM)]]
        return [first, [(_odd_count(self), DIM)]]

    def destination(self, item: int) -> Destination:
        causes = self._runs.causes(item) if self._runs.is_straggler(item) else []
        return Destination(frame=causes[0].frame if causes else None, runs=(item,))


class StepListing:
    noun, unit = "step", "seconds"

    def __init__(self, state: State, trace: "Trace") -> None:
        self._state, self._trace, self._table = state, trace, StepTable(trace)
        listed, period = trace.step_list, state.query.period
        self.columns, self.heights = self._table.columns(), listed.duration
        self.charted = list(range(len(listed)))
        self.odd: Collection[int] = frozenset(listed.outliers)
        self.on_show = listed.index_of(period.step) if period and period.step is not None else None

    def _number(self, item: int) -> int:
        return int(self._trace.steps.number[item])

    def name(self, item: int) -> str:
        return f"step {self._number(item)}"

    def label(self, item: int) -> Line:
        line = [("  " + printable(step_note(self._trace, item)), WORSE if item in self.odd else DIM)]
        if stage := batch_text(self._trace.step_list.batches[item]):
            line.insert(0, (f"  {stage}", PLAIN))
        base = self._state.query.base_period
        if base and base.step == self._number(item):
            line.append(("  base", BOLD))
        return line

    def detail(self, item: int) -> list[Line]:
        parts = (
            f"{key} {quantity(time, self.unit)}"
            for key, time in values_at(self._table.values, item).items()
            if time
        )
        first = [(self.name(item), BOLD), ("  " + " · ".join(parts), PLAIN)]
        listed = self._trace.step_list
        if causes := step_causes(self._trace, item):
            median = quantity(float(listed.usual[item]), self.unit)
            return [first, [(printable(f"Over the median {median}: {excesses(causes, self.unit)}"), DIM)]]
        return [first, [(f"{_odd_count(self)}, {median_text(listed)}", DIM)]]

    def destination(self, item: int) -> Destination:
        causes = step_causes(self._trace, item)
        frame = causes[0].frame if causes else None
        return Destination(frame=frame, runs=(self._trace.run,), step=self._number(item))
