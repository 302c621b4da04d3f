"""Words the findings about devices and ranks."""

from collections.abc import Callable

from ...analysis.findings.finding import Finding
from ...analysis.frames.names import describe
from ...analysis.metrics import amount, quantity
from ...analysis.views.lens import Lens
from .lines import Line, wrap
from .styles import DIM, PLAIN

_WIDEST_BAR = 74


def _seconds(value: float) -> str:
    return quantity(value, "seconds")


def _of_window(finding: Finding) -> str:
    return f"{_seconds(finding.cost)}, {finding.cost / (finding.whole or 1):.0%} of the window"


def _verdict(finding: Finding, lens: Lens) -> tuple[str, str]:
    from .verdict import sentence

    assert finding.verdict
    text, part = sentence(finding.verdict, names_device=finding.figures["devices"] > 1), finding.place.part
    if part is not None:
        run = lens.query.runs[part]
        rank = lens.study.runs[run].profile.meta.get("rank")
        name = f"run {run + 1}" if rank is None else f"rank {rank}"
        text += f" ({name}; {finding.figures['alike']} of {finding.figures['runs']} are alike)"
    title, _, rest = text.partition(": ")
    return title, rest


def _straggler(finding: Finding, _: Lens) -> tuple[str, str]:
    figures = finding.figures
    text = f"rank {figures['rank']} costs {_seconds(finding.cost)}"
    if more := [f"+{_seconds(cause.cost)} in {describe(cause.frame)}" for cause in finding.causes]:
        text += f": {', '.join(more)}"
    if figures["steps"] > 1:
        text += f", in {figures['late']} of {figures['steps']} steps"
    return "Straggler", text


def _even_ranks(finding: Finding, _: Lens) -> tuple[str, str]:
    least, most = _seconds(finding.figures["least"]), _seconds(finding.cost)
    waits = "equally long" if least == most else f"{least} to {most}"
    return "No straggler", f"the {finding.figures['ranks']} ranks wait {waits}, and none is late in most steps"


def _plain_floats(finding: Finding, _: Lens) -> tuple[str, str]:
    name = describe(finding.subject) if finding.subject else ""
    rate = f"{finding.figures['rate'] / 1e12:.3g} TFLOP/s"
    return "float32 without tensor cores", f"{_of_window(finding)}; {name} reaches {rate}. Try bfloat16 or TF32"


def _pageable(finding: Finding, _: Lens) -> tuple[str, str]:
    size = finding.figures["bytes"]
    rate = f"{amount(size, 'bytes')} at {amount(size / finding.cost, 'bytes')}/s"
    return "Pageable copies", f"{_of_window(finding)}; {rate}. Pin the memory"


def _on_device(finding: Finding, _: Lens) -> tuple[str, str]:
    text = f"{_seconds(finding.cost)} in all"
    if "host" in finding.figures:
        text += f", against {_seconds(finding.figures['host'])} on the host"
    if finding.causes:
        top, *above = finding.causes
        text += f"; {_seconds(top.cost)} in {describe(top.frame)}"
        text += "".join(f", {cause.link.value} {describe(cause.frame)}" for cause in above)
    return "On the device", text


def _busy(finding: Finding, _: Lens) -> tuple[str, str]:
    text = f"{_of_window(finding)}; idle {_seconds((finding.whole or 0.0) - finding.cost)}"
    if kinds := [f"{kind} {_seconds(seconds)}" for kind, seconds in finding.figures.items() if seconds]:
        text += f". Added up over streams: {', '.join(kinds)}"
    return "Device busy", text


# By kind, a title and the rest of the sentence.
DIAGNOSES: dict[str, Callable[[Finding, Lens], tuple[str, str]]] = {
    "verdict": _verdict,
    "straggler": _straggler,
    "ranks": _even_ranks,
    "float32": _plain_floats,
    "pageable": _pageable,
    "device": _on_device,
    "busy": _busy,
}


def lines_under(finding: Finding, width: int) -> list[Line]:
    """What stands under a verdict: its bar, the bar's legend, and the rest of its explanation."""
    verdict = finding.verdict
    if verdict is None or verdict.time is None:
        return []
    from .verdict import explanation, partition_bar, partition_legend, remedy

    lines = [partition_bar(verdict.time, min(width, _WIDEST_BAR)), partition_legend(verdict.time)]
    for said in explanation(verdict)[1:]:
        style = PLAIN if said == remedy(verdict) else DIM
        lines += [[(text, style)] for text in wrap(said, width)]
    return lines
