"""From what the user typed after `run` to a command that can be executed."""

import os
import shutil
import sys
from collections.abc import Sequence

from .errors import RecordingError


def executable(words: Sequence[str]) -> list[str]:
    """A script or `-m module` gets the Python that the user's shell would start, not profwalk's own."""
    if words[0].endswith(".py") and not os.path.exists(words[0]) and not shutil.which(words[0]):
        raise RecordingError(f"{words[0]}: no such file")
    if words[0] == "-m" or (words[0].endswith(".py") and os.path.isfile(words[0])):
        return [shutil.which("python3") or shutil.which("python") or sys.executable, *words]
    return list(words)


def subject(words: Sequence[str]) -> str:
    """What a person would call the program: its script or module."""
    for before, word in zip(["", *words], words, strict=False):
        if word.endswith(".py") or before == "-m":
            return os.path.basename(word)
    return os.path.basename(words[0])
