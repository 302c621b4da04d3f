"""The summary as lines, for both fronts: what was run, the best findings, and how to read the numbers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...analysis.findings.finding import Finding
from ...analysis.metrics import quantity
from ...analysis.views.lens import Lens
from ...analysis.views.view import View
from ...model.frames import THREAD, has_kind
from ...model.profile import Profile
from ...model.text import printable
from .facts import counted
from .headline import headline
from .labels import fit
from .lines import Line, wrap, wrap_line
from .sentence import aligned
from .styles import BOLD, DIM, PLAIN
from .wording import worded

BEST = 5  # findings; more are not read
_LONGEST_PROGRAM, _LONGEST_SENTENCE = 40, 300
_NEARLY_EQUAL = 0.02


class Paragraph(NamedTuple):
    """A finding's lines, and those that set it apart from the one before."""

    above: list[Line]
    lines: list[Line]


def duration(view: View) -> float | None:
    """How long the recording lasted by the clock, where that is known."""
    return view.wall_time() or (None if view.pooled else view.profile.meta.get("duration"))


def _thread_count(profile: Profile) -> int:
    """A process is a label above its threads, and a device's stream has no time on the host."""
    if (tree := profile.tree) is None:
        return 0
    is_label = has_kind(tree.frames, THREAD)[tree.frame]
    is_thread = is_label & (tree.values.get("total", np.ones(len(tree))) > 0)
    is_thread[tree.parent[is_label & (tree.parent >= 0)]] = False
    return int(is_thread.sum())


def what_was_run(lens: Lens) -> str:
    """The program, and how many steps, samples and threads are behind the numbers."""
    view, runs = lens.view, lens.query.runs
    if view.base:  # One side's facts would pass for both's.
        return ""
    meta = view.profile.meta
    parts = [fit(str(meta.get("program", "")), _LONGEST_PROGRAM)]
    if view.is_per_step:
        parts.append(f"medians of {counted(len(view.pooled), 'step')}")
    if len(runs) == 1 and not lens.query.period:
        profile, trace = lens.study.runs[runs[0]].profile, lens.study.trace(runs[0])
        counts = {"step": len(trace.steps) if trace else 0, "thread": _thread_count(profile)}
        parts += [quantity(meta.get("samples"), "samples"), quantity(meta.get("calls"), "calls")]
        parts += [counted(count, noun) for noun, count in counts.items() if count]
        if "cpu_time" in meta:
            parts.append(f"CPU time {quantity(meta['cpu_time'], 'seconds')}")
    said = " · ".join(filter(None, parts))
    return said and f"Recorded: {said}"


def _whole(lens: Lens, shown: Sequence[Finding]) -> str:
    """What shares are of, where that is not how long it took. A verdict says so itself."""
    metric, wall, total = lens.metric, duration(lens.view), lens.view.total(lens.metric)
    is_said = any(each.verdict or (each.slowdown and each.slowdown.split) for each in shown)
    if not wall or not total or is_said or not any(each.whole == total for each in shown):
        return ""
    if metric.name == "host" and metric.unit == "seconds":
        if abs(total - wall) <= _NEARLY_EQUAL * wall:
            return ""
        return f"Shares are of {quantity(total, 'seconds')}{', added up over the threads' * (total > wall)}."
    label = "" if metric.label == metric.unit else f" of {metric.label}"
    return f"Shares are of {quantity(total, metric.unit)}{label}."


def notes(lens: Lens, shown: Sequence[Finding]) -> list[str]:
    """Whole sentences on how to read the numbers."""
    view = lens.view
    its_own = {
        part.profile.meta.get("note", "") for part in view.pooled or [view]
    }  # One run's is not true of all.
    note = its_own.pop() if len(its_own) == 1 else ""
    has_overlaps = view.unit("self") == "seconds" and (view.table.column("self") < -1e-9).any()
    said = [
        _whole(lens, shown),
        view.coverage(lens.metric),
        note and f"{note[0].upper()}{note[1:]}.",
        "Self time is negative where callees overlap each other." if has_overlaps else "",
    ]
    return [printable(each) for each in said if each]


def paragraphs(lens: Lens, shown: Sequence[Finding], width: int) -> Iterator[Paragraph]:
    """Costs take a line each, and stand together as a table. A heading says where their metric changes."""
    has_verdict = any(each.verdict for each in shown)
    above, measured = None, None if has_verdict else lens.metric.name
    for finding, sentence in zip(shown, aligned([worded(each, lens) for each in shown]), strict=True):
        is_apart = above and (above.below or bool(above.figure) != bool(sentence.figure))
        between: list[Line] = [[]] if is_apart else []
        if sentence.figure:
            lines = [headline(sentence, width)]
            if finding.metric.name != measured:
                between.append([(printable(f"Most {finding.metric.label}:"), DIM)])
            measured = finding.metric.name
        else:
            body = printable(sentence.body[:_LONGEST_SENTENCE])
            lines = wrap_line([(sentence.lead, BOLD), (body, PLAIN)], width, "  ")
        yield Paragraph(between, lines + (sentence.below(width) if sentence.below else []))
        above = sentence


def dimmed(sentences: Sequence[str], width: int) -> list[Line]:
    return [[(text, DIM)] for sentence in sentences for text in wrap(printable(sentence), width, "  ")]
