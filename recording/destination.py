"""Where recordings are saved."""

import gzip
import itertools
import os
import re
import tempfile
import time
from glob import escape, glob

from .errors import RecordingError

_SUFFIX = re.compile(r"(?<=[^/])(\.pt\.trace)?(\.\w+)?(\.gz)?$")


class OutputFiles:
    """Checked before the recording starts. It replaces no file unless `overwrite` says so.

    `wanted` is a file or a folder. Without a file, the name is made of `subject` and the time.
    """

    def __init__(self, wanted: str | None, subject: str, overwrite: bool = False) -> None:
        self._overwrite = overwrite
        self._suffix: str | None = None
        if wanted and not os.path.isdir(wanted) and not wanted.endswith(os.sep):
            suffix = _SUFFIX.search(wanted)
            self._suffix = suffix[0] if suffix else ""
            self._stem = wanted.removesuffix(self._suffix)
            taken = [wanted] if os.path.lexists(wanted) else glob(f"{escape(self._stem)}.rank*{self._suffix}")
            if taken and not overwrite:
                raise RecordingError(f"{taken[0]} exists: choose another name, or replace it with --force")
        else:
            folder = wanted or ("" if os.access(os.curdir, os.W_OK) else tempfile.gettempdir())
            name = re.sub(r"[^\w.]+", "-", subject).strip(".-") or "profile"
            self._stem = os.path.join(folder, f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
        folder = os.path.dirname(self._stem) or os.curdir
        if not os.path.isdir(folder):
            raise RecordingError(f"{folder}: no such folder to save the recording in")
        if not os.access(folder, os.W_OK):
            raise RecordingError(f"{folder}: no permission to save the recording there")
        self.saved: list[str] = []

    def save(self, content: bytes, usual_suffix: str, rank: int | None = None) -> str:
        """Returns the path. A recording cannot be made again, so it goes elsewhere before it is lost."""
        suffix = usual_suffix if self._suffix is None else self._suffix
        stem = self._stem if rank is None else f"{self._stem}.rank{rank}"
        if suffix.endswith(".gz"):
            content = gzip.compress(content, 3)
        try:
            path = self._write(stem, suffix, content)
        except OSError:
            path = self._write(os.path.join(tempfile.mkdtemp(), os.path.basename(stem)), suffix, content)
        self.saved.append(path)
        self.saved.sort(key=lambda each: (len(each), each))  # Rank 2 comes before rank 10.
        return path

    def _write(self, stem: str, suffix: str, content: bytes) -> str:
        numbers = itertools.count(2)
        path = stem + suffix
        while True:
            try:
                with open(path, "wb" if self._overwrite and path not in self.saved else "xb") as file:
                    file.write(content)
                return path
            except FileExistsError:
                path = f"{stem}-{next(numbers)}{suffix}"
