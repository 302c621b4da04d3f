"""The text of `perf script`, with any fields."""

from .grammar import detect
from .samples import read

__all__ = ["detect", "read"]
