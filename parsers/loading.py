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
from .registry import FILE_FORMATS, FORMATS, TEXT_FORMATS
from .sources.stream import CHUNK, PlainFile, Stream, open_stream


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
    if forced in FILE_FORMATS:
        return FILE_FORMATS[forced].read(stream)
    if advice := unreadable.other_tool(stream.head):
        raise ProfileError(advice)
    if forced is None:
        for candidate in FILE_FORMATS.values():
            if candidate.detect(stream.head):
                return candidate.read(stream)
    if unreadable.is_binary(stream.head):
        raise ProfileError(unreadable.nothing_found(stream.head))

    from .text.containers import is_json_document, text_blocks
    from .text.scan import Scanner

    if forced is None and is_json_document(stream.head) and len(stream.head) >= CHUNK:
        # A trace can hold any amount of metadata before its events.
        return FILE_FORMATS["chrome-trace"].read(stream)
    scanner = Scanner(text_blocks(stream), [forced] if forced else list(TEXT_FORMATS))
    profiles = [found.profile for found in scanner.reports()]
    if not profiles:
        raise ProfileError(scanner.near_miss or unreadable.nothing_found(stream.head, forced))
    return profiles


def _check_numbers(profile: Profile) -> None:
    for part in (profile.rows, profile.tree, profile.edges):
        for column in part.values.values() if part is not None else ():
            if (np.abs(column) > 1e60).any():
                raise ProfileError("the file is damaged: it holds numbers too large to be measurements")
