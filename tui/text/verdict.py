"""Words a verdict, and draws the bar of where a device's time goes."""

from collections.abc import Callable

from ...analysis.frames.names import describe, location
from ...analysis.metrics import quantity
from ...analysis.trace.device.causes import Bound
from ...analysis.trace.device.idle import OUTSIDE, QUEUED
from ...analysis.trace.device.partition import Partition
from ...analysis.trace.device.verdict import Verdict
from ...model.frames import STEP, Frame
from ...model.text import printable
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
_WORTH_A_WORD = 0.05  # of the window
_LONGEST_KERNEL = 40
_REMEDIES = {
    Bound.INPUT: "Raise num_workers and set pin_memory, or do less for each sample.",
    Bound.SYNC: "Keep values on the GPU and read them rarely; copy pinned and non_blocking.",
    Bound.ALLOCATOR: "Drop empty_cache; if memory is tight, try expandable_segments:True.",
    Bound.COMPILE: "Warm up first; if it recurs, try dynamic=True and TORCH_LOGS=recompiles.",
    Bound.LAUNCH: "Launch less: larger batches, torch.compile, or CUDA graphs.",
    Bound.HOST: "Speed that code up, run it less often, or move it off this thread.",
    Bound.COPY: "Copy less, or on a second stream while the GPU computes.",
    Bound.COMMUNICATION: "Look for a straggler among the ranks; then overlap more, or send less.",
    Bound.DEVICE: "Only less work or faster kernels will help: see the top kernels.",
}
_BOUND_WORDS = {
    Bound.INPUT: "the data loader",
    Bound.SYNC: "syncs",
    Bound.ALLOCATOR: "the allocator",
    Bound.COMPILE: "compiling",
    Bound.LAUNCH: "launches",
    Bound.HOST: "host code",
    Bound.COPY: "copies",
    Bound.COMMUNICATION: "communication",
}


def _seconds(value: float) -> str:
    return quantity(value, "seconds")


def _percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.0f}%" if whole else "0%"


def _located_name(frame: Frame) -> str:
    return f"{frame.name} ({location(frame, short=True)})" if frame.file else describe(frame)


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
    if verdict.bound == Bound.LAUNCH:
        return "between short kernels" + (f", under {name(frame)}" if is_named else "")
    if verdict.bound == Bound.DEVICE:
        return "with kernels queued that cannot start"
    if not is_named:
        return "in host code that has no name in the trace"
    return f"in {name(frame)}" if is_all else f"in host code, most in {name(frame)}"


def _sentence(verdict: Verdict, name: Namer, device: str) -> str:
    time, evidence, stake = verdict.time, verdict.evidence, _seconds(verdict.seconds)
    if time is None:
        where = f"{stake} in {name(evidence.frame)}{_own(verdict, name)}" if evidence else "nothing runs"
        return f"No GPU work: {where}"
    if verdict.is_healthy and verdict.uncounted > time.window / 4:
        lost = _seconds(verdict.uncounted)
        return f"{device} healthy once under way: the recording causes {lost} of idle time"
    if verdict.is_healthy:
        top = f"; {_percent(evidence.seconds, time.compute)} of that in {name(evidence.frame)}" if evidence else ""
        return f"{device} healthy: computing {_percent(time.compute, time.window)}{top}"
    if evidence and evidence.frame.kind:
        kind = "copies" if verdict.bound == Bound.COPY else "communication"
        part = time.copies if verdict.bound == Bound.COPY else time.communication
        top = f"{_seconds(evidence.seconds)} in {name(evidence.frame)}"
        return f"{device} waits on {kind} {_percent(part, time.window)}: {top}"
    cause = _idle_cause(verdict, name)
    if not (verdict.own_is_callee and "most in" in cause):
        cause += _own(verdict, name)
    return f"{device} idle {_percent(time.idle, time.window)}: {stake} of it {cause}"


def sentence(verdict: Verdict, names_device: bool = False) -> str:
    """With the cost first, so that it can be cut at the end. `names_device` is for a trace that has several."""
    return printable(_sentence(verdict, describe, verdict.device if names_device and verdict.device else "GPU"))


def remedy(verdict: Verdict) -> str:
    """The usual cure, in a line of at most 78 columns. A trace without a device has none."""
    frame = verdict.evidence.frame if verdict.evidence else OUTSIDE
    if verdict.time is None:
        return ""
    if frame == QUEUED and verdict.bound == Bound.LAUNCH:
        return "The host keeps up, but the kernels are too short: fuse them, or batch more."
    if frame == QUEUED:
        return "The GPU waits for another device or process, or its kernels were not recorded."
    if verdict.bound == Bound.HOST and frame in (OUTSIDE, STEP):
        return "Record with with_stack=True, or add record_function labels, to name it."
    if verdict.bound == Bound.COPY and "pageable" in frame.name.lower():
        return "The memory is pageable: use pin_memory and non_blocking=True."
    return _REMEDIES[verdict.bound]


def caveats(verdict: Verdict) -> list[str]:
    """Where the recording itself may be the cause."""
    found, least = [], _WORTH_A_WORD * verdict.window
    if verdict.stack_overhead:
        found.append(f"with_stack may cause about {_seconds(verdict.stack_overhead)} of it: check without.")
    if verdict.unseen > least:
        found.append(
            f"For {_seconds(verdict.unseen)} the host waits and the GPU shows no work: "
            "kernels may be missing from the trace, or the GPU is shared."
        )
    if verdict.uncounted > least:
        found.append(
            f"Not counted: {_seconds(verdict.uncounted)} in the profiler, or behind work from before it began."
        )
    return found


def explanation(verdict: Verdict) -> list[str]:
    """Whole sentences: the verdict, what is at stake, what comes next, the remedy and the caveats."""
    lines, stakes = [f"{_sentence(verdict, _located_name, 'GPU')}."], list(verdict.stakes.items())
    kernels = [
        f"{fit(describe(frame), _LONGEST_KERNEL)} {_percent(seconds, verdict.seconds)}"
        for frame, seconds in verdict.kernels[1:]
    ]
    if kernels:
        lines.append(f"Next kernels: {', '.join(kernels)}.")
    if verdict.time and not verdict.is_healthy:
        share, window = _percent(verdict.seconds, verdict.window), _seconds(verdict.window)
        lines.append(f"At stake: up to {_seconds(verdict.seconds)}, {share} of {window}.")
        stakes = stakes[1:]
    others = [
        f"{_BOUND_WORDS[bound]} {_seconds(seconds)}"
        for bound, seconds in stakes
        if bound in _BOUND_WORDS and seconds >= _WORTH_A_WORD * verdict.window
    ]
    if others:
        lines.append(f"Smaller losses: {', '.join(others)}.")
    if verdict.bound == Bound.LAUNCH:
        typical = _seconds(verdict.typical_kernel)
        lines.append(f"It runs {verdict.launches:,} kernels and copies, typically of {typical}.")
    return [printable(line) for line in (*lines, remedy(verdict), *caveats(verdict)) if line]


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
    """Shares of the window, without the parts that round to nothing. At most 62 cells."""
    line: Line = []
    for part, glyph, style in _PARTS:
        if (share := _percent(getattr(time, part), time.window)) != "0%":
            line += [("  " if line else "", PLAIN), (glyph, style), (f" {part} ", DIM), (share, PLAIN)]
    return line
