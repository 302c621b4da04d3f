"""The cache's folder: private, limited in size, and changed only by whole files."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

SIZE_VARIABLE = "PROFWALK_CACHE_MB"
RUNS, SUMMARY, _PARTIAL = ".runs", ".summary", ".partial"
_DEFAULT_MEGABYTES = 2000
_OWN_FILE = re.compile(r"[0-9a-f]{16}\.(?:runs|summary)(?:\.[0-9a-f]+\.partial)?")  # No other is ever removed.
_ABANDONED_SECONDS = 600
# A summary counts as used this much later, so that a job that is larger than the cache keeps those of all ranks.
_SUMMARY_GRACE_SECONDS = 3600
_FREE_SPACE_FACTOR = 4  # A training job may need the rest of the disk.


def cache_path() -> str | None:
    """None where there is no home, or no way to keep a folder private."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/.cache")
    return os.path.join(base, "profwalk") if os.path.isabs(base) and os.name == "posix" else None


def user_cache() -> "CacheFolder | None":
    """None if it is turned off. Raises ValueError for a size that is no whole number."""
    megabytes = os.environ.get(SIZE_VARIABLE) or str(_DEFAULT_MEGABYTES)
    if not megabytes.isdecimal():
        raise ValueError(f"{SIZE_VARIABLE} needs a whole number, or 0 for no cache, not {megabytes!r}")
    path = cache_path()
    return CacheFolder(path, int(megabytes) * 10**6) if path and int(megabytes) else None


class CacheFolder(NamedTuple):
    """Its methods raise OSError."""

    path: str
    limit: int = 0  # bytes

    @contextmanager
    def reading(self, name: str) -> Iterator[BinaryIO]:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.path.join(self.path, name), "rb", opener=lambda path, _: os.open(path, flags)) as file:
            found = os.fstat(file.fileno())
            if not (stat.S_ISREG(found.st_mode) and _is_private(found)):
                raise PermissionError("another user may have written the entry")
            yield file

    def note_use(self, name: str) -> None:
        with suppress(OSError):
            os.utime(os.path.join(self.path, name))

    @contextmanager
    def writing(self, name: str, size: int) -> Iterator[BinaryIO]:
        """The file gets its name only when the block has ended well."""
        self.prepare()
        disk = os.statvfs(self.path)
        if size > min(self.limit, disk.f_bavail * disk.f_frsize // _FREE_SPACE_FACTOR):
            raise OSError("there is no room for the entry")
        path = os.path.join(self.path, name)
        partial = f"{path}.{os.urandom(8).hex()}{_PARTIAL}"
        try:
            with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                yield file
            os.replace(partial, path)
        finally:
            with suppress(OSError):
                os.unlink(partial)
        self._trim(name)

    def prepare(self) -> None:
        """Make the folder, and see that it is this user's alone and can be written."""
        existing = self.path
        while not os.path.exists(existing):
            existing = os.path.dirname(existing)
        if os.geteuid() == 0 != os.stat(existing).st_uid:  # Under sudo, it would be of no use to the home's owner.
            raise PermissionError("the folder is another user's")
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        os.makedirs(self.path, 0o700, exist_ok=True)
        if (found := os.stat(self.path)).st_uid == os.geteuid() and not _is_private(found):
            os.chmod(self.path, found.st_mode & 0o700)
        if not (_is_private(os.stat(self.path)) and os.access(self.path, os.W_OK)):
            raise PermissionError("the folder is not private, or cannot be written")

    def _files(self) -> Iterator[tuple[str, os.stat_result]]:
        for name in filter(_OWN_FILE.fullmatch, os.listdir(self.path)):
            with suppress(FileNotFoundError):  # Another process has removed it.
                yield name, os.lstat(os.path.join(self.path, name))

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(self.path, name))

    def _trim(self, newest: str) -> None:
        def last_use(file: tuple[str, os.stat_result]) -> float:
            return file[1].st_mtime + _SUMMARY_GRACE_SECONDS * file[0].endswith(SUMMARY)

        files = sorted(self._files(), key=last_use)
        excess = sum(found.st_size for _, found in files) - self.limit
        for name, found in files:
            is_abandoned = time.time() - found.st_mtime > _ABANDONED_SECONDS
            if is_abandoned if name.endswith(_PARTIAL) else excess > 0 and name != newest:
                self._remove(name)
                excess -= found.st_size

    def clear(self) -> int:
        """Returns the bytes that it held."""
        files = list(self._files()) if os.path.isdir(self.path) else []
        for name, _ in files:
            self._remove(name)
        return sum(found.st_size for _, found in files)


def _is_private(found: os.stat_result) -> bool:
    return found.st_uid == os.geteuid() and not found.st_mode & 0o077
