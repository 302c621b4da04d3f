"""`py-spy dump`, as text or JSON: where each thread stood at one moment. Each process is a profile."""

import re
from collections import defaultdict
from typing import NamedTuple

import msgspec
import numpy as np

from ...model.errors import ProfileError
from ...model.frames import THREAD, Frame, Interned
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.tree import from_preorder, with_totals
from ..streams.documents import decode_document
from ..streams.stream import Stream
from ..text.filler import with_few_objects
from ..text.report import Anchor, Lines, TextFormat
from ..text.rows import unjoined

_PROCESS = re.compile(r"(?<!Parent )Process (\d{1,10}): ?(.*)")
_PYTHON = re.compile(r"Python v(\d\S{0,20}) \(")
_THREAD = re.compile(r'Thread (0x[\dA-Fa-f]{1,16}|\d{1,20}) \((active|idle)(\+gil)?\)(?:: "(.*)")?')
# Only a native function has spaces in its name, or no line.
_PYTHON_FRAME = re.compile(r"(\S+) \((.{1,2000}):(\d{1,9})\)")
_NATIVE_FRAME = re.compile(
    r"(?!\w+: )(\S+|.{0,2000}(?:::|<|operator).{0,2000})"
    r" \(([^ ():]*[.?][^ ():]*|python\w*|<[^<>]+>)(?::(\d{1,9}))?\)"
)
_LOCAL = re.compile(r"[\w.]+:(?: |$)")
_CUT_FRAME = re.compile(r"[\w.<>]+ \([^()]*")
_STARTS = re.compile(
    r"(?<!\S)(?:(?:Parent )?Process \d+:|Python v\d|Thread \w+ \((?:active|idle)|Arguments:|Locals:|-{20}"
    r"|[\w.<>:]{1,500} \([^ ()]{1,500}[.:]\d{1,9}\))"
)
_RANK = re.compile(r"--(?:local[-_])?rank[= ](\d{1,6})\b")
_LONGEST_GAP = 20


class _Thread(NamedTuple):
    id: str
    name: str | None
    is_active: bool
    has_gil: bool
    frames: list[Frame]  # innermost first

    @property
    def label(self) -> str:
        """A name is the same in every process of a job, and an id is not."""
        return self.name or f"Thread {self.id}"


def _profile(threads: list[_Thread], meta: Meta, pid: str) -> Profile:
    frames: Interned[Frame] = Interned()
    parents: list[int] = []
    ids: list[int] = []
    leaves = []
    for thread in threads:
        for level, frame in enumerate([Frame(thread.label, kind=THREAD), *reversed(thread.frames)]):
            parents.append(len(ids) - 1 if level else -1)
            ids.append(frames[frame])
        leaves.append(len(ids) - 1)
    shape = from_preorder(list(frames), parents, ids, {})
    tree = with_totals(shape, np.array(leaves, np.int32), {"self": np.ones(len(leaves))})
    active = [f"{each.label} (has the GIL)" if each.has_gil else each.label for each in threads if each.is_active]
    # The note is also shown beside the dumps of other processes, so it says whose it is.
    where = f"in pid {pid}" if pid else "in one process"
    meta["note"] = f"one moment; running {where}: {', '.join(active) or 'no thread'}"
    meta["units"], meta["running_lines"] = {"self": "threads"}, True
    return tree_profile(FORMAT.name, tree, meta)


def _read_text(lines: Lines) -> Profile | None:
    threads: list[_Thread] = []
    meta: Meta = {}
    in_locals, pid = False, ""
    for line in unjoined(lines, _THREAD, _STARTS):
        in_locals |= line in ("Arguments:", "Locals:")
        if process := _PROCESS.match(line):
            if threads or "program" in meta:
                break
            pid = process[1]
            meta["program"] = f"{process[2]} (pid {pid})".lstrip()
            if rank := _RANK.search(process[2]):
                meta["rank"] = int(rank[1])
        elif python := _PYTHON.match(line):
            if threads:
                break
            meta["version"] = python[1]
        elif head := _THREAD.match(line):
            # Dumps can follow each other with their first lines left out.
            if threads and (head[1] == threads[0].id or head[4] == threads[0].name == "MainThread"):
                break
            threads.append(_Thread(head[1], head[4], head[2] == "active", bool(head[3]), []))
        elif threads and (frame := _PYTHON_FRAME.fullmatch(line) or _NATIVE_FRAME.fullmatch(line[:5000])):
            threads[-1].frames.append(Frame(frame[1], frame[2], int(frame[3]) if frame[3] else None))
            in_locals = False
        elif threads and _CUT_FRAME.fullmatch(line):
            lines.skip_damaged(line)
        elif lines.untaken > _LONGEST_GAP:
            break
        elif not (in_locals and _LOCAL.match(line)):
            if not threads:  # A command can have several lines, and the parent's follows it.
                lines.pass_over()
            continue
        lines.take()
    return _profile(threads, meta, pid) if any(thread.frames for thread in threads) else None


class _JsonFrame(msgspec.Struct):
    name: str
    filename: str = ""
    short_filename: str | None = None
    line: int = 0


class _JsonThread(msgspec.Struct):
    thread_id: int
    frames: list[_JsonFrame]
    pid: int = 0
    thread_name: str | None = None
    os_thread_id: int | None = None
    active: bool = False
    owns_gil: bool = False


def read(stream: Stream) -> list[Profile]:
    processes: defaultdict[int, list[_Thread]] = defaultdict(list)
    for each in decode_document(with_few_objects(stream), list[_JsonThread], "py-spy dump"):
        # The short name, as in the text, is the same on hosts that install to different places.
        frames = [Frame(f.name, f.short_filename or f.filename or None, f.line or None) for f in each.frames]
        number = str(each.os_thread_id or each.thread_id)
        processes[each.pid].append(_Thread(number, each.thread_name, each.active, each.owns_gil, frames))
    if not processes:
        raise ProfileError("the py-spy dump has no threads")
    # The text lists the threads the other way round, with the main one first.
    return [_profile(threads[::-1], {"program": f"pid {pid}"}, str(pid)) for pid, threads in processes.items()]


FORMAT = TextFormat(
    "py-spy-dump",
    [Anchor(re.compile(r"Process \d"), _PROCESS, is_header=False), Anchor(_THREAD)],
    _read_text,
    owns_its_lines=True,
)
