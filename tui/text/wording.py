"""Findings in words. A sentence keeps its parts, so that each front can style and shorten them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...analysis.findings import leading
from ...analysis.findings.changes import hidden_change, odd_runs
from ...analysis.findings.finding import Cause, Finding
from ...analysis.lens import Lens
from ...analysis.metrics import amount, quantity, with_share
from ...analysis.names import describe


class Sentence(NamedTuple):
    """Reads `title: name  cost` and the rest. Any part may be empty."""

    title: str = ""
    name: str = ""
    cost: str = ""
    rest: str = ""
    aside: str = ""  # less important than all before it
    finding: Finding | None = None  # what it words, which knows where the evidence is

    @property
    def lead(self) -> str:
        return f"{self.title}: " if self.title else ""

    @property
    def body(self) -> str:
        name = f"{self.name}  " if self.name else ""
        return f"{name}{self.cost}{self.rest}{self.aside}"

    @property
    def text(self) -> str:
        return self.lead + self.body


def excesses(causes: Sequence[Cause], unit: str) -> str:
    return ", ".join(f"{quantity(c.cost, unit, signed=True)} {c.link.value} {describe(c.frame)}" for c in causes)


def _name(finding: Finding) -> str:
    return describe(finding.subject) if finding.subject else ""


def _cost(finding: Finding) -> str:
    return with_share(finding.cost, finding.metric.unit, finding.whole)


def _because(causes: Sequence[Cause]) -> str:
    return "".join(f", {cause.link.value} {describe(cause.frame)}" for cause in causes)


def _any_kind(finding: Finding, _: Lens) -> Sentence:
    return Sentence(finding.kind.capitalize(), _name(finding), _cost(finding), _because(finding.causes))


def _own_cost(finding: Finding, lens: Lens) -> Sentence:
    name, cost, metric = _name(finding), _cost(finding), finding.metric
    if lens.scope.group == "line" and finding.subject and finding.subject.line:
        name += f":{finding.subject.line}"
    if metric.cost_key != metric.self_key:
        cost += f" {metric.cost_key.replace('_', ' ')}"
    return Sentence("Own cost", name, cost, _because(finding.causes))


def _spread(finding: Finding, _: Lens) -> Sentence:
    return Sentence("Adds up", _name(finding), _cost(finding), f" over {finding.figures['sites']} call sites")


def _imports(finding: Finding, _: Lens) -> Sentence:
    packages = ", ".join(f"{c.frame.name} {quantity(c.cost, finding.metric.unit)}" for c in finding.causes)
    return Sentence("Imports", cost=_cost(finding), rest=f"; most in {packages}" if packages else "")


def _cheap_calls(finding: Finding, _: Lens) -> Sentence:
    calls = finding.figures["calls"]
    each = quantity(finding.cost / calls, finding.metric.unit)
    return Sentence("Many cheap calls", _name(finding), f"{quantity(calls, 'calls')} of {each}, {_cost(finding)}")


def _kind_of_work(title: str) -> Callable[[Finding, Lens], Sentence]:
    return lambda found, _: Sentence(title, "", _cost(found), f" of {found.metric.label}, most in {_name(found)}")


def _host_and_device(finding: Finding, _: Lens) -> Sentence:
    text = f"Host {quantity(finding.figures['host'], 'seconds')} against device {_cost(finding)}"
    if not finding.causes:
        return Sentence(cost=text)
    top, *above = finding.causes
    cost = with_share(top.cost, "seconds", finding.cost)
    return Sentence(cost=text, rest=f"; on the device: {describe(top.frame)}  {cost}{_because(above)}")


def _busy(finding: Finding, _: Lens) -> Sentence:
    idle, work = (finding.whole or 0) - finding.cost, sum(finding.figures.values()) or 1
    shares = ", ".join(f"{kind} {amount(100 * time / work, 'percent')}%" for kind, time in finding.figures.items())
    return Sentence(cost=f"Device busy {_cost(finding)}", rest=f", idle {quantity(idle, 'seconds')}; {shares}")


def _outlier(finding: Finding, lens: Lens) -> Sentence:
    unit, figures = finding.metric.unit, finding.figures
    run = lens.study.run_names(lens.scope.runs)[finding.place.part or 0]
    cost = f"{run}, {quantity(figures['value'], unit)} (median {quantity(figures['median'], unit)})"
    return Sentence("Outlier", cost=cost, rest=f": {excesses(finding.causes, unit)}" if finding.causes else "")


def _slow_step(finding: Finding, _: Lens) -> Sentence:
    unit, figures = finding.metric.unit, finding.figures
    value, median = (quantity(figures[key], unit) for key in ("value", "median"))
    cost = f"step {finding.place.step}, {value} (median {median})"
    return Sentence("Slow step", cost=cost, rest=f": {excesses(finding.causes, unit)}" if finding.causes else "")


def _change(finding: Finding, _: Lens) -> Sentence:
    if finding.causes:
        return Sentence("Not listed", cost=excesses(finding.causes, finding.metric.unit))
    change = quantity(finding.figures.get("change"), finding.metric.unit, signed=True)
    status = f"({finding.status})" if finding.status else ""
    return Sentence(name=_name(finding), cost=f"{change} {status}".strip())


# A kind that has no line here is worded from its subject, cost and causes.
_WORDINGS: dict[str, Callable[[Finding, Lens], Sentence]] = {
    "self": _own_cost,
    "spread": _spread,
    "imports": _imports,
    "calls": _cheap_calls,
    "copy": _kind_of_work("Copies"),
    "sync": _kind_of_work("Waiting for the device"),
    "device": _host_and_device,
    "busy": _busy,
    "outlier": _outlier,
    "step": _slow_step,
    "change": _change,
}


def worded(finding: Finding, lens: Lens) -> Sentence:
    return _WORDINGS.get(finding.kind, _any_kind)(finding, lens)._replace(finding=finding)


def headlines(lens: Lens) -> list[Sentence]:
    """The answer before any key is pressed, and what to keep in mind about it."""
    view, metric = lens.view, lens.metric
    sentences = []
    if top := leading(view, metric, lens.folded):
        sentence = worded(top, lens)._replace(title="Largest change" if view.base else "Hottest")
        device = next((other for other in view.metrics if other.name == "device"), None)
        if device and metric.name == "host" and not view.base and (there := leading(view, device, lens.folded)):
            sentence = sentence._replace(aside=f"; on the device: {worded(there, lens).body}")
        sentences.append(sentence)
    sentences += [worded(odd, lens) for odd in (*odd_runs(view, metric), *hidden_change(view, metric))][:1]
    if coverage := view.coverage(metric):
        sentences.append(Sentence("Cut list", aside=coverage))
    return sentences
