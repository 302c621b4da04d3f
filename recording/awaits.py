"""Gives the time that an event loop spends in its selector to the coroutines that it waits for."""

import marshal
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

import numpy as np

from ..analysis.frames.entries import EntryKind, entry_of, is_selecting_loop, waits_for_tasks
from ..analysis.frames.ownership import is_own_code
from ..model.frames import Frame
from ..model.thread_states import ThreadState
from .sampled import SampledProgram
from .stacks import StackTable
from .tracks import STRETCH, ThreadTrack

_SLICE = 0.02  # seconds. Coroutines that wait side by side take turns this long, so that they share the time.
_MOST_SLICES = 50


class _Task(NamedTuple):
    frames: tuple[int, ...]
    is_own: bool
    is_request: bool
    is_parked: bool  # It waits for other tasks, or for work.


class _Note(NamedTuple):
    time: float
    awaited: list[_Task]  # those that the program waits for
    state: int


def add_awaits(program: SampledProgram, pid: int, notes: bytes) -> None:
    """`notes` are the injected recorder's, from a private folder, so `marshal` can be trusted with them."""
    tasks: dict[int, _Task] = {}
    by_track: dict[ThreadTrack, list[_Note]] = {}
    stream = BytesIO(notes)
    with suppress(EOFError, ValueError, TypeError, KeyError):  # A full disk may have cut a note short.
        while True:
            time, (ident, tid), new, main, others = marshal.load(stream)
            tasks.update({number: _task(stack, program.table) for number, stack in new.items()})
            first, rest = [tasks[each] for each in main], [tasks[each] for each in others]
            ids = (str(tid or pid), f"{ident:#X}".replace("X", "x"))
            for track in filter(None, (program.tracks.get((pid, id)) for id in ids)):
                track.tasks = max(track.tasks, sum(task.is_own for task in first + rest), 1)
                by_track.setdefault(track, []).append(_note(time, first, rest))
    for track, its in by_track.items():
        track.parts = [np.array(list(_with_awaits(track, its, program.table)), STRETCH)]


def _task(stack: tuple[tuple[str, str, int], ...], table: StackTable) -> _Task:
    frames = [Frame(name, file, line or None) for name, file, line in stack]
    entries = set(map(entry_of, frames))
    is_request = EntryKind.REQUEST in entries
    own = [place for place, frame in enumerate(frames) if is_own_code(frame)]
    is_parked = EntryKind.SERVER in entries or waits_for_tasks(frames[max(own, default=0) + 1 :])
    return _Task(tuple(table.frames[each] for each in frames), bool(own), is_request, is_parked)


def _note(time: float, main: list[_Task], others: list[_Task]) -> _Note:
    """Requests come first, then the main task. Any other counts only while that waits for other tasks."""
    own_main, own_others = ([task for task in tasks if task.is_own] for tasks in (main, others))
    choices = (
        [task for task in own_main + own_others if task.is_request and not task.is_parked],
        [task for task in own_main if not task.is_parked],
        [task for task in own_others if not task.is_parked],
        [task for task in own_main if not task.is_request],
    )
    awaited = next(filter(None, choices), [])
    return _Note(time, awaited, ThreadState.AWAITS if len(awaited) > 1 else ThreadState.AWAIT)


def _with_awaits(
    track: ThreadTrack, notes: list[_Note], table: StackTable
) -> Iterator[tuple[float, float, int, int]]:
    """A note is made as the selector returns, so it tells of the time before it."""
    frames, stacks, times, turn = list(table.frames), list(table.stacks), [note.time for note in notes], 0
    for start, end, stack, state in track.stretches.tolist():
        is_selecting = state > ThreadState.GIL and is_selecting_loop([frames[each] for each in stacks[stack][-2:]])
        while is_selecting and start < end and (next_note := bisect_right(times, start)) < len(notes):
            time, awaited, waiting = notes[next_note]
            until = min(time, end)
            count = min(max(int((until - start) / _SLICE), 1), _MOST_SLICES) if len(awaited) > 1 else 1
            for step in range(count):
                edges = (start + (until - start) * each / count for each in (step, step + 1))
                turn += 1
                frames_of_task = awaited[turn % len(awaited)].frames if awaited else ()
                found = (table.stacks[stacks[stack][:-1] + frames_of_task], waiting) if awaited else (stack, state)
                yield next(edges), next(edges), *found
            start = until
        if start < end:
            yield start, end, stack, state
