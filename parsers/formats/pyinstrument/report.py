"""pyinstrument's console report, versions 2 to 5. tree.py gives its lines their parents."""

import re
from typing import cast

import numpy as np

from ....model.frames import HIDDEN, Frame
from ....model.meta import Meta
from ....model.profile import Profile, Table, tree_profile
from ...text.report import Anchor, Lines, TextFormat
from .rendered import uncovered
from .tree import SELF, Entry, build_tree

# A code page without box characters leaves question marks.
_MARK = r"[├└]─|[|`]-|\?\?"
_TIME = r"\d{1,9}\.\d{1,9}%?"
_MARKS = ("├─ ", "└─ ", "|- ", "`- ", "?? ")
# A time, or a count of hidden frames. Starting with one character class makes the search three times faster.
_ENTRY = re.compile(r"[0-9\[](?<!\S.)(?:(?<=\[)\d{1,9} frames hidden\]|(?<=\d)\d{0,8}\.\d{1,9}%?(?!\S))")
_INDENTATION = " |│?."
_BANNER = re.compile(r"_ {1,9}\._ {1,9}__/__")
_SHORT_BANNER = re.compile(r"pyinstrument \.{20}")
_ENDS = (re.compile("To view this report with"), re.compile("[.]" * 40 + r"(?<!\S.{40})"))
_FACTS = {
    "recorded": (re.compile(r"Recorded: +(\S{1,20})"), str),
    "samples": (re.compile(r"Samples: +(\d{1,15})"), int),
    "duration": (re.compile(r"Duration: +(\d{1,9}\.\d{1,9})"), float),
    "cpu_time": (re.compile(r"CPU time: +(\d{1,9}\.\d{1,9})"), float),
    "version": (re.compile(r"_/ +v(\d[\w.]{1,20})"), str),
    "program": (re.compile(r"(?:Program:|Profile at) (.{1,200}?)(?= \d+\.\d+%? |$)"), str),
}
_LOCATION = re.compile(r"(.{0,1000}?):(\d{1,20})(?!\S)|<[^<>]{1,200}>")
_CODE_FILE = re.compile(r"\.\w{1,6}$|>$|[/\\]|^$")


def _frame(text: str, cache: dict[str, Frame]) -> Frame:
    """A web page takes `<module>` and `<frozen ...>` for tags, so the name or the file may be gone."""
    if text not in cache:
        name, gap, place = text.partition("  ")
        if not gap or not _LOCATION.match(place.lstrip()):
            name, _, place = text.partition(" ")
        if (located := _LOCATION.fullmatch(name)) and located[2]:
            name, place = "", name
        place = place.strip()
        found = _LOCATION.match(place)
        if found and found[2] and (gap or " " not in found[1] or _CODE_FILE.search(found[1])):
            cache[text] = Frame(name, found[1] or None, int(found[2]) or None)
        elif found and not found[2]:
            cache[text] = Frame(name, found[0])
        elif name.startswith("["):
            cache[text] = Frame(name, place.split()[0] if place else None)
        else:
            cache[text] = Frame(name)
    return cache[text]


def _split_gap(gap: str) -> tuple[str, int, str]:
    """What lies between two times: one frame's text, then the next one's bars and mark."""
    mark = gap[-3:-1] if gap.endswith(_MARKS) else ""
    gap = gap[:-3] if mark else gap
    text = gap.rstrip(_INDENTATION)
    return text, gap.count("|", len(text)) + gap.count("│", len(text)), mark


def _is_located(frame: Frame) -> bool:
    if frame.name.startswith("["):
        return frame.name in (SELF, "[await]", "[out-of-context]")
    has_line = frame.line is not None and bool(_CODE_FILE.search(frame.file or ""))
    return has_line or frame.file == "<built-in>"


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.entries: list[Entry] = []
        self.meta: Meta = {}
        self.has_banner = self.has_branches = self.in_percent = False
        self.resolution = 0.001
        self._frames: dict[str, Frame] = {}

    def read(self) -> Profile | None:
        for line in self.lines:
            if _BANNER.search(line) or _SHORT_BANNER.search(line):
                if self.entries or self.has_banner:
                    break
                self.has_banner = True
                self.lines.take()
                line = _SHORT_BANNER.sub("", line).lstrip(".")
            if not self.entries:
                line = self._without_facts(line[:2000]) + line[2000:]
                if not _ENTRY.search(line):
                    self.lines.pass_over()  # The program's command can fill several lines.
            end = min((found.start() for ending in _ENDS if (found := ending.search(line))), default=None)
            entries = self._entries_in(line[:end])
            if len(entries) == 1 and self._starts_another_tree(entries[0]):
                break
            if entries:
                self.entries += entries
                self.has_branches |= any(entry.mark or entry.time is None for entry in entries)
                self.lines.take()
            if end is not None:
                break
        if not self.has_banner and not self._is_surely_a_tree():
            return None
        return self._profile() if self.entries else None

    def _without_facts(self, line: str) -> str:
        """Note what the banner says. On a joined line, its numbers would pass for frames."""
        for key, (pattern, convert) in _FACTS.items():
            if found := pattern.search(line):
                self.meta |= cast(Meta, {key: convert(found[1].strip())})
                self.lines.take()
                line = line.replace(found[0], " ", 1)
        return line

    def _starts_another_tree(self, entry: Entry) -> bool:
        if not self.has_branches or entry.mark or entry.time is None:
            return False
        root = self.entries[0]
        if entry.column > root.column + 2 or entry.bars > root.bars:
            return False
        # Where the indentation is lost, a frame shown under hidden ones also stands at the margin.
        return self.lines.after_blank or not any(e.time is None and e.bars == root.bars for e in self.entries)

    def _is_surely_a_tree(self) -> bool:
        return self.has_branches and sum(_is_located(entry.frame) for entry in self.entries) >= 2

    def _entries_in(self, line: str) -> list[Entry]:
        matches = list(_ENTRY.finditer(line))
        if not matches:
            return []
        entries: list[Entry] = []
        starts, stops = [0, *map(re.Match.end, matches)], [*map(re.Match.start, matches), len(line)]
        gaps = [_split_gap(line[start:stop]) for start, stop in zip(starts, stops, strict=True)]
        has_lead, number = bool(gaps[0][0]), self.lines.number
        for match, column, (_, bars, mark), (text, _, _) in zip(matches, stops, gaps, gaps[1:], strict=False):
            time = match[0]
            if time[0] == "[":
                entries.append(Entry(Frame(time, kind=HIDDEN), None, "", bars, column, number))
                continue
            frame = _frame(text.strip(), self._frames)
            previous = entries or self.entries
            if not mark and not _is_located(frame) and not (previous and previous[-1].time is None and text):
                continue
            if not frame.name and frame.line is None:
                self.lines.skip_damaged(match[0])
                continue
            if not frame.file and frame.line is None and not frame.name.startswith("["):
                frame = Frame(frame.name, "<built-in>")  # The only location that has no line to leave behind.
            if not previous:
                self.in_percent = time.endswith("%")
                self.resolution = 10.0 ** -len(time.rstrip("%").partition(".")[2])
            value = float(time.rstrip("%"))
            entries.append(Entry(frame, value, mark, bars, column, number))
        # Other output can share a line with a branch, but a number in a sentence is no frame.
        return [] if has_lead and len(entries) == 1 and not entries[0].mark else entries

    def _profile(self) -> Profile | None:
        scale = 1.0
        if self.in_percent and "duration" in self.meta:
            scale = self.meta["duration"] / 100
            self.meta["note"] = "times are the report's percentages of its duration"
        elif self.in_percent:
            self.meta["units"] = {"self": "percent"}
        if not self.has_branches and len(self.entries) > 1:
            return self._flat_profile(scale)
        tree = build_tree(self.entries, self.resolution, self.lines)
        if not len(tree):
            return None
        tree = tree.with_values({key: column * scale for key, column in tree.values.items()})
        if self.entries[0].mark and "duration" in self.meta:
            self.meta["self_total"] = self.meta["duration"]
        elif gap := uncovered(self.meta, tree):
            self.lines.warn(gap, self.entries[0].line)
        return tree_profile(FORMAT.name, tree, self.meta)

    def _flat_profile(self, scale: float) -> Profile | None:
        # The [self] and [await] rows repeat time that their functions' rows hold.
        entries = [entry for entry in self.entries if not entry.frame.name.startswith("[")]
        if not entries:
            return None
        times = np.array([entry.time for entry in entries], np.float64) * scale
        whole = self.meta.get("duration", 100.0 if self.in_percent else None)
        if whole is None:
            self.lines.warn("a flat list does not say which time it shows; it was read as self time")
        else:
            self.meta["self_total"] = whole
        is_total = whole is not None and times.sum() > 1.05 * whole + self.resolution * scale * len(times)
        table = Table([entry.frame for entry in entries], {"total" if is_total else "self": times})
        return Profile(FORMAT.name, table, meta=self.meta)


_LOCATED = r"(?:\S{1,300} {1,2})?(?:\S{0,300}(?:\.py\w?|>):\d|<built-in>)"
FORMAT = TextFormat(
    "pyinstrument-text",
    [
        Anchor(re.compile(r"__/__ {1,9}_ _ "), _BANNER),
        Anchor(_SHORT_BANNER),
        Anchor(
            re.compile(rf"\.\d{{1,6}}%? {_LOCATED}"),
            re.compile(rf"(?:(?:{_MARK}) |(?<!\S)){_TIME} {_LOCATED}"),
            is_header=False,
            hints=("─", "`", "|-", "??"),
        ),
    ],
    lambda lines: _Reader(lines).read(),
    indentation=" |│?",
    owns_its_lines=True,
)
