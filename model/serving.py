"""Finds the forward passes of an inference engine, in the calls that it repeats for each batch."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .arrays import Ints, Mask, appended, distinct, nearest
from .batch import DECODE, MIXED, PREFILL, Batch
from .details import Links, Notes
from .events import Events, Role
from .frames import Frame, Interned
from .steps import steps_of, with_cut_marked

VLLM, SGLANG, TENSORRT_LLM, TRANSFORMERS = "vLLM", "SGLang", "TensorRT-LLM", "transformers"
_Passes = dict[int, Batch]  # by host event

_SGLANG_STAGES = {
    "EXTEND": PREFILL,
    "SPLIT_PREFILL": PREFILL,
    "DECODE": DECODE,
    "TARGET_VERIFY": DECODE,
    "MIXED": MIXED,
}


def _batch(engine: str, prompts: int, continued: int, tokens: int | None = None) -> Batch | None:
    """An engine also marks the steps in which it has nothing to run."""
    stage = MIXED if prompts and continued else PREFILL if prompts else DECODE
    return Batch(engine, stage, prompts + continued, tokens) if prompts or continued else None


def _sglang_batch(mark: re.Match[str]) -> Batch | None:
    stage = _SGLANG_STAGES.get(mark[1])
    return Batch(SGLANG, stage, int(mark[2]), int(mark[3]) if mark[3] else None) if stage else None


# The ranges with which engines mark a step: the start of the name (N is a number), what all such ranges are then
# called, and the batch that the name describes. Under one name for each stage, their costs add up.
_MARKS: list[tuple[str, str, Callable[[re.Match[str]], Batch | None]]] = [
    (
        r"execute_(?:N_)?context_(N)\((?:sq)?(N)[^)]*\)_generation_(N)\((?:sq)?(N)",
        "execute_*",
        lambda mark: _batch(VLLM, int(mark[1]), int(mark[3]), int(mark[2]) + int(mark[4])),
    ),
    (r"execute_new_(N)_cached_(N)", "execute_*", lambda mark: _batch(VLLM, int(mark[1]), int(mark[2]))),
    (r"step\[(\w+) bs=(N)(?: toks=(N))?", "step*", _sglang_batch),
    (
        r"\[Executor\] _forward_step N: (N) ctx reqs,(?: (N) ctx tokens,)? (N) gen reqs",
        "_forward_step*",
        lambda mark: _batch(
            TENSORRT_LLM, int(mark[1]), int(mark[3]), int(mark[2]) + int(mark[3]) if mark[2] else None
        ),
    ),
]
# Versions without such ranges show their steps only in stacks: the function, and the end of its file's path.
_STEP_FUNCTIONS = [
    (SGLANG, "forward", r"sglang/srt/model_executor/model_runner\.py"),
    (VLLM, "execute_model", r"vllm/(?:v1/)?worker/\w*model_runner\.py"),
]
_SGLANG_STAGE_FUNCTIONS = [
    (PREFILL, "forward_extend", r"sglang/srt/model_executor/model_runner\.py"),
    (DECODE, "forward_decode", r"sglang/srt/model_executor/model_runner\.py"),
    (DECODE, "replay", r"sglang/srt/model_executor/cuda_graph_runner\.py"),
]
_GENERATION = r"transformers/generation/utils\.py"
_GENERATION_LOOPS = "_sample _beam_search _assisted_decoding _greedy_search sample beam_search greedy_search"


def with_inference_steps(events: Events) -> Events:
    """With the batch of each forward pass. The passes are also the steps, unless the recording marks its own."""
    events, passes = _marked(events)
    passes = passes or _of_step_functions(events) or _of_generate(events)
    if not passes:
        return events
    steps = steps_of(events, np.array(sorted(passes), np.int32))
    table: Interned[Batch] = Interned()
    links = Links.of(steps.event, np.array([table[passes[event]] for event in steps.event.tolist()]))
    events = replace(events, details=replace(events.details, batches=Notes(links.event, links.value, list(table))))
    if len(events.steps):
        return events
    # Passes of different stages hold different calls, and a small one is whole unless the recording ends in it.
    is_alike = len({passes[event].stage for event in steps.event[-5:].tolist()}) == 1
    if is_alike and events.start[: events.host_count].max() < steps.end[-1]:
        steps = with_cut_marked(events, steps)
    return replace(events, steps=steps)


def _calls(events: Events, is_wanted: Mask) -> Ints:
    """`is_wanted` is by frame."""
    if not is_wanted.any():
        return np.zeros(0, np.int32)
    return np.setdiff1d(np.flatnonzero(is_wanted[events.frame[: events.host_count]]), events.pieces.event)


def _functions(events: Events, names: str, file: str) -> Mask:
    """By frame."""
    wanted, path = set(names.split()), re.compile(file + "$")
    return np.array(
        [f.name in wanted and bool(path.search((f.file or "").replace("\\", "/"))) for f in events.frames], bool
    )


def _marked(events: Events) -> tuple[Events, _Passes]:
    ranges = np.flatnonzero(events.role[: events.host_count] == Role.ANNOTATION)
    frames, batches = list(events.frames), {}
    for number in distinct(events.frame[ranges]).tolist():
        for pattern, label, read in _MARKS:
            if (mark := re.match(pattern.replace("N", r"\d{1,9}"), frames[number].name)) and (batch := read(mark)):
                frames[number], batches[number] = Frame(f"{label} ({batch.stage})"), batch
                break
    if not batches:
        return events, {}
    # Tools that patch SGLang put a range in vLLM's form around its own.
    if any(batch.engine == SGLANG for batch in batches.values()):
        batches = {number: batch._replace(engine=SGLANG) for number, batch in batches.items()}
    calls = _calls(events, np.isin(np.arange(len(frames)), list(batches)))
    passes = {
        call: batches[frame] for call, frame in zip(calls.tolist(), events.frame[calls].tolist(), strict=True)
    }
    known: Interned[Frame] = Interned()
    renumber = np.array([known[frame] for frame in frames], events.frame.dtype)
    return replace(events, frames=list(known), frame=renumber[events.frame]), passes


def _first_inside(events: Events, calls: Ints, inner: Ints) -> Ints:
    """For each call, the first of some events in order that lies inside it, or -1."""
    found = appended(inner, -1)[np.searchsorted(inner, calls)]
    is_inside = (found >= 0) & (events.thread[found] == events.thread[calls])
    return np.where(is_inside & (events.start[found] < events.end[calls]), found, -1)


def _by_launches(events: Events, calls: Ints, engine: str) -> _Passes:
    """Engines replay graphs for the few tokens of a decode step, so a step without one holds prompts.

    A call that launches nothing, where others do, had no requests.
    """
    launches = distinct(events.launcher[events.launcher >= 0])
    is_graph = np.array(["GraphLaunch" in frame.name for frame in events.frames], bool)[events.frame[launches]]
    works, replays = (_first_inside(events, calls, each) >= 0 for each in (launches, launches[is_graph]))
    if not replays.any():
        return dict.fromkeys((calls[works] if works.any() else calls).tolist(), Batch(engine))
    stages = zip(calls[works].tolist(), replays[works].tolist(), strict=True)
    return {call: Batch(engine, DECODE if is_replayed else PREFILL) for call, is_replayed in stages}


def _of_step_functions(events: Events) -> _Passes:
    for engine, name, file in _STEP_FUNCTIONS:
        if len(calls := _calls(events, _functions(events, name, file))):
            passes = _by_launches(events, calls, engine)
            for stage, *function in _SGLANG_STAGE_FUNCTIONS:
                has_it = _first_inside(events, calls, _calls(events, _functions(events, *function))) >= 0
                passes |= dict.fromkeys(calls[has_it].tolist(), Batch(engine, stage))
            return passes
    return {}


def _of_generate(events: Events) -> _Passes:
    """The calls of the model in `generate`'s loop. The first one reads the prompt."""
    loops = _calls(events, _functions(events, _GENERATION_LOOPS, _GENERATION))
    if not len(loops):
        return {}
    parent, is_loop = events.parent[: events.host_count], np.zeros(events.host_count, bool)
    is_loop[loops] = True
    loop = appended(nearest(parent, is_loop), -1)
    loops = loops[loop[parent[loops]] < 0]  # An assistant model generates inside the loop of the main one.
    prefills = _calls(events, _functions(events, "_prefill", _GENERATION))
    prefills = prefills[np.isin(parent[prefills], loops)]
    is_model = np.array([frame.name.startswith("nn.Module: ") for frame in events.frames], bool)
    is_model |= _functions(events, "compile_wrapper _fn", r"torch/_dynamo/eval_frame\.py")
    calls = _calls(events, is_model)
    calls = calls[np.isin(parent[calls], appended(loops, prefills))]
    is_prefill = np.isin(parent[calls], prefills) | (loop[calls] != appended(-1, loop[calls])[:-1])
    embeddings = _calls(events, np.array([frame.name == "aten::embedding" for frame in events.frames], bool))
    passes, lookups = {}, _first_inside(events, calls, embeddings)
    for call, lookup, is_first in zip(calls.tolist(), lookups.tolist(), is_prefill.tolist(), strict=True):
        inputs = events.details.inputs.get(lookup)
        match inputs.dims if inputs else None:
            case [_, [int(rows), int(length)], *_]:  # the token ids
                stage = PREFILL if is_first and length > 1 else DECODE
                passes[call] = Batch(TRANSFORMERS, stage, rows, rows * length)
            case _:
                passes[call] = Batch(TRANSFORMERS, PREFILL if is_first else DECODE)
    return passes
