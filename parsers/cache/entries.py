"""The bytes of one entry: a line with its key, a line of JSON, the arrays, and a checksum of all that.

The arrays are read and not mapped. Each byte must be checked before it is used in any case, and a mapped file that
another machine removes from a shared home folder would end the process.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ...model import cancelling
from ..streams.packing import zlib_library
from .encoding import Decoder, Encoder, number_type

_CHECKSUM_BYTES = 4
_AT_ONCE = 1 << 20  # Bytes that were just copied are still in the processor's cache for the checksum.


class EncodedEntry:
    """Raises TypeError for a value that cannot be stored."""

    def __init__(self, key: bytes, value: object, table: Mapping[str, type]) -> None:
        encoder = Encoder(table)
        encoded, self._arrays = encoder.encode(value), encoder.arrays
        shapes = [(array.dtype.str, array.shape) for array in self._arrays]
        self._lines = key + json.dumps([shapes, encoded], separators=(",", ":")).encode() + b"\n"
        self.size = len(self._lines) + sum(array.nbytes for array in self._arrays) + _CHECKSUM_BYTES

    def write(self, file: BinaryIO) -> None:
        crc32 = zlib_library().crc32
        file.write(self._lines)
        checksum = crc32(self._lines)
        for array in self._arrays:
            for piece in _pieces(np.ascontiguousarray(array)):
                file.write(piece)
                checksum = crc32(piece, checksum)
        file.write(checksum.to_bytes(_CHECKSUM_BYTES, "little"))


def read_entry(file: BinaryIO, key: bytes, table: Mapping[str, type]) -> Any:
    """What follows the key. Nothing is built from an entry until its checksum has been found right."""
    crc32, line = zlib_library().crc32, file.readline()
    shapes, encoded = json.loads(line)
    size = sum(number_type(kind).itemsize * math.prod(shape) for kind, shape in shapes)
    if file.tell() + size + _CHECKSUM_BYTES != os.fstat(file.fileno()).st_size:
        raise ValueError("the entry has the wrong size")
    arrays, checksum = [np.empty(shape, kind) for kind, shape in shapes], crc32(line, crc32(key))
    for array in arrays:
        for piece in _pieces(array):
            cancelling.check()
            file.readinto(piece)  # type: ignore[attr-defined]
            checksum = crc32(piece, checksum)
    if file.read() != checksum.to_bytes(_CHECKSUM_BYTES, "little"):
        raise ValueError("the entry has the wrong checksum")
    return Decoder(table, arrays).decode(encoded)


def _pieces(array: NDArray[Any]) -> Iterator[memoryview]:
    data = array.reshape(-1).view(np.uint8).data
    return (data[start : start + _AT_ONCE] for start in range(0, len(data), _AT_ONCE))
