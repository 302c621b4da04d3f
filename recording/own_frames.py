"""Tells the recorder's frames from the program's."""

import os

INJECTED = os.path.join(os.path.dirname(os.path.abspath(__file__)), "injected")
# Only the end of the path: torch shortens file names.
_OWN = os.path.join("recording", "injected", "sitecustomize", "")


def is_own(place: str) -> bool:
    """For a file, or any text that names one."""
    return _OWN in place
