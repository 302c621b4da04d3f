"""The one way in which profwalk writes a file: whole or not at all, and never over an input."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from ..parsers.sources.inputs import STDIN

_DESCRIPTORS = "/proc/self/fd"


def is_same_file(one: str | int, other: str | int) -> bool:
    """Each is a path or a descriptor. Links of either kind lead to the same file; a device is no file."""
    try:
        status = os.stat(one)
        return stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.stat(other))
    except (OSError, ValueError):
        return False


def is_input(output: str | int, inputs: Iterable[str]) -> bool:
    """Whether `output` is an existing file that `inputs` name, or that lies in a folder which they name."""
    if not os.path.isfile(output):
        return False
    place = os.path.realpath(output) if isinstance(output, str) else ""
    return any(
        place.startswith(os.path.join(os.path.realpath(name), ""))
        if name != STDIN and os.path.isdir(name)
        else is_same_file(output, 0 if name == STDIN else name)
        for name in inputs
    )


def write_whole(path: str, pieces: Iterable[bytes], inputs: Iterable[str] = (), replaces: bool = True) -> None:
    """Raises FileExistsError for an input, and for any file unless it `replaces`. Errors name `path`."""
    try:
        if is_input(path, inputs) or (not replaces and os.path.lexists(path)):
            raise FileExistsError(0, "is an input, and input files are never changed" if replaces else "exists")
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe cannot be replaced.
            with open(path, "wb") as file:
                file.writelines(pieces)
        else:
            _write_and_rename(os.path.realpath(path), pieces, replaces)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, path) from None


def _write_and_rename(path: str, pieces: Iterable[bytes], replaces: bool) -> None:
    folder = os.path.dirname(path)
    temporary = os.path.join(folder, f".profwalk-{os.urandom(8).hex()}")
    unnamed = _unnamed_file(folder)
    try:
        with open(temporary if unnamed is None else unnamed, "xb", opener=_open_privately) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())  # Some file systems say only now that they are full.
            if unnamed is not None:
                # Only with a `src_dir_fd` does Python ask for the link to be followed.
                os.link(f"{_DESCRIPTORS}/{unnamed}", temporary, src_dir_fd=unnamed)
        os.umask(umask := os.umask(0o077))
        with suppress(PermissionError):  # Some file systems have no modes.
            os.chmod(temporary, os.stat(path).st_mode if os.path.exists(path) else 0o666 & ~umask)
        if not replaces:
            open(path, "xb").close()  # Of two that write at once, one gets the name.
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _unnamed_file(folder: str) -> int | None:
    """Not even SIGKILL leaves one behind. Only Linux has them, and not on every file system."""
    if (unnamed := getattr(os, "O_TMPFILE", 0)) and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return _open_privately(folder, unnamed | os.O_WRONLY)
    return None
