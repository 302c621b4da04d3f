"""Reads what py-spy writes."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from ..model.frames import Frame, Interned
from .own_frames import is_own

NO_STACK = 0
_PROCESS = re.compile(r'process (\d+):"(.*)"', re.DOTALL)
_THREAD = re.compile(r"thread \((\w+)\)(?:: (.*))?", re.DOTALL)
# A command line may hold anything, semicolons and line breaks included.
_COUNT = re.compile(r'process (\d+):"(?:(?!";process \d+:").)*?";thread \((\w+)\)([^\n]*) (\d+)$', re.M | re.S)
_LONGEST_COMMAND = 80
# A helper that multiprocessing starts, which only waits for the program to end.
_BYSTANDER = "from multiprocessing.resource_tracker import main"


class StackTable:
    """Numbers for frames, and for stacks of those numbers. The outermost frame comes first."""

    def __init__(self) -> None:
        self.frames: Interned[Frame] = Interned()
        self.stacks: Interned[tuple[int, ...]] = Interned({(): NO_STACK})

    def leaves(self) -> list[Frame | None]:
        frames = list(self.frames)
        return [frames[stack[-1]] if stack else None for stack in self.stacks]


class ThreadLabel(NamedTuple):
    pid: int
    id: str  # the system's, or else in hexadecimal Python's
    name: str
    command: str
    ancestors: tuple[int, ...]


class _Place(msgspec.Struct, frozen=True, gc=False):
    filename: str
    line: int | None = None


class _Event(msgspec.Struct, gc=False):
    args: _Place
    name: str
    ph: str
    pid: int
    tid: int
    ts: int


def read_changes(trace: str, table: StackTable) -> Iterator[tuple[ThreadLabel, float, int]]:
    """Each thread's new stack, with the seconds since py-spy's start.

    py-spy tells how a stack differs from the last one of the same thread id, even if that was in another process,
    as after a fork. So the events are replayed by that id alone, and the labels on the stack say whose it is.
    """
    open_frames: dict[int, list[tuple[str, _Place]]] = {}
    known: dict[tuple[tuple[str, _Place], ...], tuple[ThreadLabel, int] | None] = {}
    events = msgspec.json.decode(trace, type=list[_Event])
    for (microseconds, _, tid), sample in groupby(events, lambda event: (event.ts, event.pid, event.tid)):
        stack = open_frames.setdefault(tid, [])
        for event in sample:
            if event.ph == "B":
                stack.append((event.name, event.args))
            else:
                del stack[-1:]
        if (key := tuple(stack)) not in known:
            known[key] = _labelled(stack, table)
        if found := known[key]:
            yield found[0], microseconds / 1e6, found[1]


def _labelled(stack: list[tuple[str, _Place]], table: StackTable) -> tuple[ThreadLabel, int] | None:
    processes = [found for name, place in stack if not place.filename and (found := _PROCESS.fullmatch(name))]
    thread = _THREAD.fullmatch(stack[len(processes)][0]) if 0 < len(processes) < len(stack) else None
    if not thread or _BYSTANDER in processes[-1][2]:
        return None
    *ancestors, process = processes
    is_fork = bool(ancestors) and ancestors[-1][2] == process[2]
    command = "fork of " * is_fork + _short(process[2])
    label = ThreadLabel(int(process[1]), thread[1], thread[2] or "", command, tuple(int(a[1]) for a in ancestors))
    frames = [Frame(name, place.filename, place.line or None) for name, place in stack[len(processes) + 1 :]]
    if any(is_own(frame.file or "") for frame in frames):
        return label, NO_STACK
    return label, table.stacks[tuple(table.frames[frame] for frame in frames)]


def _short(command: str) -> str:
    if command.endswith("--multiprocessing-fork"):
        return "multiprocessing worker"
    program, _, arguments = command.partition(" ")
    return " ".join([os.path.basename(program), *arguments.split()])[:_LONGEST_COMMAND]


def spelled(frame: Frame) -> str:
    """As in collapsed stacks."""
    return f"{frame.name} ({frame.file}:{frame.line})" if frame.line else f"{frame.name} ({frame.file})"


def read_counts(raw: str) -> Counter[tuple[int, str, str]]:
    """Samples by process, thread id and the spelling of the innermost frame."""
    counts: Counter[tuple[int, str, str]] = Counter()
    for pid, thread, frames, count in _COUNT.findall(raw):
        counts[int(pid), thread, frames.rpartition(";")[2]] += int(count)
    return counts
