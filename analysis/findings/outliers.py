"""Which runs are odd, and which operators make them so."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.arrays import Floats, zeroed
from ...model.frames import DEVICE, OVERLAY, THREAD, Frame, has_kind
from ...model.keys import Aspect
from ...model.statistics import OUTLIER_SCORE, deviation, median
from ..metrics import Metric
from ..views.view import View
from .finding import Cause, Link
from .hangs import are_dumps, as_shown, partings

_FEWEST_RUNS = 3
# Where most runs are nearly equal, the MAD is tiny, and a harmless difference gets a huge score.
_SMALLEST_EXCESS = 0.15


class Outlier(NamedTuple):
    """A run that costs far more than the median of those pooled with it."""

    part: int  # its position among the pooled runs
    metric: Metric
    value: float
    median: float
    causes: list[Cause]


def outliers(view: View, metric: Metric) -> list[Outlier]:
    """The runs that cost far more than the median, the worst first."""
    totals = np.array([part.total(metric) for part in view.pooled], np.float64)
    if view.pooled and are_dumps(view):  # A dump is odd for where it stands, not for how many threads it has.
        usual = float(median(totals[:, None])[0])
        apart = [(odd.part, Cause(as_shown(view, odd.own), 1, Link.UNDER)) for odd in partings(view)]
        return [Outlier(part, metric, totals[part], usual, [cause]) for part, cause in apart]
    if np.count_nonzero(~np.isnan(totals)) < _FEWEST_RUNS:
        return []
    centre = median(totals[:, None])
    limit = max(OUTLIER_SCORE * deviation(totals[:, None], centre)[0], _SMALLEST_EXCESS * abs(centre[0]))
    odd = sorted(np.flatnonzero(totals - centre > limit).tolist(), key=lambda part: -totals[part])
    return [
        Outlier(part, metric, totals[part], centre[0], _causes(view, metric, part, totals[part] - centre[0]))
        for part in odd
    ]


def outliers_with_host(view: View, metric: Metric) -> list[Outlier]:
    """Beside a device's outliers, the host's: a warm-up is slow on the host, whatever is being looked at."""
    found = outliers(view, metric)
    host = next((each for each in view.metrics if each.name == "host"), None)
    if host is None or metric.name not in ("device", "idle"):
        return found
    return found + [odd for odd in outliers(view, host) if all(odd.part != other.part for other in found)]


def _causes(view: View, metric: Metric, part: int, excess: float) -> list[Cause]:
    frames = view.table.frames
    # A kernel's time is also its operator's, and the operator says more.
    counts = np.array([frame.kind not in (DEVICE, OVERLAY, THREAD) for frame in frames], bool)
    if not zeroed(view.table.column(metric.self_key))[counts].any():
        counts = has_kind(frames, DEVICE)

    def above_usual(key: str) -> Floats:
        # A row that few runs list has no usual value but this run's own.
        usual = np.where(view.table.column("runs") > len(view.pooled) / 2, view.table.column(key), 0.0)
        return np.where(counts, zeroed(view.part_column(key, part) - usual), 0.0)

    own, total = above_usual(metric.self_key), above_usual(metric.total_key)
    return _explain(frames, excess, own, total, view.part_column(metric.total_key, part))


def unlisted_change(view: View, metric: Metric) -> Cause | None:
    """Where a change lies that the rows' own costs do not show, since the tables are cut."""
    before, after = view.total_before(metric), view.total(metric)
    if (
        before is None
        or after is None
        or abs(after - before) < _SMALLEST_EXCESS * before
        or not view.coverage(metric)
    ):
        return None
    sign = np.sign(after - before)
    own, total = (
        sign * zeroed(view.table.column(Aspect.DELTA.of(key))) for key in (metric.self_key, metric.total_key)
    )
    larger = np.fmax(view.part_column(metric.total_key, 0), view.part_column(metric.total_key, 1))
    causes = _explain(view.table.frames, abs(after - before), own, total, larger)
    return next((cause._replace(cost=sign * cause.cost) for cause in causes if cause.link is Link.UNDER), None)


def _explain(frames: Sequence[Frame], excess: float, own: Floats, total: Floats, size: Floats) -> list[Cause]:
    """`own` and `total` are each row's part of the excess, and `size` is its whole total."""
    causes = [Cause(frames[row], own[row], Link.IN) for row in np.argsort(-own)[:3] if own[row] >= 0.1 * excess]
    holders = np.flatnonzero(total >= 0.5 * excess)
    if sum(cause.cost for cause in causes) < 0.5 * excess and len(holders):
        # Of the operators that lie around the excess, the innermost has the least on top of it.
        innermost = holders[np.argmin(size[holders])]
        return [Cause(frames[innermost], total[innermost], Link.UNDER)]
    return causes
