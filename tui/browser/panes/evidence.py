"""The way from a finding to what shows it."""

from dataclasses import replace

from ....analysis.findings.finding import Evidence, Finding
from ....analysis.views.lens import Lens
from .base import Destination

_PANES = {Evidence.CALLERS: "callers", Evidence.TABLE: "table", Evidence.TIMELINE: "timeline"}


def evidence(finding: Finding, lens: Lens) -> Destination:
    query, frame, place = lens.query, finding.subject, finding.place
    runs = None if place.part is None else (query.runs[place.part],)
    if runs and frame:
        frame = lens.study.local(frame, replace(query, runs=runs))
    pane = _PANES.get(place.evidence)
    return Destination(
        pane,
        frame,
        runs,
        finding.metric.name,
        window=place.window,
        step=place.step,
        group=place.group,
        moment=place.moment,
    )
