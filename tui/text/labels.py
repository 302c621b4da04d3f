"""Names in the room that a row has for them. What tells a name from its neighbours is the last thing to go."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...analysis.frames.names import is_vague, location
from ...analysis.frames.short_names import short_name
from ...analysis.views.imports import Namer
from ...model.frames import GROUP, THREAD, Frame
from ...model.text import printable
from .lines import Line, clip, clip_start, plain, text_width, width_of
from .styles import BOLD, DIM, MATCH, PLAIN

_LINK = " › "
_SHORTEST = 8  # cells; less of a name says nothing
_BOTH_ENDS = 24  # cells; in fewer, two stumps say less than one start
_LONGEST = 2000
_WORD = re.compile(r"#\d+|[^\W_]+(?:::)?")


class Label(NamedTuple):
    """A row's frame, and the cells that are left for it."""

    frame: Frame
    room: int
    way: Sequence[Frame] = ()  # the callers that share its row, the outermost first
    is_stressed: bool = False


def fit(name: str, width: int) -> str:
    """At most `width` cells. The cut spares a template argument, a dotted name's end, or else both ends."""
    name = printable(name)
    if text_width(name) <= width:
        return name
    if width < _SHORTEST:
        return plain(clip([(name, PLAIN)], width))
    if "." in name and " " not in name and len(name.rpartition(".")[2]) + 4 < width:
        return clip_start(name, width)
    argument = name[name.find("<") :] if name.endswith(">") and name.find("<") > 0 else ""
    if argument and text_width(argument) > width - 4:
        return "…" + fit(argument, width - 1)
    if width < _BOTH_ENDS and not argument:
        return plain(clip([(name, PLAIN)], width))
    end = argument or clip_start(name, width // 3 + 1)[1:]
    return plain(clip([(name, PLAIN)], width - text_width(end))) + end


def crumbs(names: Sequence[str], width: int) -> str:
    """A call path, with as many of its last calls as fit."""
    *callers, text = (fit(name, max(width // 2, 24)) for name in names[-60:])
    while callers and text_width(longer := callers[-1] + _LINK + text) + 4 * (len(callers) > 1) <= width:
        text = longer
        callers.pop()
    return clip_start("…" + _LINK + text if callers else text, width)


def labelled(labels: Sequence[Label], name_of: Namer, matches: Collection[Frame] = ()) -> list[Line]:
    """The rows of one page. Where different frames would look alike, each gains the words that differ."""
    lines = [_line(label, name_of, matches) for label in labels]
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for row, line in enumerate(lines):
        alike[plain(line)].append(row)
    for rows in alike.values():
        if len(frames := {labels[row].frame for row in rows}) > 1:
            marks = _differences(frames, name_of)
            for row in rows:
                lines[row] = _line(labels[row], name_of, matches, marks[labels[row].frame])
    return lines


def distinct_names(frames: Sequence[Frame], width: int) -> dict[Frame, str]:
    """For one sentence: short names, which gain the words that differ where they would be alike."""
    lines = labelled([Label(frame._replace(detail=""), width) for frame in frames], short_name)
    return {frame: " ".join(plain(line).split()) for frame, line in zip(frames, lines, strict=True)}


def _line(label: Label, name_of: Namer, matches: Collection[Frame], mark: str = "") -> Line:
    frame, room = label.frame, label.room
    name, place = name_of(frame)[:_LONGEST], printable(location(frame, short=True))
    if name != frame.name and frame.name.startswith("<module"):
        place = ""  # The name is made from it.
    style = BOLD if label.is_stressed or frame.kind in (GROUP, THREAD) else PLAIN
    if frame in matches:
        style = MATCH
    if place and not mark and (frame.detail or is_vague(name)):
        mark, place = place, ""
    ending = "  " + fit(mark, max(room - text_width(name) - 2, room // 2)) if mark else ""
    line = [(fit(name, room - text_width(ending)), style), (ending, DIM)]
    line.insert(0, (_way(label.way, name_of, room - width_of(line)), DIM))
    if place and not mark and width_of(line) + 2 + text_width(place) <= room:
        line.append((f"  {place}", DIM))
    if frame.detail and width_of(line) + _SHORTEST <= room:
        line.append(("  " + printable(frame.detail[:300]), DIM))
    return clip(line, room)


def _way(callers: Sequence[Frame], name_of: Namer, room: int) -> str:
    """All the callers, or the first and as many of the last as fit."""
    if not callers:
        return ""
    first, *rest = (printable(name_of(frame)) for frame in (callers[0], *callers[1:][-3:]))
    if len(callers) <= 4 and text_width(whole := _LINK.join([first, *rest, ""])) <= room:
        return whole
    ending = _LINK + "…" + _LINK if rest else _LINK
    if room - len(ending) >= _SHORTEST:
        return fit(first, room - len(ending)) + ending
    return "…" + _LINK if room > len(_LINK) else ""


def _says_little(word: str) -> bool:
    return word.removeprefix("#").isdigit() or word.endswith("::")


def _differences(frames: Collection[Frame], name_of: Namer) -> dict[Frame, str]:
    """For each frame, its word wherever it parts from those that were like it until there. Numbers come last."""
    words = {
        frame: [
            *sorted(_WORD.findall(f"{name_of(frame)} {frame.name}"[:_LONGEST]), key=_says_little),
            location(frame, short=True),
            *frame.detail[:_LONGEST].split(),
            *reversed(re.split(r"[/\\]", frame.file or "")),
            frame.kind,
        ]
        for frame in frames
    }
    marks: dict[Frame, list[str]] = {frame: [] for frame in frames}
    groups = [list(frames)]
    for at in range(max(map(len, words.values()))):
        parted = []
        for group in groups:
            by_word: defaultdict[str, list[Frame]] = defaultdict(list)
            for frame in group:
                by_word["".join(words[frame][at : at + 1])].append(frame)
            if len(by_word) > 1:
                for frame in group:
                    marks[frame] += words[frame][at : at + 1]
            parted += [same for same in by_word.values() if len(same) > 1]
        groups = parted
    return {frame: printable(" ".join(filter(None, found))) for frame, found in marks.items()}
