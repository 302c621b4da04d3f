"""pprof's protobuf. The few messages needed are decoded here, which spares users a protobuf runtime."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from ..errors import ProfileError
from ..model.frames import Frame
from ..model.meta import Meta
from ..model.profile import Profile, tree_profile
from ..model.stacks import StackBuilder
from ..model.units import SECONDS_IN
from ..streams.stream import Stream

# Fields of the Profile message.
_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING, _DURATION, _DEFAULT_TYPE = 1, 2, 4, 5, 6, 10, 14
_MESSAGE_FIELDS = {1, 2, 3, 4, 5, 6, 11, 13}
_MOST_TYPES = 32


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    position = 0
    while position < len(data):
        tag, position = _varint(data, position)
        if tag & 7 not in (0, 1, 2, 5) or tag < 8:
            raise ValueError
        value, position = _varint(data, position) if tag & 7 in (0, 2) else (8 if tag & 7 == 1 else 4, position)
        if tag & 7 == 0:
            yield tag >> 3, value
            continue
        if position + value > len(data):
            raise IndexError
        yield tag >> 3, data[position : position + value]
        position += value


def _message(data: Any) -> defaultdict[int, list[Any]]:
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    for number, value in _fields(data):
        fields[number].append(value)
    return fields


def _integers(values: list[Any]) -> Iterator[int]:
    """A repeated field, packed or not."""
    for value in values:
        position = 0
        if isinstance(value, int):
            yield value
        while isinstance(value, bytes) and position < len(value):
            number, position = _varint(value, position)
            yield number


def _last(message: defaultdict[int, list[Any]], field: int) -> int:
    return int(message[field][-1]) if message[field] else 0


def detect(head: bytes) -> bool:
    # Text can pass for protobuf, but a profile is full of small numbers.
    if sum(byte < 9 for byte in head[:256]) < 4:
        return False
    seen: list[tuple[int, int | bytes]] = []
    try:
        with suppress(IndexError):
            seen.extend(islice(_fields(head), 40))
    except ValueError:
        return False
    is_known = (n <= 15 and (n == 13 or isinstance(value, bytes) == (n in _MESSAGE_FIELDS)) for n, value in seen)
    return len(seen) >= 3 and all(is_known)


def _keys(types: list[tuple[str, str]], default: int) -> list[str]:
    """`self` is the time, or else the samples. Every other type is a metric under its own name."""
    keys = ["self_" + re.sub(r"\W", "_", name) for name, _ in types]
    timed = [index for index, (_, unit) in enumerate(types) if unit in SECONDS_IN]
    if timed:
        keys[default if default in timed else timed[-1]] = "self"
    elif types[default][1] == "bytes":
        keys[default] = "self_memory"
    else:
        keys[default] = "self"
    return [key if keys.index(key) == index else f"{key}_{index}" for index, key in enumerate(keys)]


def read(stream: Stream) -> list[Profile]:
    try:
        return [_profile(_message(stream.whole()))]
    except (LookupError, ValueError, TypeError):
        raise ProfileError("the pprof profile is cut off or damaged") from None


def _profile(profile: defaultdict[int, list[Any]]) -> Profile:
    strings = [str(text, errors="replace") for text in profile[_STRING]]
    types = [(strings[_last(m, 1)], strings[_last(m, 2)]) for m in map(_message, profile[_SAMPLE_TYPE])]
    if not 0 < len(types) <= _MOST_TYPES:
        raise ValueError
    names, wanted = [name for name, _ in types], strings[_last(profile, _DEFAULT_TYPE)]
    default = names.index(wanted) if wanted in names else len(types) - 1
    keys = _keys(types, default)
    builder = StackBuilder(keys)
    functions = {_last(m, 1): m for m in map(_message, profile[_FUNCTION])}
    inlined: dict[int, list[int]] = {}  # for each location, its frames from the outermost in
    for location in map(_message, profile[_LOCATION]):
        frames = []
        for line in map(_message, reversed(location[4])):
            function = functions[_last(line, 1)]
            name, file = strings[_last(function, 2) or _last(function, 3)], strings[_last(function, 4)]
            frames.append(Frame(name, file or None, _last(line, 2) or None))
        inlined[_last(location, 1)] = [builder.frames[f] for f in frames or [Frame(hex(_last(location, 3)))]]
    scales = [SECONDS_IN.get(unit, 1.0) for _, unit in types]
    for sample in map(_message, profile[_SAMPLE]):
        stack = chain.from_iterable(inlined[number] for number in reversed(list(_integers(sample[1]))))
        signed = (value - (1 << 64) if value >> 63 else value for value in _integers(sample[2]))
        builder.add(stack, *(value * scale for value, scale in zip(signed, scales, strict=True)))
    units = {
        key: "seconds" if unit in SECONDS_IN else name if unit == "count" else unit
        for key, (name, unit) in zip(keys, types, strict=True)
    }
    meta: Meta = {"units": units, "names": dict(zip(keys, names, strict=True)), "running_lines": True}
    if profile[_DURATION]:
        meta["duration"] = _last(profile, _DURATION) / 1e9
    return tree_profile("pprof", builder.build(), meta)
