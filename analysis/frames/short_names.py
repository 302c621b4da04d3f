"""Names without the words that all of their kind share. Only the screen and sentences use them."""

import re
from functools import lru_cache

from ...model.frames import DEVICE, Frame

_LONGEST = 2000  # characters of a name that are looked at
_METHOD = re.compile(
    r"[{<]method '(?P<name>\w+)' of '(?P<owner>[\w.]+)' objects[}>]"
    r"|[{<]built-in (?:method|function) (?P<path>[\w.]+)(?: of (?P<type>[\w.]+) object(?: at 0x\w+)?)?[}>]"
)
_NO_OWNER = re.compile(r"type|PyCapsule|module|pybind11\w*")
_AUTOGRAD = "autograd::engine::evaluate_function: "
_TORCH_PREFIX = re.compile(r"(?:nn\.Module: |Optimizer\.\w+#)(?=\w)")
_SIGNATURE = re.compile(r"void |[\w:]*::(?:\(anonymous namespace\)::|[\w:~]+[<(])|\w+<.*>\(")
_NOISE = re.compile(r"^void |^std::enable_if<.*?>::type |\(anonymous namespace\)::")
_PIECE = re.compile(r"operator ?(?:\(\)|[^\w\s(]+)|[A-Za-z_~]\w*(?:::)?|[<>(){}]")
_WORK = re.compile(r"(?i:functor|kernel)|Ops?$|^launch_|_impl$")
_NO_WORK = re.compile(r"(?i:params|traits|policy|args)|_t$")
_ANY_KERNEL = re.compile(r"(?:device_)?[kK]ernel\d?|kentry")
_MANGLED_CLASS = re.compile(r"(?<=[a-z_])(\d\d)(?=[A-Z][a-z])")
# Generated kernels spell out every tuning choice. Their layout, types and tile are what people tell them by.
_TUNED = [
    (r"(nccl\w+?)_(?:RING|TREE|NVLS|PAT)_(?:LL128|LL|SIMPLE)(\w*)", r"\1\2"),
    (r"(?:Custom_)?(Cijk_[A-Za-z]+_[A-Za-z]+_[A-Z0-9]+)_(?:\w*?_)?(MT\d+x\d+x\d+)\w*", r"\1_\2"),
    (
        r"(sm\d+_xmma_[a-z]+)(?:_implicit_gemm|_indexed)*(_[a-z0-9]+)\w*?_tilesize([\dx]+)\w*",
        r"\1\2_\3",
    ),
    (r"(igemm_[a-z]+)_gtc\w*?(_n\w{3}_\w{4})_\w*?bt([\dx]+)\w*", r"\1\2_\3"),
]
_MANGLED_PART = re.compile(r"L?(\d{1,3})")


def short_name(frame: Frame) -> str:
    """`BufferedReader.read` for cProfile's spelling, and `elementwise_kernel<MulFunctor>` for a kernel's."""
    name = frame.name
    if frame.kind == DEVICE:
        return _kernel_name(name[:_LONGEST])
    return name if name.isidentifier() and name[:2] != "_Z" else _shortened(name[:_LONGEST], is_kernel=False)


@lru_cache(maxsize=4096)
def _kernel_name(name: str) -> str:
    name = _shortened(name, is_kernel=True)
    return next((found.expand(short) for pattern, short in _TUNED if (found := re.fullmatch(pattern, name))), name)


@lru_cache(maxsize=4096)
def _shortened(name: str, is_kernel: bool) -> str:
    if method := _METHOD.fullmatch(name):
        owner = (method["owner"] or method["type"] or "").rpartition(".")[2]
        function = method["name"] or method["path"].removeprefix("builtins.")
        return f"{owner}.{function}" if owner and not _NO_OWNER.fullmatch(owner) else function
    if name.startswith(_AUTOGRAD):
        return "autograd: " + name.removeprefix(_AUTOGRAD)
    if name.startswith("enumerate(DataLoader)#"):
        return "DataLoader.__next__"
    if prefix := _TORCH_PREFIX.match(name):
        return name[prefix.end() :]
    if name.startswith("_Z"):
        return _unmangled(name, is_kernel) or name
    if _SIGNATURE.match(name) or (is_kernel and re.match(r"\w+[<(]", name)):
        return _without_arguments(_NOISE.sub("", name), is_kernel) or name
    return name.rpartition(".<locals>.")[2] or name


def _without_arguments(signature: str, is_kernel: bool) -> str:
    """A C++ function's own name, with its class or, for a kernel, the template argument that does the work."""
    path: list[str] = []
    arguments: list[tuple[int, str]] = []  # each with how deep it lies
    angles = brackets = 0
    for piece in _PIECE.findall(signature):
        if piece in "({":
            if path and not angles:
                break
            brackets += 1
        elif piece in ")}":
            brackets -= 1
        elif brackets:
            continue
        elif piece in "<>":
            angles += 1 if piece == "<" else -1
        elif not angles:
            path.append(piece.removesuffix("::"))
        elif not piece.endswith("::"):
            arguments.append((angles, piece))
    if not is_kernel or not path:
        return "::".join(path[-2:])
    if arguments and _ANY_KERNEL.fullmatch(path[-1]):
        return next((name for _, name in arguments if not name.startswith("enable_")), path[-1])
    # A functor lies inside the wrappers that apply it.
    work = [(depth, name) for depth, name in arguments if _WORK.search(name) and not _NO_WORK.search(name)]
    return f"{path[-1]}<{max(work, key=lambda found: found[0])[1]}>" if work else path[-1]


def _unmangled(name: str, is_kernel: bool) -> str:
    """Of a mangled name, only the function's own is read, or the class that a generic kernel runs.

    Each of its parts follows its length.
    """
    is_nested = name.startswith("_ZN")
    path: list[str] = []
    at = 3 if is_nested else 2
    while (length := _MANGLED_PART.match(name, at)) and (is_nested or not path):
        at = length.end() + int(length[1])
        path.append(name[length.end() : at])
    if not path or not name[at : at + 1] or (is_nested and name[at] not in "IE"):
        return ""
    if is_kernel and _ANY_KERNEL.fullmatch(path[-1]) and (work := _MANGLED_CLASS.search(name, at)):
        return name[work.end() : work.end() + int(work[1])]
    return path[-1] if is_kernel and not _ANY_KERNEL.fullmatch(path[-1]) else "::".join(path[-2:])
