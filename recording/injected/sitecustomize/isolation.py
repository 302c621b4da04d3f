"""Keeps the recorder's imports apart from the program's. It uses only what Python has loaded by itself."""

import os
import sys


class IsolatedImports:
    """Inside, the standard library comes first, so that a `profile.py` on the PYTHONPATH is not run.

    Afterwards the imports are forgotten, so that a `signal.py` beside the script is still the one that it gets.
    """

    def __enter__(self) -> None:
        self._path, self._known = sys.path[:], {*sys.modules, *sys.builtin_module_names}
        library = os.path.dirname(os.__file__)
        sys.path.sort(key=lambda entry: entry != library and os.path.basename(entry) != "lib-dynload")

    def __exit__(self, *_: object) -> None:
        sys.path[:] = self._path
        for name in set(sys.modules) - self._known:
            del sys.modules[name]
