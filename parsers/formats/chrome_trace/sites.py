"""What kind of thing each trace event is. That follows from its phase, category, name and thread."""

import re
from array import array
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....model.arrays import Mask
from ....model.events import Role
from ....model.frames import DEVICE, STEP, Frame, Interned, split_location
from .repair import with_backslashes


class Kind:
    """How an event is read. Plain integers, like the roles."""

    SPAN = 0  # a whole call or kernel
    BEGIN = 1
    END = 2
    FLOW_START = 3
    FLOW_END = 4
    MEMORY = 5
    NAMING = 6  # from here on, an event's time is not used
    UNREAD = 7  # it holds cost, so leaving it out needs a warning
    IGNORED = 8


class Site(NamedTuple):
    """What is the same for all events of one name on one thread."""

    phase: str
    category: str
    name: str
    process: str
    thread: str


class SourceThread(NamedTuple):
    """A thread or stream, as the file knows it."""

    is_device: bool
    process: str
    thread: str


SAMPLER = "py-spy"  # the category of events that are runs of samples
OVERHEAD = "overhead"  # CUPTI's own work, which is written apart from the call that it happens in
XPU_SYNC = "xpu_sync"  # a wait for an Intel GPU, which names its thread and no process
OUT_OF_MEMORY = "[OutOfMemory]"
BACKWARD_FLOWS = {"fwdbwd", "forward_backward"}
LEGACY_DEVICE = "CUDA functions"  # a process whose threads are devices
_KERNELS = {"kernel", "mtia_ccp_events", "cuda_profiler_range"}
_COPIES = {"gpu_memcpy", "gpu_memset", "memcpy", "memset"}
_COPY_NAME = re.compile(r"mem(?:cpy|set)|Copy(?:HostTo|DeviceTo)", re.IGNORECASE)
# These lie over other events, and would count their time again.
_OVERLAYS = {"trace", "gpu_user_annotation", "cuda_sync", "cuda_event"}
_STREAM_WAIT = ("mtia_ccp_events", "event_wait")  # written among the kernels, but no work
# Their names are free text, however much one looks like a function with its file.
_LABELS = {"user_annotation", "cpu_op", "operator"}
_FLOWS = {"ac2g", "async_gpu", "async_cpu_to_gpu", "async", "cpu_to_cuda"} | BACKWARD_FLOWS
UNREAD_PHASES = {"P": "samples", "b": "asynchronous spans", "S": "asynchronous spans"}
_XLA_PYTHON = re.compile(r"\$(.{1,999}?)(?::(\d{1,9}))? ([^ ]{1,999})")  # `$a.py:3 f`, or `$time sleep`
_STEP = re.compile(r"ProfilerStep#(\d{1,9})")
_KNOWN_SITES = 4096
_Fields = tuple[str, str, str | int, int | str, int | str]


def _kind(site: Site) -> int:
    # PyTorch's exporter in Python gives these instants a length, up to the end of the recording.
    if site.phase in ("i", "I", "X") and site.name in ("[memory]", OUT_OF_MEMORY):
        return Kind.MEMORY
    if site.phase in ("X", "B", "E"):
        if site.category in _OVERLAYS or (site.category, site.name) == _STREAM_WAIT:
            return Kind.IGNORED
        if site.category == XPU_SYNC and "Barrier" in site.name:  # The device waits there, and not the thread.
            return Kind.IGNORED
        return {"X": Kind.SPAN, "B": Kind.BEGIN, "E": Kind.END}[site.phase]
    if site.phase in ("s", "f") and site.category in _FLOWS:
        return Kind.FLOW_START if site.phase == "s" else Kind.FLOW_END
    if site.phase == "M" and site.name in ("thread_name", "process_name"):
        return Kind.NAMING
    return Kind.UNREAD if site.phase in UNREAD_PHASES else Kind.IGNORED


def _device_role(site: Site) -> int:
    return Role.COPY if site.category in _COPIES or _COPY_NAME.match(site.name) else Role.KERNEL


def _role(site: Site) -> int:
    category = site.category
    if site.phase == "X" and (category in _KERNELS or category in _COPIES or site.process == LEGACY_DEVICE):
        return _device_role(site)
    if category in ("runtime", OVERHEAD, XPU_SYNC) or category.endswith(("_runtime", "_driver")):
        return Role.LAUNCH
    if category == "user_annotation" or _STEP.fullmatch(site.name):
        return Role.ANNOTATION
    is_python = category == "python_function" or (not category and _XLA_PYTHON.fullmatch(site.name))
    return Role.PYTHON if is_python else Role.OPERATOR


def _frame(site: Site, role: int) -> Frame:
    if role >= Role.KERNEL:
        return Frame(site.name, kind=DEVICE)
    if _STEP.fullmatch(site.name):
        return STEP
    if role != Role.PYTHON:
        return (
            Frame(site.name)
            if site.category in _LABELS
            else split_location(site.name, is_code=site.category == SAMPLER)
        )
    if not site.category and (call := _XLA_PYTHON.fullmatch(site.name)):
        place, line, name = call.groups()
        return Frame(name, place, int(line)) if line else Frame(f"{place}.{name}".removeprefix("<unknown>."))
    return split_location(with_backslashes(site.name), is_code=True)


@lru_cache(maxsize=_KNOWN_SITES)  # Each part of a trace meets the same sites again.
def _described(fields: _Fields) -> tuple[Site, int, int, Frame, SourceThread, int]:
    """With its kind, role, frame, track and step."""
    phase, category, name, process, thread = map(str, fields)
    site = Site(phase, category.lower(), name, process, thread)
    role, step = _role(site), _STEP.fullmatch(name)
    track = SourceThread(role >= Role.KERNEL, process, thread)
    return site, _kind(site), role, _frame(site, role), track, int(step[1]) if step else -1


class Sites(dict[_Fields, int]):
    """Numbers the sites by their fields as decoded, so that an event takes one look-up. The rest is by number."""

    def __init__(self) -> None:
        self.described: list[Site] = []
        self.frames: Interned[Frame] = Interned()
        self.tracks: Interned[SourceThread] = Interned()
        self.kind, self.role = array("b"), array("b")
        self.frame, self.track, self.step = array("i"), array("i"), array("i")

    def __missing__(self, fields: _Fields) -> int:
        site, kind, role, frame, track, step = _described(fields)
        self.described.append(site)
        self.kind.append(kind)
        self.role.append(role)
        self.frame.append(self.frames[frame])
        self.track.append(self.tracks[track])
        self.step.append(step)
        self[fields] = len(self)
        return len(self) - 1

    def move_to_device(self, number: int) -> None:
        site = self.described[number]
        self.role[number] = role = _device_role(site)
        self.frame[number] = self.frames[_frame(site, role)]
        self.track[number] = self.tracks[SourceThread(True, site.process, site.thread)]

    def in_category(self, *categories: str) -> Mask:
        return np.array([site.category in categories for site in self.described], bool)
