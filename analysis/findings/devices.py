"""Rules that need a trace's events: the verdict, stragglers, and slow kinds of device work.

They speak of the clock, so a view that has had calls dropped or focused on gets none of them.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ...model.frames import DEVICE
from ...model.window import Window
from ..memo import remembered
from ..metrics import DEVICE_TIME, HOST_TIME, IDLE_TIME, Metric
from ..views.view import View
from .finding import Cause, Evidence, Finding, Link, Place, Prominence, first_as

if TYPE_CHECKING:
    from ..trace.device.verdict import Verdict
    from ..trace.ranks.jobs import Job, Rank
    from ..trace.trace import Trace

_WORTH_A_CHANGE = 0.05  # of the window
_FUNCTION_GROUPS = ("function", "shape")


class Judged(NamedTuple):
    """One recording of a view, with a verdict for each of its devices."""

    trace: "Trace"
    window: Window
    verdicts: "list[Verdict]"
    part: int | None  # which of several runs it is
    alike: int  # how many of the view's runs have its bound


def _timed_parts(view: View) -> "dict[int, tuple[Trace, Window]]":
    return {
        index: (part.trace, part.window or part.trace.whole)
        for index, part in enumerate(view.pooled or [view])
        if part.trace and (part.trace.is_sampled or part.wall_time() is not None)
    }


@remembered
def judged(view: View, all_steps: bool = False) -> Judged | None:
    """Of several runs, the middle one of those with the commonest bound: medians of parts would not add up.

    With `all_steps`, a typical step stands for its whole recording.
    """
    parts = _timed_parts(view)
    if view.base or not parts:
        return None
    if all_steps and view.is_per_step:
        parts = {index: (trace, trace.whole) for index, (trace, _) in parts.items()}
    found = {index: trace.verdicts(window) for index, (trace, window) in parts.items()}
    bound, count = Counter(each[0].bound for each in found.values()).most_common(1)[0]
    alike = sorted((index for index in found if found[index][0].bound == bound), key=lambda i: found[i][0].seconds)
    index = alike[count // 2]
    verdicts = [_among_ranks(view, verdict) for verdict in found[index]]
    return Judged(*parts[index], verdicts, index if view.pooled and not view.is_per_step else None, count)


def _among_ranks(view: View, verdict: "Verdict") -> "Verdict":
    """Whether to look for a straggler is settled once the ranks have been compared."""
    from ..trace.device.causes import Bound
    from ..trace.device.circumstances import Circumstance

    if verdict.bound != Bound.COMMUNICATION or not (jobs := [job for job in jobs_of(view) if job.is_judged]):
        return verdict
    is_late = any(job.stragglers for job in jobs)
    return replace(verdict, circumstance=Circumstance.STRAGGLER if is_late else Circumstance.EVEN_RANKS)


def judged_device(view: View) -> Judged | None:
    """Judging the host alone takes a pass over all events, so this does not."""
    return judged(view) if any(trace.has_device for trace, _ in _timed_parts(view).values()) else None


def device_verdicts(view: View, _: Metric) -> Iterator[Finding]:
    if not (found := judged_device(view)):
        return
    group = None if view.group in _FUNCTION_GROUPS else "function"
    for index, verdict in enumerate(found.verdicts):
        if verdict.time is None and not verdict.is_starting:
            continue
        subject = verdict.evidence.frame if verdict.evidence else None
        if verdict.time is None:
            metric, place = HOST_TIME, Place(Evidence.TIMELINE, window=verdict.place)
        elif verdict.is_in_idle_tree:
            metric, place = IDLE_TIME, Place(group=group)
        elif verdict.is_healthy:
            is_kernel = subject is not None and subject.kind == DEVICE
            metric, place = DEVICE_TIME, Place(Evidence.TABLE, group="kernel" if is_kernel else "family")
        else:
            metric = DEVICE_TIME if subject and subject.kind else IDLE_TIME
            place = Place(Evidence.TIMELINE, window=verdict.place, group=group)
        figures = {"devices": len(found.verdicts), "alike": found.alike, "runs": len(view.pooled)}
        place = place._replace(part=found.part)
        yield Finding(
            "verdict",
            subject,
            verdict.seconds,
            metric,
            verdict.window,
            (),
            place,
            figures,
            verdict=verdict,
            prominence=first_as(Prominence.ALARM, index),
        )


@remembered
def jobs_of(view: View) -> "list[Job]":
    """Their members are places among the pooled runs."""
    if not view.pooled or view.is_per_step or not (parts := _timed_parts(view)):
        return []
    from ..trace.ranks.jobs import jobs

    found = {index: trace.digest(window) for index, (trace, window) in parts.items()}
    return jobs([found.get(index) for index in range(len(view.pooled))])


def rank_causes(rank: "Rank") -> list[Cause]:
    return [Cause(excess.frame, excess.seconds, Link.IN) for excess in rank.causes]


def stragglers(view: View, _: Metric) -> Iterator[Finding]:
    for job in jobs_of(view):
        for index, rank in enumerate(job.stragglers[:3]):
            metric = DEVICE_TIME if rank.causes and rank.causes[0].on_device else HOST_TIME
            causes = rank_causes(rank)
            place = Place(part=job.members[job.ranks.index(rank)], group="function")
            figures = {"rank": rank.rank, "ranks": len(job.ranks), "late": rank.late_steps, "steps": job.steps}
            subject = causes[0].frame if causes else None
            yield Finding(
                "straggler",
                subject,
                rank.lateness,
                metric,
                None,
                causes,
                place,
                figures,
                prominence=first_as(Prominence.ALARM, index),
            )


def even_ranks(view: View, _: Metric) -> Iterator[Finding]:
    found = jobs_of(view)
    if found and all(job.is_judged and not job.stragglers for job in found):
        waits = [rank.wait or 0.0 for job in found for rank in job.ranks]
        yield Finding(
            "ranks",
            None,
            max(waits),
            HOST_TIME,
            figures={"ranks": len(found[0].ranks), "least": min(waits)},
            prominence=Prominence.REMARK,
        )


def inference_stages(view: View, _: Metric) -> Iterator[Finding]:
    """Where there are several, each has its own verdict."""
    if not any(trace.is_inference for trace, _ in _timed_parts(view).values()) or not (found := judged(view)):
        return
    stages = found.trace.stages(found.window)
    for stage in stages:
        sizes = {"requests": stage.requests, "tokens": stage.tokens}
        yield Finding(
            "stage",
            None,
            stage.seconds,
            HOST_TIME,
            place=Place(Evidence.TIMELINE, found.part, stage.verdict.place),
            figures={"steps": stage.steps} | {key: size for key, size in sizes.items() if size},
            status=stage.name,
            verdict=stage.verdict if len(stages) > 1 else None,
            prominence=Prominence.ALARM if stage.verdict.time else Prominence.REMARK,
        )


def wasteful_kernels(view: View, _: Metric) -> Iterator[Finding]:
    if not (found := judged_device(view)):
        return
    verdict = found.verdicts[0]
    for waste in verdict.wastes:
        yield Finding(
            waste.kind,
            waste.kernel,
            waste.seconds,
            DEVICE_TIME,
            verdict.whole,
            [Cause(waste.place[0], verdict.on_the_clock(waste.place[1]), Link.UNDER)] if waste.place else (),
            Place(Evidence.CALLERS, found.part, group="function"),
            {"launches": waste.launches, "on_the_clock": verdict.on_the_clock(waste.seconds)},
            status=waste.cure,
            prominence=Prominence.ALARM,
        )


def pageable_copies(view: View, _: Metric) -> Iterator[Finding]:
    if not (found := judged_device(view)):
        return

    whole = found.verdicts[0].whole
    for each in found.trace.transfers(found.window):
        if each.is_pageable and each.seconds >= _WORTH_A_CHANGE * whole:
            place, figures = Place(Evidence.CALLERS, found.part, group="function"), {"bytes": each.size}
            yield Finding(
                "pageable",
                each.frame,
                each.seconds,
                DEVICE_TIME,
                whole,
                place=place,
                figures=figures,
                prominence=Prominence.REMARK,
            )
