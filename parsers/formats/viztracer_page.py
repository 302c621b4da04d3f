"""viztracer's HTML page, which holds the whole trace on one line."""

from dataclasses import replace

from ...model.profile import Profile
from ..streams.pages import script_after
from ..streams.stream import CHUNK, Stream
from .chrome_trace import trace


def read(stream: Stream) -> list[Profile]:
    data = script_after(stream, "json_data", "viztracer page").partition("\n")[0].rstrip("; \r").encode()
    inner = Stream(data[start : start + CHUNK] for start in range(0, len(data), CHUNK))
    inner.keeps_events, inner.warnings = stream.keeps_events, stream.warnings
    return [replace(profile, format="viztracer-html") for profile in trace.read(inner)]
