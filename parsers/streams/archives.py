"""The files inside a tar or zip archive, as chunks of bytes. Nothing is written, and no link is followed."""

import copy
import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from ...model import limits
from ...model.errors import ProfileError
from .intake import Intake
from .stream import CHUNK, Stream

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, OverflowError)
_ZIP_METHODS_WITH_MAGIC = (zipfile.ZIP_BZIP2, 93, 95)  # The numbers are zstd and xz.
_ZIP_ENTRY = b"PK\x01\x02"
_ENCRYPTED = 0x1


class Member(NamedTuple):
    """Its chunks can be read only until the next member is asked for."""

    name: str
    chunks: Iterator[bytes]


class _Forward:
    """A stream as the file that tarfile wants. It can only move on."""

    def __init__(self, stream: Stream) -> None:
        self._chunks, self._chunk = iter(stream), io.BytesIO()
        self._position = 0
        self.last_read = b""

    def tell(self) -> int:
        return self._position

    def pieces(self, size: int) -> Iterator[bytes]:
        stop = self._position + size
        while self._position < stop:
            if piece := self._chunk.read(min(stop - self._position, CHUNK)):
                self._position += len(piece)
                yield piece
            elif chunk := next(self._chunks, b""):
                self._chunk = io.BytesIO(chunk)
            else:
                return

    def read(self, size: int) -> bytes:
        limits.check(size, limits.MIB, "bytes in a tar header")
        self.last_read = b"".join(self.pieces(size))
        return self.last_read

    def seek(self, position: int) -> None:
        if position == self._position - 1 and self._chunk.tell():  # tarfile may look at a file's last byte.
            self._position -= 1
            self._chunk.seek(-1, os.SEEK_CUR)
        for _ in self.pieces(position - self._position):
            pass

    def unread(self) -> bytes:
        return self._chunk.read()


def tar_members(stream: Stream, intake: Intake) -> Iterator[Member]:
    file: Any = _Forward(stream)
    with suppress(tarfile.TarError, ValueError, LookupError, RecursionError, OverflowError):
        for info in tarfile.TarFile(fileobj=file, encoding="utf-8", errors="replace"):
            if info.issparse() or info.islnk():
                yield Member(info.name, _refused("it is stored as a sparse file or a hard link; unpack it first"))
            elif info.isreg():
                yield Member(info.name, file.pieces(info.size))
            else:
                intake.count_document()
    # tarfile ends in silence at a bad header, as it does at the proper end.
    if file.last_read == bytes(tarfile.BLOCKSIZE):
        stream.put_back(file.unread())
    else:
        stream.warnings.append("The tar archive is cut off or damaged; only its start was read.")


def _refused(cause: str) -> Iterator[bytes]:
    yield b""
    raise ProfileError(cause)


def zip_members(stream: Stream, file: BinaryIO | None, intake: Intake) -> Iterator[Member]:
    """A zip's list of files is at its end, so without a `file` to seek in, all of it is held in memory."""
    if not file:
        data = stream.whole()
        intake.check(more_documents=data.count(_ZIP_ENTRY))  # zipfile would make an object of each.
    try:
        archive = zipfile.ZipFile(file or io.BytesIO(data))
    except (*_ZIP_ERRORS, NotImplementedError) as error:
        raise ProfileError(f"the zip archive is cut off or damaged ({error})") from None
    intake.check(more_documents=len(archive.infolist()))
    infos = sorted(archive.infolist(), key=lambda info: info.header_offset)
    if infos and infos[0].header_offset > 0:
        stream.warnings.append(
            f"Bytes before the zip archive's first file were not read: {infos[0].header_offset:,}."
        )
    for info in infos:
        if not info.filename.endswith("/") and not stat.S_ISLNK(info.external_attr >> 16):
            yield Member(info.filename, intake.bounded(_unzipped(archive, info, file, intake)))
    if file:
        intake.reach(file.seek(0, os.SEEK_END))


def _unzipped(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, file: BinaryIO | None, intake: Intake
) -> Iterator[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise ProfileError("it is encrypted; unpack it with `unzip FILE`")
    if info.compress_type in _ZIP_METHODS_WITH_MAGIC:
        # zipfile unpacks these without a bound, or not at all. As stored bytes, they are unpacked like any file.
        info = copy.copy(info)
        info.compress_type, info.file_size = zipfile.ZIP_STORED, info.compress_size
        del info.CRC
    size = 4096 if info.compress_type == zipfile.ZIP_LZMA else CHUNK  # For LZMA, this counts packed bytes.
    try:
        member: Any = archive.open(info)
        while chunk := member.read1(size):
            if file:
                intake.reach(file.tell())
            yield chunk
    except NotImplementedError as error:
        raise ProfileError(f"{str(error).lower()}; unpack it with `unzip FILE`") from None
    except _ZIP_ERRORS as error:
        raise ProfileError(f"the zip data is damaged ({error})") from None
