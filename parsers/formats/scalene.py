"""Scalene's JSON, and the HTML page that holds it. A line's time includes the library code that it called."""

import bisect

import msgspec

from ...model.errors import ProfileError
from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..streams.documents import decode_document
from ..streams.pages import leading_json, script_after
from ..streams.stream import Stream

_MB = 1 << 20


class _Line(msgspec.Struct):
    lineno: int
    line: str = ""  # the source text, or a function's name
    n_cpu_percent_python: float = 0
    n_cpu_percent_c: float = 0
    n_sys_percent: float = 0
    n_gpu_percent: float = 0
    n_malloc_mb: float | None = None
    start_function_line: int | None = None


class _File(msgspec.Struct):
    lines: list[_Line]
    functions: list[_Line] = []


class _Document(msgspec.Struct):
    elapsed_time_sec: float
    files: dict[str, _File]
    program: str | None = None
    memory: bool = False


def _function(line: _Line, functions: list[_Line]) -> str:
    """Scalene lists each function that has a cost, by its first line."""
    start = line.start_function_line
    if start is None:  # Before version 2.
        start = line.lineno if line.line.startswith((" ", "\t", "def ", "async def ")) else 0
    index = bisect.bisect_right(functions, start, key=lambda function: function.lineno)
    return functions[index - 1].line if start and index else "<module>"


def _values(line: _Line, document: _Document) -> dict[str, float]:
    shares = {
        "self_python": line.n_cpu_percent_python,
        "self_native": line.n_cpu_percent_c,
        "self_system": line.n_sys_percent,
    }
    values = {key: share / 100 * document.elapsed_time_sec for key, share in shares.items()}
    values = {"self": sum(values.values()), **values}
    if document.memory and line.n_malloc_mb is not None:
        values["self_memory"] = line.n_malloc_mb * _MB
    return values


def read(stream: Stream) -> list[Profile]:
    if stream.head.lstrip().startswith(b"<"):
        _, text = leading_json(script_after(stream, "const profile", "Scalene page"), "Scalene page")
        stream = Stream(iter([text.encode()]))
    document = decode_document(stream, _Document, "Scalene profile")
    frames, rows = [], []
    for path, file in document.files.items():
        functions = sorted(file.functions, key=lambda function: function.lineno)
        for line in file.lines:
            if any((values := _values(line, document)).values()):
                frames.append(
                    Frame(_function(line, functions), path, line.lineno, detail=" ".join(line.line.split()))
                )
                rows.append(values)
    if not rows:
        raise ProfileError("the Scalene profile has no line with a cost; the program may have been too short")
    meta: Meta = {"running_lines": True, "duration": document.elapsed_time_sec}
    meta["self_total"] = max(document.elapsed_time_sec, sum(row["self"] for row in rows))
    meta["note"] = "a line's time includes the libraries that it called"
    if document.memory:
        meta["names"] = {"self_memory": "allocated memory"}
    if document.program:
        meta["program"] = document.program
    on_gpu = sum(line.n_gpu_percent > 0 for file in document.files.values() for line in file.lines)
    warnings = (
        [f"The GPU's utilization, given for {on_gpu:,} lines, is not a cost and is not shown."] if on_gpu else []
    )
    return [Profile("scalene", Table(frames, columns_from(rows)), meta=meta, warnings=warnings)]
