"""Each run's totals, and whether it is an outlier among the runs of its format."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Floats
from ...model.profile import columns_from
from ..errors import NotAvailableError
from ..metrics import Metric
from ..views.columns import Column
from ..views.query import Query
from ..views.study import Study
from ..views.view import View
from .devices import jobs_of, rank_causes
from .finding import Cause
from .outliers import Outlier, outliers_with_host

if TYPE_CHECKING:
    from ..trace.ranks.jobs import Job, Rank

_LABELS = {"communication": "exp comm"}


def _nearest_view(study: Study, wanted: Query) -> View:
    """Other runs than those on show may lack the period, or the stacks that the transforms need."""
    *choices, plainest = wanted.or_plainer()
    for query in choices:
        with suppress(NotAvailableError):
            return study.view(query)
    return study.view(plainest)


class RunList:
    """Every run of a study, each judged among those that can be pooled with it."""

    def __init__(self, study: Study, query: Query) -> None:
        count = len(study.runs)
        self.metrics: dict[tuple[str, str], Metric] = {}  # by name and unit: samples and seconds stay apart
        self.outliers: dict[int, Outlier] = {}
        self.ranks: dict[int, Rank] = {}
        self.jobs: dict[int, Job] = {}  # by run, as are the ranks and the outliers
        self._totals: dict[tuple[str, str], Floats] = {}
        self._to_median = np.full(count, np.nan)
        remaining = list(range(count))
        while remaining:
            pool = study.pool(remaining, remaining[0])
            remaining = sorted(set(remaining) - set(pool))
            groups = study.groups(pool[-1])
            group = query.group if query.group in groups else groups[0]
            view = _nearest_view(study, replace(query, runs=pool, base=None, base_period=None, group=group))
            chosen = next((metric for metric in view.metrics if metric.name == query.metric), view.metrics[0])
            for metric in view.metrics:
                key = metric.name, metric.unit
                self.metrics[key] = metric
                totals = np.array([part.total(metric) for part in view.pooled or [view]], np.float64)
                self._totals.setdefault(key, np.full(count, np.nan))[list(pool)] = totals
            for job in jobs_of(view):
                self.ranks |= {pool[member]: rank for member, rank in zip(job.members, job.ranks, strict=True)}
                self.jobs |= {pool[member]: job for member in job.members}
            # A rank's totals hold its waiting, so they are largest on the ranks that are not at fault.
            if view.pooled and not any(job.is_judged for job in jobs_of(view)):
                self.outliers |= {pool[odd.part]: odd for odd in outliers_with_host(view, chosen)}
                self._to_median[list(pool)] = self.totals(chosen)[list(pool)] / (view.total(chosen) or np.nan)
        self._chosen = query.metric

    def totals(self, metric: Metric) -> Floats:
        return self._totals.get((metric.name, metric.unit), np.full(len(self._to_median), np.nan))

    def values(self, run: int) -> dict[str, float]:
        """Of a whole run, the self cost and the total are the same number."""
        known = [(metric, self._totals[key][run]) for key, metric in self.metrics.items()]
        values = {key: float(total) for m, total in known if total == total for key in (m.self_key, m.total_key)}
        return values | self.ranks[run].values if run in self.ranks else values

    def causes(self, run: int) -> list[Cause]:
        """Of a straggler or an outlier."""
        if run in self.outliers:
            return list(self.outliers[run].causes)
        return rank_causes(self.ranks[run]) if run in self.ranks else []

    def is_straggler(self, run: int) -> bool:
        return run in self.ranks and self.ranks[run].is_straggler

    def columns(self) -> list[Column]:
        """The chosen metric first, then each run against its median, then the other metrics.

        What ranks are told apart by comes before all of these.
        """
        columns = []
        for metric in sorted(self.metrics.values(), key=lambda metric: metric.name != self._chosen):
            if not np.isnan(self.totals(metric)).all() and (metric.name != "calls" or self._chosen == "calls"):
                label = metric.name if metric.unit in ("seconds", "bytes") else metric.unit
                columns.append(Column(f"{metric.name} {metric.unit}", label, metric.unit, self.totals(metric)))
        if not np.isnan(self._to_median).all():
            columns.insert(1, Column("ratio", "/median", "ratio", self._to_median))
        by_run = [self.ranks[run].values if run in self.ranks else {} for run in range(len(self._to_median))]
        of_ranks = [Column(key, _LABELS.get(key, key), "seconds", c) for key, c in columns_from(by_run).items()]
        return of_ranks + columns
