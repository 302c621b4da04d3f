"""Findings in words."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from ...analysis.findings import leading
from ...analysis.findings.changes import hidden_change, odd_runs
from ...analysis.findings.finding import Cause, Finding
from ...analysis.findings.foremost import foremost
from ...analysis.findings.hangs import odd_stacks
from ...analysis.findings.steps import odd_steps
from ...analysis.frames.names import describe, location
from ...analysis.metrics import amount, quantity, with_share
from ...analysis.views.imports import namer
from ...analysis.views.lens import Lens
from ...model.frames import Frame
from ...model.keys import label_of
from .diagnosis import DIAGNOSES, leading_diagnosis, lines_under
from .sentence import Sentence, aligned

_MOST_HEADLINES = 3
_CLOCKS = {"host": " on the host", "device": " on the device", "idle": " while the device is idle"}


def excesses(causes: Sequence[Cause], unit: str) -> str:
    return ", ".join(f"{quantity(c.cost, unit, signed=True)} {c.link.value} {describe(c.frame)}" for c in causes)


def _called(frame: Frame, lens: Lens) -> str:
    return describe(frame, namer(lens.view)(frame))


def _name(finding: Finding, lens: Lens) -> str:
    return _called(finding.subject, lens) if finding.subject else ""


def _cost(finding: Finding) -> str:
    return with_share(finding.cost, finding.metric.unit, finding.whole)


def _costed(finding: Finding, title: str, name: str = "", rest: str = "") -> Sentence:
    """A sentence whose cost is the finding's own."""
    unit, share = finding.metric.unit, ""
    if finding.whole and unit != "percent":
        share = f"{finding.cost / finding.whole:.0%}" if finding.cost >= 0.005 * finding.whole else "<1%"
    return Sentence(title, name, _cost(finding), rest, figure=(quantity(finding.cost, unit), share))


def _clock(finding: Finding, lens: Lens) -> str:
    """Said only of a cost in another metric than the one on show."""
    return _CLOCKS.get(finding.metric.name, "") if finding.metric != lens.metric else ""


def _cause_name(cause: Cause, finding: Finding, lens: Lens) -> str:
    """With its place where it has the subject's name, as when the user's `save` calls torch's."""
    name = _called(cause.frame, lens)
    return f"{name} {location(cause.frame, short=True)}".rstrip() if name == _name(finding, lens) else name


def _because(finding: Finding, lens: Lens) -> str:
    return "".join(f", {cause.link.value} {_cause_name(cause, finding, lens)}" for cause in finding.causes)


def _any_kind(finding: Finding, lens: Lens) -> Sentence:
    return _costed(finding, finding.kind.capitalize(), _name(finding, lens), _because(finding, lens))


def _own_cost(finding: Finding, lens: Lens) -> Sentence:
    name, metric, because = _name(finding, lens), finding.metric, _because(finding, lens)
    if lens.query.group == "line" and finding.subject and finding.subject.line:
        name = name.removesuffix(f":{finding.subject.line}") + f":{finding.subject.line}"
    if metric.name in ("memory", "device-memory") and lens.view.profile.traits.sums_allocations:
        return _costed(finding, "Allocated", name, ", added up over its calls and not live at once")
    if metric.cost_key == metric.self_key:
        return _costed(finding, "Own cost", name, because)
    if metric.cost_key == metric.total_key:
        return _costed(finding, "Total", name, f", with what it calls{because}")
    return _costed(finding, "Per call", name, f", {label_of(metric.cost_key)}{because}")


def _spread(finding: Finding, lens: Lens) -> Sentence:
    return _costed(finding, "Adds up", _name(finding, lens), f", over {finding.figures['sites']} call sites")


def _mine(finding: Finding, lens: Lens) -> Sentence:
    call = finding.causes[0]
    rest = f" → {_cause_name(call, finding, lens)} {amount(call.cost, finding.metric.unit)}"
    return _costed(finding, "Your code", _name(finding, lens), rest)


def _imports(finding: Finding, lens: Lens) -> Sentence:
    unit = finding.metric.unit
    packages = ", ".join(f"{cause.frame.name} {amount(cause.cost, unit)}" for cause in finding.causes)
    return _costed(
        finding, "Imports", rest=f", most in {packages}" if packages else f", in {_name(finding, lens)}"
    )


def _cheap_calls(finding: Finding, lens: Lens) -> Sentence:
    calls = finding.figures["calls"]
    each = quantity(finding.cost / calls, finding.metric.unit)
    return _costed(finding, "Many cheap calls", _name(finding, lens), f", {quantity(calls, 'calls')} of {each}")


def _copies(finding: Finding, lens: Lens) -> Sentence:
    return _costed(finding, "Copies", rest=f"{_clock(finding, lens)}, most in {_name(finding, lens)}")


def _waits(finding: Finding, lens: Lens) -> Sentence:
    return _costed(finding, "Waiting for the device", rest=f", most in {_name(finding, lens)}")


def _diagnosis(finding: Finding, lens: Lens) -> Sentence:
    title, text = DIAGNOSES[finding.kind](finding, lens)
    return Sentence(title, cost=text, below=partial(lines_under, finding) if finding.verdict else None)


def _outlier(finding: Finding, lens: Lens) -> Sentence:
    unit, figures = finding.metric.unit, finding.figures
    run = lens.study.run_names(lens.query.runs)[finding.place.part or 0]
    value, median = (quantity(figures[key], unit) for key in ("value", "median"))
    cost = f"{run}, {value}{_clock(finding, lens)} (median {median})"
    return Sentence("Outlier", cost=cost, rest=f": {excesses(finding.causes, unit)}" if finding.causes else "")


def _slow_step(finding: Finding, _: Lens) -> Sentence:
    unit, figures = finding.metric.unit, finding.figures
    value, median = (quantity(figures[key], unit) for key in ("value", "median"))
    cost = f"step {finding.place.step}, {value} (median {median})"
    return Sentence("Slow step", cost=cost, rest=f": {excesses(finding.causes, unit)}" if finding.causes else "")


def _apart(finding: Finding, lens: Lens) -> Sentence:
    run = lens.study.run_names(lens.query.runs)[finding.place.part or 0]
    usual, figures = finding.causes[0], finding.figures
    own, other = f"{_name(finding, lens)}:{figures['line']}", f"{describe(usual.frame)}:{figures['usual_line']}"
    return Sentence("Odd one", cost=f"{run} is in {own}", rest=f"; {usual.cost} of {finding.whole} in {other}")


def _together(finding: Finding, lens: Lens) -> Sentence:
    return Sentence(
        "No odd one", cost=f"all {finding.cost} are in {_name(finding, lens)}:{finding.figures['line']}"
    )


def _change(finding: Finding, lens: Lens) -> Sentence:
    if finding.causes:
        return Sentence("Not listed", cost=excesses(finding.causes, finding.metric.unit))
    change = quantity(finding.figures.get("change"), finding.metric.unit, signed=True)
    status = f"({finding.status})" if finding.status else ""
    return Sentence(name=_name(finding, lens), cost=f"{change} {status}".strip())


# A kind that has no line here is worded from its subject, cost and causes.
_WORDINGS: dict[str, Callable[[Finding, Lens], Sentence]] = {
    "self": _own_cost,
    "spread": _spread,
    "mine": _mine,
    "imports": _imports,
    "calls": _cheap_calls,
    "copy": _copies,
    "sync": _waits,
    **dict.fromkeys(DIAGNOSES, _diagnosis),
    "outlier": _outlier,
    "step": _slow_step,
    "apart": _apart,
    "together": _together,
    "change": _change,
}


def worded(finding: Finding, lens: Lens) -> Sentence:
    if not (wording := _WORDINGS.get(finding.kind)):
        from .memory import MEMORY_WORDINGS

        wording = MEMORY_WORDINGS.get(finding.kind, _any_kind)
    return wording(finding, lens)._replace(finding=finding)


def headlines(lens: Lens) -> list[Sentence]:
    """The answer before any key is pressed, and what to keep in mind about it. The most important comes first."""
    view, metric = lens.view, lens.metric
    if metric.unit == "bytes" and (said := _about_memory(lens)):
        return aligned((said if any(each.figure for each in said) else said + _costliest(lens))[:_MOST_HEADLINES])
    answers = [worded(odd, lens) for odd in odd_stacks(view, metric)][:2] or _costliest(lens)
    outliers = odd_runs(view, metric) if view.pooling == "median" else ()
    remarks = [worded(odd, lens) for odd in (*outliers, *hidden_change(view, metric))][:1]
    first = [] if view.base else [*leading_diagnosis(lens), *islice(odd_steps(view, metric), 1)]
    if coverage := view.coverage(metric):
        remarks.append(Sentence("Cut list", aside=coverage))
    room = _MOST_HEADLINES - len(first) - len(remarks)
    return aligned([worded(each, lens) for each in first] + answers[: max(room, 1)] + remarks)


def _about_memory(lens: Lens) -> list[Sentence]:
    from .memory import leading_memory

    return [worded(each, lens) for each in leading_memory(lens, _MOST_HEADLINES)]


def _is_same(finding: Finding, other: Finding | None) -> bool:
    return other is not None and replace(finding, causes=other.causes) == other


def _costliest(lens: Lens) -> list[Sentence]:
    view, metric = lens.view, lens.metric
    top = leading(view, metric, lens.folded)
    if view.base:
        return [worded(top, lens)._replace(title="Largest change")] if top else []
    found = foremost(view, metric, lens.folded)
    device = next((other for other in view.metrics if other.name == "device"), None)
    if device and metric.name == "host" and (there := leading(view, device, lens.folded)):
        found = [*found[:1], there]
    sentences: list[Sentence] = []
    for finding in found:
        sentence = worded(finding, lens)
        if finding.metric == device and (metric != device or not sentences):
            sentence = sentence._replace(aside=", on the device")
        is_hottest = _is_same(finding, top) and metric.unit != "bytes"
        sentences.append(sentence._replace(title="Hottest") if is_hottest else sentence)
    return sentences
