"""Learns the prefix of a report's lines from what stands before its header."""

import re
from collections.abc import Iterable
from functools import lru_cache

LONGEST = 400
_LEVEL = r"DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL|FATAL"
_CALENDAR = r"Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM|stdout|stderr"
_PIECE = re.compile(
    rf"(?P<word>\b(?:{_LEVEL}|{_CALENDAR})\b)"
    r"|(?P<clock>\d+:\d\d(?::\d\d)?(?:[.,]\d+)?|\d+[-/]\d\d(?:[-/]\d\d)?|\d+\.\d+(?!\.\d)|(?<=\.py:)\d+)"
    r"|(?P<hex>\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{4,}\b)|(?P<number>\d+)|(?P<space>\s+)|(?P<other>.)"
)
_PATTERNS = {
    "word": f"(?:{_LEVEL}|{_CALENDAR})",
    "hex": "([0-9a-f]{1,64})",
    "number": r" {0,8}(\d{1,20})(?!\d)",
    "space": r"\s{1,40}",
}
# For lines with no header to learn from: the usual parts of a prefix.
_FAMILIAR = re.compile(
    r"(?: {0,20}(?:[>#|]+(?= )|\[ {0,9}[^\]\s]{0,20}\d[^\]]{0,60}\]:?(?=[ \[])|\([^)]{0,40}pid=\d+[^)]{0,40}\)"
    rf"|\d[-\d/:.,TZ+]{{4,40}}(?= )|\d{{1,9}}(?::|(?=  )|(?= \|))|\[?(?:{_LEVEL})\b\]?(?::[\w.]{{1,60}}:|:)?"
    r"|std(?:out|err) [FP](?= )|-(?= )|[\w.]{1,40}[-_]\d{1,4} {1,20}\|)){1,12}"
)
_RANK = re.compile(r"(?i)(?:rank|default|_TP|_DP)[ =:_-]?(\d{1,6})|^\s*\[?(\d{1,4})\]?:\s*$|^\[\d+,(\d{1,6})\]<")


def familiar_prefix(line: str) -> str:
    found = _FAMILIAR.match(line)
    return found[0] if found else ""


def without_repeats(words: list[str]) -> list[str]:
    """Once lines are joined, the prefixes of empty ones follow each other, and look like one long prefix."""
    shapes = [re.sub(rf"[\d.]+|{_LEVEL}", "0", word) for word in words]
    return next((words[:n] for n in range(1, len(words) // 2 + 1) if shapes[n:] == shapes[:-n]), words)


@lru_cache(maxsize=256)
def shape_of(prefix: str) -> re.Pattern[str]:
    """Matches prefixes like this one. Its groups are the numbers that might name a process."""
    parts = []
    for piece in _PIECE.finditer(prefix.strip()):
        if piece.lastgroup == "clock":
            parts.append(" {0,8}" + re.sub(r"\d+", lambda _: r"\d{1,20}(?!\d)", re.escape(piece[0])))
        else:
            parts.append(_PATTERNS.get(piece.lastgroup or "") or re.escape(piece[0]))
    pattern = "".join(parts).replace(r"\s{1,40} {0,8}", r"\s{1,40}").removeprefix(" {0,8}")
    return re.compile(r"\s{0,40}" + pattern)


class Prefix:
    """Tells one writer's lines from the rest, and takes the prefix off them."""

    def __init__(self, example: str, following: Iterable[str]) -> None:
        self._shape = shape_of(example)
        own = self._shape.match(example)
        seen = [found.groups() for line in following if (found := self._shape.match(line))]
        fields = own.groups() if own else ()
        self._fixed = [(i + 1, value) for i, value in enumerate(fields) if _names_writer(value, i, seen)]
        rank = _RANK.search(example)
        # A bare number is a rank only if it stays; otherwise it counts lines.
        stays = rank is not None and (rank[2] is None or fields in seen)
        self.rank = int(rank[rank.lastindex or 0]) if rank and stays else None

    def strip(self, line: str) -> str | None:
        """The line without its prefix, or None if it is another writer's."""
        found = self._shape.match(line)
        if not found or any(found[group] != value for group, value in self._fixed):
            return None
        return line[found.end() :]


def _names_writer(value: str, field: int, seen: list[tuple[str, ...]]) -> bool:
    """A rank or a process id comes back after other values. A counter moves on, and noise rarely repeats."""
    values = [groups[field] for groups in seen]
    repeats = values.count(value)
    if repeats < 2 or repeats * len(set(values)) < len(values) / 4 or len(set(values)) > len(values) / 2:
        return False
    last = len(values) - values[::-1].index(value)
    return repeats < last
