"""Words the findings about memory."""

from collections.abc import Callable, Mapping
from functools import partial

from ...analysis.findings.finding import Finding
from ...analysis.frames.names import describe, location
from ...analysis.frames.short_names import short_name
from ...analysis.memory.allocator import Reason
from ...analysis.metrics import NOTABLE, amount, quantity, with_share
from ...analysis.views.lens import Lens
from ...model.frames import Frame
from ...model.text import printable
from .lines import Line, wrap
from .sentence import Sentence
from .styles import DIM, PLAIN

_EXPANDABLE = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
_REASONS = {
    Reason.LEAK: "a leak",
    Reason.FRAGMENTATION: "fragmentation",
    Reason.POOL: "held by another pool",
    Reason.STREAM: "held by another stream",
    Reason.ROUNDING: "rounding",
    Reason.UNUSED: "reserved but unused",
    Reason.NO_ROOM: "no room",
}
_ELSEWHERE = {
    "in_other_pools": "is free in other pools",
    "on_other_streams": "is free on other streams",
    "rounding": "is lost to rounding inside blocks",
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
    return _costed(finding, "Live", _subject(finding), rest)


def _growth(finding: Finding, lens: Lens) -> Sentence:
    blocks = int(finding.figures["blocks"])
    rest = f", by {blocks:,} blocks" if blocks > 1 else ""
    return Sentence("Only grows", _subject(finding), f"+{size(finding.cost)}", rest + _where(finding, lens))


def _largest_free(finding: Finding) -> str:
    largest = finding.figures.get("largest_free")
    return "" if largest is None else f", the largest free block {size(largest)}"


def _fragmentation(finding: Finding, lens: Lens) -> Sentence:
    text = f"{size(finding.cost)} of {size(finding.whole or 0)} reserved is unused"
    return Sentence("Fragmented", cost=text, rest=f"{_largest_free(finding)}{_where(finding, lens)}")


def _failure(finding: Finding, lens: Lens) -> Sentence:
    figures, reason = finding.figures, Reason(finding.status)
    text = f"{_REASONS[reason]}{_where(finding, lens)}; asked for {size(finding.cost)}"
    rest = f", {size(figures['live'])} live, {size(figures['unused'])} unused{_largest_free(finding)}"
    title = "Out of host memory" if figures["on_host"] else "Out of memory"
    title += ", but went on" if figures["went_on"] else ""
    return Sentence(title, cost=text, rest=rest, below=partial(failure_lines, finding))


def _cure(reason: Reason, figures: Mapping[str, float]) -> str:
    """It never advises a setting that is in use."""
    if reason is Reason.LEAK:
        return "Look for a list, a cache or a sum that keeps these tensors; .detach() or .item() lets go."
    if reason is Reason.FRAGMENTATION:
        why = "Enough was unused, but not in one piece. " if figures["largest_free"] < figures["requested"] else ""
        if figures["is_expandable"]:
            return f"{why}Expandable segments are on already. Allocate long-lived tensors before short-lived ones."
        return f"{why}Try {_EXPANDABLE}."
    if reason is Reason.STREAM:
        more = "" if figures["is_expandable"] else f", or try {_EXPANDABLE}"
        return f"A stream reuses only its own blocks. Allocate on one stream{more}."
    if reason is Reason.POOL and figures["is_private"]:
        return (
            "The request was for a private pool, as in a CUDA graph's capture. Call torch.cuda.empty_cache() "
            "before that, and let graphs share a pool with torch.cuda.graph_pool_handle()."
        )
    if reason is Reason.POOL:
        return (
            "A private pool, such as a CUDA graph's, keeps its memory. Capture fewer or smaller graphs, "
            "or let them share a pool with torch.cuda.graph_pool_handle()."
        )
    if reason is Reason.ROUNDING:
        if figures["rounds_up"]:
            return "Drop roundup_power2_divisions and max_split_size_mb from PYTORCH_CUDA_ALLOC_CONF."
        return "Blocks are larger than their tensors. Join small tensors into fewer, larger ones."
    if reason is Reason.UNUSED:
        return "A trace does not say why it could not be used. torch.cuda.memory._dump_snapshot() does."
    more = "a higher set_per_process_memory_fraction, " if figures["is_limited"] else ""
    return f"Try {more}a smaller batch, activation checkpointing, or fewer bits."


def failure_lines(finding: Finding, width: int) -> list[Line]:
    figures, reason = finding.figures, Reason(finding.status)
    reserved = "" if figures["on_host"] else f", with {size(figures['reserved'])} reserved"
    said = [f"It failed in {_subject(finding)}{reserved}."]
    if figures["failures"] > 1:
        said.append(f"That is the last of {figures['failures']:,} failures.")
    if "device_free" in figures:
        limit = ", so a limit on this process refused it" if figures["is_limited"] else ""
        said.append(f"The device had {size(figures['device_free'])} free{limit}.")
    for key, words in _ELSEWHERE.items():
        if figures[key] >= NOTABLE * figures["unused"] > 0:
            said.append(f"{size(figures[key])} {words}.")
    if figures.get("largest_free", -1) >= finding.cost:
        said.append("The free block is kept for requests of another size.")
    for cause in finding.causes:
        verb = "kept" if reason is Reason.LEAK else "held"
        said.append(f"{line_name(cause.frame)} {verb} the most, {size(cause.cost)}.")
    paragraphs = (" ".join(said), DIM), (_cure(reason, figures), PLAIN)
    return [[(text, style)] for paragraph, style in paragraphs for text in wrap(printable(paragraph), width)]


MEMORY_WORDINGS: dict[str, Callable[[Finding, Lens], Sentence]] = {
    "peak": _peak,
    "holder": _holder,
    "growth": _growth,
    "fragmentation": _fragmentation,
    "oom": _failure,
}
