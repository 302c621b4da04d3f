"""Words the findings about memory."""

from collections.abc import Callable
from functools import partial

from ...analysis.findings.finding import Finding
from ...analysis.frames.names import describe, location
from ...analysis.frames.short_names import short_name
from ...analysis.memory.allocator import Reason
from ...analysis.metrics import amount, quantity, with_share
from ...analysis.views.lens import Lens
from ...model.frames import Frame
from ...model.text import printable
from .lines import Line, wrap
from .sentence import Sentence
from .styles import DIM, PLAIN

_EXPANDABLE = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
_REASONS = {
    Reason.LEAK: (
        "a leak",
        "Look for a list, a cache or a sum that keeps these tensors; .detach() or .item() lets go.",
    ),
    Reason.FRAGMENTATION: ("fragmentation", f"Enough was unused, but not in one piece. Try {_EXPANDABLE}."),
    Reason.NO_ROOM: ("no room", "Try a smaller batch, activation checkpointing, or fewer bits."),
}


def size(value: float) -> str:
    return amount(value, "bytes")


def line_name(frame: Frame) -> str:
    """The place comes with every name, since a line is the answer here."""
    return f"{short_name(frame)} {location(frame, short=True)}" if frame.file else short_name(frame)


def _subject(finding: Finding) -> str:
    if not finding.subject:
        return ""
    line = int(finding.figures.get("line", 0)) or finding.subject.line
    return line_name(finding.subject._replace(line=line if finding.subject.file else None))


def _where(finding: Finding, lens: Lens) -> str:
    """Which of several runs or devices it is of."""
    part = finding.place.part
    return "" if part is None else f", in {lens.study.run_names(lens.query.runs)[part]}"


def _costed(finding: Finding, title: str, name: str, rest: str) -> Sentence:
    share = f"{finding.cost / finding.whole:.0%}" if finding.whole else ""
    cost = with_share(finding.cost, "bytes", finding.whole)
    return Sentence(title, name, cost, rest, figure=(size(finding.cost), share))


def _peak(finding: Finding, lens: Lens) -> Sentence:
    figures = finding.figures
    text = size(finding.cost) + (f" on {finding.status.replace('host', 'the host')}" if finding.status else "")
    if "time" in figures:
        text += f" at {quantity(figures['time'], 'seconds')}" if figures["time"] > 1e-8 else " at the start"
    others = {"reserved": "reserved", "end": "at the end"}
    rest = "".join(f", {size(figures[key])} {words}" for key, words in others.items() if key in figures)
    return Sentence("Peak memory", cost=text, rest=_where(finding, lens) + rest)


def _holder(finding: Finding, lens: Lens) -> Sentence:
    rest = "".join(f", in {describe(cause.frame)}" for cause in finding.causes)
    if finding.metric != lens.metric:  # The rows below it are then sums, and count something else.
        rest = f", live {lens.query.moment.label}{rest}"
    return _costed(finding, "Holds", _subject(finding), rest)


def _growth(finding: Finding, lens: Lens) -> Sentence:
    blocks = int(finding.figures["blocks"])
    rest = f", by {blocks:,} blocks" if blocks > 1 else ""
    return Sentence("Only grows", _subject(finding), f"+{size(finding.cost)}", rest + _where(finding, lens))


def _largest_free(finding: Finding) -> str:
    return f"the largest free block {size(finding.figures['largest_free'])}"


def _fragmentation(finding: Finding, lens: Lens) -> Sentence:
    text = f"{size(finding.cost)} of {size(finding.whole or 0)} reserved is unused"
    return Sentence("Fragmented", cost=text, rest=f", {_largest_free(finding)}{_where(finding, lens)}")


def _failure(finding: Finding, lens: Lens) -> Sentence:
    figures, reason = finding.figures, Reason(finding.status)
    text = f"{_REASONS[reason][0]}{_where(finding, lens)}; asked for {size(finding.cost)}"
    rest = f", {size(figures['live'])} live, {size(figures['unused'])} unused, {_largest_free(finding)}"
    title = "Out of memory, but went on" if figures["went_on"] else "Out of memory"
    return Sentence(title, cost=text, rest=rest, below=partial(failure_lines, finding))


def failure_lines(finding: Finding, width: int) -> list[Line]:
    figures, reason = finding.figures, Reason(finding.status)
    said = [f"It failed in {_subject(finding)}, with {size(figures['reserved'])} reserved."]
    if figures["failures"] > 1:
        said.append(f"That is the last of {figures['failures']:,} failures.")
    if "device_free" in figures:
        limit = ", so a limit on this process refused it" if figures["is_limited"] else ""
        said.append(f"The device had {size(figures['device_free'])} free{limit}.")
    if figures["largest_free"] >= finding.cost:
        said.append("The free block is of another stream or pool, or too large to be split.")
    for cause in finding.causes:
        verb = "kept" if reason is Reason.LEAK else "held"
        said.append(f"{line_name(cause.frame)} {verb} the most, {size(cause.cost)}.")
    paragraphs = (" ".join(said), DIM), (_REASONS[reason][1], PLAIN)
    return [[(text, style)] for paragraph, style in paragraphs for text in wrap(printable(paragraph), width)]


MEMORY_WORDINGS: dict[str, Callable[[Finding, Lens], Sentence]] = {
    "peak": _peak,
    "holder": _holder,
    "growth": _growth,
    "fragmentation": _fragmentation,
    "oom": _failure,
}
