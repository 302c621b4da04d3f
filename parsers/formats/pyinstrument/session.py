"""A saved pyinstrument session (.pyisession): every sample, unpruned."""

import msgspec

from ...model.frames import THREAD, Frame, FrameIds
from ...model.profile import Profile, tree_profile
from ...model.stacks import StackBuilder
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


def _frame(spelling: str) -> Frame:
    identity, *attributes = spelling.split("\x01")
    function, file, line, *_ = [*identity.split("\0"), "", ""]
    if file == "<thread>":
        return Frame(function, kind=THREAD)
    class_name = next((attribute[1:] for attribute in attributes if attribute.startswith("c")), None)
    return frame_of(function, class_name, file, int(line) if line.isdecimal() and len(line) < 10 else None)


def read(stream: Stream) -> list[Profile]:
    session = decode_document(stream, _Session, "pyinstrument session")
    builder = StackBuilder()
    frame_id = FrameIds(builder.frames, _frame).__getitem__
    for stack, seconds in session.frame_records:
        builder.add(map(frame_id, stack), seconds)
    return [tree_profile("pyinstrument-session", builder.build(), session_meta(msgspec.structs.asdict(session)))]
