"""Where recordings are saved."""

import gzip
import itertools
import os
import re
import tempfile
import time
from collections.abc import Sequence
from glob import escape, glob

from .errors import RecordingError
from .writing import is_input, write_whole

_SUFFIX = re.compile(r"(?<=[^/])(\.pt\.trace|\.speedscope)?(\.\w+)?(\.gz)?$")
_USUAL_NAME = re.compile(r"\.(collapsed|speedscope\.json|prof|memray|pt\.trace\.json)(\.gz)?$")


def timed_name(subject: str) -> str:
    name = re.sub(r"[^\w.]+", "-", subject).strip(".-") or "profile"
    return f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"


class OutputFiles:
    """Checked before the recording starts. It replaces no file unless `overwrite` says so, and never an input.

    `wanted` is a file or a folder. Without a file, the recording is called `name`.
    """

    def __init__(self, wanted: str | None, name: str, overwrite: bool = False, inputs: Sequence[str] = ()) -> None:
        self._inputs, self._overwrite = inputs, False
        self._suffix: str | None = None
        self._stem = os.path.join(wanted or "", name)
        if wanted and not os.path.isdir(wanted) and not wanted.endswith(os.sep):
            suffix = _SUFFIX.search(wanted)
            self._suffix, self._overwrite = suffix[0] if suffix else "", overwrite
            self._stem = wanted.removesuffix(self._suffix)
            ranks = glob(f"{escape(self._stem)}.rank*{escape(self._suffix)}")
            for taken in [wanted] if os.path.lexists(wanted) else ranks:
                if is_input(taken, self._inputs_near(taken)):
                    raise RecordingError(f"{taken} is the program's, and is never replaced: choose another name")
                if not overwrite:
                    raise RecordingError(f"{taken} exists: choose another name, or replace it with --force")
        folder = os.path.dirname(self._stem) or os.curdir
        if not os.path.isdir(folder):
            raise RecordingError(f"{folder}: no such folder to save the recording in")
        if wanted and not os.access(folder, os.W_OK):
            raise RecordingError(f"{folder}: no permission to save the recording there")
        self.saved: list[str] = []
        self.failures: list[str] = []  # a sentence for each file that is not where it was wanted

    def _inputs_near(self, path: str) -> Sequence[str]:
        """The inputs that `path` must not be."""
        if os.path.realpath(path).endswith(".py"):  # Only the program's Python knows which modules it runs.
            return [path]
        if _USUAL_NAME.search(path):  # An earlier recording may lie in a folder that the program is given.
            return [name for name in self._inputs if not os.path.isdir(name)]
        return self._inputs

    def wants(self, suffix: str) -> bool:
        """Whether the user has named a file of this kind."""
        return (self._suffix or "").removesuffix(".gz") == suffix

    def save(self, content: bytes, usual_suffix: str, rank: int | None = None) -> None:
        """A recording cannot be made again, so it goes to a private folder before it is lost."""
        suffix = usual_suffix if self._suffix is None else self._suffix
        stem = self._stem if rank is None else f"{self._stem}.rank{rank}"
        if suffix.endswith(".gz"):
            content = gzip.compress(content, 3)
        try:
            self._write(stem, suffix, content)
        except OSError as error:
            refuge = None
            try:
                refuge = tempfile.mkdtemp(prefix="profwalk-saved-")
                self._write(os.path.join(refuge, os.path.basename(stem)), suffix, content)
                outcome = "it is in the temporary folder instead"
            except OSError:
                outcome = "the temporary folder could not take it either"
                if refuge:
                    os.rmdir(refuge)
            self.failures.append(f"could not write {stem}{suffix}: {(error.strerror or '').lower()}; {outcome}")

    def _write(self, stem: str, suffix: str, content: bytes) -> None:
        for number in itertools.count(1):
            path = f"{stem}-{number}{suffix}" if number > 1 else stem + suffix
            replaces = self._overwrite and number == 1 and path not in self.saved
            try:
                write_whole(path, [content], self._inputs_near(path), replaces)
            except FileExistsError:
                continue
            self.saved.append(path)
            self.saved.sort(key=lambda each: (len(each), each))  # Rank 2 comes before rank 10.
            return
