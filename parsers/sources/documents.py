from ..streams.documents import decode_document

__all__ = ["decode_document"]
