"""Makes the `Events` of one process."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....model import limits
from ....model.arrays import Ints, appended, distinct, look_up, nearest, no_ints, numbered
from ....model.details import Details, Links, Notes
from ....model.events import NO_STEPS, Events, Role, Thread
from ....model.frames import AUTOGRAD_THREAD, MAIN_THREAD_LABEL, THREAD, Frame, Interned
from ....model.intervals import nesting_order
from ....model.samples import SamplesBesideCalls
from ....model.serving import with_inference_steps
from .collectives import Collectives
from .database import Rows
from .host import HostThreads, host_of
from .names import split_numbers, without_counters
from .phases import with_phases
from .samples import SampledStacks
from .tables import Process, Tables
from .target import Target


def assemble(process: Process, tables: Tables, target: Target, sampled: SampledStacks | None) -> Events:
    """Uses the process's tables up."""
    names = target.thread_names(process.id)
    host = host_of(process, tables.frames, names)
    rows, work, count = host.rows, process.work, len(host.rows["start"])
    threads = [Thread(_label(number, host, names), target.pid(process.id)) for number in host.threads]
    link, launcher, note = rows.pop("link"), no_ints(), no_ints()
    if work:
        threads += _streams(process, target, len(threads))
        order = nesting_order(work["thread"], work["start"], work["end"])
        calls = np.flatnonzero(rows["role"] == Role.LAUNCH)
        launcher, note = look_up(link[calls], calls, work.pop("link")[order]), work.pop("note")[order]
        for name in ("thread", "start", "end", "frame", "role"):
            rows[name] = np.concatenate([rows[name], work.pop(name)[order]])
    origin = int(rows["start"].min())
    rows["start"] -= origin
    rows["end"] -= origin
    used, table = distinct(rows["frame"]), list(tables.frames)
    events = Events(
        [table[number] for number in used.tolist()],
        threads,
        rows["thread"],
        rows["start"],
        rows["end"],
        appended(rows["parent"], np.full(len(launcher), -1, np.int32)),
        np.searchsorted(used, rows.pop("frame")).astype(np.int32),
        rows["role"],
        np.concatenate([np.full(count, -1, np.int32), launcher], dtype=np.int32),
        NO_STEPS,
        target.epoch + origin,
        pieces=host.pieces,
    )
    events = replace(
        events, details=_details(events, tables, link, note), named_operators=_waited_in(events, host)
    )
    if sampled and (own := sampled.by_process.get(process.id)):
        events = _with_samples(events, host, names, sampled, own | {"time": own["time"] - origin})
    events, counters = _without_counters(with_inference_steps(events))
    return with_phases(events, counters, host.last - origin)


def _label(thread: int, host: HostThreads, names: Mapping[int, str]) -> Frame:
    name = names.get(thread, "")
    if thread == host.main:
        name = MAIN_THREAD_LABEL
    elif thread in host.autograd and not name.startswith(AUTOGRAD_THREAD):
        name = AUTOGRAD_THREAD
    return Frame(f"thread {thread} ({name})" if name else f"thread {thread}", kind=THREAD)


def _streams(process: Process, target: Target, first: int) -> list[Thread]:
    """Also gives the process's work its `thread`."""
    devices, streams, place = numbered(process.work.pop("device"), process.work.pop("stream"))
    limits.check(first + len(streams), limits.THREADS, "threads")
    process.work["thread"] = place + first
    is_alone = len(distinct(devices)) == 1
    threads = []
    for ordinal, stream in zip(devices.tolist(), streams.tolist(), strict=True):
        gpu = str(target.gpu(process.id, ordinal))
        label = f"stream {stream}" if is_alone else f"GPU {gpu} / stream {stream}"
        threads.append(Thread(Frame(label, kind=THREAD), target.pid(process.id), gpu))
    return threads


def _details(events: Events, tables: Tables, link: Ints, note: Ints) -> Details:
    count, role = events.host_count, events.role[events.host_count :]
    kernels, copies = (np.flatnonzero((role == kind) & (note >= 0)) for kind in (Role.KERNEL, Role.COPY))
    ranges = np.flatnonzero((events.role[:count] == Role.OPERATOR) & (link >= 0))
    collectives = Collectives(events, ranges, link[ranges], list(tables.payloads))
    return Details(
        collectives=collectives.notes,
        copied_bytes=Links((copies + count).astype(np.int32), note[copies]),
        rank=collectives.rank,
        is_marked_by_nvtx=True,
        launch_configs=Notes((kernels + count).astype(np.int32), note[kernels].astype(np.int32), tables.configs),
    )


def _waited_in(events: Events, host: HostThreads) -> Links:
    """With several devices autograd's threads stay apart, but their kernels belong to the main one's range."""
    theirs = [host.threads.index(thread) for thread in host.autograd if thread in host.threads]
    if not theirs or host.main not in host.threads:
        return Links()
    count = events.host_count
    launcher = events.launcher[count:]
    around = appended(nearest(events.parent[:count], events.role[:count] != Role.LAUNCH), -1)
    work = np.flatnonzero((launcher >= 0) & np.isin(events.thread[launcher], theirs) & (around[launcher] < 0))
    main = np.full(len(work), host.threads.index(host.main))
    is_range = appended(nearest(events.parent[:count], events.role[:count] == Role.ANNOTATION), -1)
    return Links.of(work + count, is_range[events.host.enclosing(main, events.start[launcher[work]])])


def _with_samples(
    events: Events, host: HostThreads, names: Mapping[int, str], sampled: SampledStacks, own: Rows
) -> Events:
    ids = distinct(appended(own["thread"], host.main or 0))
    limits.check(len(ids), limits.THREADS, "threads")
    runs_on = own["thread"]
    if len(host.autograd) == 1 and host.main is not None:
        runs_on = np.where(runs_on == host.autograd[0], host.main, runs_on)
    thread = look_up(np.array(host.threads), np.arange(len(host.threads)), runs_on)
    holder = np.where(thread >= 0, events.host.enclosing(thread, own["time"]), -1)
    labels = [_label(number, host, names) for number in ids.tolist()]
    samples = SamplesBesideCalls(
        own["time"], holder, np.searchsorted(ids, runs_on), own["leaf"], labels, sampled.stacks
    )
    return replace(events, samples=samples)


def _without_counters(events: Events) -> tuple[Events, Ints]:
    """Also returns, for each host event, the first number that its name had, or -1."""
    frame = events.frame[: events.host_count]
    is_range = events.role[: events.host_count] == Role.ANNOTATION
    is_range[events.pieces.event] = False
    uses = np.bincount(frame[is_range])
    renamed = without_counters(events.frames, {n: int(uses[n]) for n in np.flatnonzero(uses).tolist()})
    counter = np.full(len(events.frames), -1, np.int32)
    for number in renamed:
        first = split_numbers(events.frames[number].name)[1][:1]
        counter[number] = first[0] if first and first[0] < 1 << 31 else -1
    known: Interned[Frame] = Interned()
    renumber = np.array([known[renamed.get(n, each)] for n, each in enumerate(events.frames)], np.int32)
    return replace(events, frames=list(known), frame=renumber[events.frame]), counter[frame]
