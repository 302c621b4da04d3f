"""What a call is for, told by its name and file."""

import re
from functools import lru_cache

from ...model.frames import DEVICE, Frame
from ...model.kernels import communicates
from .names import library_path
from .waits import RUNTIME, Wait, wait_of


class Purpose:
    """Plain integers, for arrays."""

    OTHER = 0
    LOADER = 1
    COMPILER = 2
    ALLOCATOR = 3
    SYNC = 4  # always waits for the device
    MEMCPY = 5  # may wait for the device
    COLLECTIVE = 6  # a kernel, or a host event that lasts as long as the transfer
    BACKWARD = 7  # one node of the autograd graph
    MODULE = 8
    PROFILER = 9
    LOCK = 10  # waits for another thread or process
    BEGIN_CAPTURE = 11  # From here on, launches go into a graph and run nothing.
    END_CAPTURE = 12
    CAPTURE = 13  # other work of making a graph
    COMPILED = 14  # runs what a compiler made
    GRAPH_LAUNCH = 15


BACKWARD_PREFIX = "autograd::engine::evaluate_function"
MODULE_PREFIX = "nn.Module: "
_BY_WAIT = {Wait.DEVICE: Purpose.SYNC, Wait.THREAD: Purpose.LOCK, Wait.IO: Purpose.LOCK}
# The first that fits counts: a pattern for the start of the name, and one for the start of the file's path.
_RULES = [
    (Purpose.MODULE, re.escape(MODULE_PREFIX), ""),
    (Purpose.BACKWARD, BACKWARD_PREFIX, ""),
    (Purpose.MEMCPY, rf"{RUNTIME}Memcpy", ""),
    (Purpose.ALLOCATOR, rf"{RUNTIME}(?:Malloc|Free|Host(?:Alloc|Malloc|Free|Register|Unregister))", ""),
    (Purpose.ALLOCATOR, rf"{RUNTIME}Mem(?:Alloc|Free|Create|Release|Map|Unmap|SetAccess|HostAlloc)", ""),
    (Purpose.ALLOCATOR, r"(?:[\w.]+\.)?empty_cache$|<built-in function _\w+_emptyCache>", ""),
    (Purpose.BEGIN_CAPTURE, rf"{RUNTIME}StreamBeginCapture", ""),
    (Purpose.END_CAPTURE, rf"{RUNTIME}StreamEndCapture", ""),
    (Purpose.CAPTURE, rf"{RUNTIME}GraphInstantiate|CUDAGraphNode\.record|CUDAGraphTreeManager\.record_", ""),
    (Purpose.CAPTURE, r"__(?:enter|exit)__$", r"torch/cuda/graphs\.py"),
    (Purpose.GRAPH_LAUNCH, rf"{RUNTIME}GraphLaunch", ""),
    (Purpose.COMPILED, r"Torch-Compiled Region|## Call CompiledFxGraph|CompiledFunction(?:Backward)?$", ""),
    (Purpose.COLLECTIVE, r"(?:gloo|mpi|ucc):", ""),
    (Purpose.COMPILER, r".*\(dynamo_timed\)$|_compile\.compile_inner|(?:entire_frame|backend)_compile", ""),
    (Purpose.COMPILER, r"CachingAutotuner\.(?:benchmark_all_configs|precompile)|PJRT_Client_Compile", ""),
    (Purpose.COMPILER, r"_?compile(?:_inner|_fx\w*)?$", r"torch/_\w+/(?:convert_frame|compile_fx)\.py"),
    (Purpose.COMPILER, r"(?:_do_)?compile$|_init_handles$|_bench$", r"triton/(?:compiler|runtime)/"),
    (
        Purpose.COMPILER,
        r"Xla(?:Compile|Autotun|PassPipeline)\w*:|JIT Cache |JIT Compil|[\w:]*(?:Nvrtc|compileFusion)",
        "",
    ),
    (Purpose.LOADER, r"enumerate\(\w*Data(?:Loader|Pipe)\)|IteratorGetNext", ""),
    (Purpose.LOADER, r"__(?:next|iter)__$", r"(?:torch/utils/data|torchdata|datasets|webdataset|nvidia/dali)/"),
    (Purpose.PROFILER, r"(?:step|start|stop|__enter__|__exit__)$", r"torch/profiler/profiler\.py"),
    (Purpose.PROFILER, r"Activity Buffer Request$|Buffer Flush$", ""),
    (Purpose.PROFILER, r"Profiler overhead: |cu(?:da)?Profiler(?:Start|Stop)$", ""),
]
_ANY_NAME = "|".join(f"(?:{name})" for _, name, _ in _RULES)
# What people call the range around their own way of getting a batch.
_LOADING = re.compile(
    r"(?i)(?<![a-z])(?:data[ _]?load(?:er|ing)?|(?:load|get|next|fetch|read)[ _](?:batch|data))(?![a-z_])"
    r"|dataloader_next"
)


@lru_cache(maxsize=65536)
def purpose_of(frame: Frame) -> int:
    if frame.kind == DEVICE:
        return Purpose.COLLECTIVE if communicates(frame.name) else Purpose.OTHER
    if (wait := wait_of(frame)) in _BY_WAIT:
        return _BY_WAIT[wait]
    if re.match(_ANY_NAME, frame.name):
        path = library_path(frame.file or "")
        for purpose, name, file in _RULES:
            if re.match(file, path) and re.match(name, frame.name):
                return purpose
    return Purpose.LOADER if _LOADING.search(frame.name) else Purpose.OTHER
