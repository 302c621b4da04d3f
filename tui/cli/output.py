"""Writes an answer to standard output, or to a file whole or not at all."""

import sys
from collections.abc import Iterable

from ...parsers.sources.inputs import files_in
from ...recording.writing import is_input, is_same_file, write_whole
from ..errors import UsageError
from ..signals import ending_cleanly
from .messages import silence

_STDOUT = 1


def write(pieces: Iterable[str], path: str | None = None, inputs: Iterable[str] = ()) -> None:
    """`inputs` are as the user typed them: files, folders, and `-` for standard input."""
    # A folder's files are listed too, since they may be links that lead out of it.
    inputs = [file for name in inputs for file in (name, *files_in(name))]
    path = None if path == "-" else path
    if is_input(_STDOUT if path is None else path, inputs):
        raise UsageError(f"{path or 'standard output'} is an input, and input files are never changed")
    if path is None or is_same_file(path, _STDOUT):  # With `-o /dev/stdout >> log`, the log is not replaced.
        try:
            sys.stdout.writelines(pieces)
            sys.stdout.flush()
        except OSError:
            silence(sys.stdout)
            raise
        return
    with ending_cleanly():
        write_whole(path, (piece.encode(errors="replace") for piece in pieces), inputs)
