"""Protobuf's wire format, decoded for many messages at once. This spares users a protobuf runtime.

Damaged data raises `ValueError` or `IndexError`.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....model import limits
from ....model.arrays import Ints, appended, ranges, stable_order

VARINT, SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10
_BATCH = 100_000  # fields
_MOST_FIELDS = 2 * limits.DEPTH  # in an inner message, which takes a round of array operations for each

Bytes = NDArray[np.uint8]


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 7 * _LONGEST_VARINT, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError


def each_field(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The tag of each field of one message, and where its value starts and stops."""
    position, size = 0, len(data)
    while position < size:
        tag, start = data[position], position + 1
        if tag >= 0x80:
            tag, start = _varint(data, position)
        kind = tag & 7
        if tag < 8 or tag >> 32:
            raise ValueError
        if kind == SIZED:
            length, start = (data[start], start + 1) if data[start] < 0x80 else _varint(data, start)
            position = start + length
        elif kind == VARINT:
            position = _varint(data, start)[1]
        elif kind in _FIXED_SIZES:
            position = start + _FIXED_SIZES[kind]
        else:
            raise ValueError
        if position > size:
            raise IndexError
        yield tag, start, position


def _varints_at(data: Bytes, position: Ints) -> tuple[NDArray[np.int64], Ints]:
    """The numbers that start at these places, and where they stop."""
    byte = data[position]
    value, stop = (byte & 0x7F).astype(np.int64), position + 1
    pending = np.flatnonzero(byte >= 0x80)
    for shift in range(7, 7 * _LONGEST_VARINT, 7):
        if not len(pending):
            break
        byte = data[stop[pending]]
        value[pending] |= (byte & 0x7F).astype(np.int64) << shift
        stop[pending] += 1
        pending = pending[byte >= 0x80]
    if len(pending):
        raise ValueError
    return value, stop


class Fields(NamedTuple):
    """The fields of `messages` messages, in order. A field's value is a stretch of `data`."""

    data: Bytes
    messages: int
    message: Ints
    number: Ints
    start: Ints
    stop: Ints

    def take(self, fields: Ints | slice) -> "Fields":
        return Fields(self.data, self.messages, *(column[fields] for column in self[2:]))

    def only(self, number: int) -> "Fields":
        return self.take(np.flatnonzero(self.number == number))

    def last(self, number: int) -> NDArray[np.int64]:
        """A plain field's number in each message, which is 0 where it is left out."""
        fields, values = self.only(number), np.zeros(self.messages, np.int64)
        values[fields.message] = _varints_at(self.data, fields.start)[0]
        return values

    def repeated(self, number: int) -> tuple[NDArray[np.int64], Ints]:
        """All numbers of a repeated field, packed or not, and how many each message has."""
        fields = self.only(number)
        sizes = fields.stop - fields.start
        packed = self.data[ranges(fields.start, fields.stop)[1]]
        if (self.data[fields.stop[sizes > 0] - 1] >= 0x80).any():
            raise ValueError
        starts = appended(0, np.flatnonzero(packed < 0x80) + 1)[:-1]
        counts = np.diff(np.searchsorted(starts, np.cumsum(sizes)), prepend=0)
        return _varints_at(packed, starts)[0], np.bincount(fields.message, counts, self.messages).astype(np.int64)

    def inner(self) -> "Fields":
        """The fields of the messages that these fields hold. Each round reads one field of every message."""
        message = np.flatnonzero(self.start < self.stop)
        position = self.start[message]
        rounds = [(message[:0],) * 4]
        while len(message):
            tag, start = _varints_at(self.data, position)
            kind = tag & 7
            if len(rounds) > _MOST_FIELDS or not np.isin(kind, (VARINT, SIZED, *_FIXED_SIZES)).all():
                raise ValueError
            stop = start + np.where(kind == 1, _FIXED_SIZES[1], _FIXED_SIZES[5])
            varying = np.flatnonzero((kind == VARINT) | (kind == SIZED))
            value, stop[varying] = _varints_at(self.data, start[varying])
            is_sized = kind[varying] == SIZED
            sized = varying[is_sized]
            start[sized] = stop[sized]
            stop[sized] += value[is_sized]
            end = self.stop[message]
            if (stop > end).any() or (stop < start).any():
                raise ValueError
            rounds.append((message, tag >> 3, start, stop))
            message, position = message[stop < end], stop[stop < end]
        fields = Fields(self.data, len(self.start), *map(np.concatenate, zip(*rounds, strict=True)))
        return fields.take(stable_order(fields.message))


def fields_of(data: bytes) -> Fields:
    """The fields of one message."""
    fields, batches = each_field(data), [np.zeros(0, np.int64)]
    while len(batch := np.fromiter(chain.from_iterable(islice(fields, _BATCH)), np.int64)):
        batches.append(batch)
        limits.check_density(sum(map(len, batches)) // 3, int(batch[-1]), limits.PROTOBUF_FIELDS, "fields")
    tag, start, stop = np.concatenate(batches).reshape(-1, 3).T
    return Fields(np.frombuffer(data, np.uint8), 1, np.zeros(len(tag), np.int32), tag >> 3, start, stop)
