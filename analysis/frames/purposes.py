"""What a call is for, told by its name and file."""

import re

from ...model.frames import DEVICE, Frame
from .names import library_path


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
    LOCK = 10  # waits for another thread


BACKWARD_PREFIX = "autograd::engine::evaluate_function"
MODULE_PREFIX = "nn.Module: "
_RUNTIME = r"(?:cuda|cu|hip|ze|ur|musa)"
# A kernel that fuses a reduction with other work counts as compute.
_COLLECTIVE_KERNEL = re.compile(r"(?i)[nrhx]ccl|oneccl|msccl")
# The first that fits counts: a pattern for the start of the name, and one for the start of the file's path.
_RULES = [
    (Purpose.MODULE, re.escape(MODULE_PREFIX), ""),
    (Purpose.BACKWARD, BACKWARD_PREFIX, ""),
    (Purpose.SYNC, rf"{_RUNTIME}\w*Synchronize|{_RUNTIME}Memcpy(?:WithStream|DtoH|DtoH_v2)?$", ""),
    (Purpose.SYNC, r"block_until_ready$", ""),
    (Purpose.MEMCPY, rf"{_RUNTIME}Memcpy", ""),
    (Purpose.ALLOCATOR, rf"{_RUNTIME}(?:Malloc|Free|Host(?:Alloc|Malloc|Free|Register|Unregister))", ""),
    (Purpose.ALLOCATOR, rf"{_RUNTIME}Mem(?:Alloc|Free|Create|Release|Map|Unmap|SetAccess|HostAlloc)", ""),
    (Purpose.ALLOCATOR, r"(?:[\w.]+\.)?empty_cache$|<built-in function _\w+_emptyCache>", ""),
    (Purpose.COLLECTIVE, r"(?:gloo|mpi|ucc):", ""),
    (Purpose.COMPILER, r".*\(dynamo_timed\)$|_compile\.compile_inner|(?:entire_frame|backend)_compile", ""),
    (Purpose.COMPILER, r"CachingAutotuner\.(?:benchmark_all_configs|precompile)|PJRT_Client_Compile", ""),
    (Purpose.COMPILER, r"_?compile(?:_inner|_fx\w*)?$", r"torch/_\w+/(?:convert_frame|compile_fx)\.py"),
    (Purpose.COMPILER, r"(?:_do_)?compile$|_init_handles$|_bench$", r"triton/(?:compiler|runtime)/"),
    (Purpose.LOADER, r"enumerate\(\w*Data(?:Loader|Pipe)\)|IteratorGetNext", ""),
    (Purpose.LOADER, r"__(?:next|iter)__$", r"(?:torch/utils/data|torchdata|datasets|webdataset|nvidia/dali)/"),
    (Purpose.PROFILER, r"(?:step|start|stop|__enter__|__exit__)$", r"torch/profiler/profiler\.py"),
    (Purpose.PROFILER, r"Activity Buffer Request$|Buffer Flush$", ""),
    (Purpose.LOCK, r"<built-in method acquire of _thread\.|<built-in method get of _queue\.", ""),
    (Purpose.LOCK, r"<built-in method (?:poll|select|control) of select\.|<built-in function select>", ""),
    # A built-in that blocked before the recording began has no event, so its caller stands for it.
    (Purpose.LOCK, r"(?:\w+\.)?(?:wait|_wait_for_tstate_lock|select)$", r"(?:threading|selectors)\.py"),
]
_PATTERNS = [(purpose, re.compile(name), re.compile(file)) for purpose, name, file in _RULES]
_ANY_NAME = re.compile("|".join(f"(?:{name})" for _, name, _ in _RULES))
# What people call the range around their own way of getting a batch.
_LOADING = re.compile(
    r"(?i)(?<![a-z])(?:data[ _]?load(?:er|ing)?|(?:load|get|next|fetch|read)[ _](?:batch|data))(?![a-z_])"
    r"|dataloader_next"
)


def purpose_of(frame: Frame) -> int:
    if frame.kind == DEVICE:
        return Purpose.COLLECTIVE if _COLLECTIVE_KERNEL.search(frame.name) else Purpose.OTHER
    if _ANY_NAME.match(frame.name):
        path = library_path(frame.file or "")
        for purpose, name, file in _PATTERNS:
            if name.match(frame.name) and file.match(path):
                return purpose
    return Purpose.LOADER if _LOADING.search(frame.name) else Purpose.OTHER
