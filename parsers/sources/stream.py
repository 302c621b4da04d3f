from ..streams.stream import Stream

__all__ = ["Stream"]
