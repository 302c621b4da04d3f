"""Reads all that an input holds: through its packing and archives, and one joined document after another."""

import io
import marshal
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO, cast

import numpy as np

from ..model import limits
from ..model.errors import ProfileError
from ..model.profile import Profile
from ..model.text import printable
from . import unreadable
from .cleaning import cleaned
from .detection import detect, is_archive, printed_reports
from .registry import BY_NAME, FORMATS, with_traits
from .streams.intake import Intake
from .streams.members import is_hidden, is_tar, natural_order
from .streams.packing import as_utf8, packing_of, unpack, wide_encoding
from .streams.stream import CHUNK, Spread, Stream

if TYPE_CHECKING:
    import cProfile
    import pstats

_MOST_NAMED = 3


def load(
    source: "str | os.PathLike[str] | bytes | BinaryIO | pstats.Stats | cProfile.Profile",
    *,
    input_format: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Profile]:
    """Read every report in a file (by its path), in bytes, in a binary stream or in a profiler's object.

    The format is found from the content, unless `input_format` names one of `FORMATS`. `progress` is
    called with the number of bytes read so far; what it raises ends the load. Raises `ProfileError`
    where nothing can be read. No string in the result holds a control character.
    """
    if hasattr(source, "snapshot_stats"):  # Unlike `create_stats`, this leaves the profiler running.
        source.snapshot_stats()
    readable = marshal.dumps(source.stats) if hasattr(source, "stats") else source
    return read_input(cast("str | bytes | BinaryIO", readable), input_format, progress)


def read_input(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    input_format: str | None = None,
    progress: Callable[[int], None] | None = None,
    keep_events: bool = False,
    spread: Spread | None = None,
) -> list[Profile]:
    """`load`, with what a library call should not do unasked: hold every event, and use other processes."""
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
            intake = Intake(source, progress)
            file = source if isinstance(source, io.IOBase) and source.seekable() and not source.tell() else None
            # Absurd numbers overflow; _check_numbers then refuses them.
            with np.errstate(all="ignore"):
                profiles = _Reader(intake, input_format, keep_events, spread, path).read(intake.chunks(), 0, file)
            return list(map(cleaned, profiles))
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
    except ProfileError as error:
        cause = str(error)
    raise ProfileError(printable(f"{path}: {cause}" if path else cause))


@dataclass(frozen=True)
class _Reader:
    intake: Intake
    forced: str | None
    keep_events: bool
    spread: Spread | None
    path: str | None

    def read(self, chunks: Iterator[bytes], depth: int, file: BinaryIO | None = None) -> list[Profile]:
        """Every document in these bytes. `file` has the same bytes, where that can be sought in."""
        limits.check(depth, limits.PACKING_LAYERS, "layers of packing")
        stream = Stream(chunks)
        stream.keeps_events, stream.spread = self.keep_events, self.spread
        if len(stream.head) < CHUNK and not stream.head.strip():
            raise ProfileError("the file is empty")
        profiles = self._document(stream, depth, file)
        while stream.next_document():
            self.intake.count_document()
            try:
                profiles += self._document(stream, depth, None)
            except ProfileError as error:
                size = stream.skip_all()
                profiles[-1].warnings.append(f"Bytes after the end were not read: {size:,} ({_in_short(error)}).")
                break
        return profiles

    def _document(self, stream: Stream, depth: int, file: BinaryIO | None) -> list[Profile]:
        warnings = stream.warnings
        if packing := packing_of(stream.head):
            profiles = self.read(self.intake.bounded(unpack(stream, packing, warnings)), depth + 1)
        elif is_archive(stream.head):
            profiles = self._archive(stream, depth, file)
        elif encoding := wide_encoding(stream.head):
            profiles = self.read(as_utf8(stream, encoding), depth + 1)
        elif not self.forced and (advice := unreadable.lookalike(stream.head)):
            raise ProfileError(advice)
        else:
            format = BY_NAME[self.forced] if self.forced else detect(stream)
            stream.path = self.path if file else None
            if format and (not format.is_printed or format.sniff(stream.head)):
                profiles = format.read(stream)
            else:
                profiles = printed_reports(stream, self.forced)
            for profile in profiles:
                _check_numbers(profile)
            profiles = list(map(with_traits, profiles))
        for profile in profiles:
            profile.warnings.extend(warnings)
        return profiles

    def _archive(self, stream: Stream, depth: int, file: BinaryIO | None) -> list[Profile]:
        """As with a folder, hidden files are passed over, and one unreadable file does not stop the others."""
        from .streams.archives import tar_members, zip_members

        kind = "tar" if is_tar(stream.head) else "zip"
        members = tar_members(stream, self.intake) if kind == "tar" else zip_members(stream, file, self.intake)
        profiles, problems = [], []
        for name, chunks in members:
            self.intake.count_document()
            if is_hidden(name):
                continue
            name = name.removeprefix("./")
            try:
                for profile in self.read(chunks, depth + 1):
                    inner = profile.meta.get("member")
                    profile.meta["member"] = f"{name}/{inner}" if inner else name
                    profiles.append(profile)
            except ProfileError as error:
                stream.check()
                self.intake.check()
                problems.append(f"{name!r}: {_in_short(error)}")
        causes = "; ".join(problems[:_MOST_NAMED]) + ("; ..." if problems[_MOST_NAMED:] else "")
        if not profiles:
            cause = " ".join(stream.warnings) or causes or "it holds no files"
            raise ProfileError(f"no profile found in this {kind} archive: {cause}")
        profiles.sort(key=lambda profile: natural_order(profile.meta["member"]))
        if problems:
            profiles[0].warnings.append(f"Files in the archive that were not read: {len(problems):,} ({causes}).")
        return profiles


def _in_short(error: ProfileError) -> str:
    return str(error).partition(". ")[0]


def _check_numbers(profile: Profile) -> None:
    for part in (profile.rows, profile.tree, profile.edges):
        for column in part.values.values() if part is not None else ():
            if (np.abs(column) > 1e60).any():
                raise ProfileError("the file is damaged: it holds numbers too large to be measurements")
