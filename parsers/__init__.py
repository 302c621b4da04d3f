"""Read a profile in any supported format. The names in `__all__` are the public API: see docs/api.md."""

from .errors import ProfileError
from .frames import Frame
from .loading import load
from .model import Edges, Profile, Table
from .registry import FORMATS
from .tree import Tree

__all__ = ["FORMATS", "Edges", "Frame", "Profile", "ProfileError", "Table", "Tree", "load"]
