"""`profwalk summary`: the findings."""

import sys
from argparse import Namespace
from typing import Any

import numpy as np

from ....analysis.export import number, plain_values
from ....analysis.findings.devices import judged
from ....analysis.findings.finding import Finding
from ....analysis.findings.memory import failure
from ....analysis.findings.ranking import findings, told
from ....analysis.metrics import amount, quantity
from ....analysis.trace.device.verdict import Verdict
from ....analysis.trace.inference import InferenceStage
from ....analysis.views.columns import Column
from ....analysis.views.lens import Lens
from ....analysis.views.memory_usage import usages
from ....analysis.views.query import Query
from ...text import slowdown, summary
from ...text.advice import WASTE_CURES, remedy
from ...text.facts import period_text, runs_title, total_text
from ...text.labels import fit
from ...text.lines import plain, text_width
from ...text.verdict import explanation
from ...text.wording import subject_name, worded
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import is_for_reading
from ..sheets import Sheet, Texts

_WIDTH, _HEIGHT = 100, 22  # one screen, with room for a prompt
_NUMBER = 3  # cells
_OF_A_FAILURE = ("requested", "live", "reserved", "unused", "largest_free", "device_free", "failures")


def answer(lens: Lens, options: Namespace) -> Printed:
    found = findings(lens)
    if is_for_reading(options):
        found = told(found)[: summary.BEST if options.n is None else None]
    found = found[: options.n or None]

    def document() -> dict[str, Any]:
        records = [_record(finding, lens) for finding in found]
        return {"findings": records, "recording": _recording(lens), **_diagnosis(lens), **_memory(lens, options)}

    if options.format == "text":
        sheet = Sheet([], [], [], _screen(lens, found, _HEIGHT if options.n is None else None))
    elif options.format == "markdown":
        above = [*_opening(lens), *summary.notes(lens, found)]
        sheet = Sheet([], range(len(found)), [Texts("finding", [_prose(each, lens) for each in found])], above)
    else:
        records = [_record(finding, lens) for finding in found] if options.format == "csv" else []
        texts = [Texts(key, [str(record[key] or "") for record in records]) for key in ("kind", "name", "text")]
        sheet = Sheet(
            [Column("value", "value", "", np.array([f.cost for f in found], float))], range(len(records)), texts
        )
    return Printed(lens, [sheet], document)


def _opening(lens: Lens) -> list[str]:
    """What was run and for how long, and what the findings are made from."""
    view, query = lens.view, lens.query
    took = quantity(summary.duration(view), "seconds")
    device = fit(str(view.profile.meta.get("device", "")), _WIDTH // 3)
    parts = [
        period_text(lens),
        f"{took} on {device}" if took and device else took,
        f"{lens.metric.label} by {query.group}",
        (f"{view.pooling}s" if view.pooled else "") if took else total_text(lens),
    ]
    rest = "".join(f" · {part}" for part in parts if part)
    name = fit(runs_title(lens.study, query.runs), max(_WIDTH - text_width(rest), _WIDTH // 4))
    second = " · ".join(filter(None, [summary.what_was_run(lens), *lens.changes]))
    return [name + rest, second] if second else [name + rest]


def _wrapped(sentences: list[str]) -> list[str]:
    return list(map(plain, summary.dimmed(sentences, _WIDTH)))


def _screen(lens: Lens, found: list[Finding], height: int | None) -> list[str]:
    """With as many of the findings as fit whole."""
    peak = [] if any(each.kind == "peak" for each in found) else [e for e in findings(lens) if e.kind == "peak"]
    notes = _wrapped([*summary.notes(lens, found), *(worded(each, lens).text for each in peak)])
    lines, last = [*_wrapped(_opening(lens)), ""], ["", *notes] if notes else []
    for rank, (above, own) in enumerate(summary.paragraphs(lens, found, _WIDTH - _NUMBER), 1):
        labelled = [*(("", line) for line in above), (str(rank), own[0]), *(("", line) for line in own[1:])]
        if height and rank > 1 and len(lines) + len(labelled) + len(last) > height:
            break
        lines += [f"{label:<{_NUMBER}}{plain(line)}".rstrip() for label, line in labelled]
    return [*lines, *([] if found else ["Nothing stands out."]), *last]


def _prose(finding: Finding, lens: Lens) -> str:
    said = worded(finding, lens)
    below = [plain(line) for line in said.below(sys.maxsize)] if said.below else []
    return " ".join([said.text + "." * bool(below), *(text for text in below if text.endswith("."))])


def _recording(lens: Lens) -> list[str]:
    view = lens.view
    totals = [(metric, view.total(metric)) for metric in view.metrics if metric.name != "calls"]
    took = quantity(summary.duration(view), "seconds")
    facts = [
        summary.what_was_run(lens),
        *lens.changes,
        f"Format: {view.profile.format}",
        took and f"Duration: {took}",
        f"Device: {device}" if (device := view.profile.meta.get("device")) else "",
        *(f"Total {metric.label}: {amount(total, metric.unit)}" for metric, total in totals if total is not None),
        *summary.notes(lens, []),
    ]
    return list(filter(None, facts))


def _record(finding: Finding, lens: Lens) -> dict[str, Any]:
    said = worded(finding, lens)
    name, value = subject_name(said, lens), number(float(finding.cost))
    return {"kind": finding.kind, "text": said.text, "name": name, "value": value} | _cure(finding)


def _cure(finding: Finding) -> dict[str, Any]:
    """Of wasteful kernels."""
    if finding.kind not in WASTE_CURES:
        return {}
    return {
        "place": finding.causes[0].frame.name if finding.causes else None,
        "advice": WASTE_CURES[finding.status],
    }


def _memory(lens: Lens, options: Namespace) -> dict[str, Any]:
    """Of the device that ran out or else is fullest, and where there are several, of each."""
    study = lens.study
    if len(lens.query.runs) == 1 and "memory" in lens.view.profile.meta and not options.run:
        lens = lens.asking(Query(study.pool(range(len(study.runs)), lens.query.runs[0]), lens.query.group))
    found = usages(lens.view, lens.metric)
    if not found:
        return {}
    record: dict[str, Any] = dict(found[0].sizes)
    for oom in failure(lens.view, lens.metric):
        sizes = {key: oom.figures[key] for key in _OF_A_FAILURE if key in oom.figures}
        record["oom"] = {"reason": oom.status, **sizes}
    if len(found) > 1:
        record["devices"] = [
            {"name": each.history and each.history.name, "run": lens.query.runs[each.part or 0] + 1, **each.sizes}
            for each in found
        ]
    return {"memory": record}


def _diagnosis(lens: Lens) -> dict[str, Any]:
    """The busiest device's time and verdict, and where there are several devices, those of each."""
    if verdict := next((each for each in findings(lens) if each.slowdown), None):
        return {"verdict": slowdown.verdict_record(verdict)}
    found = None if lens.view.profile.samples else judged(lens.view)
    if not found:
        return {}
    records = [_verdict_record(verdict) for verdict in found.verdicts]
    record = dict(records[0])
    if len(records) > 1:
        record["devices"] = [{"name": v.device, **r} for v, r in zip(found.verdicts, records, strict=True)]
    if stages := found.trace.stages(found.window):
        record["stages"] = list(map(_stage_record, stages))
    return record


def _stage_record(stage: InferenceStage) -> dict[str, Any]:
    sizes = {"steps": stage.steps, "requests": stage.requests, "tokens": stage.tokens}
    return {"stage": stage.name, "interval": number(stage.seconds), **sizes, **_verdict_record(stage.verdict)}


def _verdict_record(verdict: Verdict) -> dict[str, Any]:
    return {
        "time": plain_values(verdict.time._asdict() if verdict.time else {"window": verdict.window}),
        "verdict": {
            "bound": verdict.bound,
            "text": " ".join(explanation(verdict)),
            "name": verdict.evidence.frame.name if verdict.evidence else None,
            "value": number(verdict.seconds),
            "function": verdict.own_function.name if verdict.own_function else None,
            "advice": remedy(verdict) or None,
        },
        **(
            {"families": plain_values({f.name: seconds for f, seconds in verdict.families})}
            if verdict.time
            else {}
        ),
    }


COMMAND = Command("FILE...", "what was recorded, and what stands out", add_printing_options, printing(answer))
