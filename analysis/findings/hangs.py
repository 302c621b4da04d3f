"""Stack dumps of a hung job. Most ranks wait at one place, and the one that stands elsewhere holds them up."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...model.frames import Frame
from ...model.profile import Profile
from ..frames.names import grouper_of, library_path
from ..metrics import Metric
from ..views.view import View
from .finding import Cause, Finding, Link, Place, Prominence, first_as

_COLLECTIVE = re.compile(r"(?i)all_?(?:reduce|gather|to_all)|reduce_scatter|barrier|broadcast")
_HELPER_LOOPS = ("_worker_loop",)  # A data loader's workers are forked from a rank, and are not ranks.

_Stack = list[Frame]  # outermost first


class Parting(NamedTuple):
    """Where one process's main thread leaves the path that most others are on."""

    part: int  # its position among the pooled runs
    level: int
    own: Frame
    usual: Frame
    usual_count: int
    compared: int  # how many processes


def are_dumps(view: View) -> bool:
    return view.profile.traits.is_snapshot


def _main_stack(profile: Profile) -> _Stack:
    """Its Python frames. Native ones differ from moment to moment even in a thread that only waits."""
    if (tree := profile.tree) is None or not len(tree):
        return []
    roots = tree.children(-1).tolist()
    root = next((node for node in roots if tree.frame_at(node).name == "MainThread"), roots[0])
    frames = map(tree.frame_at, range(root + 1, int(tree.end[root])))
    return [
        frame
        for frame in frames
        if frame.line and not re.search(r"\.(?:c|cc|cpp|h|hpp|so[.\d]*)$", frame.file or "")
    ]


def _place(stack: _Stack, level: int) -> tuple[str, str, int | None] | None:
    """What is the same on every host for the same line of code."""
    if level >= len(stack):
        return None
    return stack[level].name, library_path(stack[level].file or "").rpartition("/")[2], stack[level].line


def _ranks(view: View) -> dict[int, _Stack]:
    """The processes that run the commonest program. A launcher runs another."""
    stacks = {number: _main_stack(part.profile) for number, part in enumerate(view.pooled)}
    stacks = {n: stack for n, stack in stacks.items() if stack and not any(f.name in _HELPER_LOOPS for f in stack)}
    programs = Counter(stack[0][:2] for stack in stacks.values())
    return {n: stack for n, stack in stacks.items() if programs[stack[0][:2]] == max(programs.values())}


def _most(stacks: dict[int, _Stack], level: int) -> list[int]:
    """Those at the place that more than half share. Without such a place, the only one inside a collective."""
    groups: dict[object, list[int]] = {}
    for number, stack in stacks.items():
        groups.setdefault(_place(stack, level), []).append(number)
    largest = max(groups.values(), key=len)
    if 2 * len(largest) > len(stacks):
        return largest
    waiting = [g for g in groups.values() if any(_COLLECTIVE.search(f.name) for f in stacks[g[0]][level:])]
    return waiting[0] if len(waiting) == 1 else []


def _turn(stack: _Stack, level: int, other: _Stack) -> Frame:
    """The first function in which a stack differs from the other, or else the last that they share."""
    different = (f for at, f in enumerate(stack[level:], level) if at >= len(other) or f.name != other[at].name)
    return next(different, stack[min(level, len(stack) - 1)])


def partings(view: View) -> list[Parting]:
    """The earliest first."""
    stacks, found = _ranks(view), []
    count = len(stacks)
    for level in range(max(map(len, stacks.values()), default=0)):
        if not (most := _most(stacks, level)):
            break
        usual = stacks[most[0]]
        for number in sorted(stacks.keys() - set(most)):
            own = stacks.pop(number)
            found.append(
                Parting(number, level, _turn(own, level, usual), _turn(usual, level, own), len(most), count)
            )
    return found


def as_shown(view: View, frame: Frame) -> Frame:
    return grouper_of(view.profile).group(frame, view.group)


def odd_stacks(view: View, metric: Metric) -> Iterator[Finding]:
    """Each process that stands apart. Failing that, the place where all of them stand."""
    if not are_dumps(view):
        return
    found = partings(view)
    for index, odd in enumerate(found[:5]):
        usual = Cause(as_shown(view, odd.usual), odd.usual_count, Link.UNDER)
        figures = {"line": odd.own.line or 0, "usual_line": odd.usual.line or 0}
        subject, place, prominence = (
            as_shown(view, odd.own),
            Place(part=odd.part),
            first_as(Prominence.ALARM, index, 2),
        )
        yield Finding("apart", subject, 1, metric, odd.compared, [usual], place, figures, prominence=prominence)
    stacks = list(_ranks(view).values())
    if not found and len(stacks) > 1 and len({_place(stack, len(stack) - 1) for stack in stacks}) == 1:
        innermost = stacks[0][-1]
        figures = {"line": innermost.line or 0}
        yield Finding(
            "together",
            as_shown(view, innermost),
            len(stacks),
            metric,
            len(stacks),
            figures=figures,
            prominence=Prominence.ALARM,
        )
