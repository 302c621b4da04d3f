"""Python runs an import as a frame called `<module>`, and the script too. This tells them apart."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...model.arrays import Mask, appended, distinct, nearest
from ...model.frames import THREAD, Frame, has_kind
from ...model.tree import Tree
from ..frames.names import bare_name, is_anonymous, library_path, named_by_holder
from ..frames.ownership import is_own_code
from ..frames.plumbing import plumbing_mask
from ..frames.short_names import short_name
from ..memo import remembered
from .view import STACKS, View

Namer = Callable[[Frame], str]
_MODULES = ("<module>", "<module?>")


def is_loader(frame: Frame) -> bool:
    """Whether it is the function of importlib that every import goes through."""
    return frame.name.endswith("_find_and_load")


def _is_module(frame: Frame) -> bool:
    file = frame.file or "<"
    return frame.name in _MODULES and (file[0] != "<" or file.startswith("<frozen "))


def _is_installed(frame: Frame) -> bool:
    file = (frame.file or "").replace("\\", "/")
    is_packaged = library_path(file) != file and not file.endswith("__main__.py")
    return is_packaged or (file.startswith("<frozen ") and "runpy" not in file)


def _is_library(frame: Frame) -> bool:
    return _is_installed(frame) or (frame.file or "").endswith("__init__.py")


def _scripts(tree: Tree) -> list[int]:
    """The modules that nothing imported: runpy started them, or they are the first code on their stack."""
    is_module = _where(tree.frames, _is_module)[tree.frame]
    if not is_module.any():
        return []
    is_start = _where(tree.frames, lambda frame: frame.name == "_run_code")[tree.frame]
    is_code = ~(plumbing_mask(tree.frames) | has_kind(tree.frames, THREAD))[tree.frame]
    above = appended(nearest(tree.parent, is_start | is_code | _where(tree.frames, is_loader)[tree.frame]), -1)[
        tree.parent
    ]
    return list(np.flatnonzero(is_module & appended(is_start, True)[above]).tolist())


def _where(frames: Sequence[Frame], test: Callable[[Frame], bool]) -> Mask:
    return np.fromiter(map(test, frames), bool, len(frames))


@remembered
def _modules(view: View) -> dict[Frame, bool]:
    """Each module's frame, and whether it is imported. Without stacks, only libraries are known."""
    if view.structure != STACKS:
        return {frame: True for frame in view.table.frames if _is_module(frame) and _is_library(frame)}
    tree = view.tree(folded=False)
    found = {frame: _is_library(frame) for frame in tree.frames if frame.name in _MODULES and _is_module(frame)}
    has_package = any(not _is_installed(frame) for frame, is_imported in found.items() if is_imported)
    for node in _scripts(tree) if has_package else ():
        if tree.frame_at(node) in found and not _is_installed(tree.frame_at(node)):
            found[tree.frame_at(node)] = False
    if all(found.values()):
        return found
    is_module = _where(tree.frames, found.__contains__)[tree.frame]
    is_loading = tree.covering(_where(tree.frames, is_loader)[tree.frame]) > 0
    # pyinstrument hides importlib. There a module below another one is imported, unless runpy started it.
    starts = _where(tree.frames, lambda frame: frame.name == "_run_code")[tree.frame]
    is_inner = tree.covering(is_module) > 1 + tree.covering(starts)
    for index in distinct(tree.frame[is_module & (is_loading | is_inner)]).tolist():
        found[tree.frames[index]] = True
    return found


@remembered
def import_mask(view: View, tree: Tree) -> Mask:
    """For each frame of one of the view's trees, whether it is an import."""
    modules = _modules(view)
    if not modules:
        return np.zeros(len(tree.frames), bool)
    return _where(tree.frames, lambda frame: frame.name in _MODULES and modules.get(frame, False))


def module_name(frame: Frame) -> str:
    """`torch.fx` for the file torch/fx/__init__.py, wherever it is installed."""
    file = frame.file or ""
    if file.startswith("<frozen "):
        return file[8:-1]
    parts = library_path(file).removeprefix("./").removesuffix(".py").removesuffix("/__init__").split("/")
    is_rooted = parts[0] in ("", "..", "...") or parts[0].endswith(":")
    return parts[-1] if is_rooted else ".".join(parts)


def namer(view: View) -> Namer:
    """What a view's frames are called: `import torch`, a script by its file, and others by their short name."""
    return partial(_name, view)


@remembered
def _holder(view: View, frame: Frame) -> str:
    """The function that a comprehension or a lambda stands in. Without a qualified name, its caller tells."""
    if (named := named_by_holder(frame)) != frame:
        return named.name
    if view.structure != STACKS or bare_name(frame) == "<lambda>":  # That may be called from anywhere.
        return ""
    tree = view.tree(folded=False)
    nodes = np.flatnonzero(_where(tree.frames, frame.__eq__)[tree.frame])
    callers = {tree.frame_at(node)[:2] for node in tree.parent[nodes].tolist() if node >= 0}
    name, file = callers.pop() if len(callers) == 1 else ("<", None)
    return name if file == frame.file and "<" not in name else ""


def _name(view: View, frame: Frame) -> str:
    if is_anonymous(frame) and is_own_code(frame) and (holder := _holder(view, frame)):
        return f"{holder} {bare_name(frame)}"
    if not _is_module(frame):
        return short_name(frame)
    is_imported = _modules(view).get(frame)
    if is_imported or (is_imported is None and _is_library(frame)):
        return f"import {module_name(frame)}"
    if is_imported is None:
        return frame.name
    *folders, script = (frame.file or "").replace("\\", "/").split("/")
    return f"{folders[-1]}/{script}" if folders and script.startswith("__") else script
