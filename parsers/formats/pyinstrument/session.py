"""A saved pyinstrument session (.pyisession): every sample, unpruned."""

from dataclasses import replace

import msgspec
import numpy as np

from ....model.arrays import appended
from ....model.frames import THREAD, Frame, FrameIds
from ....model.profile import Profile, tree_profile
from ....model.stacks import StackBuilder, without_lone_thread
from ....model.timing import events_from_samples, threads_of
from ....model.tree import with_totals
from ....model.units import nanoseconds
from ...streams.documents import decode_document
from ...streams.stream import Stream
from .rendered import frame_of, session_meta


class _Session(msgspec.Struct):
    frame_records: list[tuple[list[str], float]]
    duration: float | None = None
    cpu_time: float | None = None
    sample_count: int | None = None
    program: str | None = None
    target_description: str | None = None


def parse_frame(spelling: str) -> Frame:
    identity, *attributes = spelling.split("\x01")
    function, file, line, *_ = [*identity.split("\0"), "", ""]
    if file == "<thread>":
        return Frame(function, kind=THREAD)
    class_name = next((attribute[1:] for attribute in attributes if attribute.startswith("c")), None)
    return frame_of(function, class_name, file, int(line) if line.isdecimal() and len(line) < 10 else None)


def read(stream: Stream) -> list[Profile]:
    session = decode_document(stream, _Session, "pyinstrument session")
    builder = StackBuilder()
    frame_id = FrameIds(builder.frames, parse_frame).__getitem__
    for stack, time in session.frame_records:
        builder.add(map(frame_id, stack), time)
    shape, leaves, weights = builder.samples()
    seconds = weights[:, 0]
    meta = session_meta(msgspec.structs.asdict(session))
    tree = without_lone_thread(with_totals(shape, leaves, {"self": seconds}))
    profile = tree_profile("pyinstrument-session", tree, meta)
    if session.sample_count is not None and session.sample_count != len(leaves):
        profile.warnings.append(f"The session states {session.sample_count:,} samples, but holds {len(leaves):,}.")
    if not stream.keeps_events or (seconds < 0).any():
        return [profile]
    edges = nanoseconds(np.cumsum(appended(0.0, seconds)))
    events = events_from_samples(shape, *threads_of(shape, leaves), leaves, edges[:-1], edges[1:])
    return [replace(profile, events=events)]
