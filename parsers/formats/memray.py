"""memray's capture, through memray's own reader. The tree is what was live at the peak."""

import tempfile
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from ..errors import ProfileError
from ..model.frames import Frame
from ..model.meta import Meta
from ..model.profile import Profile, tree_profile
from ..model.stacks import StackBuilder
from ..streams.stream import Stream

_KEYS = ("self_memory", "self_count", "self_unfreed_memory")
_TRAILERS = b"\x01\x0f\x10"  # the last record: of all allocations, of aggregated ones, and of older versions


def read(stream: Stream) -> list[Profile]:
    try:
        memray = import_module("memray")
    except ImportError:
        raise ProfileError("reading a memray capture needs memray: pip install 'profwalk[memray]'") from None
    with tempfile.NamedTemporaryFile(prefix="profwalk-") as file:  # The reader takes only a path.
        last = b""
        for chunk in stream:
            file.write(chunk)
            last = chunk.rstrip(b"\0")[-1:] or last
        file.flush()
        # The reader says nothing of it. A capture is compressed only once it is whole.
        if stream.head.startswith(b"memray") and last not in _TRAILERS:
            stream.warnings.append(
                "The capture is cut off, as when the program is killed; what it holds was read."
            )
        try:
            with memray.FileReader(file.name) as reader:
                return [_profile(reader)]
        except (OSError, ValueError, LookupError, RuntimeError, OverflowError, MemoryError) as error:
            cause = str(error).replace(file.name, "the file")
            raise ProfileError(f"memray {memray.__version__} cannot read this capture: {cause}") from None


def _profile(reader: Any) -> Profile:
    builder, facts = StackBuilder(_KEYS), reader.metadata
    peak = end = 0
    for record in reader.get_high_watermark_allocation_records(merge_threads=True):
        builder.add(_stack(record, builder), record.size, record.n_allocations, 0)
        peak += record.size
    for record in reader.get_leaked_allocation_records(merge_threads=True):
        builder.add(_stack(record, builder), 0, 0, record.size)
        end += record.size
    meta: Meta = {
        "running_lines": True,
        "program": facts.command_line,
        "memory": {"peak": peak, "end": end},
        "units": {"self_count": "allocations"},
    }
    if facts.end_time > facts.start_time:
        meta["duration"] = (facts.end_time - facts.start_time).total_seconds()
    if facts.has_native_traces:
        meta["note"] = "the capture's native frames are left out"
    return tree_profile("memray", builder.build(), meta)


def _stack(record: Any, builder: StackBuilder) -> Iterable[int]:
    return [builder.frames[Frame(name, file, line or None)] for name, file, line in reversed(record.stack_trace())]
