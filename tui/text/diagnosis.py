"""Words the findings about devices and ranks."""

from collections.abc import Callable, Sequence

from ...analysis.findings.devices import judged
from ...analysis.findings.finding import Finding
from ...analysis.findings.time_change import time_change
from ...analysis.frames.names import describe
from ...analysis.metrics import amount, quantity
from ...analysis.views.lens import Lens
from ...model.batch import DECODE, MIXED
from ...model.frames import Frame
from ...model.text import printable
from .labels import distinct_names, fit
from .lines import Line, wrap
from .styles import DIM, PLAIN

_WIDEST_BAR = 74
_LONGEST_NAME = 32
_WORTH_NAMING = 0.2  # of a stage that runs on the host
_STAGE_TITLES = {MIXED: "Prefill and decode"}
_WASTE_TITLES = {
    "attention": "Unfused attention",
    "float32": "float32 products",
    "elementwise": "Elementwise runs",
}


def _seconds(value: float) -> str:
    return quantity(value, "seconds")


def _of_window(seconds: float, finding: Finding) -> str:
    return f"{_seconds(seconds)} ({seconds / finding.whole:.0%})" if finding.whole else _seconds(seconds)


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
    text = f"the others wait {_seconds(finding.cost)} for rank {figures['rank']}"
    if finding.causes:
        cause = finding.causes[0]
        text += f", which spends {_seconds(cause.cost)} more in {fit(describe(cause.frame), _LONGEST_NAME)}"
    return "Straggler", text


def _under_straggler(finding: Finding, _: Lens) -> list[str]:
    figures, told, lines = finding.figures, 0.0, []
    if figures["steps"] > 1:
        lines.append(f"It is late in {figures['late']} of {figures['steps']} steps.")
    # Extra time on the host and on the device can overlap, so only as much is listed as the others lost.
    further = [cause for cause in finding.causes if (told := told + cause.cost) <= 1.001 * finding.cost][1:]
    return [*lines, f"Also: {_changes([cause[:2] for cause in further])}."] if further else lines


def _changes(changes: Sequence[tuple[Frame, float]]) -> str:
    names = distinct_names([frame for frame, _ in changes], _LONGEST_NAME)
    return ", ".join(f"{names[frame]} {quantity(seconds, 'seconds', signed=True)}" for frame, seconds in changes)


def _even_ranks(finding: Finding, _: Lens) -> tuple[str, str]:
    least, most = _seconds(finding.figures["least"]), _seconds(finding.cost)
    waits = "equally long" if least == most else f"{least} to {most}"
    return "No straggler", f"the {finding.figures['ranks']} ranks wait {waits}, and none is late in most steps"


def _stage(finding: Finding, _: Lens) -> tuple[str, str]:
    figures = finding.figures
    text = (
        f"{figures['steps']:,} steps of {_seconds(finding.cost)}"
        if figures["steps"] > 1
        else f"1 step of {_seconds(finding.cost)}"
    )
    if "requests" in figures:
        text += f", batch {figures['requests']:,}"
    if "tokens" in figures and (figures["tokens"] != figures.get("requests") or finding.status != DECODE):
        text += f", {figures['tokens']:,} token{'s' * (figures['tokens'] != 1)}"
    verdict = finding.verdict
    if verdict and verdict.time is None and verdict.evidence and verdict.seconds >= _WORTH_NAMING * verdict.window:
        text += f"; {verdict.seconds / verdict.window:.0%} in {describe(verdict.evidence.frame)}"
    return _STAGE_TITLES.get(finding.status, finding.status.capitalize()), text


def _under_stage(finding: Finding, lens: Lens) -> list[str]:
    """Its verdict, and its cure unless the whole job's is the same."""
    from .advice import remedy
    from .verdict import sentence

    if not (verdict := finding.verdict) or verdict.time is None or not (whole := judged(lens.view)):
        return []
    cure = remedy(verdict)
    is_new = cure != remedy(whole.verdicts[0]) and not (verdict.is_healthy and verdict.wastes)
    return [sentence(verdict) + ".", *([cure] if cure and is_new else [])]


def _waste(finding: Finding, _: Lens) -> tuple[str, str]:
    whole = finding.figures["on_the_clock"]
    text = _of_window(whole, finding)
    if finding.causes:
        place, seconds, _link = finding.causes[0]
        part = "most" if seconds > whole / 2 else _seconds(seconds)
        text += f"; {part} in {fit(describe(place), _LONGEST_NAME)}"
    return _WASTE_TITLES[finding.kind], text


def _under_waste(finding: Finding, lens: Lens) -> list[str]:
    """Its cure, unless the verdict has just given it."""
    from .advice import WASTE_CURES, remedy

    cure, whole = WASTE_CURES[finding.status], judged(lens.view)
    return [] if whole and remedy(whole.verdicts[0]) == cure else [cure]


def _time_change(_: Finding, lens: Lens) -> tuple[str, str]:
    from .verdict import BOUND_WORDS

    change = time_change(lens.view)
    assert change
    before, after, part = change.before["window"], change.after["window"], change.part
    text = f"{_seconds(before)} → {_seconds(after)}" + (f" a {change.per}" if change.per else "")
    if not part:
        return "About as fast", text
    growth = change.after[part] - change.before[part]
    text += f"; {part} {quantity(growth, 'seconds', signed=True)}"
    named = {
        "compute": [(f"in {frame.name}", seconds) for frame, seconds in change.families],
        "idle": [
            (f"from {BOUND_WORDS[bound]}", seconds) for bound, seconds in change.losses if bound in BOUND_WORDS
        ],
    }
    if most := [name for name, seconds in named.get(part, []) if seconds / growth >= 0.5]:
        text += f", most {most[0]}"
    return f"Slower by {after / before - 1:.0%}" if after > before else f"Faster by {1 - after / before:.0%}", text


def _under_time_change(_: Finding, lens: Lens) -> list[str]:
    change = time_change(lens.view)
    assert change
    parts = [
        f"{part} {_seconds(before)} → {_seconds(after)}"
        for part, before, after in ((part, seconds, change.after[part]) for part, seconds in change.before.items())
        if part != "window" and max(before, after) >= 0.005 * change.before["window"]
    ]
    moved = {"Families": change.families[:3], "Kernels": change.kernels[:2]}
    return [
        ", ".join(parts).capitalize(),
        *(f"{title}: {_changes(each)}" for title, each in moved.items() if each),
    ]


def _pageable(finding: Finding, _: Lens) -> tuple[str, str]:
    size = finding.figures["bytes"]
    rate = f"{amount(size, 'bytes')} at {amount(size / finding.cost, 'bytes')}/s"
    return "Pageable copies", f"{_of_window(finding.cost, finding)}; {rate}. Pin the memory"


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
    text = f"{_seconds(finding.cost)}, and idle for {_seconds((finding.whole or 0.0) - finding.cost)}"
    if kinds := [f"{kind} {_seconds(seconds)}" for kind, seconds in finding.figures.items() if seconds]:
        text += f". Added up over streams: {', '.join(kinds)}"
    return "Device busy", text


# By kind, a title and the rest of the sentence.
DIAGNOSES: dict[str, Callable[[Finding, Lens], tuple[str, str]]] = {
    "verdict": _verdict,
    "straggler": _straggler,
    "ranks": _even_ranks,
    "stage": _stage,
    **dict.fromkeys(_WASTE_TITLES, _waste),
    "time": _time_change,
    "pageable": _pageable,
    "device": _on_device,
    "busy": _busy,
}
# By kind, the sentences that stand under that one.
_UNDER: dict[str, Callable[[Finding, Lens], list[str]]] = {
    "straggler": _under_straggler,
    "stage": _under_stage,
    **dict.fromkeys(_WASTE_TITLES, _under_waste),
    "time": _under_time_change,
}


def further_sentences(finding: Finding, lens: Lens) -> list[str]:
    return [printable(said) for said in _UNDER[finding.kind](finding, lens)] if finding.kind in _UNDER else []


def has_lines_under(finding: Finding, lens: Lens) -> bool:
    return finding.kind == "verdict" or bool(further_sentences(finding, lens))


def lines_under(finding: Finding, lens: Lens, width: int) -> list[Line]:
    """Under a verdict stand its bar, the bar's legend, and the rest of its explanation."""
    verdict = finding.verdict
    if finding.kind != "verdict" or verdict is None:
        return [[(text, DIM)] for said in further_sentences(finding, lens) for text in wrap(said, width)]
    from .advice import remedy
    from .verdict import explanation, partition_bar, partition_legend

    time = verdict.counted
    lines = [partition_bar(time, min(width, _WIDEST_BAR)), partition_legend(time)] if time else []
    for said in explanation(verdict)[1:]:
        style = PLAIN if said == remedy(verdict) else DIM
        lines += [[(text, style)] for text in wrap(said, width)]
    return lines
