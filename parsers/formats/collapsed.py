"""Collapsed stacks, `a;b;c 12`: FlameGraph, py-spy, Austin, Python's sampler and profwalk's own export."""

import io
import math
import re

from ..errors import ProfileError
from ..model.frames import THREAD, Frame, FrameIds, split_location
from ..model.meta import Meta
from ..model.profile import Profile, tree_profile
from ..model.stacks import EMPTY_STACK, StackBuilder
from ..model.units import SECONDS_IN
from ..streams.stream import Stream

OWN_HEADER = "# profwalk collapsed stacks"
_WEIGHT = re.compile(rb"-?\d{1,20}(?:\.\d{1,20})?(?:e-?\d{1,2})?(?:,[01],-?\d{1,20})?")
_SETTING = re.compile(rb"^# ?(\w{1,20}): ?([^\r\n]{0,200})", re.MULTILINE)
_THREAD = re.compile(r"P\d+|T[\da-fx:]+|tid:\d+|(?:thread \(|process \d+:).*")
_PROSE = re.compile(rb"; |\d\d:\d\d:\d\d|\x1b|&\w{2,4};")


def detect(head: bytes) -> bool:
    if head.startswith((OWN_HEADER.encode(), b"# austin:")):
        return True
    lines = [line.rstrip() for line in head.split(b"\n", 400)[:400]]
    lines = [line for line in lines if line and not line.startswith((b"#", b"```"))]
    stacks = [stack for stack, _, weight in (line.rpartition(b" ") for line in lines) if _WEIGHT.fullmatch(weight)]
    nested = [stack for stack in stacks if b";" in stack and not _PROSE.search(stack[:300])]
    with_semicolons = sum(b";" in stack for stack in stacks)
    return (
        bool(nested)
        and len(stacks) >= 0.65 * len(lines)
        and len(nested) >= max(len(stacks) / 5, with_semicolons * 0.8)
    )


def _frame(spelling: bytes) -> Frame:
    text = spelling.decode(errors="replace").strip()
    if not text:
        return EMPTY_STACK
    return Frame(text, kind=THREAD) if _THREAD.fullmatch(text) else split_location(text, is_code=True)


def read(stream: Stream) -> list[Profile]:
    settings = {key.decode(): value.decode(errors="replace") for key, value in _SETTING.findall(stream.head)}
    mode = settings.get("mode") if "austin" in settings else None
    unit = {"wall": "microseconds", "cpu": "microseconds", "full": "microseconds", "memory": "bytes"}.get(
        mode or "", settings.get("unit", "samples")
    )
    key = "self_memory" if unit == "bytes" else "self"
    builder = StackBuilder([key, "self_memory"] if mode == "full" else [key])
    ids = FrameIds(builder.frames, _frame)
    scale = SECONDS_IN.get(unit, 1.0)
    number, skipped, first_skipped = 0, 0, 0
    for block in stream.line_blocks():
        for line in io.BytesIO(block) if b"\n" in block else block.splitlines():
            number += 1
            stack, _, weight = line.rstrip().rpartition(b" ")
            try:
                if mode == "full":
                    time, _, memory = map(float, weight.split(b","))
                    weights: tuple[float, ...] = (time * scale, memory)
                else:
                    weights = (float(weight) * scale,)
                if not math.isfinite(weights[0]) or line.startswith(b"#"):
                    raise ValueError
            except ValueError:
                if line.strip() and not line.startswith((b"#", b"```")):
                    skipped, first_skipped = skipped + 1, first_skipped or number
                continue
            builder.add_joined(stack, ids, *weights)
    if skipped == number:
        raise ProfileError("no line is a stack followed by a count")
    meta: Meta = {} if unit in SECONDS_IN or unit == "bytes" else {"units": {"self": unit}}
    if settings.get("lines") != "definitions":
        meta["running_lines"] = True
    warnings = (
        [f"Line {first_skipped}: not a stack and a count; {skipped} such lines were skipped."] if skipped else []
    )
    return [tree_profile("collapsed", builder.build(), meta, warnings)]
