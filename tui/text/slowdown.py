"""Words the verdict on a Python program."""

from functools import partial
from typing import Any

from ...analysis.export import number
from ...analysis.findings.finding import Finding
from ...analysis.frames.names import library_path, location
from ...analysis.frames.short_names import short_name
from ...analysis.metrics import quantity
from ...analysis.program.slowdown import Limit, Slowdown
from ...analysis.views.imports import module_name
from ...model.frames import Frame
from ...model.text import printable
from ...model.thread_states import ThreadState
from .cures import cure
from .lines import Line, wrap
from .sentence import Sentence
from .styles import DIM, PLAIN

_TITLES = {
    Limit.CPU: "Computing",
    Limit.WAITING: "Waiting",
    Limit.GIL: "GIL",
    Limit.EVENT_LOOP: "Event loop blocked",
    Limit.IMPORTS: "Imports",
    Limit.STUCK: "Stuck",
    Limit.LEAK: "Leak",
}
_PARTS = {
    Limit.CPU: "computing",
    Limit.WAITING: "waiting",
    Limit.GIL: "waiting for the GIL",
    Limit.EVENT_LOOP: "blocking the loop",
    Limit.IMPORTS: "imports",
}
_DOING = {
    ThreadState.LOCK: "on a lock",
    ThreadState.SLEEP: "asleep",
    ThreadState.CHILD: "on a subprocess",
    ThreadState.PIPE: "on a pipe",
    ThreadState.NETWORK: "on a socket",
    ThreadState.DISK: "on the disk",
    ThreadState.TERMINAL: "on the terminal",
    ThreadState.AWAIT: "in one await at a time",
    ThreadState.AWAITS: "in awaits side by side",
}
_HOTSPOT = 0.25  # of the whole. Curing less would hardly be felt.


def _seconds(value: float) -> str:
    return quantity(value, "seconds")


def _at(line: Frame) -> str:
    place = location(line, short=True)
    return place if line.name == "<module>" else f"{short_name(line)} {place}"


def _library(call: Frame) -> str:
    """With its package, since a `get` or a `run` could be anyone's."""
    package = library_path(call.file or "").partition("/")[0].removesuffix(".py")
    return f"{package}.{call.name}" if package.isidentifier() else call.name


def name_of(cause: Slowdown) -> str | None:
    """The JSON's `name`: the function, or the module that is imported."""
    if cause.bound == Limit.IMPORTS and cause.call:
        return f"import {module_name(cause.call)}"
    return cause.line and cause.line.name


def _doing(state: int, call: Frame | None) -> list[str]:
    is_join = state == ThreadState.LOCK and call is not None  # The call then says more than "a lock".
    return [
        *([] if is_join or state not in _DOING else [_DOING[state]]),
        *([f"in {_library(call)}"] if call else []),
    ]


def _context(cause: Slowdown) -> list[str]:
    assert cause.line
    parts, named = [], {cause.line.name}
    if cause.entry:
        kind, function = cause.entry
        article = "an" if kind.value[0] == "e" else "a"
        parts.append(
            f"{article} {kind.value}" if function.name in named else f"under {kind.value} {function.name}"
        )
        named.add(function.name)
    if cause.caller and cause.caller.name not in named:
        parts.append(f"called by {cause.caller.name}")
    return parts


def _parts(cause: Slowdown) -> list[str]:
    """The cost and the place, then details in the order in which a narrow screen keeps them."""
    if cause.line is None:
        return [f"the server got no request in {_seconds(cause.whole)}"]
    where, doing = _at(cause.line), _doing(cause.state, cause.call)
    if cause.bound == Limit.LEAK:
        return [f"{quantity(cause.cost, 'bytes')} is kept from {where}", "and it only grows"]
    if cause.bound == Limit.STUCK:
        others = [f"{_at(stand.line)} too" for stand in cause.stands[1:2] if not stand.call]
        return [f"for {_seconds(cause.cost)} in {where}", *doing, *others]
    cost = f"{_seconds(cause.cost)} ({cause.cost / cause.whole:.0%})"
    if cause.bound == Limit.IMPORTS:
        return [
            f"{cost} in {name_of(cause)} at {location(cause.line, short=True)}"
            if cause.call
            else f"{cost} at {where}"
        ]
    if cause.bound == Limit.GIL:
        waiter = cause.held_up if cause.held_up and cause.held_up.name != cause.line.name else None
        waits = f"while {_at(waiter)} waits" if waiter else "whose threads take turns"
        return [f"{cost} lost to {where}", waits, *doing, *_context(cause)]
    if cause.bound == Limit.EVENT_LOOP:
        doing.insert(0, f"{_seconds(round(cause.blocks_for, 3))} at a time")
    return [f"{cost} in {where}", *doing, *_context(cause)]


def _explanation(cause: Slowdown) -> list[str]:
    """Whole sentences that follow the first."""
    said = []
    for line, state, call, threads in cause.stands if sum(each.threads for each in cause.stands) > 1 else ():
        who = "1 thread stands" if threads == 1 else f"{threads} threads stand"
        said.append(f"{', '.join([f'{who} in {_at(line)}', *_doing(state, call)])}.")
    if cause.split:
        shares = [
            f"{_PARTS[bound]} {s / cause.whole:.0%}" for bound, s in cause.split.items() if s >= cause.whole / 100
        ]
        what = "inside requests" if cause.is_in_server else "that decide the wall clock"
        said.append(f"Of the {_seconds(cause.whole)} {what}: {', '.join(shares)}.")
        if cause.cost < _HOTSPOT * cause.whole:
            said.append("The time is spread out, so no single change gains much.")
    if cause.held_up and cause.bound == Limit.WAITING:
        said.append(f"Threads wait for a lock in {_at(cause.held_up)}.")
    return said


def lines_under(cause: Slowdown, width: int) -> list[Line]:
    paragraphs = [(cure(cause), PLAIN), *((said, DIM) for said in _explanation(cause))]
    return [[(text, style)] for said, style in paragraphs for text in wrap(printable(said), width)]


def worded_slowdown(finding: Finding) -> Sentence:
    cause = finding.slowdown
    assert cause
    first, *details = _parts(cause)
    title = "Idle" if cause.line is None else _TITLES[cause.bound]
    if cause.split and cause.cost < _HOTSPOT * cause.whole:
        title, first = f"{title}, with no hotspot", f"at most {first}"
    below = partial(lines_under, cause) if finding.kind == "verdict" else None
    return Sentence(title, cost=first, rest="".join(f", {each}" for each in details), below=below)


def verdict_record(finding: Finding) -> dict[str, Any]:
    cause = finding.slowdown
    assert cause
    return {
        "bound": cause.bound,
        "text": " ".join([f"{worded_slowdown(finding).text}.", cure(cause), *_explanation(cause)]),
        "name": name_of(cause),
        "value": number(float(cause.cost)),
        "function": cause.line and cause.line.name,
        "advice": cure(cause),
    }
