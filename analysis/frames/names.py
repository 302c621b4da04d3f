"""How frames are written, and which function, file and package each belongs to."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...model.frames import DEVICE, GROUP, HIDDEN, OVERLAY, THREAD, Frame
from ...model.profile import Profile
from .short_names import short_name

COARSE_GROUPS = ("file", "package")
_COMMON_NAMES = {"forward", "backward", "wrapper", "inner", "_"}
_ANONYMOUS = {"<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>", "<lambda>"}
_INSTALLED = re.compile(
    r"(?<![^/])(?:(?:site|dist)-packages|node_modules|lib(?:64)?/python\d[\d.]*t?|Lib|sgl-workspace/sglang/python)/"
)
_BUILT_IN = re.compile(r"[{<](?:built-in (?:method|function) ([\w.]+)|method '\w+' of '([\w.]+)'|([\w.]+)})")
_NAMESPACE = re.compile(r"(?:void )?(\w+(?:::\w+)*)::")
_DOTTED = re.compile(r"(\w+(?:\.\w+)*)\.")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def bare_name(frame: Frame) -> str:
    return frame.name.rpartition(".")[2]


def is_anonymous(frame: Frame) -> bool:
    """Whether it is a comprehension or a lambda."""
    return bare_name(frame) in _ANONYMOUS


def named_by_holder(frame: Frame) -> Frame:
    """`score` for `score.<locals>.<genexpr>`. A name that does not tell stays."""
    holder = ".".join(part for part in frame.name.split(".") if not part.startswith("<"))
    return frame._replace(name=holder) if holder and is_anonymous(frame) else frame


def without_address(name: str) -> str:
    return _ADDRESS.sub("", name) if " at 0x" in name else name


def location(frame: Frame, short: bool = False) -> str:
    file = frame.file or ("" if frame.line is None else "?")
    if short and not file.startswith("<"):
        *folders, file = file.replace("\\", "/").split("/")
        file = f"{folders[-1]}/{file}" if folders and file.startswith("__") else file
    return file if frame.line is None else f"{file}:{frame.line}"


def is_vague(name: str) -> bool:
    """Whether so many functions have the name that it says little without its file."""
    return name in _COMMON_NAMES or name[:1] + name[-1:] in ("<>", "()") or name[:2] + name[-2:] == "____"


def describe(frame: Frame, name: str = "") -> str:
    """A name that says enough in a sentence. `name` stands in for its short name."""
    name = name or short_name(frame)
    return f"{name} {location(frame, short=True)}" if is_vague(name) and frame.file else name


@lru_cache(maxsize=65536)
def library_path(file: str) -> str:
    """A path without its install prefix."""
    return _INSTALLED.split(file.replace("\\", "/"))[-1]


@lru_cache(maxsize=65536)
def _package_of_file(file: str) -> str:
    if file.startswith("<frozen "):
        return file[8:-1].partition(".")[0]
    if file.startswith(("<", "[")):
        return f"[{file[1:-1].partition('-input-')[0]}]"
    parts = library_path(file).removeprefix("./").split("/")
    if ".so" in parts[-1] or "." not in parts[-1]:
        return parts[0].partition(":")[0] if file.startswith("node:") else parts[-1]
    is_absolute = parts[0] in ("", "..") or parts[0].endswith(":")
    return (parts[-2] if is_absolute and len(parts) > 2 else parts[0] or parts[-1]).removesuffix(".py")


class Grouper(NamedTuple):
    """Maps a frame to the group that it falls in."""

    running_lines: bool  # a frame's line is the line being run, not the function's first
    names_are_modules: bool

    def group(self, frame: Frame, by: str) -> Frame:
        if frame.kind == THREAD or by == "shape":
            return frame
        if by == "line":
            return frame if self.running_lines else frame._replace(detail="")
        if by == "function":
            line = None if self.running_lines else frame.line
            if line == frame.line and not frame.detail and " at 0x" not in frame.name:
                return frame
            return Frame(without_address(frame.name), frame.file, line, frame.kind)
        return Frame(self.package(frame) if by == "package" else self.module(frame), kind=GROUP)

    def group_all(self, frames: Sequence[Frame], by: str, aliases: Mapping[Frame, Frame]) -> list[Frame]:
        """`aliases` first rename frames to what other runs call them."""
        if aliases:
            frames = [aliases.get(frame, frame) for frame in frames]
        if by != "function" or self.running_lines:
            return [self.group(frame, by) for frame in frames]
        # Nearly all are functions as they are.
        return [self.group(f, by) if f.detail or " at 0x" in f.name else f for f in frames]

    def module(self, frame: Frame) -> str:
        if frame.kind in (DEVICE, OVERLAY, HIDDEN):
            return "[hidden]" if frame.kind == HIDDEN else "[device]"
        if frame.file:
            return library_path(frame.file)
        if self.names_are_modules:
            return frame.name
        if built_in := _BUILT_IN.match(frame.name):
            owner = (built_in[1] or built_in[2] or built_in[3]).rpartition(".")[0]
            return owner if owner not in ("", "builtins") else "[built-in]"
        scope = _NAMESPACE.match(frame.name) or _DOTTED.match(frame.name)
        return scope[1] if scope else "[other]"

    def package(self, frame: Frame) -> str:
        if frame.file and frame.kind != HIDDEN:
            return _package_of_file(frame.file)
        return re.split(r"\.|::", self.module(frame), maxsplit=1)[0]


def grouper_of(profile: Profile) -> Grouper:
    return Grouper(bool(profile.meta.get("running_lines")), profile.traits.names_are_modules)
