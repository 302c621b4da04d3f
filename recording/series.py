"""The folder of `run --repeat`, whose files `diff` reads as runs of one and the same program."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from ..parsers.sources.inputs import files_in
from .destination import OutputFiles, timed_name
from .errors import RecordingError
from .writing import is_input

_RUN = re.compile(
    r"-\d{8}-\d{6}-run\d+(\.rank\d+)?(-\d+)?\.(collapsed|speedscope\.json\.gz|prof|memray|pt\.trace\.json)$"
)


class Series:
    """A context in which runs are added. Only whole runs of this series are left where `diff` finds them."""

    def __init__(self, wanted: str | None, subject: str, overwrite: bool, inputs: Sequence[str]) -> None:
        self._name = timed_name(subject)
        self.folder = wanted or self._name
        self.saved: list[str] = []
        self._is_new = not os.path.lexists(self.folder)
        if self._is_new:
            os.makedirs(self.folder)
        elif not os.path.isdir(self.folder):
            raise RecordingError(f"{self.folder} is a file, and --repeat needs a folder")
        self.earlier = [path for path in files_in(self.folder) if path != self.folder]
        files = [name for name in inputs if not os.path.isdir(name)]
        for path in self.earlier:
            if not _RUN.search(path) or is_input(path, files):
                raise RecordingError(f"{path} would be read as one of the runs: choose a new or empty folder")
        if self.earlier and not overwrite:
            raise RecordingError(f"{self.folder} holds earlier runs: choose another, or replace them with --force")

    def __enter__(self) -> "Series":
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new:
            with suppress(OSError):  # It goes only if it is empty.
                os.rmdir(self.folder)

    def destination(self, number: int) -> OutputFiles:
        return OutputFiles(self.folder, f"{self._name}-run{number}")

    def add(self, run: OutputFiles) -> None:
        """The earlier runs go only now that there is one to take their place."""
        while self.earlier:
            os.remove(self.earlier.pop())
        self.saved += run.saved

    def set_aside(self, run: OutputFiles) -> None:
        """A run that was cut short would pass for a fast one. It gets a hidden name, which `diff` skips."""
        for index, path in enumerate(run.saved):
            folder, name = os.path.split(path)
            if os.path.samefile(folder, self.folder):
                run.saved[index] = os.path.join(folder, f".{name}")
                os.rename(path, run.saved[index])
