"""The cure for each verdict and each kind of waste, in a line of at most 78 columns."""

from ...analysis.trace.device import wastes
from ...analysis.trace.device.causes import Bound
from ...analysis.trace.device.circumstances import Circumstance
from ...analysis.trace.device.idle import OUTSIDE, QUEUED
from ...analysis.trace.device.verdict import Verdict
from ...model import kernels
from ...model.frames import STEP
from ...model.serving import SGLANG, TENSORRT_LLM, VLLM

WASTE_CURES = {
    wastes.ATTENTION: 'Use scaled_dot_product_attention (transformers: attn_implementation="sdpa").',
    wastes.MATH_BACKEND: "SDPA fell back to its math path: give it 16-bit inputs and a plain mask.",
    wastes.FLOAT32: "Use torch.autocast for 16-bit products, or allow TF32 where the GPU has it.",
    wastes.CUBLAS_FLOAT32: "Use 16-bit products, or allow TF32 where the GPU has it (cublasSetMathMode).",
    wastes.ELEMENTWISE: "Fuse the elementwise kernels, with torch.compile or a fused layer.",
    wastes.OPTIMIZER: "Give the optimizer fused=True.",
}
_USUAL = {
    Bound.INPUT: "Raise num_workers and set pin_memory, or do less for each sample.",
    Bound.SYNC: "Keep values on the GPU and read them rarely; copy pinned and non_blocking.",
    Bound.ALLOCATOR: "Warm up first; if memory is tight, try expandable_segments:True.",
    Bound.COMPILE: "Warm up first; if it recurs, try dynamic=True and TORCH_LOGS=recompiles.",
    Bound.CAPTURE: "This is start-up, not slow code: record after the graphs are captured.",
    Bound.LAUNCH: "Launch less: larger batches, torch.compile, or CUDA graphs.",
    Bound.HOST: "Speed that code up, run it less often, or move it off this thread.",
    Bound.COPY: "Copy less, or on a second stream while the GPU computes.",
    Bound.COMMUNICATION: "Look for a straggler among the ranks; then overlap more, or send less.",
    Bound.DEVICE: "Only less work or faster kernels will help: see the top kernels.",
}
_WITHOUT_TORCH = {
    Bound.INPUT: "Load the next batch on another thread while the GPU computes.",
    Bound.SYNC: "Sync less often: keep values on the GPU, and copy them asynchronously.",
    Bound.ALLOCATOR: "Allocate once and reuse the buffers, or use cudaMallocAsync.",
    Bound.COMPILE: "Warm up first; if it recurs, keep the shapes fixed.",
    Bound.LAUNCH: "Launch less: fuse kernels, give each more work, or use CUDA graphs.",
}
_IN_GRAPHS = 0.3  # of the kernels' time
_PREFETCH = "Prefetch the unified memory with cudaMemPrefetchAsync: pages move on demand."
_BY_CIRCUMSTANCE = {
    Circumstance.FEW_BLOCKS: "Kernels run in so few blocks that most of the GPU is unused: launch more.",
    Circumstance.PAGE_FAULTS: _PREFETCH,
    Circumstance.COLD: "This is start-up, not slow code: run a few steps before recording.",
    Circumstance.EMPTIED: "Drop empty_cache; if memory is tight, try expandable_segments:True.",
    Circumstance.UNCACHED: "Memory is not reused: unset PYTORCH_NO_CUDA_MEMORY_CACHING, or use a pool.",
    Circumstance.NO_REQUESTS: "The engine had nothing to run: send more requests at once, and record then.",
    Circumstance.BLOCKED: "That code only waits: speed up what it waits for, or prefetch it.",
    Circumstance.PIECEWISE: "The model is replayed in pieces: use full CUDA graphs, or batch more.",
    Circumstance.EAGER_PREFILL: "Prompts run without graphs: turn piecewise CUDA graphs on, or batch more.",
    Circumstance.OPTIMIZER: "Give the optimizer fused=True or foreach=True.",
    Circumstance.GRAPHS: "Graphs are in use: do less on the host between them, or batch more.",
    Circumstance.GENERATE: 'Give generate cache_implementation="static" for CUDA graphs, or batch more.',
    Circumstance.COMPILED: 'It is compiled already: add mode="reduce-overhead", or use CUDA graphs.',
    Circumstance.STRAGGLER: "Speed the straggler up first: the others wait for it in their collectives.",
    Circumstance.EVEN_RANKS: "Overlap it with compute, or send less, such as in 16 bits.",
    Circumstance.PIPELINE: "Stages wait for each other: use more micro-batches, or even the stages out.",
}
_ENGINE_GRAPHS = {
    VLLM: "Use CUDA graphs: drop --enforce-eager, or raise the largest capture size.",
    SGLANG: "Use CUDA graphs: drop --disable-cuda-graph, or raise --cuda-graph-max-bs.",
    TENSORRT_LLM: "Use CUDA graphs: set cuda_graph_config, with batch sizes that cover these.",
}
_ENGINE_OVERLAP = {
    VLLM: "Overlap scheduling with the GPU (--async-scheduling), or batch more.",
    SGLANG: "Overlap scheduling (no --disable-overlap-schedule), or batch more.",
    TENSORRT_LLM: "Overlap scheduling (no disable_overlap_scheduler), or batch more.",
}
_ENGINE_COMMUNICATION = "Look for a straggler; then try fewer tensor-parallel ranks and more replicas."
# A decode step reads all the weights, or all the cached keys and values, for one token a request.
_WHILE_DECODING = {
    kernels.MATMUL: "Each step reads all weights: batch more requests, or quantize the weights.",
    kernels.ATTENTION: "Each step reads the whole KV cache: quantize it, or shorten the contexts.",
}


def _for_busy_device(verdict: Verdict) -> str:
    in_graphs = sum(seconds for frame, seconds in verdict.kernels if kernels.is_whole_graph(frame.name))
    if in_graphs > _IN_GRAPHS * verdict.kernel_seconds and not verdict.wastes:
        return "The graphs hide their kernels: record with --cuda-graph-trace=node."
    if verdict.circumstance in (Circumstance.FEW_BLOCKS, Circumstance.PAGE_FAULTS):
        return _BY_CIRCUMSTANCE[verdict.circumstance]
    if verdict.wastes:
        return WASTE_CURES[verdict.wastes[0].cure]
    is_decoding = verdict.circumstance == Circumstance.DECODING and verdict.families
    return _WHILE_DECODING.get(verdict.families[0].frame.name if is_decoding else "", _USUAL[Bound.DEVICE])


def _for_server(verdict: Verdict) -> str:
    if verdict.bound == Bound.COMMUNICATION:
        return _ENGINE_COMMUNICATION
    cures = _ENGINE_GRAPHS if verdict.circumstance == Circumstance.EAGER_SERVER else _ENGINE_OVERLAP
    return cures[verdict.engine or VLLM]


def remedy(verdict: Verdict) -> str:
    """A trace of the host alone has none."""
    frame = verdict.evidence.frame if verdict.evidence else OUTSIDE
    if verdict.time is None and not verdict.is_starting:
        return ""
    if verdict.lacks_kernels:
        return "Record a stretch in which the program runs kernels."
    if verdict.is_healthy:
        return _for_busy_device(verdict)
    if frame == QUEUED and verdict.bound == Bound.LAUNCH:
        return "The host keeps up, but the kernels are too short: fuse them, or batch more."
    if frame == QUEUED:
        return "The GPU waits for another device or process, or its kernels were not recorded."
    if verdict.circumstance in (Circumstance.SERVER, Circumstance.EAGER_SERVER):
        return _for_server(verdict)
    if verdict.circumstance == Circumstance.UNCACHED and not verdict.is_torch:
        return _WITHOUT_TORCH[Bound.ALLOCATOR]
    if verdict.circumstance in _BY_CIRCUMSTANCE:
        return _BY_CIRCUMSTANCE[verdict.circumstance]
    if verdict.bound == Bound.HOST and frame in (OUTSIDE, STEP):
        if verdict.is_marked_by_nvtx:
            return "Put NVTX ranges around the host's work between launches, to name it."
        return "Record with with_stack=True, or add record_function labels, to name it."
    if verdict.bound == Bound.COPY and "pageable" in frame.name.lower():
        pinned = "pin_memory and non_blocking=True" if verdict.is_torch else "cudaMallocHost and cudaMemcpyAsync"
        return f"The memory is pageable: use {pinned}."
    if kernels.is_migration(frame.name):
        return _PREFETCH
    return (_USUAL if verdict.is_torch else _USUAL | _WITHOUT_TORCH)[verdict.bound]
