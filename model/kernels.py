"""What a kernel or a copy on the device is for: its family, told by the launching operator or by its name."""

import re
from functools import lru_cache

MATMUL, ATTENTION, CONVOLUTION = "matmul", "attention", "convolution"
NORM, SOFTMAX, ELEMENTWISE, REDUCTION, INDEXING = "norm", "softmax", "elementwise", "reduction", "indexing"
COMMUNICATION, COPY, OTHER = "communication", "copy", "other"
FAMILIES = (
    *(MATMUL, ATTENTION, CONVOLUTION, NORM, SOFTMAX, ELEMENTWISE, REDUCTION, INDEXING),
    *(COMMUNICATION, COPY, OTHER),
)

_LONGEST = 1000  # characters of a name that are looked at
# All patterns are for names in lower case. They are compiled when first used, which most profiles never need.
_TRANSFER = r"(?:\[cuda )?mem(?:cpy|set)\b|__amd_rocclr_(?:copy|fill)buffer|dma_request"
_COMMUNICATION_LIBRARY = (
    r"[nrhx]ccl|oneccl|msccl|multimem_|cross_device_reduce|quick_?reduce|deep_?ep(?:::|\d)|dpsk::ep::"
)
_COLLECTIVE = r"all_?reduce|all_?gather|reduce_?scatter|all_?(?:to|2)_?all|(?:nv|roc)shmem"
_WITH_OTHER_WORK = r"fus(?:ed|ion)|gemm|matmul|norm|^triton_"
_NO_PART_OF_A_NAME = r"^void |\(anonymous namespace\)::|^std::enable_if<.*?>::type "
_OWN_NAME = r"[^<(]*"
_OPERATOR = r"\w+::_*(\w+?)_*(?:\.\w+)?"

# A family, the operators whose kernels all belong to it, and the names of its kernels. The first row that fits
# counts. Operators that launch kernels of several families, such as a mixture of experts, are in no row.
_FAMILIES = [
    # Inductor names a kernel after all the operators that it came from, even where it only adds a product's bias.
    (SOFTMAX, "", r"^triton_(?:red|per)_.*softmax"),
    (NORM, "", r"^triton_(?:red|per)_.*(?:(?:layer|rms|group|batch)_norm|rsqrt)"),
    (REDUCTION, "", r"^triton_(?:red|per)_"),
    (ELEMENTWISE, "", r"^triton_(?:poi|for)_"),
    (INDEXING, "", r"reshape_and_cache|store_kv|kv_?indices|concat_and_cache|topk|routing|moe_align|bitmatrix"),
    (ELEMENTWISE, "", r"rotary|(?<![a-z])rope|applyrope|act_and_mul|(?:silu|gelu)_and_mul"),
    (
        ATTENTION,
        r"\w*(?:attention|attn|mha|mla)\w*",
        r"attention|attn|flash_?(?:fwd|bwd|mla)|flash::|fmha|sdpa|(?<![a-z])(?:mha|mla|xqa)(?![a-z])|sage_fwd"
        r"|(?:prefill|decode)with\w*kv|mergestates|^_fwd_(?:grouped_)?kernel|^reduce_segments|aiter::pa_",
    ),
    (
        CONVOLUTION,
        r"\w*(?:convolution|conv_?(?:[123]d|transpose|depthwise))\w*",
        r"conv(?!er)|[dw]grad|fprop|winograd|[sh]\d*cudnn|^igemm_|im2col|col2im|nchwtonhwc|nhwctonchw"
        r"|^batched_transpose_|^subtensorop|^fft2d_|im2d2col|scalepackedtensor",
    ),
    (
        MATMUL,
        r"(?:add|b|badd|addb|scaled_|int_|grouped_|scaled_grouped_)?[b]?mm(?:_activation|_v2)?|(?:add)?mv|dot"
        r"|matmul|linear|\w*gemm\w*|weight_int\dpack_mm",
        r"(?<!fb)gemm|gemv|matmul|cijk_|nvjet|cublas|xmma|marlin|machete|(?<![a-z])(?:add|b)?mm(?![a-z0-9])|^triton_tem_"
        r"|fused_moe_kernel|fmoe|wvsplitk|llmm1|splitkreduce|dot_kernel",
    ),
    (SOFTMAX, r"(?:log_|safe_|masked_)?softmax\w*", r"soft_?max"),
    (
        NORM,
        r"\w*(?:layer|rms|batch|group|instance)_?norm\w*",
        r"(?:layer|rms|batch|group|instance|l2)_?norm|bn_(?:fw|bw)|rowwisemoments|gammabeta",
    ),
    (
        INDEXING,
        r"index\w*|gather|scatter\w*|embedding\w*|masked_(?:select|scatter)|take|nonzero|sort|topk|unique\w*",
        r"index(?!_?t\b)|gather|scatter|embedding|sort|nonzero|permute_|moe::.*finalize",
    ),
    (COPY, r"copy|to_copy|cat|stack|clone|contiguous|foreach_copy", r"catarray|copy|(?<![a-z])cast_|transpose"),
    (
        REDUCTION,
        r"(?:nan)?(?:sum|mean)|(?:arg|a)(?:max|min)|var\w*|std\w*|prod|all|any|cum\w+|\w*norm|\w*pool\w*",
        r"reduc(?:e|tion)|pool|scan|argmax|moe_sum|nll_loss|lpnorm",
    ),
    (
        ELEMENTWISE,
        r"(?:add|sub|mul|div|pow|neg|fill|zero|where|clamp\w*|relu|gelu|silu|tanh|sigmoid|(?:native_)?dropout\w*)"
        r"|foreach_\w+|fused_(?:adamw?|sgd)",
        r"element_?wise|multi_tensor_apply|dropout|quant|gelu|silu|relu|swiglu|activation",
    ),
]
# These only apply a functor, so their template arguments say what they do.
_WRAPPER = r"at::native::(?:\w+_)?elementwise_kernel"


def whole_graph_name(number: int) -> str:
    """For one launch of a graph whose kernels were not recorded."""
    return f"[CUDA graph {number}]"


def is_whole_graph(name: str) -> bool:
    return name.startswith("[CUDA graph ")


def is_migration(name: str) -> bool:
    """Of unified memory, which moves a page when it is touched."""
    return name.endswith("(Unified memory)")


def is_transfer(name: str) -> bool:
    """A memcpy or memset, as against a kernel that copies."""
    return bool(re.match(_TRANSFER, name[:_LONGEST].lower()))


@lru_cache(maxsize=4096)
def communicates(name: str) -> bool:
    """A kernel that fuses a collective with other work counts as compute."""
    name = name[:_LONGEST].lower()
    if re.search(_COMMUNICATION_LIBRARY, name):
        return True
    return bool(re.search(_COLLECTIVE, own := _own_name(name))) and not re.search(_WITH_OTHER_WORK, own)


def family_of(name: str, operator: str = "") -> str:
    """`operator` is the name of the innermost call around the launch, whatever kind of call that is."""
    by_name = _family_by_name(name[:_LONGEST])
    if by_name == COMMUNICATION or (by_name == COPY and is_transfer(name)):
        return by_name
    return _family_by_operator(operator[:_LONGEST]) or by_name


def _own_name(name: str) -> str:
    found = re.match(_OWN_NAME, re.sub(_NO_PART_OF_A_NAME, "", name))
    return found[0] if found else ""


@lru_cache(maxsize=4096)
def _family_by_operator(operator: str) -> str:
    found = re.fullmatch(_OPERATOR, operator.lower())
    return next((family for family, pattern, _ in _FAMILIES if found and re.fullmatch(pattern, found[1])), "")


@lru_cache(maxsize=4096)
def _family_by_name(name: str) -> str:
    if is_transfer(name):
        return COPY
    if communicates(name):
        return COMMUNICATION
    name = name.lower()
    own = _own_name(name)
    if re.match(_WRAPPER, own) and "index" not in own:
        return COPY if "copy_kernel" in name else INDEXING if "scatter_gather" in name else ELEMENTWISE
    # Template arguments name much that a kernel does not do, so they count only where its name says nothing.
    return next(
        (family for text in (own, name) for family, _, pattern in _FAMILIES if re.search(pattern, text)), OTHER
    )
