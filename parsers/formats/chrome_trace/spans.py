"""Puts a trace's calls and kernels on their threads, in order and nested."""

import numpy as np

from ....model.arrays import Ints, Mask, appended, distinct
from ....model.details import Links
from ....model.errors import ProfileError
from ....model.events import Role
from ....model.frames import Frame
from ....model.intervals import Nest, Pieces, cut_crossings, nest, nesting_order, rows_of_pieces
from .columns import TraceColumns
from .sites import OVERHEAD, XPU_SYNC, Kind, SourceThread
from .xla import find_gpu_work

_LONGEST_SEARCH = 200  # for the begin that an end belongs to
_FAR = 100  # Time zero is no real time where the rest starts this many times its own length later.
_SECOND = 10**9
_LONGEST_RUN = 1000 * _SECOND  # Up to here the clock may start with the program, and a call begin at 0.


class NestedEvents:
    """Columns in the order of `Events`. `row` is each one's place in the columns that it was made from."""

    def __init__(self, columns: TraceColumns, marks: tuple[Ints, Ints], warnings: list[str]) -> None:
        """`marks` are the sites and times of the begins and ends."""
        sites = self._sites = columns.sites
        if unmatched := _pair_marks(columns, *marks):
            warnings.append(f"Begin and end events that have no partner were skipped: {unmatched:,}.")
        self.site, self.start, self.end = map(columns.spans.pop, ("site", "start", "length"))
        self.end += self.start
        self.row_count = len(self.site)
        is_overlay = find_gpu_work(columns, self.site, columns.spans.peek("link"))
        self._role_of, self._frame_of = np.array(sites.role), np.array(sites.frame)
        self.row: Ints = np.arange(self.row_count, dtype=np.int32)
        self.thread: Ints = np.array(sites.track)[self.site]  # A track, until the threads are numbered.
        if is_overlay.any():
            self._take(np.flatnonzero(~is_overlay))
        if not len(self.site):
            raise ProfileError("the trace has no timed events (X, or B and E)")
        self._place_xpu_syncs(self.thread)
        self._place_overhead(self.thread)
        self._number_threads(self.thread)
        if (is_lost := self._lost_times()).any():
            warnings.append(f"Events that lost their time, and stand at 0, were skipped: {is_lost.sum():,}.")
            self._take(np.flatnonzero(~is_lost))
        self.origin = int(self.start.min())
        self.start -= self.origin
        self.end -= self.origin
        self._take(nesting_order(self.thread, self.start, self.end))
        self._is_further_piece: Mask | None = None
        self.host, crossed = self._nest(slack=max(1, round(columns.resolution * 1000)))
        if len(crossed) and len((pieces := cut_crossings(self.host, crossed, self._is_concurrent)).interval):
            self._replace_by(pieces)
            self.host, _ = self._nest(slack=0)

    def _take(self, order: Ints) -> None:
        for name in ("site", "start", "end", "thread", "row"):  # One at a time, to keep the peak low.
            setattr(self, name, getattr(self, name)[order])

    def _place_xpu_syncs(self, track: Ints) -> None:
        """Move each to the host thread that has its thread's id."""
        is_sync = self._sites.in_category(XPU_SYNC)
        if not is_sync.any():
            return
        tracks, moved = list(self._sites.tracks), is_sync[self.site]
        hosts = {tracks[n].thread: n for n in distinct(track[~moved]).tolist() if not tracks[n].is_device}
        track[moved] = np.array([hosts.get(each.thread, n) for n, each in enumerate(tracks)])[track[moved]]

    def _place_overhead(self, track: Ints) -> None:
        """CUPTI's own work names no thread. Move it to the one whose call holds it most tightly."""
        is_overhead = self._sites.in_category(OVERHEAD)
        if not is_overhead.any():
            return
        moved = np.flatnonzero(is_overhead[self.site])
        moved = moved[np.argsort(self.start[moved])]
        start, end = self.start[moved], self.end[moved]
        # Few calls hold any of it, and only those are sorted.
        first_end = appended(np.minimum.accumulate(end[::-1])[::-1], np.iinfo(np.int64).max)
        is_call = ((self._role_of < Role.KERNEL) & ~is_overhead)[self.site]
        calls = np.flatnonzero(is_call & (first_end[np.searchsorted(start, self.start)] <= self.end))
        calls = calls[nesting_order(track[calls], self.start[calls], self.end[calls])]
        holders, _ = nest(track[calls], self.start[calls], self.end[calls])
        shortest = np.full(len(moved), np.iinfo(np.int64).max)
        for number in distinct(holders.thread).tolist():
            around = holders.enclosing(np.full(len(moved), number), start)
            length = holders.end[around] - holders.start[around]
            holds = (around >= 0) & (holders.end[around] >= end) & (length < shortest)
            track[moved[holds]], shortest[holds] = number, length[holds]

    def _number_threads(self, track: Ints) -> None:
        known = list(self._sites.tracks)
        is_used = np.zeros(len(known), bool)
        is_used[track] = True
        is_used[np.array(self._sites.track)[np.array(self._sites.kind) == Kind.MEMORY]] = True
        used = sorted(np.flatnonzero(is_used).tolist(), key=lambda number: known[number].is_device)
        self.tracks: list[SourceThread] = [known[number] for number in used]
        self.thread_of_track = np.full(len(known), -1, np.int32)
        self.thread_of_track[used] = np.arange(len(used))
        self.thread = self.thread_of_track[track]

    def _lost_times(self) -> Mask:
        is_lost: Mask = self.start == 0
        if not is_lost.any() or is_lost.all():
            return np.zeros(len(is_lost), bool)
        first, last = int(self.start[~is_lost].min()), int(self.end[~is_lost].max())
        is_kernel = (self._role_of >= Role.KERNEL)[self.site]
        if first < max(_FAR * (last - first), _SECOND):
            is_lost &= is_kernel & (self.end == 0) & (first > _SECOND)
        elif first < _LONGEST_RUN:
            is_lost &= is_kernel | (self.end == 0)
        return is_lost

    def _nest(self, slack: int) -> tuple[Nest, Ints]:
        count = np.searchsorted(self.thread, np.int32(sum(not track.is_device for track in self.tracks)))
        return nest(self.thread[:count], self.start[:count], self.end[:count], slack)

    def _is_concurrent(self, one: Ints, other: Ints) -> Mask:
        """Annotations, Python calls and the runtime are timed apart, so they cross without being concurrent.

        Nor is anything that has a caller, which would be left with less than no time of its own.
        """
        are_outermost = (self.host.parent[one] < 0) & (self.host.parent[other] < 0)
        one, other = self.site[one], self.site[other]
        are_operators = (self._role_of[one] == Role.OPERATOR) & (self._role_of[other] == Role.OPERATOR)
        is_concurrent: Mask = are_outermost & (are_operators | (self._frame_of[one] == self._frame_of[other]))
        return is_concurrent

    def _replace_by(self, pieces: Pieces) -> None:
        whole, pieces, is_further = rows_of_pieces(self.start, self.end, pieces)
        del self.host
        self._take(np.concatenate([pieces.interval, whole]))
        self.start[: len(is_further)], self.end[: len(is_further)] = pieces.start, pieces.end
        order = nesting_order(self.thread, self.start, self.end)
        self._take(order)
        self._is_further_piece = appended(is_further, np.zeros(len(whole), bool))[order]

    def event_of_row(self) -> tuple[Ints, Links]:
        """The event that stands for each row, or -1; and the further pieces of calls."""
        event = np.full(self.row_count, -1, np.int32)
        if self._is_further_piece is None:
            event[self.row] = np.arange(len(self.row), dtype=np.int32)
            return event, Links()
        calls, further = np.flatnonzero(~self._is_further_piece), np.flatnonzero(self._is_further_piece)
        event[self.row[calls]] = calls
        return event, Links(further.astype(np.int32), event[self.row[further]])


def _pair_marks(columns: TraceColumns, site: Ints, time: Ints) -> int:
    """Add a span for each begin with its end. Returns how many marks have no partner."""
    sites = columns.sites
    kind, thread = np.array(sites.kind)[site], np.array(sites.track)[site]
    marks = np.argsort(thread, kind="stable")
    if ((np.diff(time[marks]) < 0) & (np.diff(thread[marks]) == 0)).any():
        # The file's order says nothing then, and an end is likelier to precede a begin at its moment.
        marks = marks[np.lexsort((-kind[marks], time[marks], thread[marks]))]
    open_by_thread: dict[int, list[tuple[int, int]]] = {}
    pairs, unmatched, unnamed = [], 0, sites.frames[Frame("")]
    described = (marks, kind[marks] == Kind.BEGIN, thread[marks], np.array(sites.frame)[site[marks]])
    for mark, begins, number, frame in zip(*(column.tolist() for column in described), strict=True):
        path = open_by_thread.setdefault(number, [])
        if begins:
            path.append((mark, frame))
            continue
        recent = range(len(path) - 1, max(len(path) - _LONGEST_SEARCH, -1), -1)
        match = next((i for i in recent if frame in (unnamed, path[i][1])), None)
        if match is None:
            unmatched += 1
        else:
            pairs.append((path.pop(match)[0], mark))
    begin, end = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
    nothing = np.zeros(len(begin), np.int32)
    columns.spans.add(
        site=site[begin], start=time[begin], length=time[end] - time[begin], shape=nothing, link=nothing - 1
    )
    return unmatched + sum(map(len, open_by_thread.values()))
