"""The formats. A new one is a module in formats/ and a line here. A module is imported when first needed."""

# ruff: noqa: E501  (a format is one line)

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.profile import Profile, Traits
from .streams.stream import Stream

if TYPE_CHECKING:
    from .text.report import TextFormat
    from .text.scan import Deferred
    from .text.words import Words

Sniff = Callable[[bytes], bool]


class Format(NamedTuple):
    """One kind of profile.

    `sniff` gets the input's first MiB, unpacked, and says whether it is this format. The module's
    `read(stream)` then reads it. A report that is printed among other text has the sniff `in_text`, and
    its module has a `FORMAT` for the scanner, which looks for all such reports in one pass.
    With `cues`, that module is imported only for text that holds one of them, and the format can have a
    sniff and a `read` as well. A cue of seven characters or more costs almost nothing to look for.
    """

    name: str
    sniff: Sniff
    module: str
    traits: Traits = Traits()
    cues: tuple[str, ...] = ()

    @property
    def is_printed(self) -> bool:
        return self.sniff is in_text or bool(self.cues)

    def if_cued(self, words: "Words") -> "TextFormat | None":
        is_cued = any(cue in words for cue in self.cues)
        return _module(self.module).FORMAT if is_cued else None

    def read(self, stream: Stream) -> list[Profile]:
        profiles: list[Profile] = _module(self.module).read(stream)
        return profiles


def _module(name: str) -> Any:
    return import_module(f"{__package__}.formats.{name}")


def in_text(head: bytes) -> bool:
    """No start rules out a printed report, and none proves one."""
    return False


def asks(module: str) -> Sniff:
    """The module's `detect(head)` decides. That imports it for most inputs, so prefer a `Signature`."""
    return lambda head: bool(_module(module).detect(head))


@dataclass(frozen=True)
class Signature:
    """Patterns for how a file starts, and for what it holds. The second may come after any amount of data."""

    start: bytes
    holds: bytes = b""

    def may_come(self, head: bytes) -> bool:
        return bool(re.match(self.start, head))

    def __call__(self, head: bytes) -> bool:
        return self.may_come(head) and bool(re.search(self.holds, head))


def json_with(key: bytes) -> Signature:
    return Signature(rb'\s*(?:\{\s*"|\[\s*\{)', key)


def page_with(script: bytes) -> Signature:
    return Signature(rb"(?i)\s*<(?:!doctype html|html|!--)", script)


# Sniffed in this order.
# fmt: off
REGISTRY = [
    Format("torch-table", in_text, "torch_table", Traits(sums_allocations=True)),
    Format("pstats-text", in_text, "pstats.report", Traits(rounds_averages=True)),
    Format("pyinstrument-text", in_text, "pyinstrument.report"),
    Format("uftrace-report", in_text, "uftrace.report"),
    Format("uftrace-graph", in_text, "uftrace.graph"),
    Format("importtime", in_text, "importtime", Traits(names_are_modules=True)),
    Format("line-profiler", in_text, "line_profiler"),
    Format("sampling-text", in_text, "sampling_text", cues=("nsamples",)),
    Format("yappi-text", in_text, "yappi", cues=("ttot ",)),
    Format("pytest-durations", in_text, "pytest_durations", cues=("slowest ",)),
    Format("lightning-simple", in_text, "lightning", cues=("Mean duration",)),
    Format("nsys-stats", in_text, "nsys_stats", Traits(sums_idle_threads=True), cues=("Total Time",)),
    Format("nvprof", in_text, "nvprof", cues=("Time(%)",)),
    Format("perf-report", in_text, "perf_report", cues=("Shared Object", "Overhead", "[.] ", "[k] ")),
    Format("pprof-top", in_text, "pprof_top", cues=("flat%",)),
    Format("memory-profiler", in_text, "memory_profiler", cues=("Mem usage",)),
    Format("tracemalloc-text", in_text, "tracemalloc_text", cues=(", count=", "<Statistic", "#1: ")),
    Format("py-spy-dump", json_with(rb'"owns_gil"\s*:'), "py_spy_dump", Traits(is_snapshot=True), cues=("Thread ",)),
    Format("chrome-trace", json_with(rb'"traceEvents"\s*:|\A\s*\[\s*\{(?s:.{0,9000}?)"ph"\s*:'), "chrome_trace.trace", Traits(sums_allocations=True)),
    Format("profwalk", json_with(rb'"profwalkRecording"\s*:'), "recording", Traits(times_the_program=True)),
    Format("speedscope", json_with(rb'"type"\s*:\s*"(?:sampled|evented)"|"shared"\s*:\s*\{\s*"frames"'), "speedscope"),
    Format("profwalk-json", json_with(rb'"profiles"\s*:\s*\[\s*\{\s*"(?:format|by_shape|edges|meta)"'), "profwalk_json"),
    Format("pyinstrument-json", json_with(rb'"root_frame"\s*:'), "pyinstrument.rendered"),
    Format("pyinstrument-session", json_with(rb'"frame_records"\s*:'), "pyinstrument.session"),
    Format("cpuprofile", json_with(rb'"callFrame"\s*:|"functionName"\s*:(?s:.{0,2000}?)"(?:hitCount|callUID)"'), "cpuprofile"),
    Format("gecko", json_with(rb'"stackTable"\s*:'), "gecko"),
    Format("scalene", Signature(rb'\s*(?:\{\s*"|<)', rb'"elapsed_time_sec"\s*:'), "scalene"),
    Format("pyinstrument-html", page_with(rb'(?:const sessionData|window\.profileSession) = \{\s*"'), "pyinstrument.page"),
    Format("sampling-html", page_with(rb'const EMBEDDED_DATA = \{\s*"'), "sampling_page"),
    Format("viztracer-html", page_with(rb'json_data = \{\s*"'), "viztracer_page"),
    Format("flamegraph-svg", Signature(rb"\s*<(?:\?xml|svg|!DOCTYPE svg)", rb"all (?:samples )?\([^()<]{1,99}100(?:\.00)?%"), "flamegraph_svg"),
    Format("line-profiler-dump", Signature(rb"(?s)\x80[\x02-\x05].{0,50}line_profiler.{1,9}LineStats"), "line_profiler_dump"),
    Format("torch-memory", Signature(rb"(?s)\x80[\x02-\x05]", rb"segment_type|device_traces"), "torch_memory.snapshot"),
    Format("memray", Signature(rb'(?s)(?:\x04"M\x18.{1,30})?memray\0'), "memray.capture"),
    Format("nsys-sqlite", Signature(rb"SQLite format 3\0"), "nsys.export", Traits(times_system_calls=True)),
    Format("nsys-rep", Signature(rb"NVIDIA Tegra Profiler Report"), "nsys.report"),
    Format("callgrind", Signature(rb"(?:.{0,9999}\n){0,60}?events: *\S", rb"\nfn="), "callgrind"),
    Format("pstats", asks("pstats.dump"), "pstats.dump"),
    Format("pprof", asks("pprof"), "pprof"),
    Format("perf-script", asks("perf_script"), "perf_script"),
    Format("collapsed", asks("collapsed"), "collapsed", Traits(times_the_program=True)),
]
# fmt: on

BY_NAME = {format.name: format for format in REGISTRY}
FORMATS: tuple[str, ...] = tuple(BY_NAME)


def printed_formats(only: str | None = None) -> "list[TextFormat | Deferred]":
    wanted = [format for format in (REGISTRY if only is None else [BY_NAME[only]]) if format.is_printed]
    return [format.if_cued if format.cues else _module(format.module).FORMAT for format in wanted]


def with_traits(profile: Profile) -> Profile:
    """By the profile's own format, which for an export is not that of the file."""
    if profile.format not in BY_NAME:
        return profile
    by_shape = profile.by_shape and with_traits(profile.by_shape)
    return replace(profile, traits=BY_NAME[profile.format].traits, by_shape=by_shape)
