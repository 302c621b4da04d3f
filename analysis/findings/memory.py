"""Rules about memory: the peak and who held it, what only grows, and why an allocation failed."""

from collections.abc import Iterator

from ...model.arrays import zeroed
from ...model.details import HOST_MEMORY
from ...model.frames import Frame
from ...model.memory import MemoryHistory
from ..frames.names import grouper_of, named_by_holder
from ..memo import remembered
from ..memory.allocator import AllocatorState, Reason, is_limited, reason_for, room_in
from ..memory.growth import Growth, growths
from ..memory.holders import Holder, Holders
from ..memory.moments import OUT_OF_MEMORY, PEAK
from ..metrics import NOTABLE, Metric
from ..program.slowdown import Limit, Slowdown
from ..views.memory_usage import Usage, usages
from ..views.view import View
from .finding import Cause, Evidence, Finding, Link, Place, Prominence, first_as

_HOLDERS, _GROWTHS = 5, 3
_STRANDED_SHARE = 0.25  # of what is reserved
_LEAST_STRANDED = 64 << 20  # A few segments, which even a small job leaves part empty.
_LEAST_LEAK, _LEAK_SHARE = 1 << 20, 0.05  # bytes, and of the peak
_WENT_ON = 100  # allocations after a failed one


def _usage(view: View, metric: Metric) -> Usage | None:
    return next(iter(usages(view, metric)), None)


def _snapshot(view: View, metric: Metric) -> tuple[Usage, MemoryHistory] | None:
    usage = _usage(view, metric)
    return (usage, usage.history) if usage and usage.history and usage.history.reservations else None


def _at_line(view: View, frame: Frame) -> tuple[Frame, dict[str, float]]:
    """A frame as the view shows it, and the line that it loses there."""
    is_line = frame.line and view.profile.meta.get("running_lines")
    group = view.group if view.group in ("line", "file", "package") else "function"
    return grouper_of(view.profile).group(frame, group), {"line": frame.line or 0} if is_line else {}


@remembered
def _holders(view: View, metric: Metric) -> list[Holder]:
    tree = view.profile.tree
    if tree is None or metric.self_key not in tree.values:
        return []
    return Holders(tree).largest(zeroed(tree.values[metric.self_key]), _HOLDERS)


def holders(view: View, metric: Metric) -> Iterator[Finding]:
    """The user's lines that hold the most at the moment on show."""
    if metric.unit != "bytes" or not (usage := _usage(view, metric)):
        return
    # A capture has further measures, each with holders of its own. In a trace the others are only sums.
    measure = usage.metric if usage.view.trace else metric
    found = _holders(usage.view, measure)
    # A line of the user's comes first, however much is in blocks without one.
    line = next((holder for holder in found if holder.frame.file), None)
    for rank, holder in enumerate(sorted(found, key=lambda holder: holder is not line)):
        if not rank or holder.size >= NOTABLE * (usage.view.total(measure) or 0):
            subject, figures = _at_line(usage.view, holder.frame)
            causes = [Cause(holder.through, holder.size, Link.IN)] if holder.through else []
            whole = usage.view.total(measure)
            yield Finding(
                "holder",
                subject,
                holder.size,
                measure,
                whole,
                causes,
                Place(part=usage.part),
                figures,
                prominence=first_as(Prominence.HOTSPOT, rank, 3),
            )


def peak(view: View, metric: Metric) -> Iterator[Finding]:
    if not (usage := _usage(view, metric)):
        return
    figures: dict[str, float] = dict(usage.sizes)
    if usage.peak_time is not None:
        figures["time"] = usage.peak_time / 1e9
    held = [] if "moment" in usage.view.profile.meta else _holders(usage.view, usage.metric)
    subject = next((_at_line(usage.view, each.frame)[0] for each in held if each.frame.file), None)
    device = usage.history.name if usage.history and usage.view.trace else ""
    place = Place(part=usage.part, moment=PEAK)
    prominence = Prominence.ALARM if metric.unit == "bytes" else Prominence.FACT
    yield Finding(
        "peak", subject, figures["peak"], usage.metric, None, (), place, figures, device, prominence=prominence
    )


@remembered
def _growths(history: MemoryHistory) -> list[Growth]:
    return growths(history)


def growth(view: View, metric: Metric) -> Iterator[Finding]:
    for usage in usages(view, metric):
        history, whole = usage.view.profile.memory, usage.sizes["peak"]
        found = [each for each in _growths(history) if each.size >= NOTABLE * whole] if history else []
        found = [] if history and history.device == HOST_MEMORY else found  # `leak` tells of those.
        for index, each in enumerate(found[:_GROWTHS]):
            subject, figures = _at_line(usage.view, each.frame)
            place = Place(part=usage.part, moment=PEAK)
            yield Finding(
                "growth",
                subject,
                each.size,
                usage.metric,
                whole,
                (),
                place,
                figures | {"blocks": each.blocks},
                prominence=first_as(Prominence.ALARM, index),
            )
        if found:  # Other devices and ranks most likely repeat it.
            return


def leak(view: View, metric: Metric) -> Iterator[Finding]:
    """A Python program's verdict. Caches that fill by a little are in every program."""
    usage = _usage(view, metric)
    if not usage or not (history := usage.view.profile.memory) or history.device != HOST_MEMORY:
        return
    whole, found = usage.sizes["peak"], _growths(history)
    leaks = [each for each in found if each.size >= max(_LEAST_LEAK, _LEAK_SHARE * whole)]
    for index, each in enumerate(leaks[:_GROWTHS]):
        yield Finding(
            "cause" if index else "verdict",
            _at_line(usage.view, each.frame)[0],
            each.size,
            usage.metric,
            whole,
            place=Place(part=usage.part, moment=PEAK),
            prominence=first_as(Prominence.ALARM, index),
            slowdown=Slowdown(Limit.LEAK, named_by_holder(each.frame), each.size, whole),
        )


def _room_figures(room: AllocatorState) -> dict[str, float]:
    sizes = {"live": room.live, "reserved": room.reserved, "unused": room.unused}
    sizes |= {key: getattr(room, key) for key in ("in_other_pools", "on_other_streams", "rounding")}
    return {**sizes} if room.largest_free is None else {**sizes, "largest_free": room.largest_free}


def failure(view: View, metric: Metric) -> Iterator[Finding]:
    """The last allocation that failed. Its status is the reason, and its cause the line that is most to blame."""
    usage = next(iter(usages(view, None)), None)
    if not usage or not (history := usage.history) or not history.refusals:
        return
    refusal, lines, window = history.refusals[-1], Holders(history.stacks), usage.view.window
    if usage.view.trace and window and not window.start <= history.time[refusal.state] <= window.end:
        return
    grown, room = [] if usage.view.trace else _growths(history), room_in(history, refusal.state, refusal)
    reason, held = reason_for(history, room, grown), history.held(refusal.state)
    blamed = grown if reason is Reason.LEAK else lines.largest(held, 1) if reason is Reason.NO_ROOM else []
    # A trace does not say who holds what is older than it, which may be more.
    causes = [
        Cause(each.frame, each.size, Link.UNDER) for each in blamed[:1] if each.size >= room.live - held.sum()
    ]
    subject, figures = _at_line(usage.view, history.stacks.frames[int(lines.frame[refusal.node])])
    figures |= {"requested": refusal.size, **_room_figures(room), "failures": len(history.refusals)}
    figures |= {"is_private": refusal.pool > 0, "on_host": history.device == HOST_MEMORY}
    figures |= history.settings._asdict()
    if refusal.device_free is not None:
        figures["device_free"] = refusal.device_free
    figures["is_limited"] = is_limited(refusal)
    figures["went_on"] = int((history.blocks.born > refusal.state).sum()) >= _WENT_ON
    place = Place(part=usage.part, moment=OUT_OF_MEMORY)
    yield Finding(
        "oom",
        subject,
        refusal.size,
        usage.metric,
        None,
        causes,
        place,
        figures,
        reason.value,
        prominence=Prominence.ALARM,
    )


def fragmentation(view: View, metric: Metric) -> Iterator[Finding]:
    """Judged when memory was scarcest. At other times, much that is cached and unused is healthy."""
    if not (found := _snapshot(view, metric)):
        return
    usage, history = found
    refusal = history.refusals[-1] if history.refusals else None
    room = room_in(history, refusal.state if refusal else history.peak, refusal)
    if refusal:
        is_notable = reason_for(history, room, ()) is Reason.FRAGMENTATION
    else:
        is_notable = room.stranded >= max(_STRANDED_SHARE * room.reserved, _LEAST_STRANDED)
    if is_notable:
        place = Place(Evidence.TIMELINE, usage.part, moment=OUT_OF_MEMORY if refusal else PEAK)
        cost = room.free if refusal else room.stranded
        yield Finding(
            "fragmentation",
            None,
            cost,
            usage.metric,
            room.reserved,
            (),
            place,
            _room_figures(room),
            prominence=Prominence.ALARM,
        )


RULES = [failure, leak, peak, growth, fragmentation, holders]
