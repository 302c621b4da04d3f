"""pprof's protobuf."""

from .profile import detect, read

__all__ = ["detect", "read"]
