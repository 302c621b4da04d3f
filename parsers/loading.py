"""Find the format of some input, and read it."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np

from . import unreadable
from .errors import ProfileError
from .model.profile import Profile
from .registry import BY_NAME, FORMATS, REGISTRY, Format, Signature, printed_formats
from .streams.stream import CHUNK, PlainFile, Stream, open_stream

_OVERLAP = 4096


def load(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    input_format: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Profile]:
    """Read every report in a file (by its path), in bytes, or in a binary stream.

    The format is found from the content, unless `input_format` names one of `FORMATS`. `progress` is
    called with the number of bytes read so far; what it raises ends the load. Raises `ProfileError`
    where nothing can be read.
    """
    return load_with_helpers(source, input_format, progress, processes=1)


def load_with_helpers(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    input_format: str | None,
    progress: Callable[[int], None] | None,
    processes: int,
    keep_events: bool = False,
) -> list[Profile]:
    """`load`, which may start processes for a large trace. A library call should not do that unasked."""
    if input_format is not None and input_format not in FORMATS:
        raise ValueError(f"unknown format {input_format!r}; choose from {', '.join(FORMATS)}")
    path = os.fspath(source) if isinstance(source, (str, os.PathLike)) else None
    try:
        with ExitStack() as stack:
            if isinstance(source, (str, os.PathLike)):
                if os.path.isdir(source):
                    raise ProfileError(unreadable.folder(os.fspath(source)))
                source = stack.enter_context(open(source, "rb", buffering=0))
            elif isinstance(source, bytes):
                source = io.BytesIO(source)
            file = PlainFile(path, processes, progress) if path and os.path.isfile(path) else None
            stream = open_stream(_chunks(source, progress), file)
            stream.keeps_events = keep_events
            # Absurd numbers overflow; _check_numbers then refuses them.
            with np.errstate(all="ignore"):
                profiles = _read(stream, input_format)
            for profile in profiles:
                _check_numbers(profile)
                profile.warnings.extend(stream.warnings)
            return profiles
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
    except ProfileError as error:
        cause = str(error)
    raise ProfileError(f"{path}: {cause}" if path else cause)


def _chunks(file: BinaryIO, progress: Callable[[int], None] | None) -> Iterator[bytes]:
    done = 0
    while chunk := file.read(CHUNK):
        done += len(chunk)
        if progress:
            progress(done)
        yield chunk


def _read(stream: Stream, forced: str | None) -> list[Profile]:
    if len(stream.head) < CHUNK and not stream.head.strip():
        raise ProfileError("the file is empty")
    format = BY_NAME[forced] if forced else _detect(stream)
    if format and not format.is_printed:
        return format.read(stream)
    near_miss = None
    if not unreadable.is_binary(stream.head):
        from .text.containers import text_blocks
        from .text.scan import Scanner

        scanner = Scanner(text_blocks(stream), printed_formats(forced))
        if profiles := [found.profile for found in scanner.reports()]:
            return profiles
        near_miss = scanner.near_miss
    raise ProfileError(
        unreadable.other_tool(stream.head) or near_miss or unreadable.nothing_found(stream.head, forced)
    )


def _detect(stream: Stream) -> Format | None:
    """The format that fills this stream. None leaves it to be scanned for printed reports."""
    head = stream.head
    if found := next((format for format in REGISTRY if format.sniff(head)), None):
        return found
    possible = [each for each in REGISTRY if isinstance(each.sniff, Signature) and each.sniff.may_come(head)]
    if not possible or len(head) < CHUNK:
        return None

    from .text.containers import holds_text

    if holds_text(head):
        return None
    # A document can hold any amount of data before the key that tells its format.
    before = head
    for chunk in stream.look_ahead():
        before = before[-_OVERLAP:] + chunk
        sample = head[:_OVERLAP] + before
        if found := next((format for format in possible if format.sniff(sample)), None):
            return found
    return None


def _check_numbers(profile: Profile) -> None:
    for part in (profile.rows, profile.tree, profile.edges):
        for column in part.values.values() if part is not None else ():
            if (np.abs(column) > 1e60).any():
                raise ProfileError("the file is damaged: it holds numbers too large to be measurements")
