"""Streams the events of a Chrome trace, a batch at a time, whatever the file's layout."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from ... import limits, unreadable
from ...errors import ProfileError
from ...sources.stream import Stream

NO_SHAPES = msgspec.Raw(b"")


class Args(msgspec.Struct, gc=False, frozen=True):
    correlation: int = -1
    external_id: int = msgspec.field(default=-1, name="External id")
    old_external_id: int = msgspec.field(default=-1, name="external id")
    shapes: msgspec.Raw = msgspec.field(default=NO_SHAPES, name="Input Dims")
    old_shapes: msgspec.Raw = msgspec.field(default=NO_SHAPES, name="Input dims")
    size: float = msgspec.field(default=0.0, name="Bytes")
    device_type: int = msgspec.field(default=0, name="Device Type")
    name: Any = None


class Event(msgspec.Struct, gc=False):
    ph: str = ""
    cat: str = ""
    name: str | int = ""
    pid: int | str = 0
    tid: int | str = 0
    ts: float = math.nan
    dur: float = math.nan
    id: int | str = -1
    args: Args = Args()


_decode_batch = msgspec.json.Decoder(list[Event]).decode
_decode_leniently = json.JSONDecoder(strict=False).raw_decode
_UNDECODABLE = (msgspec.DecodeError, ValueError, RecursionError)  # In msgspec 0.19 the first is no ValueError.
_EVENTS = re.compile(rb'"traceEvents"\s{0,99}:\s{0,99}\[')
_BETWEEN_EVENTS = re.compile(rb"\}\s*,\s*\{")
_SEPARATOR = re.compile(r"[\s,]*")
_NEXT_EVENT = re.compile(r'\}\s{0,99},\s{0,99}(?=\{\s{0,99}"(?:ph|name|pid|cat|args|ts)")')
_RANK = re.compile(rb'"distributedInfo"\s*:\s*\{[^{}\[]{0,500}?"rank"\s*:\s*(\d{1,9})')
_BATCH = 256 * 1024  # Small enough for the decoded events to stay in the processor's cache.
_LARGEST_EVENT = 4 * limits.MIB


def rank_in(head: bytes) -> int | None:
    found = _RANK.search(head)
    return int(found[1]) if found else None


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
    raise ProfileError(unreadable.nothing_found(stream.head))


def next_event_start(data: bytes) -> int | None:
    """Where an event seems to start. Only decoding everything before it can make that certain."""
    found = re.search(_NEXT_EVENT.pattern.encode(), data)
    return found.end() if found else None


class EventDecoder:
    """Takes the bytes of the array of events, from an event's start on, in pieces of any size."""

    def __init__(self) -> None:
        self.pending = b""  # the start of an event that is not yet whole
        self.is_closed = False
        self.damaged = 0
        self.is_lenient = False

    def feed(self, data: bytes) -> Iterator[list[Event]]:
        for start in range(0, len(data), _BATCH):
            if self.is_closed:
                return
            self.pending += data[start : start + _BATCH]
            events, used = self._decode(self.pending)
            self.pending = self.pending[used:]
            yield events

    def flush(self, is_last: bool) -> list[Event]:
        if self.is_closed:
            return []
        events, used = self._one_by_one(self.pending, is_last)
        self.pending = self.pending[used:]
        return events

    def _decode(self, data: bytes) -> tuple[list[Event], int]:
        """Decode up to the last gap between events. A gap inside a string or a list makes this fail."""
        close, tries = len(data), 0
        while tries < 3 and (close := data.rfind(b"}", 0, close)) >= 0:
            if gap := _BETWEEN_EVENTS.match(data, close):
                try:
                    return _decode_batch(b"".join((b"[", memoryview(data)[: close + 1], b"]"))), gap.end() - 1
                except _UNDECODABLE:
                    tries += 1
        return self._one_by_one(data, is_last=False)

    def _one_by_one(self, data: bytes, is_last: bool) -> tuple[list[Event], int]:
        """The slow path, for the array's end, NaN, raw control characters and damage."""
        text = codecs.decode(data, "utf-8", "surrogateescape")
        events, position = [], 0
        while (position := _skip_separator(text, position)) < len(text):
            if text[position] == "]":
                self.is_closed = True
                break
            try:
                fields, end = _decode_leniently(text, position)
            except (ValueError, RecursionError):
                resume = _NEXT_EVENT.search(text, position)
                if not resume or not (is_last or len(text) - position > _BATCH):
                    limits.check(len(text) - position, _LARGEST_EVENT, "bytes in one trace event")
                    break
                self.damaged += 1
                position = resume.end()
                continue
            if event := self._event(text[position:end].encode(errors="surrogateescape"), fields):
                events.append(event)
            position = end
        return events, len(text[:position].encode(errors="surrogateescape"))

    def _event(self, data: bytes, fields: Any) -> Event | None:
        try:
            return _decode_batch(b"[%b]" % data)[0]
        except msgspec.ValidationError:
            pass
        except _UNDECODABLE:
            self.is_lenient = True
        if not isinstance(fields, dict):
            self.damaged += 1
            return None
        args = fields.pop("args", None)
        known = _fitting(fields, Event)
        return Event(**known, args=Args(**_fitting(args, Args)) if isinstance(args, dict) else Args())


def _skip_separator(text: str, position: int) -> int:
    found = _SEPARATOR.match(text, position)
    return found.end() if found else position


_FIELDS = {shape: msgspec.structs.fields(shape) for shape in (Event, Args)}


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
