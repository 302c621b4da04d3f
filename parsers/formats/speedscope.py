"""speedscope's file format, sampled and evented. Each of its profiles is a thread."""

import msgspec
import numpy as np

from ..errors import ProfileError
from ..model.frames import THREAD, Frame, Interned
from ..model.meta import Meta
from ..model.profile import Profile, tree_profile
from ..model.stacks import StackBuilder, without_lone_thread
from ..model.tree import depths_of, merge_paths, with_totals
from ..model.units import SECONDS_IN
from ..streams.documents import decode_document
from ..streams.stream import Stream


class _Frame(msgspec.Struct):
    name: str = ""
    file: str | None = None
    line: int | None = None


class _Shared(msgspec.Struct):
    frames: list[_Frame]


class _Event(msgspec.Struct, gc=False):
    type: str
    at: float
    frame: int


class _Thread(msgspec.Struct):
    type: str
    name: str | None = None
    unit: str = "none"
    samples: tuple[list[int], ...] = ()
    weights: tuple[float, ...] = ()
    events: tuple[_Event, ...] = ()


class _File(msgspec.Struct):
    shared: _Shared
    profiles: list[_Thread]
    exporter: str | None = None
    running_lines: bool | None = msgspec.field(default=None, name="profwalkRunningLines")


class _Calls:
    """Calls of all threads, not yet merged by path."""

    def __init__(self, shared: list[_Frame]) -> None:
        self.frames: Interned[Frame] = Interned()
        self.ids = {i: self.frames[Frame(f.name, f.file or None, f.line or None)] for i, f in enumerate(shared)}
        self.is_self = {i for i, frame in enumerate(shared) if frame.name == "[self]"}
        self.parent: list[int] = []
        self.frame: list[int] = []
        self.own: list[float] = []
        self.unbalanced = 0

    def add(self, parent: int, frame: int, own: float = 0.0) -> int:
        self.parent.append(parent)
        self.frame.append(frame)
        self.own.append(own)
        return len(self.own) - 1

    def add_samples(self, thread: _Thread, root: int, scale: float) -> None:
        if thread.weights and len(thread.weights) != len(thread.samples):
            raise ProfileError("the speedscope file is damaged: samples and weights differ in number")
        builder = StackBuilder()
        builder.frames = self.frames
        for stack, weight in zip(thread.samples, thread.weights or [1.0] * len(thread.samples), strict=True):
            builder.add(map(self.ids.__getitem__, stack), weight * scale)
        tree, first = builder.build(), len(self.own)
        self.parent += np.where(tree.parent < 0, root, tree.parent + first).tolist()
        self.frame += tree.frame.tolist()
        self.own += tree.values["self"].tolist()

    def add_events(self, thread: _Thread, root: int, scale: float) -> None:
        path: list[tuple[int, int]] = []
        now = thread.events[0].at
        for event in thread.events:
            if path:
                self.own[path[-1][0]] += max(event.at - now, 0.0) * scale
            now = max(now, event.at)
            if event.type == "O":
                parent = path[-1][0] if path else root
                is_parents_own = event.frame in self.is_self and bool(path)
                path.append((parent if is_parents_own else self.add(parent, self.ids[event.frame]), event.frame))
            elif path and path[-1][1] == event.frame:
                path.pop()
            else:
                self.unbalanced += 1
        self.unbalanced += len(path)


def read(stream: Stream) -> list[Profile]:
    file = decode_document(stream, _File, "speedscope file")
    by_unit: dict[str, list[_Thread]] = {}
    for thread in file.profiles:
        if thread.samples or thread.events:
            unit = "seconds" if thread.unit in SECONDS_IN else "bytes" if thread.unit == "bytes" else "samples"
            by_unit.setdefault(unit, []).append(thread)
    if not by_unit:
        raise ProfileError("the speedscope file has no samples or events")
    return [_profile(file, threads, unit) for unit, threads in by_unit.items()]


def _profile(file: _File, threads: list[_Thread], unit: str) -> Profile:
    calls = _Calls(file.shared.frames)
    for number, thread in enumerate(threads, 1):
        root = calls.add(-1, calls.frames[Frame(thread.name or f"thread {number}", kind=THREAD)])
        try:
            (calls.add_events if thread.events else calls.add_samples)(
                thread, root, SECONDS_IN.get(thread.unit, 1)
            )
        except KeyError as error:
            raise ProfileError(f"the speedscope file is damaged: it has no frame {error}") from None
    parent = np.array(calls.parent, np.int32)
    shape, node = merge_paths(list(calls.frames), parent, np.array(calls.frame, np.int32), depths_of(parent))
    tree = with_totals(shape, node, {"self_memory" if unit == "bytes" else "self": np.array(calls.own)})
    meta: Meta = {"units": {"self": unit}} if unit == "samples" else {}
    if file.running_lines or (file.exporter or "").startswith(("py-spy", "austin", "Austin")):
        meta["running_lines"] = True
    warnings = [f"{calls.unbalanced} events open or close a frame without a partner."] if calls.unbalanced else []
    return tree_profile("speedscope", without_lone_thread(tree), meta, warnings)
