"""Read a profile in any supported format. The names in `__all__` are the public API: see docs/api.md."""

from ..model.errors import ProfileError
from ..model.frames import Frame
from ..model.profile import Edges, Profile, Table
from ..model.tree import Tree
from .loading import load
from .registry import FORMATS

__all__ = ["FORMATS", "Edges", "Frame", "Profile", "ProfileError", "Table", "Tree", "load"]
