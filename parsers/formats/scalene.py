"""Scalene's JSON, and the HTML page that holds it. A line's time includes the library code that it called."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from ...model.errors import ProfileError
from ...model.frames import Frame
from ...model.meta import Meta
from ...model.profile import Profile, Table, columns_from
from ..streams.documents import decode_document
from ..streams.pages import leading_json, script_after
from ..streams.stream import Stream
from ..text.filler import with_few_objects

_MB = 1 << 20
_DEFINITION = re.compile(r"\s*(?:async +)?def +(\w+)")
_MOST_NAMESAKES = 100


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


def _source(line: _Line) -> str:
    """Scalene escapes these for its page, in the JSON file too."""
    return line.line.replace("\\u003c", "<").replace("\\u003e", ">").replace("\\u0026", "&")


def _owners(file: _File) -> Iterator[tuple[_Line, str]]:
    """Each line, and the name of its function.

    Scalene lists the functions that have a cost, but keeps one first line for each name over all files. So the
    source has the last word, and the list only adds a class's name, or stands in where lines are left out.
    """
    listed = sorted(file.functions, key=lambda function: function.lineno)
    defined = {line.lineno: found[1] for line in file.lines if (found := _DEFINITION.match(line.line))}
    spellings = defaultdict(list)
    for function in listed:
        spellings[function.line.rpartition(".")[2]].append(function)
    counts = Counter(defined.values())
    for start, name in defined.items():
        # A decorated function is listed at its first decorator.
        own = [
            each for each in spellings[name][:_MOST_NAMESAKES] if counts[name] == 1 or 0 <= start - each.lineno < 5
        ]
        defined[start] = own[-1].line if own else name
    for line, start in zip(file.lines, _starts(file.lines), strict=True):
        index = bisect.bisect_right(listed, start, key=lambda function: function.lineno)
        yield line, defined.get(start) or (listed[index - 1].line if start and index else "<module>")


def _starts(lines: list[_Line]) -> Iterator[int]:
    """The first line of each line's function, or 0. Before version 2, only the indentation tells."""
    around: list[tuple[int, int]] = []  # the indentation and the line of each open definition
    is_whole = all(line.lineno == number for number, line in enumerate(lines, 1))
    for line in lines:
        code = line.line.lstrip()
        indentation = len(line.line) - len(code)
        while around and code[:1] not in ("", "#", ")") and around[-1][0] >= indentation:
            around.pop()
        if is_definition := bool(_DEFINITION.match(code)):
            around.append((indentation, line.lineno))
        if line.start_function_line is not None:
            yield line.start_function_line
        elif is_whole:
            yield around[-1][1] if around else 0
        else:
            yield line.lineno if indentation or is_definition else 0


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
    document = decode_document(with_few_objects(stream), _Document, "Scalene profile")
    frames, rows = [], []
    for path, file in document.files.items():
        for line, function in _owners(file):
            if any((values := _values(line, document)).values()):
                frames.append(Frame(function, path, line.lineno, detail=" ".join(_source(line).split())))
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
