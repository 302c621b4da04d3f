"""Collapsed stacks, `a;b;c 12`: FlameGraph, py-spy, Austin, torch, Python's sampler and profwalk's own export."""

import math
import re
from typing import NamedTuple

from ...model.errors import ProfileError
from ...model.exports import COLLAPSED_HEADER, END_OF_NAME
from ...model.frames import THREAD, Frame, FrameIds, split_location
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.stacks import EMPTY_STACK, StackBuilder
from ...model.units import base_unit
from ..streams.stream import CHUNK, Stream
from ..text.filler import Skipped, checked_lines

_COMMENTS = (b"#", b"```")
_LINES_LOOKED_AT = 400
_WEIGHT = re.compile(rb"-?\d{1,20}(?:\.\d{1,20})?(?:e[-+]?\d{1,2})?(?:,[01],-?\d{1,20})?")
_SETTING = re.compile(rb"^# ?(\w{1,20}): ?([^\r\n]{0,200})", re.MULTILINE)
_SECONDS = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?(?:e-[0-9]{1,2})?")
_PROSE = re.compile(rb"; |\d\d:\d\d:\d\d|\x1b|&\w{2,4};")
_THREAD = re.compile(r'tid:\d+|T\d+:(?:0x)?[\da-f]+|thread \((?:0x[\da-fA-F]+|\d+)\)(?:: .*)?|process \d+:".*')

# py-spy does not escape a command line. It ends at the quote before the next frame.
_NEXT_FRAME = rb"process \d|thread \(|[^; ][^;]{0,999} \([^;]{0,999}\)(?:;|$)"
_COMMAND = re.compile(rb'process (?<![^;]process )\d+:".{0,20000}?"(?=$|;(?:%b))' % _NEXT_FRAME)
_SEMICOLON = b"\x01"
_AUSTIN_START = re.compile(rb"(?:P\d+;T|Thread )(?:\d+:)?(?:0x)?[\da-f]+(?:;|$)")
_AUSTIN_THREAD = re.compile(r"P\d+|T(?:hread )?(?:\d+:)?(?:0x)?[\da-f]+")
_AUSTIN_2_LINE = re.compile(rb"\);L(\d{1,9})(?![^;])")
_AUSTIN_UNITS = {"wall": "microseconds", "cpu": "microseconds", "full": "microseconds", "memory": "bytes"}
_TORCH_FRAME = re.compile(rb"\(\d+\):_|<built-in_(?:function|method)_|nn\.Module:_")
_TORCH_SPACE = re.compile(r"(?:(?<=\d\):)|(?<=^nn\.Module:)|(?<=^<frozen))_")
_TORCH_BUILT_IN = re.compile(r"<built-in_(?:(function)_(.+)|(method)_(.+)_of_(.+?)_object_at_(0x\w+))>")
_PYTHON_FRAME = re.compile(rb"\.py\w?[:(]|<module>")


def _first_lines(head: bytes) -> list[bytes]:
    whole = head.rpartition(b"\n")[0] if len(head) >= CHUNK else head
    lines = (line.rstrip() for line in (whole or head).split(b"\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT])
    return [line for line in lines if line and not line.startswith(_COMMENTS)]


def _stacks(lines: list[bytes]) -> list[bytes]:
    """What stands before the count, on the lines that end in one."""
    return [stack for stack, _, weight in (line.rpartition(b" ") for line in lines) if _WEIGHT.fullmatch(weight)]


def detect(head: bytes) -> bool:
    if head.startswith((COLLAPSED_HEADER.encode(), b"# austin:")):
        return True
    lines = _first_lines(head)
    stacks = [_COMMAND.sub(b"", stack) if stack.startswith(b"process ") else stack for stack in _stacks(lines)]
    nested = [stack for stack in stacks if b";" in stack and not _PROSE.search(stack[:300])]
    with_semicolons = sum(b";" in stack for stack in stacks)
    return (
        bool(nested)
        and len(stacks) >= 0.65 * len(lines)
        and len(nested) >= max(len(stacks) / 5, with_semicolons * 0.8)
    )


def parse_frame(text: str, is_code: bool = False) -> Frame:
    """A thread, a process, or a function and its place."""
    if not text:
        return EMPTY_STACK
    return Frame(text, kind=THREAD) if _THREAD.fullmatch(text) else split_location(text, is_code)


class _Dialect(NamedTuple):
    """What the file's start tells of its writer."""

    settings: dict[str, str]
    is_own: bool
    is_austin: bool
    is_torch: bool
    is_python: bool
    has_commands: bool  # py-spy's processes, of which even a lone one says what ran
    has_two_counts: bool  # before and after, from difffolded.pl

    @property
    def mode(self) -> str:
        """Austin's. Before version 3 it wrote no header, and microseconds."""
        return self.settings.get("mode", "wall") if self.is_austin else ""

    @property
    def unit(self) -> str:
        unnamed = "microseconds" if self.is_torch else _AUSTIN_UNITS.get(self.mode, "samples")
        return self.settings.get("unit", unnamed)

    def frame(self, spelling: bytes) -> Frame:
        text = spelling.replace(_SEMICOLON, b";").decode(errors="replace").strip()
        if text.endswith(END_OF_NAME):
            return Frame(text.removesuffix(END_OF_NAME))
        if self.is_austin and _AUSTIN_THREAD.fullmatch(text):
            return Frame(text, kind=THREAD)
        if self.is_torch:
            return parse_frame(_with_spaces(text), is_code=True)
        # A function's name has no space, and a label such as `copy to (cuda:0)` has.
        return parse_frame(text, is_code=self.is_own or self.is_austin or (self.is_python and text.count(" ") < 2))

    def tidied(self, stack: bytes) -> bytes:
        if self.is_austin:
            return _AUSTIN_2_LINE.sub(rb":\1)", stack)
        return _COMMAND.sub(lambda command: command[0].replace(b";", _SEMICOLON), stack)


def _dialect(head: bytes) -> _Dialect:
    settings = {key.decode(): value.decode(errors="replace").strip() for key, value in _SETTING.findall(head)}
    stacks = _stacks(_first_lines(head))
    is_own = head.startswith(COLLAPSED_HEADER.encode())
    # difffolded.pl prints each stack once, whereas `step 1` and `step 2` are the same without their numbers.
    with_two = _stacks([stack.rstrip() for stack in stacks])
    has_two_counts = not is_own and "austin" not in settings and len(set(with_two)) > 0.9 * len(stacks)
    if with_two and len(_stacks(with_two)) == len(stacks) and all(map(_AUSTIN_START.match, stacks)):
        raise ProfileError("Austin 2's --full output is not read; record without it, or with Austin 3")
    return _Dialect(
        settings,
        is_own,
        is_austin="austin" in settings or (bool(stacks) and all(map(_AUSTIN_START.match, stacks))),
        is_torch=any(map(_TORCH_FRAME.search, stacks)),
        is_python=any(map(_PYTHON_FRAME.search, stacks)),
        has_commands=any(map(_COMMAND.match, stacks)),
        has_two_counts=has_two_counts,
    )


def _with_spaces(text: str) -> str:
    """torch turns each space into an underscore. Only those of its own spellings can be told from the rest."""
    if found := _TORCH_BUILT_IN.fullmatch(text):
        if found[1]:
            return f"<built-in function {found[2]}>"
        return f"<built-in method {found[4]} of {found[5]} object at {found[6]}>"
    return _TORCH_SPACE.sub(" ", text)


def read(stream: Stream) -> list[Profile]:
    dialect = _dialect(stream.head)
    unit, scale = base_unit(dialect.unit)
    if (per_unit := dialect.settings.get("scale", "").removesuffix("x")).isdecimal():
        scale /= max(float(per_unit), 1)
    key, is_full = "self_memory" if unit == "bytes" else "self", dialect.mode == "full"
    builders = [StackBuilder([key, "self_memory"] if is_full else [key])]
    if dialect.has_two_counts:
        builders.append(StackBuilder([key]))
    builders[-1].frames = builders[0].frames
    ids = FrameIds(builders[0].frames, dialect.frame)
    has_two_counts, needs_tidying = dialect.has_two_counts, dialect.is_austin or dialect.has_commands
    skipped = Skipped()
    blocks = (
        block.removesuffix(b"\n").split(b"\n") if b"\n" in block else block.splitlines()
        for block in stream.line_blocks()
    )
    for number, line in enumerate(checked_lines(blocks), 1):
        if line.startswith(_COMMENTS):
            continue
        stack, _, weight = line.rstrip().rpartition(b" ")
        try:
            if is_full:
                time, _, memory = map(float, weight.split(b","))
                weights: tuple[float, ...] = (time * scale, memory)
            elif has_two_counts:
                stack, _, before = stack.rstrip().rpartition(b" ")
                weights = (float(before) * scale, float(weight) * scale)
            else:
                weights = (float(weight) * scale,)
            if not math.isfinite(sum(weights)):
                raise ValueError
        except ValueError:
            if line.strip():
                skipped.add(number)
            continue
        if needs_tidying:
            stack = dialect.tidied(stack)
        if not has_two_counts:
            builders[0].add_joined(stack, ids, *weights)
            continue
        for builder, count in zip(builders, weights, strict=True):
            if count:
                builder.add_joined(stack, ids, count)
    if not any(builders):
        raise ProfileError("no line is a stack followed by a count")
    meta: Meta = {} if unit in ("seconds", "bytes") else {"units": {"self": unit}}
    if dialect.settings.get("lines") != "definitions" and not dialect.is_torch:
        meta["running_lines"] = True
    if dialect.is_own and _SECONDS.fullmatch(duration := dialect.settings.get("duration", "")):
        meta["duration"] = float(duration)
    warnings = skipped.warnings("not a stack and a count")
    trees = (builder.build(keeps_roots=dialect.has_commands) for builder in builders if builder)
    return [tree_profile("collapsed", tree, meta.copy(), warnings.copy()) for tree in trees]
