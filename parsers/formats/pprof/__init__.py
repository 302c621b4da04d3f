"""pprof's protobuf. Most inputs are asked, so the decoder is loaded only for binary ones."""

from ....model.profile import Profile
from ...streams.stream import Stream


def detect(head: bytes) -> bool:
    # Text can pass for protobuf, but a profile is full of small numbers.
    if sum(byte < 9 for byte in head[:256]) < 4:
        return False
    from .profile import has_known_fields

    return has_known_fields(head)


def read(stream: Stream) -> list[Profile]:
    from .profile import read_profiles

    return read_profiles(stream.whole())
