"""The text of `perf script`, with any fields. Most inputs are asked, so the grammar is loaded only on a cue."""

import re

from ....model.profile import Profile
from ...streams.stream import Stream

_COMMENTS = re.compile(rb"(?:#.*\n)*")
_CUE = re.compile(rb"\t[ 0-9a-f]{16}|\d\.\d{3,9}:\s|PERF_RECORD_|(?<!\S)[0-9a-f]{4,16}(?: \S|\r?$)", re.MULTILINE)


def detect(head: bytes) -> bool:
    comments = _COMMENTS.match(head)
    start = comments.end() if comments else 0
    if not _CUE.search(head, start, start + 4096):
        return False
    from .grammar import is_perf_script

    return is_perf_script(head)


def read(stream: Stream) -> list[Profile]:
    from .samples import read_samples

    return [read_samples(stream)]
