"""The text of `perf script`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import ProfileError
from ..model.frames import THREAD, Frame, FrameIds
from ..model.meta import Meta
from ..model.profile import Profile, tree_profile
from ..model.stacks import StackBuilder
from ..streams.stream import Stream

_SAMPLE = re.compile(
    rb" {0,30}(?P<command>\S.{0,63}?) {1,20}(?:-?\d{1,10}/)?(?P<thread>-?\d{1,10})(?: {1,20}\[\d{1,5}\])?"
    rb"(?: {1,20}\d{1,12}\.\d{3,9}:)?(?: {1,20}(?P<period>\d{1,20}))?"
    rb"(?: {1,40}(?P<event>[A-Za-z][\w.=,/:-]{0,200}):)?(?: {1,40}(?P<rest>.*))?$"
)
_TIMED = re.compile(rb"\d\.\d{3,9}:|[A-Za-z/]:(?: |$)")
_FRAME = re.compile(rb"\s{1,40}[0-9a-f]{1,16}(?: |$)")
_LOCATED_FRAME = re.compile(rb"[0-9a-f]{1,16} \S.{0,2000} \((?:/|\[|inlined).{0,500}\)$")
_OFFSET = re.compile(r"\+0x[0-9a-f]+$")
_CLOCKS = ("cpu-clock", "task-clock")
_MOST_EVENTS = 8


class _Sample(NamedTuple):
    thread: bytes
    event: bytes
    period: int | None
    frames: list[bytes]  # leaf first


def _header(line: bytes) -> re.Match[bytes] | None:
    return _SAMPLE.match(line) if len(line) < 5000 and _TIMED.search(line) else None


def detect(head: bytes) -> bool:
    lines = [line.rstrip() for line in head[:65536].split(b"\n") if line.strip() and not line.startswith(b"#")]
    for line, following in zip(lines[:8], [*lines[1:9], b""], strict=False):
        if header := _header(line):
            if _LOCATED_FRAME.match(header["rest"] or b"") or _LOCATED_FRAME.match(following.strip()):
                return True
            if following.startswith(b"\t") and _FRAME.match(following):
                return True
    return False


def _frame(spelling: bytes) -> Frame:
    text = spelling.decode(errors="replace").strip().partition(" ")[2].strip()
    symbol, module = text, None
    for opening in (" (/", " ([", " (inlined"):
        if text.endswith(")") and (cut := f" {text}".rfind(opening)) >= 0:
            symbol, module = text[:cut].strip(), text[cut + 1 : -1]
    return Frame(_OFFSET.sub("", symbol) or "[unknown]", None if module in ("[unknown]", "inlined") else module)


def _samples(stream: Stream, skipped: list[int]) -> Iterator[_Sample]:
    sample, own_frame, number = None, b"", 0
    for block in stream.line_blocks():
        for line in block.splitlines():
            number += 1
            if sample and line[:1] == b"\t":
                sample.frames.append(line)
            elif header := _header(line := line.rstrip()):
                if sample:
                    yield sample._replace(frames=sample.frames or [own_frame])
                period = int(header["period"]) if header["period"] else None
                sample = _Sample(
                    b"%s %s" % (header["command"], header["thread"]), header["event"] or b"", period, []
                )
                own_frame = header["rest"] if _FRAME.match(b" " + (header["rest"] or b"")) else b""
            elif sample and _FRAME.match(b" " + line):
                sample.frames.append(line)
            elif line and not line.startswith((b"#", b" ", b"```")):
                skipped.append(number)
                del skipped[1000:]
    if sample:
        yield sample._replace(frames=sample.frames or [own_frame])


def read(stream: Stream) -> list[Profile]:
    # Which events there are is known only at the end, so each gets a slot as it appears.
    builder = StackBuilder(["self", *(f"self_{slot}" for slot in range(1, _MOST_EVENTS))])
    frame_id = FrameIds(builder.frames, _frame).__getitem__
    thread_id = FrameIds[bytes](builder.frames, lambda name: Frame(name.decode(errors="replace"), kind=THREAD))
    slots: dict[tuple[bytes, bool], int] = {}
    skipped: list[int] = []
    for sample in _samples(stream, skipped):
        slot = slots.setdefault((sample.event, sample.period is None), len(slots))
        if slot < _MOST_EVENTS:
            weights = [0.0] * _MOST_EVENTS
            weights[slot] = 1 if sample.period is None else sample.period
            builder.add([thread_id[sample.thread], *map(frame_id, reversed(sample.frames))], *weights)
    if not slots:
        raise ProfileError("no perf script sample found")
    tree = builder.build()
    values, units = {}, {}
    for (event, counts_samples), slot in list(slots.items())[:_MOST_EVENTS]:
        name = re.sub(r":[ukhpP]+$|^cpu/|/\w*$", "", event.decode())
        is_clock = name in _CLOCKS and not counts_samples
        suffix = "_" + (re.sub(r"\W", "_", name) or "samples") if slot else ""
        suffix += str(slot) if f"self{suffix}" in values else ""
        for scope in ("self", "total"):
            values[scope + suffix] = tree.values[f"{scope}_{slot}" if slot else scope] / (1e9 if is_clock else 1)
        units[f"self{suffix}"] = "seconds" if is_clock else "samples" if counts_samples else name or "events"
    warnings = [f"Line {skipped[0]}: skipped text that is neither a sample nor a frame."] if skipped else []
    if len(slots) > _MOST_EVENTS:
        warnings.append(f"Only the first {_MOST_EVENTS} of {len(slots)} events were read.")
    meta: Meta = {"units": units}
    return [tree_profile("perf-script", tree.with_values(values), meta, warnings)]
