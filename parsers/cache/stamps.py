"""Tells whether a file, and the code that reads it, are still what they were."""

import os
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from ... import __version__

_SAMPLED_BYTES = 1 << 16
_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50
PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_OWN_CODE = ("model", "parsers", "analysis")
_LIBRARIES = ("numpy", "msgspec", "charset_normalizer", "defusedxml", "ftfy", "isal", "memray", "zstandard")
_STARTED = time.time_ns() - _SECOND  # Other modules were imported before this one.


class Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified: int
    changed: int
    ends: int  # a checksum of the first and last bytes, for mounts whose times and inodes say little

    def is_settled(self, at: int) -> bool:
        """Whether a change after that time gives another stamp. File times have ticks, of up to two seconds."""
        return at - self.changed > (_CLOCK_TICK if self.changed % _SECOND else 2 * _SECOND)


def stamp_of(path: str) -> Stamp | None:
    """None for anything but a regular file that can be read."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        # Only opening a file makes NFS ask the server for its times.
        with open(path, "rb", buffering=0) as file:
            found, place, ends = os.fstat(file.fileno()), file.tell(), 0
            for start in (0, max(found.st_size - _SAMPLED_BYTES, 0)):
                file.seek(start)
                ends = zlib.crc32(file.read(_SAMPLED_BYTES), ends)
            file.seek(place)  # On macOS, /dev/fd/3 shares its place with the descriptor.
    except OSError:
        return None
    return Stamp(found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns, ends)


def _sources(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry.path)


def code_version() -> str | None:
    """Changes with any source file of the readers and the analysis, and with the libraries that they use.

    None if one has changed since this process started, which may then hold parts of both versions.
    """
    from hashlib import sha256

    paths = [path for folder in _OWN_CODE for path in _sources(os.path.join(PACKAGE, folder))]
    paths += [spec.origin for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin]
    files = sorted(
        (path, (found := os.stat(path)).st_ctime_ns, found.st_mtime_ns, found.st_size) for path in paths
    )
    if any(changed >= _STARTED for _, changed, _, _ in files):
        return None
    return sha256(ascii((__version__, sys.version, files)).encode()).hexdigest()


code_version_at_start = cache(code_version)
