"""Writes an answer to standard output, or to a file whole or not at all."""

import os
import sys
import tempfile
from collections.abc import Iterable

from ..errors import UsageError
from ..signals import ending_cleanly


def write(pieces: Iterable[str], path: str | None = None, inputs: Iterable[str] = ()) -> None:
    if path is None or path == "-":
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
        return
    if os.path.exists(path) and any(
        os.path.exists(source) and os.path.samefile(path, source) for source in inputs
    ):
        raise UsageError(f"{path} is an input, and input files are never changed")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe cannot be replaced.
            with open(path, "w", encoding="utf-8", errors="replace") as file:
                file.writelines(pieces)
        else:
            _replace_whole(os.path.realpath(path), pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


@ending_cleanly()
def _replace_whole(path: str, pieces: Iterable[str]) -> None:
    descriptor, temporary = tempfile.mkstemp(prefix=".profwalk-", dir=os.path.dirname(path))
    try:
        with open(descriptor, "w", encoding="utf-8", errors="replace") as file:
            file.writelines(pieces)
        os.umask(umask := os.umask(0))
        os.chmod(temporary, os.stat(path).st_mode if os.path.exists(path) else 0o666 & ~umask)
        os.replace(temporary, path)
    except BaseException:
        os.unlink(temporary)
        raise
