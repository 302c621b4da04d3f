"""A function's source file, with the cost of each line beside it."""

import ast
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from ...analysis.frames.names import bare_name
from ...analysis.views.lens import Lens
from ...model.frames import Frame
from .files import CHANGED, find_source

_LARGEST_PARSED = 300_000  # characters; parsing more would be felt
_CLOCK_SLACK = 5.0  # seconds


def _statements(code: str) -> Iterator[ast.AST]:
    """At every depth. `ast.walk` would visit each expression too, which takes longer than the parsing."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # What Python thinks of the file's escapes is not our news.
        pending: list[ast.AST] = [ast.parse(code)]
    for node in pending:
        yield node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, block, ())


class CostedSource:
    """Raises NotAvailableError where the file cannot be shown. Lines count from 1."""

    def __init__(self, lens: Lens, function: Frame, roots: Sequence[str]) -> None:
        self.function, self.costs = function, lens.line_costs(function)
        self._profile_path = lens.study.runs[lens.query.runs[-1]].source
        own = self.costs.own_lines
        located = function._replace(line=own[0]) if own and function.line not in own else function
        self.source = find_source(located, [*roots, os.path.dirname(os.path.abspath(self._profile_path))])
        self.lines = self.source.text.removesuffix("\n").split("\n")

    @cached_property
    def _definitions(self) -> list[range]:
        """Of the Python functions of this name, with their decorators."""
        name = bare_name(self.function)
        if len(self.source.text) < _LARGEST_PARSED and self.source.path.endswith(".py"):
            with suppress(SyntaxError, ValueError, RecursionError):
                return [
                    range(min(each.lineno for each in (node, *node.decorator_list)), (node.end_lineno or 0) + 1)
                    for node in _statements(self.source.text)
                    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == name
                ]
        return []

    def span(self) -> range:
        """The function's lines, or where that cannot be told, those from its first cost to its last."""
        own = [line for line in self.costs.own_lines if line <= len(self.lines)] or [self.source.line]
        around = [lines for lines in self._definitions if any(line in lines for line in own)]
        edges = own + [edge for lines in around for edge in (lines[0], lines[-1])]
        return range(min(edges), max(edges) + 1)

    @cached_property
    def doubt(self) -> str:
        """Why the costs may stand beside the wrong lines."""
        if self.source.doubt or any(map(self._is_misplaced, self.costs.own_lines)):
            return CHANGED
        with suppress(OSError):
            # A copy's date says nothing, so only a file that is still where it ran is judged by it.
            is_in_place = self.function.file and os.path.samefile(self.function.file, self.source.path)
            age = os.path.getmtime(self.source.path) - os.path.getmtime(self._profile_path)
            if is_in_place and age > _CLOCK_SLACK:
                return "this file was saved after the profile, and may have changed"
        return ""

    def _is_misplaced(self, line: int) -> bool:
        text = self.lines[line - 1].strip() if line <= len(self.lines) else ""
        if recorded := self.costs.frames[line].detail.strip():
            return recorded.split() != text.split()
        is_outside = bool(self._definitions) and not any(line in lines for lines in self._definitions)
        return not text or is_outside or (text.startswith("#") and self.source.path.endswith(".py"))
