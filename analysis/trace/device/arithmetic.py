"""How many floating-point operations an operator's recorded inputs stand for. A multiply-add is two."""

import re
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from math import prod

from ....model.details import Inputs

_BACKWARD_ATTENTION = 2.5  # Five matrix products, against two forward.
_TYPE_NAMES = {"float": "float32", "double": "float64", "half": "float16", "signed char": "int8"}


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"-?\d+", text)]


def _product(inputs: Inputs, first: int = 0) -> float:
    """Batch dimensions broadcast, and a vector counts as one row or column."""
    left, right = inputs.dims[first : first + 2]
    batch = prod(map(max, zip_longest(left[-3::-1], right[-3::-1], fillvalue=1)))
    return float(2 * batch * prod(left[-2:-1]) * left[-1] * (right[-1] if len(right) > 1 else 1))


def _linear(inputs: Inputs) -> float:
    return float(2 * prod(inputs.dims[0]) * inputs.dims[1][0])


def _convolution(inputs: Inputs, stride: int, padding: int, dilation: int, transposed: int | None = None) -> float:
    """The arguments say where each parameter stands among the inputs."""
    image, weight = inputs.dims[:2]
    axes = len(weight) - 2
    positions = image[-axes:]
    if transposed is None or inputs.concrete[transposed] != "True":
        steps, pads, spreads = (
            (_numbers(inputs.concrete[at]) * axes)[:axes] for at in (stride, padding, dilation)
        )
        positions = [
            (size + 2 * pad - spread * (kernel - 1) - 1) // step + 1
            for size, kernel, step, pad, spread in zip(positions, weight[2:], steps, pads, spreads, strict=True)
        ]
    return float(2 * prod(image[: -axes - 1]) * prod(positions) * prod(weight))


def _convolution_backward(inputs: Inputs) -> float:
    """The gradients of the input and of the weight each take as much as the forward pass."""
    gradient, image, weight = inputs.dims[:3]
    positions = (image if inputs.concrete[7] == "True" else gradient)[2:]
    wanted = re.findall("True|False", inputs.concrete[10])[:2].count("True")
    return float(wanted * 2 * image[0] * prod(positions) * prod(weight))


def _attention(inputs: Inputs, causal: int, first: int = 0, length_axis: int = -2) -> float:
    """`first` is the query's place, which a backward operator has after the gradient. A causal mask halves it."""
    query, key, value = inputs.dims[first : first + 3]
    flops: float = 2.0 * prod(query[:-1]) * key[length_axis] * (query[-1] + value[-1])
    # The memory-efficient kernel has the number of a mask in the flag's place.
    if inputs.concrete[causal] in ("True", "1", "2") and query[length_axis] == key[length_axis]:
        flops /= 2
    return flops * _BACKWARD_ATTENTION if first else flops


def _unpacked_attention(inputs: Inputs, causal: int, first: int = 0) -> float:
    """Sequences of several lengths come packed into three dimensions, and their lengths are not recorded."""
    return _attention(inputs, causal, first, length_axis=1) if len(inputs.dims[first]) == 4 else 0.0


_FORMULAS: dict[str, Callable[[Inputs], float]] = {
    **dict.fromkeys(("mm", "bmm", "mv", "matmul", "_scaled_mm", "_int_mm"), _product),
    **dict.fromkeys(("addmm", "baddbmm", "addmv", "_addmm_activation"), partial(_product, first=1)),
    "linear": _linear,
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), partial(_convolution, stride=3, padding=4, dilation=5)),
    **dict.fromkeys(
        ("convolution", "_convolution"), partial(_convolution, stride=3, padding=4, dilation=5, transposed=6)
    ),
    "cudnn_convolution": partial(_convolution, stride=3, padding=2, dilation=4),
    **dict.fromkeys(
        ("miopen_convolution", "mkldnn_convolution"), partial(_convolution, stride=4, padding=3, dilation=5)
    ),
    "convolution_backward": _convolution_backward,
    "scaled_dot_product_attention": partial(_attention, causal=5),
    "_scaled_dot_product_flash_attention": partial(_attention, causal=4),
    "_scaled_dot_product_flash_attention_for_cpu": partial(_attention, causal=4),
    "_scaled_dot_product_efficient_attention": partial(_attention, causal=6),
    "_scaled_dot_product_cudnn_attention": partial(_attention, causal=6),
    "_cudnn_attention_forward": partial(_attention, causal=10),
    "_flash_attention_forward": partial(_unpacked_attention, causal=8),
    "_scaled_dot_product_flash_attention_backward": partial(_attention, causal=11, first=1),
    "_scaled_dot_product_flash_attention_for_cpu_backward": partial(_attention, causal=7, first=1),
    "_scaled_dot_product_efficient_attention_backward": partial(_attention, causal=11, first=1),
    "_scaled_dot_product_cudnn_attention_backward": partial(_attention, causal=14, first=1),
    "_cudnn_attention_backward": partial(_attention, causal=14, first=1),
    "_efficient_attention_forward": partial(_unpacked_attention, causal=9),
    "_efficient_attention_backward": partial(_unpacked_attention, causal=14, first=1),
    "_flash_attention_backward": partial(_unpacked_attention, causal=11, first=1),
}


def has_formula(operator: str) -> bool:
    return operator.startswith("aten::") and operator.removeprefix("aten::") in _FORMULAS


def flops_of(operator: str, inputs: Inputs) -> float | None:
    """None where the file lacks what the formula needs, such as a convolution's stride."""
    try:
        flops = _FORMULAS[operator.removeprefix("aten::")](inputs)
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return None
    if input_type(inputs).endswith("_x2"):  # Each element packs two 4-bit values of the inner dimension.
        flops *= 2
    return flops if flops > 0 else None


def input_type(inputs: Inputs) -> str:
    """Of the first matrix, as PyTorch's Python spells it. A bias can come before it, and be of another type."""
    pairs = zip(inputs.dims, inputs.types, strict=False)
    found = next((str(kind) for dims, kind in pairs if isinstance(dims, list) and len(dims) > 1), "")
    found = found.removeprefix("c10::").lower()
    return _TYPE_NAMES.get(found, found)
