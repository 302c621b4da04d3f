"""`python -X importtime`. Children are printed before their parent."""

import re
from typing import NamedTuple

import numpy as np

from ...model.frames import Frame, Interned
from ...model.profile import Profile, tree_profile
from ...model.tree import from_preorder
from ..text.report import Anchor, Lines, TextFormat

_HEADER = re.compile(r"import time: {1,20}self \[us\]")
_TIMES = r"import time: {1,20}(-?\d{1,15}) {1,20}\| {1,20}(\d{1,15}) {1,20}\|"
_ROW = re.compile(_TIMES + r"( +)(\S+)")
# A console that wraps lines moves a long name to the next one, and leaves its indentation behind.
_WRAPPED_ROW = re.compile(_TIMES + r"( *)$")
_NAME = re.compile(r"\s*([\w.]+)\s*")


class _Import(NamedTuple):
    own: int
    total: int
    indent: int
    name: str
    line: int


def _read(lines: Lines) -> Profile | None:
    imports: list[_Import] = []
    wrapped: _Import | None = None
    for line in lines:
        if wrapped and (name := _NAME.fullmatch(line)):
            imports.append(wrapped._replace(name=name[1]))
            lines.take()
        elif wrapped:
            lines.warn("skipped a row whose module is missing", wrapped.line)
        wrapped = None
        if _HEADER.search(line):
            if imports:
                break
            lines.take()
        rows = _ROW.findall(line)
        imports += [_Import(int(own), int(total), len(gap), name, lines.number) for own, total, gap, name in rows]
        if rows or ("import time:" in line and "cached" in line):
            lines.take()
        elif cut := _WRAPPED_ROW.search(line):
            wrapped = _Import(int(cut[1]), int(cut[2]), len(cut[3]), "", lines.number)
            lines.take()
        elif line.lstrip().startswith("import time:") and not _HEADER.search(line):
            lines.skip_damaged(line)
    if not imports:
        return None
    if wrapped:
        lines.warn("skipped a row whose module is missing", wrapped.line)
    if mixed := next((entry for entry in imports if entry.own < 0), None):
        lines.warn("threads imported at once, so self times and parents near here are unreliable", mixed.line)
    is_indented = len({entry.indent for entry in imports}) > 1 and all(entry.indent % 2 for entry in imports)
    children: list[list[int]] = []
    waiting: list[int] = []  # imports whose parent has not been printed yet
    for index, entry in enumerate(imports):
        count = _deeper(entry, waiting, imports) if is_indented else _adding_up(entry, waiting, imports)
        children.append(waiting[len(waiting) - count :])
        waiting[len(waiting) - count :] = [index]
        if abs(entry.total - entry.own - sum(imports[child].total for child in children[-1])) > count + 2:
            lines.warn(f"the imports under {entry.name} do not add up; lines may be lost or mixed", entry.line)
    if is_indented and imports[-1].indent > 1:
        lines.warn("the list ends inside an import, so the last modules have no parent", imports[-1].line)
    return _profile(imports, children, waiting)


def _deeper(entry: _Import, waiting: list[int], imports: list[_Import]) -> int:
    count = 0
    while count < len(waiting) and imports[waiting[-1 - count]].indent > entry.indent:
        count += 1
    return count


def _adding_up(entry: _Import, waiting: list[int], imports: list[_Import]) -> int:
    """With the indentation gone, the children are the latest imports that make up the cumulative time."""
    count, missing = 0, float(entry.total - entry.own)
    while count < len(waiting):
        # Each time is rounded up, by half a microsecond on average.
        rest = missing - imports[waiting[-1 - count]].total + 0.5
        if abs(rest) >= abs(missing):
            break
        count, missing = count + 1, rest
    return count


def _profile(imports: list[_Import], children: list[list[int]], roots: list[int]) -> Profile:
    frames: Interned[Frame] = Interned()
    order: list[_Import] = []
    parents: list[int] = []
    pending = [(root, -1) for root in reversed(roots)]
    while pending:
        index, parent = pending.pop()
        pending += [(child, len(order)) for child in reversed(children[index])]
        order.append(imports[index])
        parents.append(parent)
    ids = [frames[Frame(entry.name)] for entry in order]
    own, total = np.array([(entry.own, entry.total) for entry in order]).T / 1e6
    values = {"self": np.where(own < 0, np.nan, own), "total": total}
    return tree_profile(FORMAT.name, from_preorder(list(frames), parents, ids, values))


FORMAT = TextFormat(
    "importtime",
    [Anchor(_HEADER, hints="|"), Anchor(re.compile(_TIMES), is_header=False, hints="|")],
    _read,
    resumes=True,
)
