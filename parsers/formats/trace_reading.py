"""Reads a trace's events into columns. Helper processes can read the later parts of a large file.

A part starts where an event seems to. It is used only if the part before it ends exactly there, so a wrong
guess, like a helper that fails, costs time and nothing else.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import pairwise

import numpy as np

from .. import limits
from ..stream import CHUNK, PlainFile, Stream
from .trace_events import TraceColumns
from .trace_json import EventDecoder, after_opening_bracket, next_event_start

SMALLEST_PART = 40 * limits.MIB
HEAD_START = 25 * limits.MIB  # about what is read while a helper starts up


def read_columns(stream: Stream) -> tuple[TraceColumns, EventDecoder]:
    columns, decoder = TraceColumns(), EventDecoder()
    start, chunks = after_opening_bracket(stream)
    file = stream.file
    if file is None or len(bounds := _bounds(file, start)) < 3:
        _feed(chunks, columns, decoder)
    else:
        _read_in_parts(file, bounds, columns, decoder)
    columns.add(decoder.flush(is_last=True))
    return columns, decoder


def _feed(chunks: Iterable[bytes], columns: TraceColumns, decoder: EventDecoder) -> None:
    for chunk in chunks:  # To the end, where a packed file has its checksum.
        for events in decoder.feed(chunk):
            columns.add(events)


def _bounds(file: PlainFile, start: int) -> list[int]:
    size = os.path.getsize(file.path)
    shared = size - start - HEAD_START
    count = min(file.processes, shared // SMALLEST_PART)
    bounds = [start]
    for part in range(1, count):
        near = start + HEAD_START + shared * part // count
        offset = next_event_start(b"".join(_between(file.path, near, near + CHUNK)))
        if offset is not None and near + offset > bounds[-1]:
            bounds.append(near + offset)
    return [*bounds, size]


def _between(path: str, start: int, stop: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as handle:
        handle.seek(start)
        while start < stop and (chunk := handle.read(min(CHUNK, stop - start))):
            start += len(chunk)
            yield chunk


def _read_in_parts(file: PlainFile, bounds: list[int], columns: TraceColumns, decoder: EventDecoder) -> None:
    def own_part(start: int, stop: int) -> Iterator[bytes]:
        done = 0
        for chunk in _between(file.path, start, stop):
            done += len(chunk)
            if file.progress:  # The helpers go at about the same pace.
                file.progress(done * bounds[-1] // (stop - start))
            yield chunk

    parts = list(pairwise(bounds))
    with ExitStack() as stack:
        helpers = [None, *(_start_helper(stack, file.path, *part) for part in parts[1:])]
        for part, helper in zip(parts, helpers, strict=True):
            if decoder.is_closed:
                return
            if helper and not decoder.pending and (result := _result(helper)):
                columns.absorb(result[0])
                decoder.pending, decoder.is_closed = result[1].pending, result[1].is_closed
                decoder.damaged += result[1].damaged
                decoder.is_lenient |= result[1].is_lenient
            else:
                _feed(own_part(*part), columns, decoder)
                columns.add(decoder.flush(is_last=False))


def _start_helper(stack: ExitStack, path: str, start: int, stop: int) -> "subprocess.Popen[bytes] | None":
    # The working folder is taken off the path: it may hold anyone's numpy.py.
    code = f"import sys; sys.path[:] = {[p for p in sys.path if p]!r}; from {__name__} import serve; serve()"
    try:
        helper = subprocess.Popen(
            [sys.executable, "-c", code, path, str(start), str(stop)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
    stack.enter_context(helper)
    stack.callback(helper.kill)
    return helper


def _result(helper: "subprocess.Popen[bytes]") -> tuple[TraceColumns, EventDecoder] | None:
    """This is our own helper's message, as in a process pool. No input is ever unpickled."""
    assert helper.stdout
    with suppress(EOFError, pickle.UnpicklingError):
        columns, decoder = pickle.load(helper.stdout)
        return columns, decoder
    return None


def serve() -> None:
    """A helper's whole life. Its standard input closes when its parent is gone."""

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    columns, decoder = TraceColumns(), EventDecoder()
    with np.errstate(all="ignore"):
        _feed(_between(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])), columns, decoder)
        columns.add(decoder.flush(is_last=False))
    pickle.dump((columns, decoder), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
    sys.stdout.buffer.flush()
