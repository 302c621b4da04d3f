"""Reads an input's own bytes, and holds everything that is unpacked from them to the limits."""

from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from ...model import limits
from .stream import CHUNK


class Intake:
    """One for each input, however deeply it is packed, so that many small members cannot add up to a bomb."""

    def __init__(self, file: BinaryIO, progress: Callable[[int], None] | None) -> None:
        self._file, self._progress = file, progress
        self._packed = self._unpacked = self._documents = 0

    def chunks(self) -> Iterator[bytes]:
        while chunk := self._file.read(CHUNK):
            self.reach(self._packed + len(chunk))
            self.check()
            yield chunk

    def reach(self, offset: int) -> None:
        """The input has been read up to here."""
        self._packed = max(self._packed, offset)
        if self._progress:
            self._progress(self._packed)

    def bounded(self, unpacked: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in unpacked:
            self._unpacked += len(chunk)
            self.check()
            yield chunk

    def count_document(self) -> None:
        self._documents += 1
        self.check()

    def check(self, more_documents: int = 0) -> None:
        limits.check(self._documents + more_documents, limits.DOCUMENTS, "files joined or packed into one")
        limits.check(max(self._packed, self._unpacked), limits.UNPACKED_BYTES, "unpacked bytes")
        if self._unpacked > limits.PACKING_GRACE_BYTES:
            ratio = self._unpacked // self._packed
            limits.check(ratio, limits.PACKING_RATIO, "unpacked bytes for each packed byte")
