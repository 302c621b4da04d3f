"""Reads a trace's events into columns. Helper processes can read parts of a large file.

This process works from the front and the helpers from the back, so nobody waits for a slow core.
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

from ... import limits
from ...streams.stream import CHUNK, PlainFile, Stream
from .columns import TraceColumns
from .decoding import EventDecoder, after_opening_bracket, next_event_start

SMALLEST_PART = 8 * limits.MIB
BYTES_FOR_A_HELPER = 50 * limits.MIB  # Half of this is read while one starts up.
_MOST_PARTS = 400
_Delivered = dict[tuple[int, int], tuple[TraceColumns, EventDecoder]]


def read_columns(stream: Stream) -> tuple[TraceColumns, EventDecoder]:
    columns, decoder = TraceColumns(), EventDecoder()
    start, chunks = after_opening_bracket(stream)
    file = stream.file
    if file and (helpers := min(file.processes - 1, os.path.getsize(file.path) // BYTES_FOR_A_HELPER)):
        _read_in_parts(file, _bounds(file.path, start), helpers, columns, decoder)
    else:
        _feed(chunks, columns, decoder)
    columns.add(decoder.flush(is_last=True))
    return columns, decoder


def _feed(chunks: Iterable[bytes], columns: TraceColumns, decoder: EventDecoder) -> None:
    for chunk in chunks:  # To the end, where a packed file has its checksum.
        for events in decoder.feed(chunk):
            columns.add(events)


def _bounds(path: str, start: int) -> list[int]:
    size = os.path.getsize(path)
    step = max(SMALLEST_PART, size // _MOST_PARTS)
    bounds = [start]
    for near in range(start + step, size, step):
        offset = next_event_start(b"".join(_between(path, near, near + 65536)))
        if offset is not None and near + offset > bounds[-1]:
            bounds.append(near + offset)
    return [*bounds, size]


def _between(path: str, start: int, stop: int) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as handle:
        handle.seek(start)
        while start < stop and (chunk := handle.read(min(CHUNK, stop - start))):
            start += len(chunk)
            yield chunk


def _read_in_parts(
    file: PlainFile, bounds: list[int], helpers: int, columns: TraceColumns, decoder: EventDecoder
) -> None:
    parts = list(pairwise(bounds))
    delivered: _Delivered = {}
    with ExitStack() as stack:
        for number in range(helpers):
            _start_helper(stack, file.path, parts[:0:-1][number::helpers], delivered)
        for start, stop in parts:
            if decoder.is_closed:
                return
            if not decoder.pending and (result := delivered.pop((start, stop), None)):
                columns.absorb(result[0])
                decoder.pending, decoder.is_closed = result[1].pending, result[1].is_closed
                decoder.damaged += result[1].damaged
                decoder.is_lenient |= result[1].is_lenient
            else:
                _read_part(file.path, start, stop, columns, decoder)
            if file.progress:
                file.progress(stop + sum(last - first for first, last in list(delivered) if first >= stop))


def _read_part(path: str, start: int, stop: int, columns: TraceColumns, decoder: EventDecoder) -> None:
    _feed(_between(path, start, stop), columns, decoder)
    columns.add(decoder.flush(is_last=False))


def _start_helper(stack: ExitStack, path: str, parts: list[tuple[int, int]], delivered: _Delivered) -> None:
    # The working folder is taken off the path: it may hold anyone's numpy.py.
    code = f"import sys; sys.path[:] = {[p for p in sys.path if p]!r}; from {__name__} import serve; serve()"
    try:
        helper = subprocess.Popen(
            [sys.executable, "-c", code, path, *(f"{start}:{stop}" for start, stop in parts)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return

    def collect() -> None:
        """These are our own helper's messages, as in a process pool. No input is ever unpickled."""
        assert helper.stdout
        with suppress(EOFError, pickle.UnpicklingError):
            for part in parts:
                delivered[part] = pickle.load(helper.stdout)

    if sys.platform == "linux":  # With room for a whole message, the helper need not wait for this process.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(helper.stdout or -1, fcntl.F_SETPIPE_SZ, limits.MIB)
    collector = threading.Thread(target=collect, daemon=True)
    collector.start()
    stack.enter_context(helper)
    stack.callback(collector.join)
    stack.callback(helper.kill)


def serve() -> None:
    """A helper's whole life. Its standard input closes when its parent is gone."""

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    for part in sys.argv[2:]:
        start, stop = map(int, part.split(":"))
        columns, decoder = TraceColumns(), EventDecoder()
        with np.errstate(all="ignore"):
            _read_part(sys.argv[1], start, stop, columns, decoder)
        pickle.dump((columns, decoder), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
