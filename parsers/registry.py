"""The formats. A new one is a module in formats/ and a line here."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from .model.profile import Profile
from .sources.stream import Stream

if TYPE_CHECKING:
    from .text.report import TextFormat


class FileFormat(NamedTuple):
    """A format that fills a file. Its module has `read(stream)`, and is imported only when needed."""

    module: str
    # A pattern that the file's start must hold. Without one, the module's `detect(head)` decides.
    signature: bytes | None = None

    def detect(self, head: bytes) -> bool:
        if self.signature is None:
            return bool(import_module(f"{__package__}.formats.{self.module}").detect(head))
        return bool(_JSON_START.match(head) and re.search(self.signature, head))

    def read(self, stream: Stream) -> list[Profile]:
        reader: Callable[[Stream], list[Profile]] = import_module(f"{__package__}.formats.{self.module}").read
        return reader(stream)


_JSON_START = re.compile(rb'\s*(?:\{\s*"|\[\s*\{)')

# Tried in order.
FILE_FORMATS = {
    "chrome-trace": FileFormat("chrome_trace.trace", rb'"traceEvents"\s*:|\A\s*\[\s*\{(?s:.{0,9000}?)"ph"\s*:'),
    "speedscope": FileFormat("speedscope", rb'"type"\s*:\s*"(?:sampled|evented)"|"shared"\s*:\s*\{\s*"frames"'),
    "profwalk-json": FileFormat("profwalk_json", rb'"profiles"\s*:\s*\[\s*\{\s*"(?:format|by_shape|edges|meta)"'),
    "pyinstrument-json": FileFormat("pyinstrument.rendered", rb'"root_frame"\s*:'),
    "pyinstrument-session": FileFormat("pyinstrument.session", rb'"frame_records"\s*:'),
    "cpuprofile": FileFormat("cpuprofile", rb'"callFrame"\s*:'),
    "pstats": FileFormat("pstats.dump"),
    "pprof": FileFormat("pprof"),
    "perf-script": FileFormat("perf_script"),
    "collapsed": FileFormat("collapsed"),
}

# Reports that are found inside other text. Each module has a `FORMAT`.
TEXT_FORMATS = {
    "torch-table": "torch_table",
    "pstats-text": "pstats.report",
    "pyinstrument-text": "pyinstrument.report",
    "uftrace-report": "uftrace.report",
    "uftrace-graph": "uftrace.graph",
    "importtime": "importtime",
    "line-profiler": "line_profiler",
}

FORMATS: tuple[str, ...] = (*TEXT_FORMATS, *FILE_FORMATS)


@cache
def text_format(name: str) -> "TextFormat":
    found: TextFormat = import_module(f"{__package__}.formats.{TEXT_FORMATS[name]}").FORMAT
    return found


class Traits(NamedTuple):
    """What the analysis must know of a format, so that it never asks for the name."""

    names_are_modules: bool = False  # each frame is a module being imported
    rounds_averages: bool = False  # costs per call are printed with too few digits to use


_TRAITS = {"importtime": Traits(names_are_modules=True), "pstats-text": Traits(rounds_averages=True)}


def traits_of(format_name: str) -> Traits:
    return _TRAITS.get(format_name, Traits())
