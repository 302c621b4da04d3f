"""A query together with its study and its view: what the browser and the commands draw from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...model.arrays import no_ints, zeroed
from ...model.frames import STEP, Frame
from ...model.profile import Table
from ...model.window import Window
from ..frames.names import grouper_of
from ..frames.plumbing import plumbing_mask
from ..memo import remembered
from ..metrics import Metric
from ..trace.periods import no_events
from ..trees.callers import places
from ..trees.line_costs import LineCosts
from .groups import KIND_GROUPS
from .query import Query
from .study import Study
from .view import STACKS, View

if TYPE_CHECKING:
    from ..trace.trace import Trace


class Lens:
    """Raises NotAvailableError where the study cannot answer the query."""

    def __init__(self, study: Study, query: Query, notices: Sequence[str] = ()) -> None:
        self.study, self.query = study, query
        self.view: View = study.view(query)
        self.notices = notices  # about files that could not be read

    def asking(self, query: Query) -> "Lens":
        return Lens(self.study, query, self.notices)

    @property
    def metric(self) -> Metric:
        metrics = self.view.metrics
        return next((metric for metric in metrics if metric.name == self.query.metric), metrics[0])

    @property
    def folded(self) -> bool:
        return self.query.folded

    @property
    def hides_frames(self) -> bool:
        return self.folded and _has_plumbing(self.view, tuple(self.study.fold_patterns))

    @property
    def sets_sleepers_aside(self) -> bool:
        return not self.query.sleepers and self.study.has_sleepers(self.query.all_runs)

    @property
    def changes(self) -> list[str]:
        """What has been done to the profile's own numbers, in words."""
        aside = ["sleeping threads set aside"] if self.sets_sleepers_aside else []
        return aside + [transform.label for transform in self.query.transforms]

    @property
    def unsplit(self) -> "Lens":
        """With operators and kernels together, for finding either."""
        return self.asking(replace(self.query, group="function")) if self.query.group in KIND_GROUPS else self

    def traces(self) -> "list[Trace]":
        """Of the runs on show. Raises NotAvailableError, with what to record, where there are none."""
        found = [trace for run in self.query.runs if (trace := self.study.trace(run))]
        if not found:
            raise no_events(self.view.profile)
        return found

    @property
    def window(self) -> Window | None:
        """The chosen period, on the clock of the first recording."""
        return self.traces()[0].window(self.query.period) if self.query.period else None

    def can_fold_around(self, frame: Frame) -> bool:
        """Whether its callers can be shown folded. If it is plumbing itself, they cannot."""
        view = self.view
        return self.folded and view.structure == STACKS and len(places(view.tree(folded=True), frame)) > 0

    def _by_line(self) -> View | None:
        has_lines = "line" in self.study.groups(self.query.runs[-1])
        return self.study.view(replace(self.query, group="line")) if has_lines else None

    def line_costs(self, function: Frame) -> LineCosts:
        if view := self._by_line():
            return LineCosts(view.table, function, self.metric, view.total(self.metric))
        return LineCosts(self.view.table.take(no_ints()), function, self.metric, self.view.total(self.metric))

    def callee_of_line(self, line: Frame) -> Frame | None:
        """The function that a line spends most in."""
        view = self._by_line()
        if view is None or view.structure != STACKS:
            return None
        callees = view.neighbours([line], upward=False, folded=self.folded)
        costs: dict[Frame, float] = defaultdict(float)
        for callee, cost in zip(callees.frames, view.costs(callees, self.metric).tolist(), strict=True):
            costs[grouper_of(view.profile).group(callee, "function")] += cost
        return max(costs, key=costs.__getitem__, default=None)

    def whole_before_transforms(self) -> float | None:
        return self.study.view(replace(self.query, transforms=())).total(self.metric)

    def warnings(self) -> list[str]:
        runs = sorted(set(self.query.all_runs))
        name = "Run {}: " if len(self.study.runs) > 1 else ""
        found = [name.format(run + 1) + text for run in runs for text in self.study.runs[run].profile.warnings]
        return [*self.notices, *found, *self._unequal_steps()]

    def _unequal_steps(self) -> list[str]:
        if not self.query.base or self.query.period or self.view.is_per_step:
            return []
        before, after = (
            _step_count(self.study.runs[side[0]].profile.rows) for side in (self.query.base, self.query.runs)
        )
        if not before or not after or before == after:
            return []
        return [f"The sides add up {before:g} and {after:g} steps; only whole traces are compared per step."]


@remembered
def _has_plumbing(view: View, patterns: tuple[str, ...]) -> bool:
    return view.structure == STACKS and bool(plumbing_mask(view.table.frames, patterns).any())


def _step_count(rows: Table) -> float:
    return float(zeroed(rows.column("calls"))[rows.frames.index(STEP)]) if STEP in rows.frames else 0
