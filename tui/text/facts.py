"""Plain facts in words: what is on show, and a row's values."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...analysis.findings.steps import step_causes
from ...analysis.memory.moments import PEAK, is_live
from ...analysis.metrics import amount, quantity
from ...analysis.trees.estimated.tree import ESTIMATED
from ...analysis.trees.transforms import FOLDED
from ...analysis.views.lens import Lens
from ...analysis.views.query import Query, Runs
from ...analysis.views.study import Study
from ...analysis.views.view import GROUPED
from ...model.keys import Aspect, label_of, with_aspect
from ...model.text import printable
from .wording import excesses

if TYPE_CHECKING:
    from ...analysis.trace.trace import Trace


ESTIMATE_NOTE = "Stacks are estimated from the measured calls; ~ marks what those do not settle"
STRUCTURE_NOTES = {
    GROUPED: "Grouped by package and module, not a call tree: the report has no stacks",
}


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def files_title(study: Study, runs: Runs) -> str:
    sources = list(dict.fromkeys(study.runs[run].source for run in runs))
    if len(sources) > 1:
        return f"{len(sources)} files"
    member = study.runs[runs[0]].profile.meta.get("member") if len(runs) == 1 else None
    return os.path.basename(member or sources[0])


def runs_title(study: Study, runs: Runs) -> str:
    name = files_title(study, runs)
    if len(runs) > 1:
        return f"{name}, {len(runs)} runs"
    is_only = sum(run.source == study.runs[runs[0]].source for run in study.runs) == 1
    return name if is_only or "member" in study.runs[runs[0]].profile.meta else f"{name}@{runs[0] + 1}"


def comparison_title(study: Study, query: Query) -> str:
    base, runs = query.base or (), query.runs
    if base == runs and query.base_period and query.period:
        return f"{runs_title(study, runs)}: {query.base_period.label} → {query.period.label}"
    before, after = runs_title(study, base), runs_title(study, runs)
    if len({study.runs[run].source for run in (*base, *runs)}) == 1:
        after = after.removeprefix(files_title(study, runs)).lstrip(", ")
    return f"{before} → {after or before}"


def period_text(lens: Lens) -> str:
    """What part of the time is on show, unless the title of a comparison already says."""
    query, period = lens.query, "per step" if lens.view.is_per_step else ""
    if query.period and not query.base_period:
        period = query.period.label
    moment = lens.view.profile.meta.get("moment", PEAK.label) if is_live(lens.view.profile, lens.metric) else ""
    return ", ".join(filter(None, (period, moment)))


def total_text(lens: Lens) -> str:
    view, metric = lens.view, lens.metric
    before, after = (quantity(extent, metric.unit) for extent in view.extents(metric))
    if (growth := view.growth(metric)) is not None:
        change = f" ({amount(growth, 'percent', signed=True)}%)" if growth < float("inf") else ""
        return f"{before} → {after}{change}"
    return f"{view.pooling} {after}" if after and view.pooled else after


def step_note(trace: "Trace", index: int) -> str:
    if trace.steps.is_cut[index]:
        return "cut short"
    if not trace.step_list.is_outlier[index]:
        return ""
    return f"outlier {excesses(step_causes(trace, index), 'seconds')}".strip()


def value_parts(lens: Lens, values: Mapping[str, float]) -> list[tuple[str, str]]:
    """Each of a row's values with its label, those of the metric first."""
    metric = lens.metric
    first = list(dict.fromkeys((metric.cost_key, metric.total_key, "calls")))
    keys = [
        key
        for key in with_aspect(values, None) | with_aspect(values, Aspect.BEFORE)
        if key not in (FOLDED, ESTIMATED)
    ]
    keys.sort(key=lambda key: [*first, key].index(key))
    mark = "~" if values.get(ESTIMATED) else ""
    return [(label_of(key), mark + lens.view.value_text(values, key, metric)) for key in keys]


def value_text(lens: Lens, values: Mapping[str, float]) -> str:
    return printable(" · ".join(f"{label} {text}" for label, text in value_parts(lens, values)))
