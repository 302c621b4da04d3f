"""Device work that has a known faster way. It is the next bottleneck even while the device waits for the host."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....model import kernels
from ....model.arrays import Floats, Ints, Mask, add_up, appended, distinct, nearest, ranges, run_starts
from ....model.events import Events, Role
from ....model.frames import Frame
from ...frames.ownership import is_own_code
from ...frames.purposes import MODULE_PREFIX, Purpose
from ...memo import remembered
from ..calls import calls_for, spans_of
from .circumstances import is_torch
from .efficiency import has_input_type
from .evidence import nodes_of
from .kernels import Share, by_kernel, families_of
from .modules import module_frame

ATTENTION, FLOAT32, ELEMENTWISE = "attention", "float32", "elementwise"
MATH_BACKEND, OPTIMIZER, CUBLAS_FLOAT32 = "math backend", "optimizer", "float32 without torch"
_OPTIMIZER_STEP = "Optimizer.step#"

_AROUND_SOFTMAX = 10  # kernels on each side: scaling, masks, a bias, casts and dropout lie before the next product
_SHORTEST_RUN = 5  # A bias, an activation and a residual are three kernels in any eager model.
_MIXED_PRECISION = 0.1  # of a family's launches; with so many on tensor cores, the rest is float32 by choice
_SINGLE = re.compile(
    r"sgemm|scudnn|gemm_f32f32_f32f32|_f32f32_f32f32_f32|^cijk_\w{4}_\w{4}_s(?:b|_b)?_(?!mx)|^igemm_\w+_fp32"
    r"|(?:[dw]grad\w*_engine|gemm\w*_kernel\w*)<float"
)
_REDUCED = re.compile(
    r"tf32|xf32|tensorop|s1688|s16816|[sh]884|wmma|nvjet|half|bf16|bfloat|fp?16|fp8|e4m3|hgemm"
    r"|^cijk_\w{4}_\w{4}_(?:[bhf]|s_mx)"
)
# Attention multiplies a batch of matrices, and a classifier or a router multiplies by its weights.
_WEIGHT_PRODUCT = re.compile(r"aten::(?:mm|addmm|linear|_scaled_mm|_addmm_activation)$")
_EAGER = re.compile(r"at::native|at6native|elementwise_kernel|^reduce_kernel|^catarray")
_FUSED = re.compile("fused")
_SOME = 0.15  # of a waste: a place with less is not where to look
# torch's own layers are everywhere, so the module around them says more.
_BUILDING_BLOCK = re.compile(
    r"(?:Linear|Conv\w*\d[dD]|Softmax|Dropout|(?:Layer|Batch|Group)Norm(?:\dd)?|ReLU|GELU|SiLU|Sequential)_\d+$"
)


class Waste(NamedTuple):
    kind: str
    seconds: float
    launches: int
    kernel: Frame  # the costliest
    place: Share | None  # the module class, optimizer or function of the user's that has the largest part of it
    cure: str  # the kind, or the special case of it that has another cure


def _named(events: Events, chosen: Ints, pattern: re.Pattern[str]) -> Mask:
    """Whether the name of each event fits. -1 is for no event."""
    frame, fits = events.frame[chosen], np.zeros(len(events.frames), bool)
    for each in distinct(frame).tolist():
        fits[each] = bool(pattern.search(events.frames[each].name[:1000].lower()))
    found: Mask = fits[frame] & (chosen >= 0)
    return found


def _in(events: Events, work: Ints, *families: str) -> Mask:
    return np.isin(families_of(events, work), [kernels.FAMILIES.index(family) for family in families])


def _unfused_attention(events: Events, work: Ints) -> Mask:
    return _attention_blocks(events, work) & _in(events, work, kernels.SOFTMAX, kernels.MATMUL)


def _attention_blocks(events: Events, work: Ints) -> Mask:
    """A softmax, the products on both sides of it, and what lies between."""
    found, is_softmax = np.zeros(len(work), bool), _in(events, work, kernels.SOFTMAX)
    softmax = np.flatnonzero(is_softmax)
    softmax = softmax[~_named(events, work[softmax], re.compile("log_?softmax"))]
    is_between = is_softmax | _in(events, work, kernels.ELEMENTWISE, kernels.COPY, kernels.REDUCTION)
    edges = np.flatnonzero(~is_between)
    if not len(softmax) or not len(edges):
        return found
    after = np.searchsorted(edges, softmax)
    sides = edges[np.maximum(after - 1, 0)], edges[np.minimum(after, len(edges) - 1)]
    fits = (sides[0] < softmax) & (softmax < sides[1])
    for side in sides:
        fits &= _in(events, work[side], kernels.MATMUL) & (np.abs(side - softmax) <= _AROUND_SOFTMAX)
        fits &= events.thread[work[side]] == events.thread[work[softmax]]
        fits &= ~_named(events, events.owner[work[side] - events.host_count], _WEIGHT_PRODUCT)
    found[ranges(sides[0][fits], sides[1][fits] + 1)[1]] = True
    return found


def _plain_floats(events: Events, work: Ints) -> Mask:
    """TF32 has one switch for products and one for convolutions, so each family is judged by itself."""
    found = np.zeros(len(work), bool)
    is_single, is_half = (
        has_input_type(events, *types)[work - events.host_count]
        for types in (["float32"], ["float16", "bfloat16"])
    )
    for family in (kernels.MATMUL, kernels.CONVOLUTION):
        ours = np.flatnonzero(_in(events, work, family))
        is_reduced = is_half[ours] | _named(events, work[ours], _REDUCED)
        if is_reduced.sum() < _MIXED_PRECISION * len(ours):
            found[ours] = ~is_reduced & (is_single[ours] | _named(events, work[ours], _SINGLE))
    return found


def _elementwise_runs(events: Events, work: Ints) -> Mask:
    """Kernels in a row that each read and write whole tensors, where one could do all their work."""
    is_simple = _in(events, work, kernels.ELEMENTWISE, kernels.REDUCTION, kernels.COPY)
    is_simple &= _named(events, work, _EAGER) & ~_named(events, work, _FUSED) & ~_attention_blocks(events, work)
    launched = events.launch_time[work - events.host_count]
    is_simple &= spans_of(events, calls_for(events, Purpose.COMPILED)).within(launched, launched + 1) == 0
    run = np.cumsum(run_starts(is_simple) | run_starts(events.thread[work]))
    found: Mask = is_simple & (np.bincount(run)[run] >= _SHORTEST_RUN)
    return found


class _Rule(NamedTuple):
    kind: str
    finds: Callable[[Events, Ints], Mask]  # among kernels, which are in order on each stream
    least: float  # of the time of the kernels that compute


_RULES = [
    # A fused kernel saves about half of it, and a twentieth is what a new recording can tell from noise.
    _Rule(ATTENTION, _unfused_attention, 0.10),
    # Tensor cores save nearly all of it.
    _Rule(FLOAT32, _plain_floats, 0.05),
    # Fusing saves about half, and asks for a compiler, which is a larger change than the other two.
    _Rule(ELEMENTWISE, _elementwise_runs, 0.15),
]


@remembered
def _wasteful(events: Events) -> list[Mask]:
    """By rule, for each device event."""
    is_kernel = events.role[events.host_count :] == Role.KERNEL
    work, found = np.flatnonzero(is_kernel) + events.host_count, []
    for rule in _RULES:
        found.append(is_kernel.copy())
        found[-1][is_kernel] = rule.finds(events, work) if len(work) else False
    return found


def wastes(events: Events, work: Ints, seconds: Floats) -> list[Waste]:
    """Among these kernels, each of which counts for so many seconds. The costliest comes first."""
    found = []
    for rule, is_wasteful in zip(_RULES, _wasteful(events), strict=True):
        chosen = is_wasteful[work - events.host_count]
        if (cost := float(seconds[chosen].sum())) > rule.least * seconds.sum():
            top = by_kernel(events, work[chosen], seconds[chosen])[0].frame
            place = _place(events, work[chosen], seconds[chosen])
            cure = _special_case(
                events, rule.kind, work[chosen], place if place and place.seconds > cost / 2 else None
            )
            found.append(Waste(rule.kind, cost, int(chosen.sum()), top, place, cure or rule.kind))
    return sorted(found, key=lambda waste: -waste.seconds)


def _special_case(events: Events, kind: str, work: Ints, place: Share | None) -> str:
    if kind == FLOAT32 and not is_torch(events):
        return CUBLAS_FLOAT32
    if kind == ATTENTION:
        tree = events.paths.plain
        is_fallback = np.array([frame.name.endswith("dot_product_attention_math") for frame in tree.frames], bool)
        return MATH_BACKEND if tree.covering(is_fallback[tree.frame])[nodes_of(events, work)].any() else ""
    return OPTIMIZER if kind == ELEMENTWISE and place and place.frame.name.startswith(_OPTIMIZER_STEP) else ""


def _is_a_place(frame: Frame) -> bool:
    if frame.name.startswith(MODULE_PREFIX):
        return not _BUILDING_BLOCK.match(frame.name, len(MODULE_PREFIX))
    return frame.name.startswith(_OPTIMIZER_STEP)


@remembered
def _places(events: Events) -> Ints:
    """For each node of the plain tree, the frame that says where in the model it is, or -1."""
    tree = events.paths.plain
    module, function = (
        nearest(tree.parent, np.array([is_wanted(frame) for frame in tree.frames], bool)[tree.frame])
        for is_wanted in (_is_a_place, lambda frame: is_own_code(frame) and not frame.name.startswith("<"))
    )
    found: Ints = appended(tree.frame, -1)[np.where(module >= 0, module, function)]
    return found


def _place(events: Events, work: Ints, seconds: Floats) -> Share | None:
    """A kernel of the backward pass counts where its forward operator ran. One of a graph has no place."""
    launcher, forward = events.launcher[work], events.details.forward
    is_replayed = np.isin(launcher, calls_for(events, Purpose.GRAPH_LAUNCH))
    if len(forward):
        is_backward = np.zeros(events.host_count, bool)
        is_backward[forward.event] = True
        origin = forward.at(appended(nearest(events.parent[: events.host_count], is_backward), -1)[launcher])
        work = np.where(origin >= 0, origin, work)
    sums = add_up(_places(events)[nodes_of(events, work)] + 1, seconds * ~is_replayed, 1)[1:]
    by_class: Counter[Frame] = Counter()
    for each in np.flatnonzero(sums).tolist():
        by_class[module_frame(events.paths.plain.frames[each], by_class=True)] += sums[each]
    found = (Share(frame, float(its)) for frame, its in by_class.most_common(1) if its >= _SOME * seconds.sum())
    return next(found, None)
