"""Turns batches of trace events into columns, so that no Python object is kept for an event."""

from collections import Counter
from typing import Any

import numpy as np

from ....model import limits
from ....model.arrays import Ints
from ....model.details import HOST_MEMORY
from ....model.events import Role
from ....model.frames import Interned
from .batches import Batches, Spellings, column_of, ids_of, pick, whole_number
from .decoding import LONG_TIME, Event
from .details import DetailColumns
from .sites import SAMPLER, UNREAD_PHASES, Kind, Sites


class TraceColumns:
    """The events of a trace, or of a part of it, in the file's order. Times are the file's own, in nanoseconds."""

    def __init__(self, is_detailed: bool = True) -> None:
        self.sites = Sites()
        self.shapes = Spellings()
        # An operator's link is its external id. That of a launch or a device event is their correlation.
        self.spans = Batches(site="i", start="q", length="q", shape="i", link="q")
        self.kernels = Batches(row="i", external="q")  # of the spans on a device
        self.points = Batches(site="i", time="q", link="q")  # begins, ends and flows
        self.memory = Batches(site="i", time="q", size="q", device="h", address="q", allocated="q", reserved="q")
        self.details = DetailColumns() if is_detailed else None
        self.untimed = 0
        self.unread: Counter[str] = Counter()
        self.resolution = 0.0  # of the timestamps as floats, in microseconds
        self.names: dict[tuple[str, str | None], str] = {}  # by process and thread
        self._flow_ids: Interned[int | str] = Interned()

    def add(self, events: list[Event]) -> None:
        if not events:
            return
        if events[0].cat == SAMPLER:
            _locate(events)
        sites = self.sites
        site = column_of([sites[e.ph, e.cat, e.name, e.pid, e.tid] for e in events], "i")
        kind = np.frombuffer(sites.kind, np.int8)[site]
        ts, dur = column_of([e.ts for e in events], "d"), column_of([e.dur for e in events], "d")
        if (is_rare := (kind == Kind.NAMING) | (kind == Kind.UNREAD)).any():
            self._note(pick(events, is_rare))
        is_timed = (np.abs(ts) < 4e15) & ((kind != Kind.SPAN) | ((dur >= 0) & (dur < 1e15)))
        self.untimed += int(np.count_nonzero(~is_timed & (kind <= Kind.END)))
        kind[~is_timed] = Kind.IGNORED
        ts[kind >= Kind.NAMING] = 0
        self.resolution = max(self.resolution, float(np.spacing(latest := np.abs(ts).max())))
        whole = ts.astype(np.int64)  # As one float, the nanoseconds since 1970 would be rounded.
        fraction = ts - whole
        if latest >= LONG_TIME:
            fraction += column_of([e.fraction for e in events], "d")
        time = whole * 1000 + np.rint(fraction * 1000).astype(np.int64)
        if (rows := kind == Kind.SPAN).any():
            self._add_spans(
                [e.args for e in pick(events, rows)], site[rows], time[rows], np.rint(dur[rows] * 1000)
            )
        if (rows := (kind >= Kind.BEGIN) & (kind <= Kind.FLOW_END)).any():
            ids = [e.id if type(e.id) is int else -2 - self._flow_ids[e.id] for e in pick(events, rows)]
            self.points.add(site=site[rows], time=time[rows], link=ids_of(ids))
        if (rows := kind == Kind.MEMORY).any():
            self._add_memory([e.args for e in pick(events, rows)], site[rows], time[rows])
        self._check_size()

    def _note(self, events: list[Event]) -> None:
        for event in events:
            if event.ph in UNREAD_PHASES:
                self.unread[UNREAD_PHASES[event.ph]] += 1
            else:
                thread = str(event.tid) if event.name == "thread_name" else None
                self.names[str(event.pid), thread] = str(event.args.name or "").strip()

    def _check_size(self) -> None:
        limits.check(len(self.spans) + len(self.points), limits.EVENTS, "trace events")
        limits.check(len(self.sites.tracks), limits.THREADS, "threads")

    def absorb(self, later: "TraceColumns") -> None:
        """Append the columns that were made from a later part of the same trace."""
        site = np.array([self.sites[key] for key in later.sites], np.int32).__getitem__
        shape = self.shapes.renumbering(later.shapes)
        named_flow = np.array([0, *(-2 - self._flow_ids[key] for key in later._flow_ids)], np.int64)

        def flow(link: Ints) -> Ints:
            is_named = (link < -1) & (link >= -len(named_flow))
            return np.where(is_named, named_flow[np.where(is_named, -1 - link, 0)], link)

        if self.details and later.details:
            self.details.absorb(later.details, len(self.spans), shape)
        self.kernels.absorb(later.kernels, row=lambda row: row + len(self.spans))
        self.spans.absorb(later.spans, site=site, shape=shape)
        self.points.absorb(later.points, site=site, link=flow)
        self.memory.absorb(later.memory, site=site)
        self.untimed += later.untimed
        self.unread += later.unread
        self.resolution = max(self.resolution, later.resolution)
        self.names |= later.names
        self._check_size()

    def _add_spans(self, args: list[Any], site: Ints, start: Ints, length: Any) -> None:
        role = np.frombuffer(self.sites.role, np.int8)[site]
        row = np.arange(len(self.spans), len(self.spans) + len(args))
        link, shape = np.full(len(args), -1), np.zeros(len(args), np.int32)
        if (rows := (role == Role.OPERATOR) | (role == Role.ANNOTATION)).any():
            operators = pick(args, rows)
            link[rows] = self._links_of_operators(operators, site[rows][0])
            shape[rows] = self.shapes.numbers([a.shapes or a.old_shapes for a in operators])
            if self.details:
                self.details.add_operators(operators, row[rows], shape[rows])
        if (rows := (role == Role.LAUNCH) | (role >= Role.KERNEL)).any():
            link[rows] = ids_of([a.correlation for a in pick(args, rows)])
        if (rows := role >= Role.KERNEL).any():
            kernels = pick(args, rows)
            external = ids_of([a.old_external_id if a.external_id < 0 else a.external_id for a in kernels])
            self.kernels.add(row=row[rows], external=external)
            if self.details:
                self.details.add_kernels(kernels, row[rows])
        self.spans.add(site=site, start=start, length=length, shape=shape, link=link)

    def _links_of_operators(self, args: list[Any], first_site: int) -> Ints:
        """JAX gives no categories, so its launches and kernels pass for operators here."""
        link = ids_of([a.external_id for a in args])
        if not self.sites.described[first_site].category and (link < 0).all():
            return ids_of([whole_number(a.correlation_id) for a in args])
        return link

    def _add_memory(self, args: list[Any], site: Ints, time: Ints) -> None:
        size = np.clip(np.nan_to_num(column_of([a.size for a in args], "d")), -1e18, 1e18)
        on_host = column_of([a.device_type == 0 for a in args], "?")
        number: Ints = np.zeros(len(args), np.int16)
        if self.details:
            number = np.clip(ids_of([a.device_id for a in args]), 0, np.iinfo(np.int16).max)
            for name in ("address", "allocated", "reserved"):
                self.memory.add(**{name: ids_of([getattr(a, name) for a in args])})
        self.memory.add(site=site, time=time, size=size, device=np.where(on_host, HOST_MEMORY, number))


def _locate(events: list[Event]) -> None:
    """py-spy gives a function's place beside its name."""
    for event in events:
        if event.args.filename:
            line = f":{event.args.line}" if event.args.line else ""
            event.name = f"{event.name} ({event.args.filename}{line})"
