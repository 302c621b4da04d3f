"""Finds the same function in different recordings: after edits, under another prefix, from another writer."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...model.frames import THREAD, Frame
from ...model.profile import Profile
from ..frames.names import library_path, without_address
from ..trees.thread_roles import thread_roles

_NUMBERS = re.compile(r"0x[0-9a-fA-F]+|\d+")
_Files = dict[str | None, list[Frame]]


def shared_names(profiles: Sequence[Profile]) -> list[dict[Frame, Frame]]:
    """For each profile, the frames that are spelt differently when they are taken together, with that spelling."""
    frames = [[*p.rows.frames, *(p.by_shape.rows.frames if p.by_shape else ())] for p in profiles]
    aliases = shared_frames(frames, any(profile.meta.get("running_lines") for profile in profiles))
    return [ours | thread_roles(p.tree) if p.tree else ours for p, ours in zip(profiles, aliases, strict=True)]


def shared_frames(runs: Sequence[Sequence[Frame]], running_lines: bool) -> list[dict[Frame, Frame]]:
    """For each run, the frames that a later run spells differently, with that spelling."""
    known: dict[tuple[str, str, str], _Files] = {}
    aliases: list[dict[Frame, Frame]] = []
    previous: list[Frame] | None = None
    distinct = set[Frame]().union(*runs)
    cut_names = {frame.name for frame in distinct if frame.name.endswith("...")}
    if not (doubtful := _doubtful(distinct, cut_names)):
        return [{} for _ in runs]
    for listed in reversed(runs):
        frames = list(dict.fromkeys(filter(doubtful.__contains__, listed)))
        if frames == previous:
            aliases.append(aliases[-1])
            continue
        previous = frames
        renamed: dict[Frame, Frame] = {}
        shortened = _as_cut(frames, cut_names)
        by_name: defaultdict[tuple[str, str, str], _Files] = defaultdict(dict)
        for frame in frames:
            key = shortened.get(frame.name, _steady_name(frame)), frame.kind, frame.detail
            by_name[key].setdefault(frame.file, []).append(frame)
        for key, files in by_name.items():
            theirs = known.setdefault(key, {})
            for file, match in _pair_files(list(files), list(theirs)).items():
                lines_move = not running_lines or bool(key[2])
                pairs = _pair_lines(files[file], theirs.setdefault(match, []), match, lines_move)
                renamed.update((ours, other) for ours, other in pairs if ours != other)
        aliases.append(renamed)
    return aliases[::-1]


def _steady_name(frame: Frame) -> str:
    return _NUMBERS.sub("", frame.name) if frame.kind == THREAD else without_address(frame.name)


def _doubtful(frames: set[Frame], cut_names: set[str]) -> set[Frame]:
    """Those that another frame may stand for. The rest need no matching, which thousands of runs would feel."""
    lengths = {len(name) - 3 for name in cut_names}
    by_name = defaultdict(set)
    for frame in frames:
        by_name[_steady_name(frame)].add(frame)
        for length in lengths:
            if (cut := frame.name[:length] + "...") in cut_names:
                by_name[cut].add(frame)
    return {frame for alike in by_name.values() if len(alike) > 1 for frame in alike}


def _as_cut(frames: list[Frame], cut_names: set[str]) -> dict[str, str]:
    """Whole names that another run's table cut short, where only one name fits."""
    fits = defaultdict(set)
    for length in {len(name) - 3 for name in cut_names}:
        for frame in frames:
            if (cut := frame.name[:length] + "...") in cut_names:
                fits[cut].add(frame.name)
    return {names.pop(): cut for cut, names in fits.items() if len(names) == 1}


def _likeness(ours: str | None, theirs: str | None) -> float:
    """How many path parts agree from the end. Paths inside libraries must agree as far as both go."""
    if ours == theirs:
        return 1000
    if not ours or not theirs:  # A page may have stripped <frozen ...>.
        return 0.5 * (ours or theirs or "").startswith("<")
    left, right = (library_path(path).split("/")[::-1] for path in (ours, theirs))
    pairs = list(zip(left, right, strict=False))
    agree = next((index for index, (a, b) in enumerate(pairs) if a != b), len(pairs))
    is_relative = any(parts[-1] and not parts[-1].endswith(":") for parts in (left, right))
    if agree < len(pairs) and (is_relative or (agree == 1 and left[0] == "__init__.py")):
        return 0
    return agree


def _pair_files(ours: list[str | None], theirs: list[str | None]) -> dict[str | None, str | None]:
    """Each file with its match: the most alike, if neither has another as close. Else with itself."""
    pairs = {file: file for file in ours}
    exact = set(ours) & set(theirs)
    left, right = [f for f in ours if f not in exact], [f for f in theirs if f not in exact]
    by_ending = defaultdict(list)
    for file in right:
        by_ending[_ending(file)].append(file)
    scores = {a: {b: _likeness(a, b) for b in by_ending[_ending(a)]} for a in left}
    for file, row in scores.items():
        best = max(row.values(), default=0)
        closest = [other for other, score in row.items() if score == best]
        if best and len(closest) == 1 and sum(r.get(closest[0], 0) >= best for r in scores.values()) == 1:
            pairs[file] = closest[0]
    return pairs


def _ending(file: str | None) -> str:
    return "" if not file or file.startswith("<") else library_path(file).rpartition("/")[2]


def _pair_lines(
    ours: list[Frame], theirs: list[Frame], file: str | None, lines_move: bool
) -> list[tuple[Frame, Frame]]:
    """Pair the functions of one name in one file, and add those without a partner to `theirs`."""

    def in_order(frames: Iterable[Frame]) -> list[Frame]:
        return sorted(frames, key=lambda frame: frame.line or 0)

    # Edits move functions and seldom reorder them, so an equal line can belong to the neighbour.
    if lines_move and len(ours) == len(theirs):
        return list(zip(in_order(ours), in_order(theirs), strict=True))
    free = {(frame.name, frame.line): frame for frame in theirs}
    pairs = [(frame, free.pop((frame.name, frame.line))) for frame in ours if (frame.name, frame.line) in free]
    paired = {frame for frame, _ in pairs}
    left, right = in_order(frame for frame in ours if frame not in paired), in_order(free.values())
    if lines_move and left and right and len(left) * len(right) < 10_000:
        distances = sorted(
            (abs((a.line or 0) - (b.line or 0)), i, j) for i, a in enumerate(left) for j, b in enumerate(right)
        )
        taken: dict[int, int] = {}
        for _, i, j in distances:
            if i not in taken and j not in taken.values():
                taken[i] = j
        pairs += [(left[i], right[j]) for i, j in taken.items()]
        left = [frame for i, frame in enumerate(left) if i not in taken]
    new = [frame._replace(file=file) for frame in left]
    theirs.extend(new)
    return pairs + list(zip(left, new, strict=True))
