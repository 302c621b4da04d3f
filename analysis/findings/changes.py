"""Rules about differences: between two sides, and among runs."""

from collections.abc import Iterator

from ...model.keys import Aspect
from ...model.profile import values_at
from ..metrics import Metric
from ..views.combined import change_status
from ..views.view import View
from .code import costliest_rows
from .devices import jobs_of
from .finding import Finding, Place, Prominence, first_as
from .hangs import are_dumps
from .outliers import outliers_with_host, unlisted_change


def largest_changes(view: View, metric: Metric, count: int = 8) -> Iterator[Finding]:
    for index, (row, weight) in enumerate(costliest_rows(view, metric, count)):
        values = values_at(view.table.values, row)
        change = values.get(Aspect.DELTA.of(metric.cost_key))
        figures = {} if change is None else {"change": change}
        status = change_status(values, metric.cost_key)
        frame, prominence = view.table.frames[row], first_as(Prominence.ALARM, index)
        yield Finding(
            "change", frame, change or weight, metric, figures=figures, status=status, prominence=prominence
        )


def hidden_change(view: View, metric: Metric) -> Iterator[Finding]:
    """A change that no row's own cost shows, since the tables are cut."""
    if cause := unlisted_change(view, metric):
        yield Finding("change", cause.frame, cause.cost, metric, causes=[cause], prominence=Prominence.REMARK)


def odd_runs(view: View, metric: Metric) -> Iterator[Finding]:
    # Dumps and ranks have rules of their own, and runs that are added up are not expected to be alike.
    if are_dumps(view) or view.pooling == "sum" or any(job.is_judged for job in jobs_of(view)):
        return
    for index, odd in enumerate(outliers_with_host(view, metric)[:5]):
        subject = odd.causes[0].frame if odd.causes else None
        figures = {"value": odd.value, "median": odd.median}
        place, excess, prominence = (
            Place(part=odd.part),
            odd.value - odd.median,
            first_as(Prominence.REMARK, index),
        )
        yield Finding(
            "outlier", subject, excess, odd.metric, None, odd.causes, place, figures, prominence=prominence
        )
