"""Finds the format of one document, and reads it."""

from ..model.errors import ProfileError
from ..model.profile import Profile
from . import unreadable
from .registry import REGISTRY, Format, Signature, printed_formats
from .streams.json_end import JsonEnd, starts_json
from .streams.members import is_tar, is_zip
from .streams.stream import CHUNK, Stream

_OVERLAP = 16384  # longer than any signature


def detect(stream: Stream) -> Format | None:
    """The format of the stream's document. None leaves it to be scanned for printed reports."""
    head = stream.head
    # Of joined documents, the later ones must have no say in what the first is.
    end = JsonEnd().find(head) if starts_json(head) else None
    if end and (found := _sniff(REGISTRY, head[:end])):
        stream.head = head[:end]
        return found
    if found := _sniff(REGISTRY, head):
        return found
    return None if end or len(head) < CHUNK else _by_late_signature(stream)


def is_archive(head: bytes) -> bool:
    """Asked before `detect`, which the files inside would mislead. Only a zip's own magic can claim a zip."""
    zipped = [each for each in REGISTRY if isinstance(each.sniff, Signature) and each.sniff.start[:2] == b"PK"]
    return is_tar(head) or (is_zip(head) and not _sniff(zipped, head))


def _sniff(formats: list[Format], head: bytes) -> Format | None:
    return next((format for format in formats if format.sniff(head)), None)


def _by_late_signature(stream: Stream) -> Format | None:
    """A document can hold any amount of data before the key that tells its format."""
    from .text.containers import is_notebook

    head = window = stream.head
    possible = [each for each in REGISTRY if isinstance(each.sniff, Signature) and each.sniff.may_come(head)]
    if possible and not is_notebook(head):
        for chunk in stream.look_ahead():
            window = window[-_OVERLAP:] + chunk
            if found := _sniff(possible, head[:_OVERLAP] + window):
                return found
    return None


def printed_reports(stream: Stream, forced: str | None) -> list[Profile]:
    """The last thing tried, so its error says what the input seems to be."""
    near_miss = None
    if not unreadable.is_binary(stream.head):
        from .text.containers import text_blocks
        from .text.scan import Scanner

        scanner = Scanner(text_blocks(stream), printed_formats(forced))
        if profiles := [found.profile for found in scanner.reports()]:
            return profiles
        near_miss = scanner.near_miss
    advice = unreadable.other_tool(stream.head)
    raise ProfileError(advice or near_miss or unreadable.nothing_found(stream.head, forced))
