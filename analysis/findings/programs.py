"""The verdict on a Python program, what comes after it, and its time by endpoint or by test."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...model.frames import Frame
from ..frames.names import grouper_of
from ..metrics import HOST_TIME, Metric
from ..views.view import View
from .finding import Finding, Place, Prominence

if TYPE_CHECKING:
    from ..program.causes import Diagnosis

_MOST_ENTRIES = 5


def _diagnosed(view: View) -> "tuple[Diagnosis, int | None] | None":
    """Of several runs, the middle one of those with the commonest bound.

    A view that has had calls dropped or focused on has lost its duration, and says nothing of the clock.
    """
    parts = [(part.profile, part.window) for part in view.pooled or [view]]
    if view.is_per_step or not any(profile.samples for profile, _ in parts):
        return None
    from ..program.causes import diagnosis  # A plain report starts sooner without it.

    found = {
        index: each
        for index, (profile, window) in enumerate(parts)
        if profile.samples and "duration" in profile.meta and (each := diagnosis(profile.samples, window))
    }
    if not found:
        return None
    bounds = [each.verdict.bound for each in found.values()]
    alike = [index for index in found if found[index].verdict.bound == max(bounds, key=bounds.count)]
    index = sorted(alike, key=lambda index: found[index].verdict.cost)[len(alike) // 2]
    return found[index], index if view.pooled else None


def as_listed(view: View, line: Frame | None) -> Frame | None:
    return line and grouper_of(view.profile).group(line, view.group if view.group == "line" else "function")


def program_verdict(view: View, metric: Metric) -> Iterator[Finding]:
    if not (found := _diagnosed(view)):
        return
    (verdict, further, entries), place = found[0], Place(part=found[1])
    if view.group not in ("function", "line"):
        place = place._replace(group="function")
    for cause in (verdict, *further):
        kind, prominence = ("verdict", Prominence.ALARM) if cause is verdict else ("cause", Prominence.FURTHER)
        subject = as_listed(view, cause.line)
        yield Finding(
            kind, subject, cause.cost, HOST_TIME, cause.whole, (), place, prominence=prominence, slowdown=cause
        )
    for entry, function, seconds in entries[:_MOST_ENTRIES]:
        yield Finding(
            entry.value, function, seconds, HOST_TIME, verdict.whole, (), place, prominence=Prominence.FURTHER
        )
