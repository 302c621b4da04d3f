"""The lines around a view: title, tabs, headline and footer."""

import os

from ...analysis.combined import Compared, Pooled
from ...analysis.findings import hidden_change, hottest, odd_runs
from ...analysis.metrics import amount, quantity
from ...analysis.names import printable
from ...analysis.study import Runs, Study
from ...analysis.view import STACKS
from ..text.lines import Line, clip, clip_start, spread, text_width, width_of
from ..text.styles import ACCENT, BOLD, DIM, PLAIN, TAB, WARNING
from .keys import KEYS, key_label
from .panes.base import Hint
from .state import State

TABS = ("tree", "table", "callers", "flame", "runs", "summary")


def runs_title(study: Study, runs: Runs) -> str:
    sources = list(dict.fromkeys(study.runs[run].source for run in runs))
    name = os.path.basename(sources[0]) if len(sources) == 1 else f"{len(sources)} files"
    if len(runs) > 1:
        return f"{name}, {len(runs)} runs"
    is_only = sum(run.source == sources[0] for run in study.runs) == 1
    return name if is_only else f"{name}@{runs[0] + 1}"


def comparison_title(study: Study, base: Runs, runs: Runs) -> str:
    before, after = runs_title(study, base), runs_title(study, runs)
    if len({study.runs[run].source for run in (*base, *runs)}) == 1:
        after = after.removeprefix(os.path.basename(study.runs[runs[0]].source)).lstrip(", ")
    return f"{before} → {after or before}"


def total_text(state: State) -> str:
    view, metric = state.view, state.metric
    total = quantity(view.total(metric), metric.unit)
    if isinstance(view, Compared) and (growth := view.growth(metric)) is not None:
        change = f" ({amount(growth, 'percent', signed=True)}%)" if growth < float("inf") else ""
        return f"{quantity(view.before.total(metric), metric.unit)} → {total}{change}"
    return f"median {total}" if total and isinstance(view, Pooled) else total


def title(state: State, width: int, is_following: bool) -> Line:
    study, scope = state.study, state.scope
    name = os.path.basename(study.runs[scope.runs[0]].source)
    facts = [state.view.profile.format.removesuffix("-text")] * (width >= 70 and not scope.base)
    if scope.base:
        name = comparison_title(study, scope.base, scope.runs)
    elif len(scope.runs) > 1:
        name, _, runs = runs_title(study, scope.runs).rpartition(", ")
        facts.append(runs)
    elif len(study.runs) > 1:
        facts.append(f"run {scope.runs[0] + 1} of {len(study.runs)}")
    rest = printable("".join(f" · {fact}" for fact in (*facts, total_text(state)) if fact))
    flags: Line = [("following ", ACCENT)] * is_following
    if count := len(state.warnings()):
        flags.append((f"w: {count} warning{'s' * (count > 1)}" if width >= 60 else "w!", WARNING))
    room = max(width - text_width(rest) - width_of(flags) - 1, 12)
    return spread([*clip([(printable(name), BOLD)], room), (rest, PLAIN)], flags, width)


def tab_labels(width: int, current: str) -> list[str]:
    return [f" {n} {tab.title()} " if width >= 62 or tab == current else f" {n} " for n, tab in enumerate(TABS, 1)]


def tabs(state: State, width: int, current: str) -> Line:
    line = [
        (label, TAB if tab == current else DIM)
        for tab, label in zip(TABS, tab_labels(width, current), strict=True)
    ]
    notes = [state.metric.label] * (len(state.view.metrics) > 1 and state.metric != state.view.metrics[0])
    notes += [f"by {state.scope.group}"] * (state.scope.group != "function")
    if state.folded and state.view.structure == STACKS:
        notes.append("folded" if notes or width < 78 else "plumbing folded")
    return spread(line, [(printable(", ".join(notes)), ACCENT)], width)


def headlines(state: State) -> list[Line]:
    """The answer before any key is pressed, and what to keep in mind about it."""
    view, metric = state.view, state.metric
    lines: list[Line] = []
    for top in hottest(view, metric, folded=state.folded):
        name, _, rest = printable(top.text).rpartition("  ")
        lines.append(
            [
                ("Largest change: " if isinstance(view, Compared) else "Hottest: ", DIM),
                (name, BOLD),
                (f"  {rest}", PLAIN),
            ]
        )
        device = next((other for other in view.metrics if other.name == "device"), None)
        if device and metric.name == "host" and not isinstance(view, Compared):
            lines[-1] += [
                (f"; on the device: {printable(top.text)}", DIM)
                for top in hottest(view, device, folded=state.folded)
            ]
    odd = [*odd_runs(view, metric, state.study.run_names(state.scope.runs)), *hidden_change(view, metric)]
    if odd:
        label, _, rest = printable(odd[0].text).partition(": ")
        lines.append([(f"{label}: ", DIM), (rest, PLAIN)])
    if coverage := view.coverage(metric):
        lines.append([(f"Cut list: {coverage}", DIM)])
    return lines


def fit_headline(line: Line, width: int) -> Line:
    """A long name gives way, so that its cost stays on the screen."""
    if len(line) < 3 or width_of(line) <= width:
        return clip(line, width)
    cost = line[2][0].partition(", ")[0]
    room = width - text_width(line[0][0] + cost)
    if text_width(line[1][0]) < room:
        return clip(line, width)
    return clip([line[0], *clip([line[1]], max(room, 10)), (cost, PLAIN)], width)


def transforms(state: State, width: int) -> list[Line]:
    steps = [step.label for step in state.scope.steps] + [f"threshold {state.threshold:.1%}"] * bool(
        state.threshold
    )
    if not steps:
        return []
    whole = state.whole_before_transforms()
    left = state.view.total(state.metric)
    share = (
        f"  {amount(100 * left / whole, 'percent')}% left"
        if whole and left is not None and left < 0.9999 * whole
        else ""
    )
    return [[(clip_start(printable(" › ".join(steps)), width - len(share)), ACCENT), (share, PLAIN)]]


def footer(hints: list[Hint], width: int, always: list[Hint]) -> Line:
    def spans(hint: Hint) -> Line:
        action, label = hint
        keys = (
            "[ ]"
            if action == "next_run"
            else "h l"
            if label in ("columns", "along")
            else key_label(KEYS[action].keys[0])
        )
        return [(keys, ACCENT), (f" {label}  ", DIM)]

    ending = [span for hint in always for span in spans(hint)]
    line: Line = []
    for hint in hints:
        if width_of(line + spans(hint) + ending) - 2 <= width:
            line += spans(hint)
    line += ending
    return clip([*line[:-1], (line[-1][0].rstrip(), DIM)], width) if line else []
