"""Finds a frame's source file on this machine."""

import os
import re
import sys
from collections.abc import Sequence
from glob import escape, glob
from typing import NamedTuple

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import bare_name, library_path
from ...model.frames import Frame, printed_stack

CHANGED = "this file seems to have changed since it was profiled"
_LARGEST = 8 << 20


class Source(NamedTuple):
    path: str
    text: str
    line: int  # from 1
    doubt: str  # why this may not be the code that was profiled


def _library_folders() -> list[str]:
    """The active environment's packages come first: with pipx, they are not profwalk's own."""
    folders = []
    for prefix in filter(None, (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))):
        for pattern in ("lib/python*/site-packages", "Lib/site-packages", "lib/python3*"):
            folders += sorted(glob(os.path.join(escape(prefix), pattern)))
    folders.append(os.path.dirname(os.__file__))
    return folders + [folder for folder in sys.path if folder.endswith("-packages")]


def _candidates(file: str, roots: Sequence[str]) -> list[str]:
    if frozen := re.fullmatch(r"<frozen ([\w.]+)>", file):
        file = frozen[1].replace(".", "/") + ".py"
    parts = [part for part in file.replace("\\", "/").split("/") if part]
    inside = library_path(file)
    # An installed file must keep its package: any project may have a module.py of its own.
    shortest = len(inside.split("/")) if inside != file.replace("\\", "/") else 1
    endings = ["/".join(parts[start:]) for start in range(len(parts) - shortest + 1)]
    paths = [os.path.join(root, ending) for root in roots for ending in endings]
    paths += [file, *(os.path.join(os.getcwd(), ending) for ending in endings)]
    if not os.path.isabs(inside):
        paths += [os.path.join(folder, inside) for folder in _library_folders()]
    return list(dict.fromkeys(os.path.abspath(path) for path in paths))


def find_source(frame: Frame, roots: Sequence[str] = ()) -> Source:
    if not frame.file:  # A torch table may have recorded the operator's stack.
        frame = next((entry for entry in printed_stack(frame) if entry.file), frame)
    file = (frame.file or "").replace("\0", "").removeprefix("...")
    if not file or (file.startswith("<") and not file.startswith("<frozen")):
        raise NotAvailableError(f"The profile names no source file for {frame.name}.")
    candidates, obstacles = _candidates(file, roots), []
    for path in filter(os.path.isfile, candidates):
        try:
            text = _text_of(path)
        except NotAvailableError as obstacle:
            obstacles.append(obstacle)
        else:
            return Source(path, text, *_line_in(text.split("\n"), frame))
    if obstacles:
        raise obstacles[0]
    looked = "\n".join(f"  {path}" for path in candidates)
    raise NotAvailableError(
        f"{file} is not on this machine. Add a place with --source-root. Looked for:\n{looked}"
    )


def _text_of(path: str) -> str:
    try:
        if os.path.getsize(path) > _LARGEST:
            raise NotAvailableError(f"{path} is too large to show: it has over {_LARGEST >> 20} MiB.")
        with open(path, encoding="utf-8-sig", errors="replace") as handle:
            text = handle.read()
    except OSError as error:
        raise NotAvailableError(f"{path} cannot be read: {(error.strerror or str(error)).lower()}.") from None
    if "\0" in text:
        raise NotAvailableError(f"{path} is a binary file, not source text.")
    return text


def _line_in(lines: list[str], frame: Frame) -> tuple[int, str]:
    name = bare_name(frame)
    definition = re.compile(rf"\b(?:def|class|function|func|fn) +(?:\([^)]*\) *)?{re.escape(name)}\b")
    defined = [number for number, line in enumerate(lines, 1) if definition.search(line)]
    if frame.line is None:
        return (defined[0] if defined else 1), ""
    changed = frame.line > len(lines) or (name.isidentifier() and name not in "\n".join(lines[: frame.line + 20]))
    if changed:
        return (defined[0] if defined else 1), CHANGED
    return max(frame.line, 1), ""
