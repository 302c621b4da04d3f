"""From what the user typed after `run` to a command that can be executed."""

import os
import re
import shutil
import sys
from collections.abc import Sequence

from ..parsers.sources.inputs import STDIN
from .errors import RecordingError

# A path may be part of a word, as in `--config=a.yaml` or a command line for `sh -c`.
_AROUND_PATHS = re.compile(r"""[\s=,:;<>|&@'"()]+""")


def executable(words: Sequence[str]) -> list[str]:
    """A script or `-m module` gets the Python that the user's shell would start, not profwalk's own."""
    if words[0].endswith(".py") and not os.path.exists(words[0]) and not shutil.which(words[0]):
        raise RecordingError(f"{words[0]}: no such file")
    if words[0] == "-m" or (words[0].endswith(".py") and os.path.isfile(words[0])):
        return [shutil.which("python3") or shutil.which("python") or sys.executable, *words]
    return list(words)


def named_inputs(words: Sequence[str], folder: str = os.curdir) -> list[str]:
    """What a command that runs in `folder` may read, as far as its words tell."""
    parts = [part for word in words for part in (word, word.partition("=")[2], *_AROUND_PATHS.split(word))]
    programs = [shutil.which(word) or "" for word in words[:1]]
    paths = [os.path.join(folder, part) for part in dict.fromkeys([*parts, *programs]) if part]
    # A folder that holds the working folder, such as `.`, says nothing about any one file.
    here = os.path.join(os.path.realpath(folder), "")
    return [STDIN, *(path for path in paths if not here.startswith(os.path.join(os.path.realpath(path), "")))]


def subject(words: Sequence[str]) -> str:
    """What a person would call the program: its script or module."""
    for before, word in zip(["", *words], words, strict=False):
        if word.endswith(".py") or before == "-m":
            return os.path.basename(word)
    return os.path.basename(words[0])
