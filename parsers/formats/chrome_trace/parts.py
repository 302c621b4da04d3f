"""Reads a trace's events into columns. Other processes can decode parts of a large one, however it arrives.

A part starts where an event seems to. It is used only if the part before it ends exactly there, so a wrong
guess costs time and nothing else.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from ....model import limits
from ....model.errors import ProfileError
from ...streams.json_end import JsonEnd
from ...streams.stream import Stream
from .columns import TraceColumns
from .decoding import EventDecoder, after_opening_bracket, is_bare_array, next_event_start

PART_BYTES = 3 * limits.MIB  # at least. Each part numbers its names anew, so smaller ones cost more.
_PARTS_READ_ALONE = 2  # Most traces end before another process would be of use.
_EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[')
_KINETO_START = re.compile(rb'\{\s*"schemaVersion"')
_Part = list[bytes]


def read_columns(stream: Stream) -> tuple[TraceColumns, EventDecoder]:
    columns, decoder = TraceColumns(stream.keeps_events), EventDecoder(stream.keeps_events)
    unread: deque[_Part] = deque()
    parts = _parts(after_opening_bracket(stream)[1], unread)
    results: Iterator[tuple[TraceColumns, EventDecoder] | None]
    results = (None for _ in islice(parts, _PARTS_READ_ALONE if stream.spread else None))
    if stream.spread:
        results = chain(results, stream.spread(partial(_read_apart, stream.keeps_events), parts))
    for result in results:
        part = unread.popleft()
        if result and not decoder.pending:
            columns.absorb(result[0])
            decoder.absorb(result[1])
        else:
            _feed(part, columns, decoder)
        if decoder.is_closed:
            break
    columns.add(decoder.flush(is_last=True))
    if decoder.is_closed:
        decoder.pending = _tail(stream, b"".join([decoder.pending, *chain(*unread)]))
    elif rest := b"".join(chain(*unread)):  # This trace was cut off, and another was joined to it.
        stream.put_back(rest if rest.startswith(b"{") else b"{" + rest)
    return columns, decoder


def _parts(chunks: Iterator[bytes], unread: deque[_Part]) -> Iterator[_Part]:
    """Whatever is taken from `chunks` is added to `unread`, even the start of a part that is still to come."""
    part: _Part = []
    unread.append(part)
    for chunk in chunks:
        # The next trace's events must never pass for this one's. `in` takes half the pattern's time.
        if b'"traceEvents"' in chunk and (key := _EVENTS_KEY.search(chunk)):
            cut = (_KINETO_START.search(chunk, 0, key.start()) or key).start()
            part.append(chunk[:cut])
            unread.append([chunk[cut:]])
            break
        if sum(map(len, part)) < PART_BYTES:
            part.append(chunk)
            continue
        cut = next_event_start(chunk) or 0
        part.append(chunk[:cut])
        whole, part = part, [chunk[cut:]]
        unread.append(part)
        yield whole
    yield part


def _feed(part: _Part, columns: TraceColumns, decoder: EventDecoder) -> None:
    for chunk in part:
        for events in decoder.feed(chunk):
            columns.add(events)
            events.clear()  # The next batch takes their memory while it is still in the cache.
    columns.add(decoder.flush(is_last=False))


def _read_apart(keeps_events: bool, part: _Part) -> tuple[TraceColumns, EventDecoder] | None:
    columns, decoder = TraceColumns(keeps_events), EventDecoder(keeps_events)
    try:
        _feed(part, columns, decoder)
    except ProfileError:  # The part may have started inside an event.
        return None
    return columns, decoder


def _tail(stream: Stream, from_closing_bracket: bytes) -> bytes:
    """The first of the keys that follow the events. The stream goes on with whatever was joined to the trace."""
    end = JsonEnd(depth=1 if is_bare_array(stream.head) else 2)
    stream.put_back(from_closing_bracket)
    tail, size = b"", 0
    for chunk in stream.until(end):
        tail, size = tail + chunk[: limits.MIB - len(tail)], size + len(chunk)
    if end.depth:
        stream.warnings.append(f"The trace's end is cut off or damaged. Bytes after its events: {size - 1:,}.")
    return tail
