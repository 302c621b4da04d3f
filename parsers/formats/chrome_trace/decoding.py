"""Streams the events of a Chrome trace, a batch at a time, whatever the file's layout."""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from ....model import limits
from ....model.errors import ProfileError
from ...streams.stream import Stream
from .repair import mended

ABSENT = msgspec.Raw(b"")
LONG_TIME = 1e13  # microseconds; from about here on, a float rounds the nanoseconds


class Args(msgspec.Struct, gc=False, frozen=True):
    correlation: int = -1
    correlation_id: int | str = -1
    external_id: int = msgspec.field(default=-1, name="External id")
    old_external_id: int = msgspec.field(default=-1, name="external id")
    shapes: msgspec.Raw = msgspec.field(default=ABSENT, name="Input Dims")
    old_shapes: msgspec.Raw = msgspec.field(default=ABSENT, name="Input dims")
    size: float = msgspec.field(default=0.0, name="Bytes")
    device_type: int = msgspec.field(default=0, name="Device Type")
    name: Any = None
    filename: Any = None
    line: Any = None


class DetailedArgs(Args, gc=False, frozen=True):
    """With what is read only when the events are kept."""

    types: msgspec.Raw = msgspec.field(default=ABSENT, name="Input type")
    concrete: msgspec.Raw = msgspec.field(default=ABSENT, name="Concrete Inputs")
    sequence: int = msgspec.field(default=-1, name="Sequence number")
    forward_thread: int = msgspec.field(default=0, name="Fwd thread id")
    copied: int | str = msgspec.field(default=-1, name="bytes")
    collective: str | None = msgspec.field(default=None, name="Collective name")
    group: str | int = msgspec.field(default="", name="Process Group Name")
    seq: int = msgspec.field(default=-1, name="Seq")
    step_num: int | str = -1
    grid: msgspec.Raw = ABSENT
    block: msgspec.Raw = ABSENT
    registers: msgspec.Raw = msgspec.field(default=ABSENT, name="registers per thread")
    shared_memory: msgspec.Raw = msgspec.field(default=ABSENT, name="shared memory")
    occupancy: msgspec.Raw = msgspec.field(default=ABSENT, name="est. achieved occupancy %")
    address: int = msgspec.field(default=-1, name="Addr")
    device_id: int = msgspec.field(default=0, name="Device Id")
    allocated: int = msgspec.field(default=-1, name="Total Allocated")
    reserved: int = msgspec.field(default=-1, name="Total Reserved")


class Event(msgspec.Struct, gc=False):
    ph: str = ""
    cat: str = ""
    name: str | int = ""
    pid: int | str = 0
    tid: int | str = 0
    ts: float = math.nan
    fraction: float = msgspec.field(default=0.0, name="ts fraction")  # See `_with_exact_times`.
    dur: float = math.nan
    id: int | str = -1
    args: Args = Args()


class DetailedEvent(Event, gc=False):
    args: DetailedArgs = DetailedArgs()


_DECODERS: dict[bool, Callable[[bytes], Any]] = {
    False: msgspec.json.Decoder(list[Event]).decode,
    True: msgspec.json.Decoder(list[DetailedEvent]).decode,
}
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_leniently = json.JSONDecoder(strict=False).raw_decode
_UNDECODABLE = (msgspec.DecodeError, ValueError, RecursionError)  # In msgspec 0.19 the first is no ValueError.
_EVENTS = re.compile(rb'"traceEvents"\s{0,99}:\s{0,99}\[')
_BETWEEN_EVENTS = re.compile(rb"\}\s*,\s*\{")
_SEPARATOR = re.compile(r"[\s,]*")
_NEXT_EVENT = re.compile(r'\}\s{0,99},\s{0,99}(?=\{\s{0,99}"(?:ph|name|pid|cat|args|ts)")')
_LAST_EVENT = re.compile(r'\}\s{0,99}\]\s{0,99}(?:\}?\s{0,99}\Z|,\s{0,99}"(?:traceName|displayTimeUnit)")')
_LONG_TIME = re.compile(rb'"ts"\s{0,9}:\s{0,9}(\d{14,16})\.\d+(?![\deE])')
_SAMPLED_BYTES = 8 * 1024
_BATCH = limits.MIB // 4
_SMALL_BATCH = 8 * 1024
_LARGEST_EVENT = 4 * limits.MIB


def distributed_info(head: bytes, key: bytes) -> int | None:
    """A key of the object itself, wherever it stands among the lists of process groups."""
    if not (opening := re.search(rb'"distributedInfo"\s*:\s*\{', head)):
        return None
    depth = 0
    for token in re.compile(rb'(\{)|(\})|"%b"\s*:\s*(\d{1,9})' % key).finditer(head, opening.end()):
        if token[3] and not depth:
            return int(token[3])
        if (depth := depth + bool(token[1]) - bool(token[2])) < 0:
            break
    return None


def base_time(head: bytes) -> int:
    """What Kineto took off every timestamp, in nanoseconds."""
    found = re.search(rb'"baseTimeNanoseconds"\s*:\s*(\d{1,19})', head)
    return int(found[1]) if found else 0


def is_bare_array(head: bytes) -> bool:
    return head.lstrip().startswith(b"[")


def after_opening_bracket(stream: Stream) -> tuple[int, Iterator[bytes]]:
    """Where the events begin, and the bytes from there on."""
    opening = re.compile(rb"\[") if is_bare_array(stream.head) else _EVENTS
    chunks, data, read = iter(stream), b"", 0
    for chunk in chunks:
        data, read = data[-300:] + chunk, read + len(chunk)
        if found := opening.search(data):
            return read - len(data) + found.end(), chain([data[found.end() :]], chunks)
    raise ProfileError("the trace has no list of events")


def next_event_start(data: bytes) -> int | None:
    """Where an event seems to start. Only decoding everything before it can make that certain."""
    found = re.search(_NEXT_EVENT.pattern.encode(), data)
    return found.end() if found else None


def _with_exact_times(data: bytes) -> bytes:
    """A float cannot hold the microseconds since 1970 with their fraction, so that gets a key of its own.

    One writer spells all its times alike, so other traces cost only a look at the two ends.
    """
    found = _LONG_TIME.search(data, 0, _SAMPLED_BYTES) or _LONG_TIME.search(data[-_SAMPLED_BYTES:])
    if not found:
        return data
    key = re.escape(found.string[found.start() : found.start(1)])
    return re.sub(rb"\.(?<=%b\d{%d}\.)(?=\d+[\s,}])" % (key, len(found[1])), b',"ts fraction":0.', data)


class EventDecoder:
    """Takes the bytes of the array of events, from an event's start on, in pieces of any size."""

    def __init__(self, is_detailed: bool = True) -> None:
        self._is_detailed = is_detailed
        self.pending = b""  # the start of an event that is not yet whole, or all from the closing bracket on
        self.is_closed = False
        self.damaged = 0
        self.is_lenient = False
        self._bytes = self._events = 0

    def absorb(self, later: "EventDecoder") -> None:
        """Go on from where the decoder of the next part stopped."""
        self.pending, self.is_closed = later.pending, later.is_closed
        self.damaged += later.damaged
        self.is_lenient |= later.is_lenient

    def _decode_batch(self, data: bytes) -> list[Event]:
        events: list[Event] = _DECODERS[self._is_detailed](_with_exact_times(data))
        return events

    def _decode_any_types(self, data: bytes) -> list[Event]:
        """Only the events that have a field of an unexpected type go the slow way."""
        try:
            return self._decode_batch(data)
        except msgspec.ValidationError:
            return [event for raw in _split(data) if (event := self._event(bytes(raw)))]

    def feed(self, data: bytes) -> Iterator[list[Event]]:
        for start in range(0, len(data), _BATCH):
            batch = data[start : start + _BATCH]
            self._bytes += len(batch)
            if (events := self._take_at_once(batch)) is None:
                events = self._take_in_pieces(batch)
            self._events += len(events)
            limits.check_density(self._events, self._bytes, limits.TRACE_EVENTS, "trace events")
            yield events

    def _take_in_pieces(self, data: bytes) -> list[Event]:
        """In small pieces, few events share the slow path with one that is not valid."""
        events, start = [], 0
        while start < len(data):
            # What is pending is looked at again with each piece, so pieces grow with it.
            piece = data[start : start + max(_SMALL_BATCH, len(self.pending))]
            start += len(piece)
            if (taken := self._take_at_once(piece)) is None:
                self.pending += piece
                taken = self.flush(is_last=False)
            events += taken
        return events

    def flush(self, is_last: bool) -> list[Event]:
        if self.is_closed:
            return []
        events, used = self._one_by_one(self.pending, is_last)
        self.pending = self.pending[used:]
        return events

    def _take_at_once(self, data: bytes) -> list[Event] | None:
        """Decode up to the last gap between events, or take nothing. A gap inside an event makes this fail."""
        if self.is_closed:
            self.pending += data
            return []
        close, tries = len(data), 0
        while tries < 3 and (close := data.rfind(b"}", 0, close)) >= 0:
            if gap := _BETWEEN_EVENTS.match(data, close):
                with suppress(*_UNDECODABLE):
                    whole = b"".join((b"[", self.pending, memoryview(data)[: close + 1], b"]"))
                    events = self._decode_any_types(whole)
                    self.pending = data[gap.end() - 1 :]
                    return events
                tries += 1
        return None

    def _one_by_one(self, data: bytes, is_last: bool) -> tuple[list[Event], int]:
        """The slow path, for the array's end, NaN, raw control characters and damage."""
        text = codecs.decode(data, "utf-8", "surrogateescape")
        events, position = [], 0
        while (position := _skip_separator(text, position)) < len(text):
            if text[position] == "]":
                self.is_closed = True
                break
            try:
                end = _decode_leniently(text, position)[1]
                spelling = text[position:end]
            except (ValueError, RecursionError):
                is_whole = is_last or len(text) - position > limits.MIB
                resume = _NEXT_EVENT.search(text, position)
                last = _LAST_EVENT.search(text, position, resume.start() if resume else len(text))
                ends = [gap.start() + 1 for gap in (last, resume) if gap and (is_last or gap.end() < len(text))]
                if found := _first_valid(text, position, ends, is_whole):
                    spelling, end = found
                    self.is_lenient = True
                elif resume and is_whole:
                    self._skip_damaged()
                    position = resume.end()
                    continue
                else:
                    limits.check(len(text) - position, _LARGEST_EVENT, "bytes in one trace event")
                    break
            if event := self._event(spelling.encode(errors="surrogateescape")):
                events.append(event)
            position = end
        return events, len(text[:position].encode(errors="surrogateescape"))

    def _skip_damaged(self) -> None:
        self.damaged += 1
        limits.check_density(self.damaged, self._bytes, limits.DAMAGED_EVENTS, "damaged trace events")

    def _event(self, data: bytes) -> Event | None:
        try:
            return self._decode_batch(b"[%b]" % data)[0]
        except msgspec.ValidationError:
            pass
        except _UNDECODABLE:
            self.is_lenient = True
        fields = _decode_leniently(_with_exact_times(data).decode(errors="surrogateescape"))[0]
        if not isinstance(fields, dict):
            self._skip_damaged()
            return None
        args = fields.pop("args", None)
        known = _fitting(fields, Event)
        shape = DetailedArgs if self._is_detailed else Args
        return Event(**known, args=shape(**_fitting(args if isinstance(args, dict) else {}, shape)))


def _first_valid(text: str, start: int, ends: list[int], is_whole: bool) -> tuple[str, int] | None:
    """The mended spelling and end of the event at `start`, which may have any of these ends."""
    for end in ends:
        for spelling in mended(text[start:end], is_whole):
            with suppress(ValueError, RecursionError):
                if _decode_leniently(spelling)[1] == len(spelling):
                    return spelling, end
    return None


def _skip_separator(text: str, position: int) -> int:
    found = _SEPARATOR.match(text, position)
    return found.end() if found else position


_FIELDS = {shape: msgspec.structs.fields(shape) for shape in (Event, Args, DetailedArgs)}


def _fitting(fields: dict[str, Any], shape: type[Event] | type[Args]) -> dict[str, Any]:
    """The fields that can be made to have their types. Some writers quote their numbers."""
    fitting: dict[str, Any] = {}
    for field in _FIELDS[shape]:
        if (value := fields.get(field.encode_name)) is None:
            continue
        try:
            if field.type is msgspec.Raw:
                fitting[field.name] = msgspec.Raw(json.dumps(value).encode())
            else:
                value = value.encode(errors="replace").decode() if isinstance(value, str) else value
                fitting[field.name] = msgspec.convert(value, field.type, strict=False)
        except (*_UNDECODABLE, OverflowError):
            continue
    return fitting
