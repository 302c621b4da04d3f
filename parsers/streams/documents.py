"""Decoding for JSON formats that are read whole."""

import json
from typing import TypeVar

import msgspec

from ...model.errors import ProfileError
from .stream import Stream

Document = TypeVar("Document")


def decode_document(stream: Stream, shape: type[Document], what: str) -> Document:
    data = stream.whole()
    try:
        try:
            return msgspec.json.decode(data, type=shape)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            # msgspec refuses NaN and raw control characters, which some writers leave.
            document = msgspec.convert(json.loads(data.decode(errors="replace"), strict=False), shape)
            stream.warnings.append("The JSON is not valid (NaN, control characters or bad UTF-8), but was read.")
            return document
    except msgspec.ValidationError as error:
        raise ProfileError(f"not a valid {what}: {error}") from None
    except (ValueError, RecursionError, OverflowError) as error:
        raise ProfileError(f"the {what} is cut off or damaged: {error}") from None
