"""The SQLite export. Each process that has ranges or gives a device work is a run."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np

from ....model import limits
from ....model.aggregate import NANOSECONDS, aggregate
from ....model.device_time import device_time
from ....model.errors import ProfileError
from ....model.events import Events, Role
from ....model.frames import DEVICE
from ....model.kernels import is_whole_graph
from ....model.meta import Meta
from ....model.profile import Profile, tree_profile
from ....model.samples import SAMPLES
from ....model.tree import with_totals
from ...streams.stream import Stream
from .assembly import assemble
from .database import Database, check_size, connect, connect_to_copy, damaged
from .samples import SampledStacks, read_samples
from .tables import Process, Tables
from .target import Target

FORMAT = "nsys-sqlite"
_SAMPLE_KEY = f"self_{SAMPLES}"
_RECORD = "record with `nsys profile -t cuda,nvtx`"


def read(stream: Stream) -> list[Profile]:
    try:
        connection = connect(stream.path) if stream.path else connect_to_copy(stream)
    except sqlite3.Error as error:
        raise ProfileError(f"SQLite could not open it: {error}") from None
    with closing(connection):
        size = stream.skip_all()
        check_size(stream.head, size)
        return profiles_in(connection, size, stream.keeps_events)


def profiles_in(connection: sqlite3.Connection, size: int, keeps_events: bool) -> list[Profile]:
    """Closes the connection."""
    with closing(connection):
        try:
            return _profiles(Database(connection, size), keeps_events)
        except (sqlite3.Error, UnicodeError) as error:
            is_endless = str(error) == "interrupted"
            raise damaged("its tables hold more than its size allows" if is_endless else error) from None


def _profiles(database: Database, keeps_events: bool) -> list[Profile]:
    if not database.has("StringIds", "id", "value"):
        raise ProfileError(_other_program(database))
    target, tables, sampled = Target(database), Tables(database, keeps_events), read_samples(database)
    found = list(tables.processes.values())
    processes = [each for each in found if each.work or each.ranges] or [each for each in found if each.calls]
    if not processes and (target.saw_no_cuda or target.is_too_old):
        raise ProfileError(f"the capture failed: nsys collected no CUDA events and no NVTX ranges; {_why(target)}")
    processes = processes or [each for each in found if each.system]
    if not processes and sampled:
        return _of_samples(sampled, target)
    if not processes:
        raise ProfileError(f"this Nsight Systems export has no CUDA events, NVTX ranges or CPU samples; {_RECORD}")
    limits.check(len(processes), limits.DOCUMENTS, "processes")
    processes.sort(key=lambda each: (not each.work, int(each.work["device"].min()) if each.work else 0, each.id))
    warnings = _warnings(processes, tables, target)
    runs = _ranked([assemble(each, tables, target, sampled) for each in processes])
    profiles = []
    for process, events in zip(processes, runs, strict=True):
        meta, sums = _meta(process, events, target, len(runs) > 1), aggregate(events)
        kept = events if keeps_events else None
        profiles.append(sums.onto(Profile(FORMAT, sums.rows, meta=meta, warnings=warnings, events=kept)))
        warnings = []
    return sorted(profiles, key=lambda profile: profile.meta.get("rank", np.inf))


def _other_program(database: Database) -> str:
    if database.has("StringTable") and any(table.startswith("CUPTI_ACTIVITY") for table in database.tables):
        return "this is an nvprof recording; make it readable with `nvprof -i FILE --log-file summary.txt`"
    return "this is an SQLite database of some other program: an Nsight Systems export has a table StringIds"


def _why(target: Target) -> str:
    if target.is_too_old:
        return "this nsys does not support the CUDA driver, so record with a newer one"
    return "check that the program reaches the GPU, and that nsys is as new as the CUDA driver"


def _warnings(processes: list[Process], tables: Tables, target: Target) -> list[str]:
    warnings = []
    if not any(each.work and (each.work["role"] == Role.KERNEL).any() for each in processes):
        if any(frame.name.startswith(("cudaLaunch", "cuLaunch", "cudaGraphLaunch")) for frame in tables.frames):
            warnings.append(f"Kernels were launched, but the capture has no kernels; {_why(target)}.")
        elif any(each.calls or each.work for each in processes):
            warnings.append("The capture has no kernels: the program launched none while it was recorded.")
        elif target.saw_no_cuda:
            warnings.append(f"nsys collected no CUDA events, so there are no kernels; {_why(target)}.")
    elif target.lost_events:
        warnings.append("nsys lost some CUDA events, so the GPU may look more idle than it was.")
    if tables.untimed:
        warnings.append(f"Events that have no valid time were skipped: {tables.untimed:,}.")
    return warnings


def _ranked(runs: list[Events]) -> list[Events]:
    """Processes that share a job are its ranks. Where NCCL does not number them, they go by their devices."""
    working = [events for events in runs if events.host_count < len(events)]
    if len(working) < 2 or len({events.details.rank for events in working} - {None}) == len(working):
        return runs
    ranks = [replace(each, details=replace(each.details, rank=rank)) for rank, each in enumerate(working)]
    return ranks + runs[len(working) :]


def _meta(process: Process, events: Events, target: Target, has_others: bool) -> Meta:
    meta: Meta = {"duration": (events.span.end - events.span.start) / NANOSECONDS}
    if program := target.program(process.id):
        meta["program"] = program
    if events.details.rank is not None:
        meta["rank"] = events.details.rank
    elif has_others:
        meta["label"] = f"{program or 'process'} {target.pid(process.id)}"
    if events.host_count < len(events):
        meta["device_time"] = device_time(events)
        if model := target.model(int(events.threads[-1].device or 0)):
            meta["device"] = model
    if any(frame.kind == DEVICE and is_whole_graph(frame.name) for frame in events.frames):
        meta["note"] = "each launch of a CUDA graph is one event; --cuda-graph-trace=node records its kernels"
    if events.samples:
        meta["units"] = {_SAMPLE_KEY: SAMPLES}
    return meta


def _of_samples(sampled: SampledStacks, target: Target) -> list[Profile]:
    limits.check(len(sampled.by_process), limits.DOCUMENTS, "processes")
    profiles = []
    for process, rows in sorted(sampled.by_process.items(), key=lambda item: -len(item[1]["leaf"])):
        tree = with_totals(sampled.stacks, rows["leaf"], {"self": np.ones(len(rows["leaf"]))})
        is_used = tree.values["total"] > 0
        tree = tree.keeping(is_used).with_values({key: column[is_used] for key, column in tree.values.items()})
        label = f"{target.program(process) or 'process'} {target.pid(process)}"
        profiles.append(tree_profile(FORMAT, tree, {"units": {"self": SAMPLES}, "label": label}))
    return profiles
