"""What `run` and `attach` save: a speedscope file that also has each sample's state. See docs/recording.md."""

from dataclasses import replace

import msgspec
import numpy as np

from ...model import limits
from ...model.errors import ProfileError
from ...model.events import Events, Thread
from ...model.exports import RECORDING_VERSION
from ...model.frames import THREAD, Frame, has_kind
from ...model.meta import Meta
from ...model.profile import Profile, tree_profile
from ...model.stacks import StackBuilder
from ...model.thread_samples import SampledThread, ThreadSamples
from ...model.thread_states import STATE_LETTERS
from ...model.timing import events_from_samples
from ...model.units import nanoseconds
from ..streams.documents import decode_document
from ..streams.stream import Stream

_FORMAT = "profwalk"
_NO_SAMPLES = Frame("[no samples]")
_ENOUGH_SAMPLES = 0.25  # of those that were due; with fewer, each share is over twice as uncertain
_CROWDED = 0.2  # of the computing time. Below this, other work on the machine hardly shifts a share.
_LEAST_DUE = 200  # Of fewer, chance and py-spy's start take a large part.
_METRIC_NAMES = {"self_cpu": "computing time", "self_wait": "waiting time", "self_gil": "time waiting for the GIL"}
_STATE_OF_LETTER = bytes(max(STATE_LETTERS.find(letter), 0) for letter in range(256))


class _Frame(msgspec.Struct):
    name: str
    file: str | None = None
    line: int | None = None


class _Shared(msgspec.Struct):
    frames: list[_Frame]


class _Thread(msgspec.Struct):
    pid: int
    command: str
    id: str
    name: str
    states: str
    main: bool = False
    tasks: int = 0


class _Entry(msgspec.Struct, rename="camel"):
    profwalk_thread: _Thread
    start_value: float
    samples: list[list[int]]
    weights: list[float]


class _Facts(msgspec.Struct, rename="camel"):
    version: int
    duration: float
    was_running: bool = False
    samples_taken: int = 0
    samples_due: int = 0
    queued_share: float = 0.0
    warnings: tuple[str, ...] = ()


class _File(msgspec.Struct, rename="camel"):
    profwalk_recording: _Facts
    shared: _Shared
    profiles: list[_Entry]


def read(stream: Stream) -> list[Profile]:
    file = decode_document(stream, _File, "profwalk recording")
    facts = file.profwalk_recording
    if facts.version > RECORDING_VERSION:
        raise ProfileError(f"this recording is version {facts.version}; it needs a newer profwalk")
    limits.check(len(file.profiles), limits.THREADS, "threads")
    meta: Meta = {"running_lines": True, "duration": facts.duration, "samples": facts.samples_taken}
    if main := next((entry.profwalk_thread for entry in file.profiles if entry.profwalk_thread.main), None):
        meta["program"] = main.command
    if not (samples := _samples(file)):
        builder = StackBuilder()
        builder.add([builder.frames[_NO_SAMPLES]], 0)
        return [tree_profile(_FORMAT, builder.build(), meta, list(facts.warnings))]
    if samples.has_states:
        meta["names"] = dict(_METRIC_NAMES)
        if _CROWDED <= facts.queued_share <= 1:
            meta["note"] = f"the cores were busy: {facts.queued_share:.0%} of the computing was a wait for one"
    else:
        meta["note"] = "this system does not tell computing from waiting, so there is no verdict"
    profile = tree_profile(_FORMAT, samples.tree(), meta, [*facts.warnings, *_missed(facts)])
    return [replace(profile, samples=samples, events=_events(file, samples) if stream.keeps_events else None)]


def _missed(facts: _Facts) -> list[str]:
    if facts.samples_due < _LEAST_DUE or facts.samples_taken >= _ENOUGH_SAMPLES * facts.samples_due:
        return []
    counts = f"{facts.samples_taken:,} of {facts.samples_due:,} samples"
    return [f"py-spy took only {counts}. Times are by the clock, but short calls are less exact."]


def _samples(file: _File) -> ThreadSamples | None:
    builder = StackBuilder(())
    ids = {
        i: builder.frames[Frame(f.name, f.file or None, f.line or None)] for i, f in enumerate(file.shared.frames)
    }
    has_processes = len({entry.profwalk_thread.pid for entry in file.profiles}) > 1
    columns, threads = [], []
    for number, entry in enumerate(file.profiles):
        its = entry.profwalk_thread
        states = np.frombuffer(its.states.encode().translate(_STATE_OF_LETTER), np.int8)
        if not len(entry.samples) == len(entry.weights) == len(states) or min(entry.weights, default=0) < 0:
            raise ProfileError("the recording is damaged: a thread's samples, weights and states do not fit")
        labels = [f'process {its.pid}:"{its.command}"'] * has_processes
        labels.append(f"thread ({its.id})" + (f": {its.name}" if its.name else ""))
        root = [builder.frames[Frame(label, kind=THREAD)] for label in labels]
        edges = nanoseconds(np.cumsum([entry.start_value, *entry.weights]) / 1e6)
        # An empty stack is a gap, in which the thread was not seen.
        seen = np.flatnonzero(np.array(list(map(bool, entry.samples)), bool) & (np.diff(edges) > 0))
        try:
            for sample in seen.tolist():
                builder.add([*root, *map(ids.__getitem__, entry.samples[sample])])
        except KeyError as error:
            raise ProfileError(f"the recording is damaged: it has no frame {error}") from None
        columns.append((np.full(len(seen), number, np.int32), edges[seen], edges[seen + 1], states[seen]))
        threads.append(SampledThread(its.pid, its.main, its.tasks))
    if not len(builder):
        return None
    stacks, node, _ = builder.samples()
    thread, start, end, state = map(np.concatenate, zip(*columns, strict=True))
    start, end = start - start.min(), end - start.min()
    return ThreadSamples(stacks, threads, thread, start, end, node, state, file.profwalk_recording.was_running)


def _events(file: _File, samples: ThreadSamples) -> Events | None:
    lanes = []
    for its in (entry.profwalk_thread for entry in file.profiles):
        lanes.append(Thread(Frame(f"thread {its.id} ({its.name})", kind=THREAD), str(its.pid)))
    stacks = samples.stacks
    # A lane is a thread, so its label is no event under its process.
    rooted = replace(stacks, parent=np.where(has_kind(stacks.frames, THREAD)[stacks.frame], -1, stacks.parent))
    return events_from_samples(rooted, lanes, samples.thread, samples.node, samples.start, samples.end)
