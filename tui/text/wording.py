"""Findings in words."""

from collections.abc import Callable, Sequence
from functools import partial

from ...analysis.findings.finding import Cause, Finding
from ...analysis.findings.ranking import findings
from ...analysis.frames.names import describe, location
from ...analysis.metrics import amount, quantity, with_share
from ...analysis.views.imports import namer
from ...analysis.views.lens import Lens
from ...model.frames import Frame
from ...model.keys import label_of
from .diagnosis import DIAGNOSES, further_sentences, has_lines_under, lines_under
from .sentence import Sentence, aligned

_MOST_HEADLINES = 3
_CLOCKS = {"host": " on the host", "device": " on the device", "idle": " while the device is idle"}


def excesses(causes: Sequence[Cause], unit: str) -> str:
    return ", ".join(f"{quantity(c.cost, unit, signed=True)} {c.link.value} {describe(c.frame)}" for c in causes)


def _called(frame: Frame, lens: Lens) -> str:
    return describe(frame, namer(lens.view)(frame))


def _name(finding: Finding, lens: Lens) -> str:
    """With its line, where a row is a line."""
    if not (subject := finding.subject):
        return ""
    line = f":{subject.line}" if lens.query.group == "line" and subject.line else ""
    return _called(subject, lens).removesuffix(line) + line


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
    return _CLOCKS.get(finding.metric.name, "") if finding.metric.name != lens.metric.name else ""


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
    if metric.name in ("memory", "device-memory") and lens.view.profile.traits.sums_allocations:
        return _costed(finding, "Allocated", name, ", added up over its calls and not live at once")
    is_hottest = finding.figures["place"] == 1 and metric.unit != "bytes"
    if metric.cost_key == metric.self_key:
        return _costed(finding, "Hottest" if is_hottest else "Self", name, because)
    if metric.cost_key == metric.total_key:
        return _costed(finding, "Hottest" if is_hottest else "Total", name, f", with what it calls{because}")
    return _costed(
        finding, "Hottest" if is_hottest else "Per call", name, f", {label_of(metric.cost_key)}{because}"
    )


def _spread(finding: Finding, lens: Lens) -> Sentence:
    rest = f", over {finding.figures['sites']} call sites{_because(finding, lens)}"
    return _costed(finding, "Total", _name(finding, lens), rest)


def _mine(finding: Finding, lens: Lens) -> Sentence:
    call = finding.causes[0]
    rest = f" → {_cause_name(call, finding, lens)} {amount(call.cost, finding.metric.unit)}"
    return _costed(finding, "Your code", _name(finding, lens), rest)


def _entry(finding: Finding, lens: Lens) -> Sentence:
    """The screen shows a cost's name without its title."""
    return _costed(finding, "", f"{finding.kind} {_name(finding, lens)}")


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
    return Sentence(
        title, cost=text, below=partial(lines_under, finding, lens) if has_lines_under(finding, lens) else None
    )


def _odd_one(title: str, cost: str, finding: Finding) -> Sentence:
    causes = f": {excesses(finding.causes, finding.metric.unit)}" if finding.causes else ""
    return Sentence(title, cost=cost, rest=causes, aside="; it recurs" * ("recurs" in finding.figures))


def _outlier(finding: Finding, lens: Lens) -> Sentence:
    unit, figures = finding.metric.unit, finding.figures
    run = lens.study.run_names(lens.query.runs)[finding.place.part or 0]
    value, median = (quantity(figures[key], unit) for key in ("value", "median"))
    cost = f"{run}, {value}{_clock(finding, lens)} (median {median})"
    return _odd_one("Outlier", cost, finding)


def _slow_step(finding: Finding, _: Lens) -> Sentence:
    unit, figures = finding.metric.unit, finding.figures
    value, median = (quantity(figures[key], unit) for key in ("value", "median"))
    cost = f"step {finding.place.step}, {value} (median {median})"
    return _odd_one("Slow step", cost, finding)


def _at_line(finding: Finding, lens: Lens) -> str:
    line = f":{finding.figures['line']}"
    return _name(finding, lens).removesuffix(line) + line


def _apart(finding: Finding, lens: Lens) -> Sentence:
    run = lens.study.run_names(lens.query.runs)[finding.place.part or 0]
    usual, figures = finding.causes[0], finding.figures
    own, other = _at_line(finding, lens), f"{describe(usual.frame)}:{figures['usual_line']}"
    return Sentence("Odd one", cost=f"{run} is in {own}", rest=f"; {usual.cost} of {finding.whole} in {other}")


def _together(finding: Finding, lens: Lens) -> Sentence:
    return Sentence("No odd one", cost=f"all {finding.cost} are in {_at_line(finding, lens)}")


def _change(finding: Finding, lens: Lens) -> Sentence:
    if finding.causes:
        return Sentence("Not listed", cost=excesses(finding.causes, finding.metric.unit))
    change = quantity(finding.figures.get("change"), finding.metric.unit, signed=True)
    status = f"({finding.status})" if finding.status else ""
    return Sentence(
        "Largest change" if finding.is_headline else "", _name(finding, lens), cost=f"{change} {status}".strip()
    )


# A kind that has no line here is worded from its subject, cost and causes.
_WORDINGS: dict[str, Callable[[Finding, Lens], Sentence]] = {
    "self": _own_cost,
    "spread": _spread,
    "mine": _mine,
    "total": lambda finding, lens: _costed(finding, "Your code", _name(finding, lens), ", with what it calls"),
    **dict.fromkeys(("endpoint", "job", "test", "fixture"), _entry),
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
    if finding.slowdown:
        from .slowdown import worded_slowdown

        return worded_slowdown(finding)._replace(finding=finding)
    if not (wording := _WORDINGS.get(finding.kind)):
        from .memory import MEMORY_WORDINGS

        wording = MEMORY_WORDINGS.get(finding.kind, _any_kind)
    return wording(finding, lens)._replace(finding=finding)


def subject_name(sentence: Sentence, lens: Lens) -> str:
    """What a finding is about: its function by the recorded name, or else what its sentence begins with."""
    finding = sentence.finding
    assert finding
    if finding.slowdown:
        from .slowdown import name_of

        return name_of(finding.slowdown) or sentence.title
    if finding.kind == "imports" and finding.causes:
        return finding.causes[0].frame.name
    if finding.subject is None or finding.kind == "peak":
        return sentence.title
    return (
        namer(lens.view)(finding.subject) if finding.subject.name.startswith("<module") else finding.subject.name
    )


def headlines(lens: Lens) -> list[Sentence]:
    """The head of the findings, and last whether the report lists only a part of what was recorded."""
    coverage = lens.view.coverage(lens.metric)
    notes = [Sentence(aside=coverage)] if coverage else []
    head = [finding for finding in findings(lens) if finding.is_headline]
    said = [worded(finding, lens) for finding in head]
    if head and head[0].slowdown:
        from .cures import cure

        said.insert(1, Sentence(cost=cure(head[0].slowdown), finding=head[0]))
    elif head and head[0].kind == "time":
        said[1:1] = [Sentence(cost=each, finding=head[0]) for each in further_sentences(head[0], lens)[1:2]]
    return aligned(said[: _MOST_HEADLINES - len(notes)] + notes)
