"""`profwalk summary`: the findings."""

from argparse import Namespace
from typing import Any

import numpy as np

from ....analysis.export import number, plain_values
from ....analysis.findings.devices import judged
from ....analysis.findings.finding import Finding
from ....analysis.findings.memory import failure
from ....analysis.findings.ranking import findings, told
from ....analysis.trace.device.verdict import Verdict
from ....analysis.trace.inference import InferenceStage
from ....analysis.views.columns import Column
from ....analysis.views.lens import Lens
from ....analysis.views.memory_usage import usages
from ....analysis.views.query import Query
from ...text import slowdown
from ...text.advice import WASTE_CURES, remedy
from ...text.diagnosis import further_sentences, lines_under
from ...text.facts import recorded_facts
from ...text.lines import Line, plain
from ...text.memory import failure_lines
from ...text.styles import PLAIN
from ...text.verdict import explanation
from ...text.wording import subject_name, worded
from ..command import Command
from ..options import add_printing_options
from ..printing import Printed, printing
from ..rows import is_for_reading, title
from ..sheets import Sheet, Texts

_FOR_READING = 5  # findings
_WIDTH = 200  # A terminal wraps long lines by itself.
_OF_A_FAILURE = ("requested", "live", "reserved", "unused", "largest_free", "device_free", "failures")


def answer(lens: Lens, options: Namespace) -> Printed:
    found = findings(lens)
    if is_for_reading(options):
        found = told(found)[: _FOR_READING if options.n is None else None]
    found = found[: options.n or None]
    facts = recorded_facts(lens.view, lens.metric)
    if lens.sets_sleepers_aside:
        facts.append("Note: threads that only sleep are set aside")
    sentences = [worded(finding, lens) for finding in found]
    records = [
        {"kind": f.kind, "text": said.text, "name": subject_name(said, lens), "value": number(float(f.cost))}
        | _cure(f)
        for f, said in zip(found, sentences, strict=True)
    ]
    ranks: list[float] = []
    lines = []
    for rank, (finding, record) in enumerate(zip(found, records, strict=True), 1):
        under = [f"  {plain(line)}" for line in _under(finding, lens)]
        ranks += [rank, *(np.nan for _ in under)]
        lines += [str(record["text"]), *under]
    heading = "" if options.format == "text" else "finding"
    numbers, texts = [Column("rank", "", "runs", np.array(ranks, float))], [Texts(heading, lines)]
    if options.format == "csv":
        numbers = [Column("value", "value", "", np.array([f.cost for f in found], float))]
        texts = [Texts(key, [str(record[key] or "") for record in records]) for key in ("kind", "name", "text")]
    return Printed(
        lens,
        [Sheet(numbers, range(len(numbers[0].values)), texts, title(lens) + _facts_for_reading(facts, found))],
        lambda: {"findings": records, "recording": facts, **_diagnosis(lens), **_memory(lens, options)},
    )


def _facts_for_reading(facts: list[str], found: list[Finding]) -> list[str]:
    """A device's verdict takes many lines, so above it stands only what was recorded and the totals."""
    has_verdict = any(finding.verdict for finding in found)
    return [fact for fact in facts if fact.startswith(("Recorded", "Total"))] if has_verdict else facts


def _under(finding: Finding, lens: Lens) -> list[Line]:
    if finding.slowdown and finding.kind == "verdict":
        return slowdown.lines_under(finding.slowdown, _WIDTH)
    if finding.kind == "oom":
        return failure_lines(finding, _WIDTH)
    if finding.kind == "verdict":
        return lines_under(finding, lens, _WIDTH)[1:]  # without the bar
    return [[(said, PLAIN)] for said in further_sentences(finding, lens)]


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
