"""The lines that say what is on show: the title, the tabs and the transforms."""

from ...analysis.metrics import amount, quantity
from ...analysis.trees.printed_callers import has_printed_stacks
from ...model.text import printable
from ..text.facts import comparison_title, counted, files_title, period_text, total_text
from ..text.lines import Line, clip, clip_start, spread, text_width, width_of
from ..text.styles import ACCENT, BOLD, DIM, PLAIN, TAB, WARNING
from .state import State


def title(state: State, width: int, is_following: bool) -> Line:
    study, query = state.study, state.query
    facts = []
    if query.base:
        name = comparison_title(study, query)
    else:
        name = files_title(study, query.runs)
        if len(query.runs) > 1:
            facts.append(f"{len(query.runs)} runs")
        elif len(study.runs) > 1:
            facts.append(f"run {query.runs[0] + 1} of {len(study.runs)}")
    if state.metric.name != "host" and not query.base:
        facts.append(quantity(state.view.wall_time(), "seconds"))
    rest = printable("".join(f" · {fact}" for fact in (*facts, period_text(state), total_text(state)) if fact))
    is_plain = state.metric == state.view.metrics[0] and query.group not in ("kernel", "family")
    metric = "" if is_plain or state.metric.label == state.metric.unit else printable(f" {state.metric.label}")
    flags: Line = [(f"{_liveness(state)} ", ACCENT)] if is_following else []
    if count := len(state.warnings()):
        flags.append((f"w: {counted(count, 'warning')}" if width >= 60 else "w!", WARNING))
    room = max(width - text_width(rest + metric) - width_of(flags) - 1, 12)
    return spread([*clip([(printable(name), BOLD)], room), (rest, PLAIN), (metric, ACCENT)], flags, width)


def _liveness(state: State) -> str:
    if not state.feed:
        return "following"
    if state.feed.has_ended:
        return "ended"
    return "paused" if state.feed.is_paused else "live"


def tab_labels(words: dict[str, str], width: int, current: str) -> dict[str, str]:
    """By the pane's name. One without a word is left out. A narrow screen has only the current word."""
    labels = {name: f" {number} {word} " for number, (name, word) in enumerate(words.items(), 1) if word}
    if sum(map(len, labels.values())) + 6 <= width:
        return labels
    return {name: label if name == current else label[:3] for name, label in labels.items()}


def tabs(state: State, width: int, labels: dict[str, str], current: str) -> Line:
    line = [(label, TAB if name == current else DIM) for name, label in labels.items()]
    return spread(line, [(printable(_notes(state, width - width_of(line) - 1)), ACCENT)], width)


def _notes(state: State, room: int) -> str:
    """What a row stands for, in the fullest wording that fits beside the tabs."""
    view, group = state.view, state.query.group
    if group == "shape" and has_printed_stacks(view.profile.rows):
        group = "stack"
    wordings = [] if group == "function" else [f"by {group}", group]
    if state.hides_frames:
        wordings = [f"by {group}, hidden frames", *wordings] if wordings else ["hidden frames", "hidden"]
    return next((text for text in wordings if text_width(text) <= room), "")


def transforms(state: State, width: int) -> list[Line]:
    labels = state.changes
    if state.threshold:
        labels.append(f"threshold {state.threshold:.1%}")
    if not labels:
        return []
    whole, left, share = state.whole_before_transforms(), state.view.total(state.metric), ""
    if whole and left is not None and left < 0.9999 * whole:
        percent = f"{amount(100 * left / whole, 'percent')}%"
        share = f"  leaves {percent} of the {printable(state.metric.noun)}" if width >= 60 else f"  {percent}"
    return [clip([(clip_start(printable(" › ".join(labels)), width - len(share)), ACCENT), (share, PLAIN)], width)]
