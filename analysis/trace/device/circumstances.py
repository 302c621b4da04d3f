"""What else is true while a job is held back. The same bound has another cure in compiled code, or in a server."""

import re
from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from ....model.arrays import Ints, appended, distinct
from ....model.batch import DECODE, MIXED, PREFILL
from ....model.events import Events, Role
from ....model.kernels import is_migration
from ....model.serving import TRANSFORMERS, VLLM
from ...frames.purposes import Purpose
from ...frames.waits import Wait, wait_of
from ...memo import remembered
from ..calls import calls_for, main_thread, spans_of
from ..spans import Spans
from .causes import Bound
from .idle import own_time


class Circumstance:
    """Plain strings, for the tables that word them."""

    COLD = "cold"
    UNCACHED = "uncached"
    EMPTIED = "emptied"
    NO_REQUESTS = "no requests"
    BLOCKED = "blocked"
    GRAPHS = "graphs"
    SERVER = "server"  # Its steps do not overlap, or its ranks talk.
    EAGER_SERVER = "eager server"
    EAGER_PREFILL = "eager prefill"
    PIECEWISE = "piecewise"
    OPTIMIZER = "optimizer"
    GENERATE = "generate"
    COMPILED = "compiled"
    DECODING = "decoding"
    PIPELINE = "pipeline"
    NO_KERNELS = "no kernels"
    FEW_BLOCKS = "few blocks"
    PAGE_FAULTS = "page faults"
    STRAGGLER = "straggler"  # Only a view of several ranks knows these two.
    EVEN_RANKS = "even ranks"


_FIRST_USE = 100_000_000  # nanoseconds; only setting up a context or a library keeps one runtime call so long
_LOADS_KERNELS = re.compile(r"Lazy Function Loading|Runtime Triggered Module Loading|\w+(?:Module|Library)Load")
_LOADING = 0.25  # of the idle time. A first pass also does much on the host that is not recorded.
_NO_BATCH = 50_000_000  # nanoseconds between two steps; a scheduler that has requests needs a few milliseconds
_GRAPHS_A_STEP = 8  # A whole model is one graph, or a few with a draft model. In pieces, each layer is one.
_FREES_A_KERNEL = 0.1  # A caching allocator frees next to nothing, unless it runs out of memory.
_INDUCTOR_KERNELS = 0.2  # of the launches; the rest of compiled code calls the libraries
_FEW_BLOCKS = 8  # Even a small GPU has several times as many multiprocessors.
_LONG_KERNEL = 100_000  # nanoseconds; a shorter one has too little work to spread
_MIGRATING = (
    0.1  # of the kernels' time. Most of a fault's cost is the wait before the copy, which is not recorded.
)
_TORCH = re.compile(r"aten::|at::native|at6native|triton_(?:poi|red|per|tem)_|pytorch_flash")


@remembered
def is_torch(events: Events) -> bool:
    return not events.details.is_marked_by_nvtx or any(_TORCH.search(frame.name) for frame in events.frames)


class Held(NamedTuple):
    """The time that a verdict is about."""

    events: Events
    spans: Spans  # the seconds at stake
    bounds: Spans  # all that is judged
    work: Ints  # the device's events in that

    def mostly_in(self, spans: Spans) -> bool:
        return (self.spans & spans).seconds > self.spans.seconds / 2

    def calls(self, purpose: int) -> Ints:
        calls = calls_for(self.events, purpose)
        return calls[self.bounds.within(self.events.start[calls], self.events.end[calls]) > 0]

    def named(self, chosen: Ints, fits: Callable[[str], object]) -> Ints:
        frames, frame = self.events.frames, self.events.frame[chosen]
        return chosen[np.isin(frame, [each for each in distinct(frame).tolist() if fits(frames[each].name)])]

    @property
    def engine(self) -> str | None:
        return next((batch.engine for batch in self.events.details.batches.table), None)


def _is_cold(held: Held) -> bool:
    events = held.events
    calls = np.flatnonzero(events.role[: events.host_count] == Role.LAUNCH)
    if len(events.steps):  # What recurs in later steps is no start-up.
        calls = calls[events.start[calls] < events.steps.end[0]]
    slow = calls[held.spans.within(events.start[calls], events.end[calls]) > _FIRST_USE]
    loads = held.named(calls, _LOADS_KERNELS.match)
    is_loading = (held.spans & spans_of(events, loads)).seconds > _LOADING * held.spans.seconds
    return is_loading or held.mostly_in(spans_of(events, appended(slow, loads)))


def _empties_cache(held: Held) -> bool:
    return len(held.named(held.calls(Purpose.ALLOCATOR), re.compile("(?i)empty_?cache").search)) > 0


def _is_uncached(held: Held) -> bool:
    frees = held.named(held.calls(Purpose.ALLOCATOR), re.compile(r"(?:cuda|hip)Free$").match)
    return len(frees) > max(_FREES_A_KERNEL * len(held.work), 100)


def _is_server(held: Held) -> bool:
    return held.engine not in (None, TRANSFORMERS)


def _between_steps(held: Held) -> Spans:
    return held.bounds - spans_of(held.events, held.events.details.batches.event)


def _lacks_requests(held: Held) -> bool:
    between = _between_steps(held)
    return _is_server(held) and held.mostly_in(between.take(between.lengths > _NO_BATCH))


def _is_piecewise(held: Held) -> bool:
    steps = held.events.details.batches.event
    count = int(np.count_nonzero(held.bounds.within(held.events.start[steps], held.events.end[steps])))
    is_in_pieces = len(held.calls(Purpose.GRAPH_LAUNCH)) > _GRAPHS_A_STEP * max(count, 1)
    return _is_server(held) and is_in_pieces and not held.mostly_in(_between_steps(held))


def _waits_for_scheduler(held: Held) -> bool:
    """Where the model is replayed, the host's work outside it is preparation, even inside a step."""
    if not _is_server(held) or held.mostly_in(spans_of(held.events, held.calls(Purpose.MODULE))):
        return False
    return held.mostly_in(_between_steps(held)) or _replays_graphs(held)


def _is_eager_prefill(held: Held) -> bool:
    """vLLM has one switch for the graphs of both stages."""
    return _is_server(held) and held.engine != VLLM and _mostly_launched_by(held, PREFILL, MIXED)


def _is_in_optimizer(held: Held) -> bool:
    labels = np.flatnonzero(held.events.role == Role.ANNOTATION)
    return held.mostly_in(spans_of(held.events, held.named(labels, re.compile(r"Optimizer\.step#").match)))


def _is_blocked(held: Held) -> bool:
    events, main = held.events, main_thread(held.events)
    calls, seconds = own_time(events, {} if main is None else {main: held.spans})
    frame, waits = events.frame[calls], (Wait.THREAD, Wait.IO, Wait.SLEEP, Wait.SYSTEM_CALL)
    waiting = [each for each in distinct(frame).tolist() if wait_of(events.frames[each]) in waits]
    return bool(seconds[np.isin(frame, waiting)].sum() > held.spans.seconds / 2)


def _replays_graphs(held: Held) -> bool:
    return bool(
        np.isin(held.events.launcher[held.work], calls_for(held.events, Purpose.GRAPH_LAUNCH)).mean() > 0.5
    )


def _is_compiled(held: Held) -> bool:
    """A recording without the framework's ranges still has the names of the compiler's kernels."""
    if len(regions := held.calls(Purpose.COMPILED)):
        return held.mostly_in(spans_of(held.events, regions))
    made = held.named(held.work, re.compile("triton_(?:poi|red|per|tem)_").match)
    return len(made) > _INDUCTOR_KERNELS * len(held.work)


def _mostly_launched_by(held: Held, *stages: str) -> bool:
    """Whether most of the device's time is for steps of these stages."""
    events, batches = held.events, held.events.details.batches
    order = np.argsort(events.start[batches.event])
    is_wanted = np.array([batch.stage in stages for batch in batches.table], bool)[batches.value[order]]
    launched = events.launch_time[held.work - events.host_count]
    latest = np.searchsorted(events.start[batches.event[order]], launched) - 1
    length = events.end[held.work] - events.start[held.work]
    return bool(length[appended(is_wanted, False)[latest]].sum() > length.sum() / 2)


def _is_pipeline(held: Held) -> bool:
    """NCCL runs an all-to-all in the kernel of sends, so only the calls around them tell the two apart."""
    events = held.events
    sends = held.named(held.work, lambda name: "SendRecv" in name)
    labels = (frame.name.lower().replace("_", "") for frame in events.frames if not frame.file)
    return held.mostly_in(spans_of(events, sends)) and not any("alltoall" in label for label in labels)


def _computing(held: Held) -> Ints:
    kernels: Ints = held.work[held.events.role[held.work] == Role.KERNEL]
    return kernels


def _has_few_blocks(held: Held) -> bool:
    """Small kernels that run side by side may fill the device together."""
    events, configs, kernels = held.events, held.events.details.launch_configs, _computing(held)
    is_small = np.array([bool(each.grid and prod(each.grid) <= _FEW_BLOCKS) for each in configs.table] + [False])
    if not is_small.any():
        return False
    is_few = is_small[configs.at(kernels)] & (events.end[kernels] - events.start[kernels] > _LONG_KERNEL)
    if not is_few.any():
        return False
    few, busy = spans_of(events, kernels[is_few]), spans_of(events, kernels).seconds
    is_alone = (events.end[kernels] - events.start[kernels]).sum() / 1e9 < 1.5 * busy
    return bool(is_alone and (few - spans_of(events, kernels[~is_few])).seconds > busy / 2)


def _faults_pages(held: Held) -> bool:
    migrations = spans_of(held.events, held.named(held.work, is_migration))
    if not len(migrations):
        return False
    computing = spans_of(held.events, _computing(held))
    return (migrations & computing).seconds > _MIGRATING * computing.seconds


# The first row that fits counts: the circumstance, the bounds whose cure it changes, and its test.
_RULES: list[tuple[str, tuple[str, ...], Callable[[Held], bool]]] = [
    (Circumstance.EMPTIED, (Bound.ALLOCATOR,), _empties_cache),
    (Circumstance.COLD, (Bound.HOST, Bound.ALLOCATOR), _is_cold),
    (Circumstance.UNCACHED, (Bound.ALLOCATOR,), _is_uncached),
    (Circumstance.NO_REQUESTS, (Bound.HOST,), _lacks_requests),
    (Circumstance.BLOCKED, (Bound.HOST,), _is_blocked),
    (Circumstance.PIPELINE, (Bound.COMMUNICATION,), _is_pipeline),
    (Circumstance.SERVER, (Bound.COMMUNICATION,), _is_server),
    (Circumstance.PIECEWISE, (Bound.LAUNCH,), _is_piecewise),
    (Circumstance.SERVER, (Bound.LAUNCH, Bound.HOST, Bound.SYNC), _waits_for_scheduler),
    (Circumstance.EAGER_PREFILL, (Bound.LAUNCH,), _is_eager_prefill),
    (Circumstance.EAGER_SERVER, (Bound.LAUNCH,), _is_server),
    (Circumstance.OPTIMIZER, (Bound.LAUNCH,), _is_in_optimizer),
    (Circumstance.GRAPHS, (Bound.LAUNCH,), _replays_graphs),
    (Circumstance.COMPILED, (Bound.LAUNCH,), _is_compiled),
    (Circumstance.GENERATE, (Bound.LAUNCH, Bound.SYNC), lambda held: held.engine == TRANSFORMERS),
    (Circumstance.FEW_BLOCKS, (Bound.DEVICE,), _has_few_blocks),
    (Circumstance.PAGE_FAULTS, (Bound.DEVICE,), _faults_pages),
    (Circumstance.DECODING, (Bound.DEVICE,), lambda held: _mostly_launched_by(held, DECODE)),
]


def circumstance(bound: str, held: Held) -> str:
    """Empty where the bound's usual cure applies."""
    if not len(held.work):
        return ""
    if bound != Bound.COPY and not (held.events.role == Role.KERNEL).any():
        return Circumstance.NO_KERNELS
    return next((name for name, bounds, applies in _RULES if bound in bounds and applies(held)), "")
