"""Makes the `Events` of a trace from its columns."""

from dataclasses import replace

import numpy as np

from ....model.arrays import Ints, Mask, add_up, appended, distinct, numbered
from ....model.details import Allocations, Details, Links
from ....model.events import NO_STEPS, Events, Role, Steps, Thread
from ....model.frames import THREAD, Frame, Interned
from ....model.serving import with_inference_steps
from ....model.steps import steps_of, with_cut_marked
from .columns import TraceColumns
from .decoding import base_time, distributed_info
from .details import DetailColumns
from .links import Flows, forward_operators, launchers
from .sites import BACKWARD_FLOWS, LEGACY_DEVICE, OUT_OF_MEMORY, SAMPLER, Kind, SourceThread
from .spans import NestedEvents


def assemble(columns: TraceColumns, head: bytes, warnings: list[str]) -> Events:
    """Uses the columns up, freeing each as soon as it can. `head` is the start of the file."""
    return _Assembly(columns, warnings).events(head)


class _Assembly:
    def __init__(self, columns: TraceColumns, warnings: list[str]) -> None:
        self.columns, self.sites = columns, columns.sites
        site, time, link = map(columns.points.pop, ("site", "time", "link"))
        is_mark = np.array(self.sites.kind)[site] <= Kind.END
        marks = site[is_mark], time[is_mark]
        if is_mark.any():
            site, time, link = site[~is_mark], time[~is_mark], link[~is_mark]
        self.spans = NestedEvents(columns, marks, warnings)
        time -= self.spans.origin
        self._flows = site, time, link
        self.event_of_row, self.pieces = self.spans.event_of_row()

    def events(self, head: bytes) -> Events:
        spans, details = self.spans, self.columns.details
        role = np.array(self.sites.role)[spans.site]
        launcher, named_operators = self._launchers(role)
        frames, frame = self._frames()
        parent = appended(spans.host.parent, np.full(len(role) - len(spans.host.parent), -1, np.int32))
        events = Events(
            frames,
            self._threads(launcher),
            spans.thread,
            spans.start,
            spans.end,
            parent,
            frame,
            role,
            launcher,
            NO_STEPS,
            spans.origin + base_time(head),
            is_sampled=bool(self.sites.in_category(SAMPLER).any()),
            pieces=self.pieces,
            named_operators=named_operators,
            allocations=self._allocations(),
        )
        if details:
            steps = self._steps(events, details)
            events = replace(events, steps=steps, details=self._details(events, details, head))
        return with_inference_steps(events)

    def _flows_of(self, is_wanted: Mask, to_device: bool) -> Flows:
        """`is_wanted` is by site."""
        site, time, link = (column[is_wanted[self._flows[0]]] for column in self._flows)
        is_start = np.array(self.sites.kind)[site] == Kind.FLOW_START
        thread = self.spans.thread_of_track[np.array(self.sites.track)[site]]
        if to_device:
            numbers = {track: number for number, track in enumerate(self.spans.tracks)}
            stream = np.array([numbers.get(track._replace(is_device=True), -1) for track in self.sites.tracks])
            thread = np.where(is_start, thread, stream[np.array(self.sites.track)[site]])
        return Flows(is_start, thread, time, link)

    def _launchers(self, role: Ints) -> tuple[Ints, Links]:
        spans, count = self.spans, len(self.spans.host.start)
        link = self.columns.spans.pop("link")
        launcher = np.full(len(role), -1, np.int32)
        if count == len(role):
            return launcher, Links()

        def by_flow(kernels: Ints) -> Ints:
            flows = self._flows_of(~self.sites.in_category(*BACKWARD_FLOWS), to_device=True)
            return flows.sources(spans.host, flows.arriving(spans.thread[kernels], spans.start[kernels]))

        link = link[spans.row]
        link[self.pieces.event] = -1
        external = Links(*map(self.columns.kernels.pop, ("row", "external"))).at(spans.row[count:])
        launcher[count:], named_operators = launchers(spans.host, role, link, external, by_flow)
        return launcher, named_operators

    def _frames(self) -> tuple[list[Frame], Ints]:
        """With an operator's input shapes in its frame."""
        frames, plain, spellings = Interned(self.sites.frames), list(self.sites.frames), list(self.columns.shapes)
        frame, shape = np.array(self.sites.frame)[self.spans.site], self.columns.spans.pop("shape")[self.spans.row]
        shaped = shape > 0
        bases, shapes, pair = numbered(frame[shaped], shape[shaped])
        numbers = []
        for base, spelling in zip(bases.tolist(), shapes.tolist(), strict=True):
            text = "".join(spellings[spelling].decode(errors="replace").split()).replace(",", ", ")
            numbers.append(frames[plain[base]._replace(detail=text if text.strip("[], ") else "")])
        frame[shaped] = np.array(numbers, np.int32)[pair]
        return list(frames), frame

    def _threads(self, launcher: Ints) -> list[Thread]:
        """Labels name the process too where the tree's roots come from several."""
        spans, count = self.spans, len(self.spans.host.start)
        roots = [track for track in spans.tracks if not track.is_device]
        roots += [spans.tracks[number] for number in distinct(spans.thread[count:][launcher[count:] < 0]).tolist()]
        names_process = len({track.process for track in roots}) > 1
        return [Thread(self._label(track, names_process), track.process, _device(track)) for track in spans.tracks]

    def _label(self, track: SourceThread, names_process: bool) -> Frame:
        names = self.columns.names
        named = names.get((track.process, track.thread), "")
        label = named if track.thread in named else f"{named or 'thread'} {track.thread}"
        if names_process:
            label = f"{names.get((track.process, None), 'process')} {track.process} / {label}"
        return Frame(label.strip(), kind=THREAD)

    def _allocations(self) -> Allocations:
        take = self.columns.memory.pop
        time = take("time") - self.spans.origin
        order = np.argsort(time, kind="stable")
        time, site = time[order], take("site")[order]
        thread = self.spans.thread_of_track[np.array(self.sites.track)[site]]
        rest = [take(name) for name in ("size", "device", "address", "allocated", "reserved")]
        size, device, address, allocated, reserved = (
            column[order] if len(column) else np.full(len(order), -1, np.int8) for column in rest
        )
        failed = np.flatnonzero(np.array([each.name == OUT_OF_MEMORY for each in self.sites.described])[site])
        refused = Links.of(failed, size[failed])
        size[failed], address[failed] = 0, -1
        holder = self.spans.host.enclosing(thread, time)
        return Allocations(time, thread, holder, size, device, address, allocated, reserved, refused)

    def _steps(self, events: Events, details: DetailColumns) -> Steps:
        number = np.array(self.sites.step)[self.spans.site[: events.host_count]]
        number[self.pieces.event] = -1
        calls = np.flatnonzero(number >= 0)
        marked = Links(calls, number[calls]) if len(calls) else details.links("step", self.event_of_row)
        on_host = marked.event < events.host_count
        calls, number = marked.event[on_host], marked.value[on_host]
        if not len(calls):
            return NO_STEPS
        events.role[calls] = Role.ANNOTATION
        # Where several threads or annotations mark steps, the one that covers the most time is taken.
        place = events.thread[calls].astype(np.int64) * len(events.frames) + events.frame[calls]
        _, marker = np.unique(place, return_inverse=True)
        own = marker == add_up(marker, events.end[calls] - events.start[calls], 0).argmax()
        return with_cut_marked(events, steps_of(events, calls[own], number[own]))

    def _details(self, events: Events, details: DetailColumns, head: bytes) -> Details:
        event_of_row = self.event_of_row
        flows = self._flows_of(self.sites.in_category(*BACKWARD_FLOWS), to_device=False)
        sequenced = details.links("forward", event_of_row), details.links("backward", event_of_row)
        return Details(
            details.inputs(event_of_row, self.columns.shapes),
            details.collectives(event_of_row),
            details.links("copied", event_of_row),
            forward_operators(events, flows.between_host_events(events.host), *sequenced),
            distributed_info(head, b"rank"),
            details.launch_configs(event_of_row),
        )


def _device(track: SourceThread) -> str | None:
    if not track.is_device:
        return None
    return track.thread if track.process == LEGACY_DEVICE else track.process
