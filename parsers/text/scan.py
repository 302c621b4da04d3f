"""Finds the reports in a text of any length, holding only the part that is being read."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...model import limits
from ...model.meta import Meta
from ...model.profile import Profile
from .filler import Filler
from .prefix import LONGEST, Prefix, familiar_prefix, shape_of, without_repeats
from .repair import BREAK, markdown_cells, repair
from .report import Anchor, Lines, TextFormat
from .words import Words

# How far a reader looks for its next line: among its own writer's lines, and among everyone's.
_GAP = 300
_FOREIGN_GAP = 20_000
_SHORT_GAP = 20
_PREFIX_SAMPLE = 600
_LITERAL = re.compile(r"[\w :]{7,}(?![?*{|])")
_STEP = re.compile(r"(?i)\b(?:step|iter(?:ation)?)[ _=:#]{1,3}(\d{1,9})")
# Lightning's title. It calls every table of torch's profiler `records`.
_ACTION = re.compile(r"Profile stats for: (?!records\b)(\S.*?)(?: rank: (\d{1,6}))?[ |]*$")


Deferred = Callable[[Words], TextFormat | None]


class Found(NamedTuple):
    profile: Profile
    first_line: int
    last_line: int
    is_whole: bool  # False if more text could still add to it


class _Start(NamedTuple):
    format: TextFormat
    anchor: Anchor
    literal: str  # what every match of its probe starts with, if that is long enough to rule a block out


class Scanner:
    """A format can be given as a function that sees each block, and returns the format once it may be needed."""

    def __init__(
        self, blocks: Iterator[str], formats: Sequence[TextFormat | Deferred], first_line: int = 1
    ) -> None:
        self._blocks = blocks
        self._deferred = [format for format in formats if not isinstance(format, TextFormat)]
        self._formats: dict[str, TextFormat] = {}
        self._anchors: list[_Start] = []
        self._look_for([format for format in formats if isinstance(format, TextFormat)])
        self._next_number = first_line
        # The window. Indexes count from the start of the text; `_base` is that of the first line held.
        self._base = 0
        self._numbers: list[int] = []
        self._texts: list[str] = []
        self._starts: deque[tuple[int, _Start]] = deque()
        self._headers: dict[int, _Start] = {}
        self._taken: set[int] = set()
        # Lines that a format read at length and made nothing of. Starting again from each would be quadratic.
        self._refused: dict[int, TextFormat] = {}
        # Looking ahead draws on this, which grows with the text. It keeps the time linear.
        self._allowance = 500_000
        # Only a report's lines count. The log around it may repeat itself as it likes.
        self._filler = Filler(limits.REPEATED_REPORT_LINES)
        self._ran_out = False
        self.near_miss: str | None = None

    def _look_for(self, formats: Sequence[TextFormat]) -> None:
        self._formats |= {format.name: format for format in formats}
        self._anchors += [
            _Start(format, anchor, _literal(anchor)) for format in formats for anchor in format.anchors
        ]

    def reports(self) -> Iterator[Found]:
        held: Found | None = None
        for count, found in enumerate(self._each_report(), 1):
            limits.check(count, limits.REPORTS, "reports in one file")
            join = self._formats[found.profile.format].join
            is_alike = held is not None and held.profile.format == found.profile.format
            if held and join and is_alike and (joined := join(held.profile, found.profile)):
                held = Found(joined, held.first_line, found.last_line, found.is_whole)
                continue
            if held:
                yield held
            held = found
        if held:
            yield held

    def _each_report(self) -> Iterator[Found]:
        while True:
            while not self._starts:
                self._forget(self._base + len(self._texts))
                if not self._fill(only_with_anchors=True):
                    return
            index, start = self._starts.popleft()
            if index - self._base > 50_000:
                self._forget(index)
            is_hopeless = self._refused.get(index) is start.format
            if index not in self._taken and not is_hopeless and (found := self._read(index, start)):
                yield found

    def _forget(self, before: int) -> None:
        del self._texts[: before - self._base], self._numbers[: before - self._base]
        self._base = before
        self._taken = {index for index in self._taken if index >= before}
        self._refused = {index: format for index, format in self._refused.items() if index >= before}
        self._headers = {index: found for index, found in self._headers.items() if index >= before}

    def _fill(self, only_with_anchors: bool = False) -> bool:
        block = next(self._blocks, None)
        if block is None:
            return False
        block = repair(block)
        words = Words(block)
        for deferred in self._deferred.copy():
            if format := deferred(words):
                self._deferred.remove(deferred)
                self._look_for([format])
        first = self._next_number
        self._next_number += block.count("\n")
        present = [
            start
            for start in self._anchors
            if start.literal in words
            and any(hint in words for hint in start.anchor.hints)
            and start.anchor.probe.search(block)
        ]
        if present or not only_with_anchors:
            limits.check(len(self._texts), limits.REPORT_LINES, "lines in one printed report")
            for number, line in enumerate(block.removesuffix("\n").split("\n"), first):
                for part in line.split(BREAK):
                    for piece in _overwritten_pieces(part) if "\r" in part else (part,):
                        self._append(number, piece, present)
        return True

    def _append(self, number: int, line: str, anchors: list[_Start]) -> None:
        here = [start for start in anchors if start.anchor.find(line)]
        pieces = _unjoined(line, here) if here and len(line) > 120 else (line,)
        for piece in pieces:
            index = self._base + len(self._texts)
            self._numbers.append(number)
            self._texts.append(piece)
            self._allowance += 20
            if here:
                self._filler.add(piece)
                starts = here if len(pieces) == 1 else [s for s in here if s.anchor.find(piece)]
                starts.sort(key=lambda start: not start.anchor.is_header)
                self._starts.extend((index, start) for start in starts)
                if starts and starts[0].anchor.is_header:
                    self._headers[index] = starts[0]

    def _text(self, index: int) -> str | None:
        while index - self._base >= len(self._texts):
            if not self._fill():
                return None
        return self._texts[index - self._base]

    def _read(self, index: int, start: _Start) -> Found | None:
        line, number = self._texts[index - self._base], self._numbers[index - self._base]
        match = start.anchor.find(line)
        if not match:
            return None
        before = line[: match.start()] if match[0] else familiar_prefix(line)
        before = before.rstrip(start.format.indentation)
        in_cells = start.format.is_table and "|" in (match[0] or line[len(before) :]).strip("| ")
        if in_cells:
            before = before.rstrip("|*` ")
        # A logger may put its prefix on every line of a message, or only on the first.
        repeated = self._prefix(before, index) if 0 < len(before) <= LONGEST else None
        for prefix in (repeated, None) if repeated else (None,):
            lines = Lines(partial(self._lines, index, len(before), prefix, start.format, in_cells))
            self._ran_out = False
            if profile := start.format.read(lines):
                self._taken.update(lines.taken)
                profile.warnings.extend(lines.warnings(start.format.owns_its_lines))
                profile.meta.update({**self._label(index, prefix), "line": number})
                ended = lines.after_blank and not start.format.has_footer
                last = self._numbers[max(lines.taken, default=index) - self._base]
                return Found(profile, number, last, ended or not self._ran_out)
            if len(lines.taken) > _SHORT_GAP:
                self._refused.update(dict.fromkeys(lines.taken, start.format))
        if start.anchor.is_header and not self.near_miss:
            self.near_miss = f"line {number} starts a report ({start.format.name}), but no whole row follows"
        return None

    def _prefix(self, before: str, index: int) -> Prefix | None:
        """None if no later line has it."""
        count = _PREFIX_SAMPLE if self._allowance > 0 else _SHORT_GAP
        self._allowance -= count
        self._text(index + count)
        following = self._texts[index - self._base + 1 : index - self._base + 1 + count]
        return Prefix(before, following) if any(map(shape_of(before).match, following)) else None

    def _label(self, index: int, prefix: Prefix | None) -> Meta:
        label: Meta = {"rank": prefix.rank} if prefix and prefix.rank is not None else {}
        for earlier in range(index - 1, max(index - 5, self._base - 1), -1):
            text: str | None = self._texts[earlier - self._base][-LONGEST:]
            text = prefix.strip(text) if prefix and text else text
            if earlier in self._taken or not text:
                continue
            if action := _ACTION.search(text):
                if action[2]:
                    label.setdefault("rank", int(action[2]))
                return {**label, "label": action[1]}
            if step := _STEP.search(text):
                return {**label, "step": int(step[1])}
        return label

    def _lines(
        self, first: int, skip: int, prefix: Prefix | None, format: TextFormat, in_cells: bool, lines: Lines
    ) -> Iterator[tuple[int, int, str]]:
        index = first
        in_pipes = self._texts[first - self._base].rstrip().endswith("|")
        while (line := self._text(index)) is not None:
            generous = self._allowance > 0
            distance = index - (lines.taken[-1] if lines.taken else first)
            if lines.untaken > _GAP or distance > (_FOREIGN_GAP if generous else _SHORT_GAP):
                return
            self._allowance -= 1
            text = line[skip:] if index == first else prefix.strip(line) if prefix else line
            if text is not None and index not in self._taken:
                if index > first and (header := self._headers.get(index)):
                    if header.format is not format and not format.resumes:
                        return
                    labels = header.anchor.find(line)
                    in_cells |= format.is_table and labels is not None and "|" in labels[0]
                if in_pipes:
                    text = text.rstrip("| ")
                yield index, self._numbers[index - self._base], markdown_cells(text) if in_cells else text
                if lines.taken and lines.taken[-1] == index:
                    self._filler.add(text)
            index += 1
        self._ran_out = True


def _literal(anchor: Anchor) -> str:
    found = _LITERAL.match(anchor.probe.pattern)
    return found[0] if found else ""


def _overwritten_pieces(line: str) -> list[str]:
    """The parts of a line that a progress bar wrote over. The prefix came once, before them all."""
    first, *rest = line.split("\r")
    prefix = familiar_prefix(first + " ")
    # A number or a bar, as in a gutter, is also how many rows start.
    is_certain, is_alone = bool(prefix.strip("0123456789|# ")), first.strip() == prefix.strip()
    if prefix.strip() and (is_certain or is_alone or first.endswith("%")):
        repeats = shape_of(prefix) if is_certain else None
        lead = first if is_alone else prefix + " "
        rest = [piece if repeats and repeats.match(piece) else lead + piece for piece in rest if piece]
    return [piece for piece in (first, *rest) if piece] or [""]


def _unjoined(line: str, anchors: list[_Start]) -> Sequence[str]:
    """Split a line whose line breaks were lost, so that each header starts a line of its own."""
    headers = [start.anchor.start or start.anchor.probe for start in anchors if start.anchor.is_header]
    cuts = sorted({found.start() for header in headers for found in header.finditer(line)})
    if cuts and (prefixed := _at_repeated_prefix(line)):
        return prefixed
    if len(cuts) < 2:
        return (line,)
    return [line[start:stop] for start, stop in pairwise([0, *cuts[1:], len(line)])]


def _at_repeated_prefix(line: str) -> list[str] | None:
    """Lines that were joined with their prefixes still on."""
    words = without_repeats(familiar_prefix(line).split())
    while len(words) > 1 and words[-1] == "#":  # A report's own comments start so.
        words.pop()
    # The first line's own text may look like more of the prefix, which then does not repeat.
    examples = [" ".join(words[:count]) for count in range(len(words), 0, -1)]
    found = []
    for example in (example for example in examples if example.strip("|-0123456789 ")):
        shape = (
            r"(?<!\S)(?<!Line )"
            + shape_of(example).pattern.removeprefix(r"\s{0,40}")
            + r"(?!\S)(?! of Calls| TOTAL)"
        )
        found.append([match.start() for match in re.finditer(shape, line)])
    cuts = next((cuts for cuts in found if len(cuts) > max(3, len(found[-1]) // 3)), None)
    return [line[start:stop] for start, stop in pairwise([*cuts, len(line)])] if cuts else None
