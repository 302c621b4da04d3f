"""What an NVTX range is called, once the counters are taken out of its name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ....model.events import Role
from ....model.frames import STEP, Frame

_LONGEST = 1000  # A longer name is left as it is.
_TORCH_COUNTERS = re.compile(r", (?:seq|op_id|stashed seq) = \d+|, input_op_ids = .*")
_SIZES = ", sizes = "
_OPERATOR = re.compile(r"[a-z_][a-z_\d]*::\w|\w+Backward\d+$|(?:nccl|gloo):|record_param_comms$")
_PROFILER_STEP = re.compile(r"ProfilerStep#\d+")
_WORD = re.compile(r"[\w./]+")
_PATH = re.compile(r"[^\W\d][./]|[./][^\W\d]|[^\W\d]\d+[./]\w")
_NUMBER = re.compile(
    r"(?i)((?:layer|block)s?[ _#=:-]{0,3})?"
    r"(?:(?<![a-z\d])|(?<=step)|(?<=iter)|(?<=iteration)|(?<=epoch)|(?<=batch))(\d+(?:\.\d+)?)(?![a-z\d])"
)
_COUNTED = re.compile(r"(?i)(?:step|iter|iteration|epoch|batch|frame|round|request|warm.?up)[ _#=:(\[-]*\*")
_MANY = 10


def range_frame(text: str) -> tuple[Frame, int]:
    """With its role. `emit_nvtx` writes its own numbers and the input shapes after a name."""
    return _described(_TORCH_COUNTERS.sub("", text) if " = " in text else text)


@lru_cache(maxsize=4096)
def _described(text: str) -> tuple[Frame, int]:
    name, _, sizes = text.partition(_SIZES)
    frame = Frame(name.strip() or "[unnamed]", detail=sizes if sizes.strip("[], ") else "")
    return frame, Role.OPERATOR if _OPERATOR.match(name[:_LONGEST]) else Role.ANNOTATION


def split_numbers(name: str) -> tuple[str, list[float]]:
    """The name with `*` for each number that may count, and those numbers. One in a path names a layer."""
    numbers: list[float] = []
    paths = [word.span() for word in _WORD.finditer(name[:_LONGEST]) if _PATH.search(word[0])]

    def starred(found: re.Match[str]) -> str:
        if found[1] or any(start <= found.start(2) < end for start, end in paths):
            return found[0]
        numbers.append(float(found[2]))
        return "*"

    return _NUMBER.sub(starred, name) if len(name) <= _LONGEST else name, numbers


def without_counters(frames: Sequence[Frame], uses: dict[int, int]) -> dict[int, Frame]:
    """New frames for the ranges that differ only in a counter. `uses` says how often each frame is a range."""
    alike: defaultdict[Frame, dict[int, list[float]]] = defaultdict(dict)
    renamed = {}
    for number in uses:
        frame = frames[number]
        name, values = split_numbers(frame.name)
        if _PROFILER_STEP.fullmatch(frame.name):
            renamed[number] = STEP
        elif values:
            alike[frame._replace(name=name)][number] = values
    for frame, members in alike.items():
        if _COUNTED.search(frame.name) or _counts(list(members.values()), sum(uses[each] for each in members)):
            renamed |= dict.fromkeys(members, frame)
    return renamed


def _counts(values: list[list[float]], uses: int) -> bool:
    """Sizes do not go up evenly, and the numbers of layers come back more often than there are layers."""
    if len(values) < 2 or uses > len(values) ** 2:
        return False
    for column in zip(*values, strict=False):
        strides = {later - earlier for earlier, later in pairwise(sorted(set(column)))}
        if strides == {1} or (len(strides) == 1 and len(set(column)) > 2):
            return True
    return len(values) >= _MANY
