"""Words a verdict, and draws the bar of where a device's time goes."""

from collections.abc import Callable
from functools import partial

from ...analysis.frames.names import describe, location
from ...analysis.frames.purposes import Purpose, purpose_of
from ...analysis.metrics import quantity
from ...analysis.trace.device import wastes
from ...analysis.trace.device.causes import Bound
from ...analysis.trace.device.circumstances import Circumstance
from ...analysis.trace.device.idle import OUTSIDE, QUEUED
from ...analysis.trace.device.partition import Partition
from ...analysis.trace.device.verdict import NOTICEABLE, Verdict
from ...model.frames import DEVICE, STEP, Frame
from ...model.text import printable
from .advice import remedy
from .labels import fit
from .lines import Line
from .styles import ACCENT, BETTER, DIM, PLAIN, WORSE

Namer = Callable[[Frame], str]
# Each part has its own height too, so the bar needs no colour.
_PARTS = (
    ("compute", "█", BETTER),
    ("communication", "▆", ACCENT),
    ("copies", "▃", PLAIN),
    ("idle", "▁", WORSE),
)
_LONGEST_KERNEL = 38
_MOST_FAMILIES = 3
_SLOWING = {wastes.ATTENTION: "attention is not fused", wastes.FLOAT32: "in float32"}
_UNDERUSED = {
    Circumstance.FEW_BLOCKS: "busy, but with very few blocks",
    Circumstance.PAGE_FAULTS: "busy, but stalled by page faults",
}
_OF_THE_WHOLE_JOB = (Circumstance.COLD, Circumstance.NO_REQUESTS, Circumstance.SERVER)
BOUND_WORDS = {
    Bound.INPUT: "the data loader",
    Bound.SYNC: "syncs",
    Bound.ALLOCATOR: "the allocator",
    Bound.COMPILE: "compiling",
    Bound.CAPTURE: "capturing graphs",
    Bound.LAUNCH: "launches",
    Bound.HOST: "host code",
    Bound.COPY: "copies",
    Bound.COMMUNICATION: "communication",
}


def _seconds(value: float) -> str:
    return quantity(value, "seconds")


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.0f}%" if whole else "0%"


def _short_name(frame: Frame) -> str:
    return fit(describe(frame), _LONGEST_KERNEL) if frame.kind == DEVICE else describe(frame)


def _located_name(frame: Frame) -> str:
    return f"{frame.name} ({location(frame, short=True)})" if frame.file else _short_name(frame)


def _own(verdict: Verdict, name: Namer) -> str:
    own = verdict.own_function
    if own is None or (verdict.evidence and own == verdict.evidence.frame):
        return ""
    return f", {'most in' if verdict.own_is_callee else 'under'} {name(own)}"


def _idle_cause(verdict: Verdict, name: Namer) -> str:
    """What follows the seconds at stake."""
    frame = verdict.evidence.frame if verdict.evidence else OUTSIDE
    is_named = frame not in (OUTSIDE, QUEUED, STEP)
    is_all = verdict.evidence is not None and verdict.evidence.seconds >= 0.9 * verdict.seconds
    if verdict.circumstance == Circumstance.COLD:
        return "while its runtime and libraries start up"
    if verdict.circumstance == Circumstance.NO_REQUESTS:
        return "waiting for requests"
    if verdict.bound == Bound.CAPTURE:
        return "capturing a CUDA graph"
    if verdict.bound == Bound.INPUT:
        is_dataloader = "dataloader" in f"{frame.name}{frame.file}".lower()
        return "waiting for the DataLoader" if is_dataloader else f"loading data in {name(frame)}"
    if verdict.bound == Bound.SYNC:
        return f"from syncs in {name(frame)}"
    if verdict.bound == Bound.ALLOCATOR:
        return f"in {name(frame)}" if is_all else f"allocating, most in {name(frame)}"
    if verdict.bound == Bound.COMPILE:
        return "compiling"
    if verdict.bound == Bound.COMMUNICATION:
        return "waiting for collectives on the host"
    if verdict.bound == Bound.COPY:
        return f"preparing copies in {name(frame)}"
    if verdict.circumstance == Circumstance.SERVER:
        return f"while {verdict.engine} prepares the next step" + (f", in {name(frame)}" if is_named else "")
    if verdict.bound == Bound.LAUNCH:
        return "between short kernels" + (f", under {name(frame)}" if is_named else "")
    if verdict.bound == Bound.DEVICE:
        return "with kernels queued that cannot start"
    if not is_named:
        return "in host code that has no name in the trace"
    return f"in {name(frame)}" if is_all else f"in host code, most in {name(frame)}"


def _families(verdict: Verdict, written: Callable[[float], str]) -> str:
    """Those that matter. A kernel that is most of the first one is named."""
    evidence = verdict.evidence

    def cost(seconds: float) -> str:
        return written(verdict.on_the_clock(seconds))

    costs = [
        f"{frame.name} {cost(seconds)}"
        for frame, seconds in verdict.families[:_MOST_FAMILIES]
        if seconds >= NOTICEABLE * verdict.kernel_seconds
    ]
    if costs and verdict.is_healthy and evidence and evidence.frame.kind == DEVICE:
        its = f"{cost(evidence.seconds)} in " if evidence.seconds < 0.95 * verdict.families[0].seconds else ""
        costs[:] = f"{costs[0]} ({its}{_short_name(evidence.frame)})", *costs[1:2]
    return ", ".join(costs)


def _busy(verdict: Verdict, time: Partition, device: str) -> str:
    state = f"healthy, but {_SLOWING[verdict.slowed_by]}" if verdict.slowed_by else "healthy"
    state = _UNDERUSED.get(verdict.circumstance, state)
    share = partial(_percent, whole=time.window)
    return f"{device} {state}: computing {share(time.compute)}; {_families(verdict, share)}".rstrip("; ")


def _sentence(verdict: Verdict, name: Namer, device: str) -> str:
    time, evidence, stake = verdict.counted, verdict.evidence, _seconds(verdict.seconds)
    if time is None and verdict.is_starting:
        return f"No GPU work: {stake} capturing a CUDA graph"
    if time is None:
        where = f"{stake} in {name(evidence.frame)}{_own(verdict, name)}" if evidence else "nothing runs"
        return f"No GPU work: {where}"
    if verdict.lacks_kernels:
        return f"No kernels were recorded, only {_seconds(time.copies)} of copies"
    if verdict.is_healthy:
        return _busy(verdict, time, device)
    if evidence and evidence.frame.kind:
        kind = "copies" if verdict.bound == Bound.COPY else "communication"
        part = time.copies if verdict.bound == Bound.COPY else time.communication
        top = f"{_seconds(evidence.seconds)} in {name(evidence.frame)}"
        return f"{device} waits on {kind} {_percent(part, time.window)}: {top}"
    cause = _idle_cause(verdict, name)
    # The script around a model or an engine says nothing new.
    is_placed = evidence and purpose_of(evidence.frame) == Purpose.MODULE and verdict.bound == Bound.LAUNCH
    is_placed = is_placed or verdict.circumstance in _OF_THE_WHOLE_JOB or verdict.bound == Bound.CAPTURE
    if not is_placed and not (verdict.own_is_callee and "most in" in cause):
        cause += _own(verdict, name)
    return f"{device} idle {_percent(time.idle, time.window)}: {stake} of it {cause}"


def sentence(verdict: Verdict, names_device: bool = False) -> str:
    """With the cost first, so that it can be cut at the end. `names_device` is for a trace that has several."""
    return printable(_sentence(verdict, _short_name, verdict.device if names_device and verdict.device else "GPU"))


def caveats(verdict: Verdict) -> list[str]:
    """Where the recording itself may be the cause."""
    found, least = [], NOTICEABLE * verdict.window
    if verdict.stack_overhead and not verdict.is_starting:
        found.append(f"with_stack may cause about {_seconds(verdict.stack_overhead)} of it: check without.")
    if verdict.unseen > least:
        found.append(
            f"For {_seconds(verdict.unseen)} the host waits for an idle GPU: "
            "kernels may be missing, or it is shared."
        )
    if verdict.earlier_work > least:
        found.append(f"Not counted: {_seconds(verdict.earlier_work)} behind work from before the recording.")
    if (profiling := verdict.uncounted - verdict.earlier_work) > least:
        found.append(f"Not counted: {_seconds(profiling)} in the profiler.")
    ends = zip(verdict.left_out, ("of set-up", "after the work"), strict=True)
    if left_out := [f"{_seconds(seconds)} {what}" for seconds, what in ends if seconds > least]:
        found.append(f"Not counted: {' and '.join(left_out)}.")
    return found


def _stakes(verdict: Verdict, time: Partition) -> str:
    stakes, gain = list(verdict.stakes.items()), ""
    if not verdict.is_healthy:
        gain = f"A cure gains at most {_percent(verdict.seconds, time.window)}. "
    others = [
        f"{BOUND_WORDS[bound]} {_seconds(seconds)}"
        for bound, seconds in stakes[not verdict.is_healthy :]
        if bound in BOUND_WORDS and bound != verdict.bound and seconds >= NOTICEABLE * time.window
    ]
    return f"{gain}Smaller losses: {', '.join(others)}." if others else gain.rstrip()


def explanation(verdict: Verdict) -> list[str]:
    """Whole sentences: the verdict, the remedy, what is at stake, what comes next, and the caveats."""
    lines, time = [f"{_sentence(verdict, _located_name, 'GPU')}.", remedy(verdict)], verdict.counted
    if time:
        lines.append(_stakes(verdict, time))
    if verdict.bound == Bound.LAUNCH:
        typical = _seconds(verdict.typical_kernel)
        lines.append(f"It runs {verdict.launches:,} kernels and copies, typically of {typical}.")
    if verdict.sampled and not verdict.is_starting:
        lines.append(f"Most CPU samples of that time are in {fit(verdict.sampled.name, _LONGEST_KERNEL)}.")
    has_kernels = time and verdict.kernel_seconds >= NOTICEABLE * time.window
    if has_kernels and not verdict.is_healthy and not verdict.is_starting:
        lines.append(f"Next come the kernels: {_families(verdict, _seconds)}.")
    return [printable(line) for line in (*lines, *caveats(verdict)) if line]


def partition_bar(time: Partition, width: int) -> Line:
    """Exactly `width` cells. Edges are rounded, not lengths, so that the parts add up."""
    line: Line = []
    reached, drawn = 0.0, 0
    for part, glyph, style in _PARTS:
        reached += getattr(time, part)
        edge = round(width * reached / time.window) if time.window and part != "idle" else width
        if edge > drawn:
            line.append((glyph * (edge - drawn), style))
            drawn = edge
    return line


def partition_legend(time: Partition) -> Line:
    """Shares of the window, without the parts that round to nothing, and then the window."""
    line: Line = []
    for part, glyph, style in _PARTS:
        if (share := _percent(getattr(time, part), time.window)) != "0%":
            line += [("  " if line else "", PLAIN), (glyph, style), (f" {part} ", DIM), (share, PLAIN)]
    return [*line, (f"  of {_seconds(time.window)}", DIM)]
