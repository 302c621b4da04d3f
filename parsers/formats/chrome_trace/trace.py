"""Chrome trace JSON, from torch.profiler (Kineto), viztracer and others."""

import re

from ....model.aggregate import NANOSECONDS, aggregate
from ....model.device_time import device_time
from ....model.events import Events
from ....model.meta import Meta
from ....model.profile import Profile
from ...streams.stream import Stream
from .assembly import assemble
from .columns import TraceColumns
from .decoding import EventDecoder, distributed_info, is_bare_array
from .parts import read_columns

_SAMPLES = re.compile(rb'"stackFrames"\s*:\s*\{\s*"')
_DEVICE_MODEL = re.compile(rb'"name"\s*:\s*"([\w .()-]{1,80})"\s*,\s*"totalGlobalMem"')


def read(stream: Stream) -> list[Profile]:
    columns, decoder = read_columns(stream)
    around = stream.head + decoder.pending  # The document's other keys stand before or after its events.
    warnings = _warnings(columns, decoder, around)
    events = assemble(columns, around, warnings)
    meta, sums = _meta(events, columns, around), aggregate(events)
    kept = events if stream.keeps_events else None
    return [sums.onto(Profile("chrome-trace", sums.rows, meta=meta, warnings=warnings, events=kept))]


def _warnings(columns: TraceColumns, decoder: EventDecoder, head: bytes) -> list[str]:
    warnings = []
    # The format lets a bare array stop without its bracket.
    if not decoder.is_closed and (decoder.pending or not is_bare_array(head)):
        warnings.append("The trace is cut off; the events before the cut were read.")
    if decoder.is_lenient:
        warnings.append("The JSON is not valid (NaN, unescaped characters or bad UTF-8), but was read.")
    if skipped := decoder.damaged + columns.untimed:
        warnings.append(f"Events that are damaged or have no valid time were skipped: {skipped:,}.")
    for what, count in columns.unread.items():
        warnings.append(f"Events of a kind that is not read ({what}) were left out: {count:,}.")
    if _SAMPLES.search(head):
        warnings.append("The trace's table of stack frames is not read, so its samples are left out.")
    return warnings


def _meta(events: Events, columns: TraceColumns, head: bytes) -> Meta:
    meta: Meta = {}
    if (rank := distributed_info(head, b"rank")) is not None:
        meta["rank"] = rank
    if steps := [number for number in columns.sites.step if number >= 0]:
        meta["step"] = min(steps)
    meta["duration"] = (events.span.end - events.span.start) / NANOSECONDS
    if events.host_count < len(events):
        meta["device_time"] = device_time(events)
        if len(models := set(_DEVICE_MODEL.findall(head))) == 1:
            meta["device"] = models.pop().decode()
    if events.is_sampled:
        meta["running_lines"] = True
    return meta
