"""Samples a process and its descendants for as long as it is wanted, for `run` and for `attach`."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.frames import Interned
from .janitor import Janitor
from .pace import Pace
from .sampler import ALL_COUNTS, CHANGES, RUNNING_COUNTS, Sampler, Sampling
from .stacks import StackTable, ThreadLabel, read_changes, read_counts, spelled
from .thread_states import StateWatcher, ThreadHistory, can_list_threads
from .tracks import Stretches, ThreadTrack, align_waits, correct_states, count_native_work, joined

CUT_SHORT = "py-spy ended before it had written its samples, so some or all are missing"
# py-spy writes only as it ends, and its memory grows until then. So a new one takes over after this long.
_LONGEST_SLICE = 20.0
_LARGEST_STACK = 64 << 20  # bytes
_Key = tuple[int, str]  # a process, and a thread's id


class _Slice(NamedTuple):
    changes: Sampler
    counts: Sampler


class Observer:
    """Raises RecordingError where py-spy cannot be started. Call `serve` often, and `finish` once."""

    def __init__(
        self, pid: int, sampling: Sampling, table: StackTable, janitor: Janitor, is_live: bool = False
    ) -> None:
        self.pid, self._pace, self._table, self._janitor = pid, Pace(sampling), table, janitor
        self._is_live = is_live
        self.tracks: dict[_Key, ThreadTrack] = {}
        self.samples_taken = 0
        self.is_cut_short = False
        self._has_threads = can_list_threads()
        self._current = self._new_slice()
        self._next: _Slice | None = None
        self._ending: deque[tuple[_Slice, float, float]] = deque()  # each with its start and end
        self._watcher = StateWatcher(pid, sampling.rate)
        self._last_stacks: dict[_Key, int] = {}
        self._began_at = self._since = 0.0

    def _new_slice(self) -> _Slice:
        changes = Sampler(self.pid, self._pace.current, CHANGES, self._janitor)
        # Where the system lists no threads, their counts tell how long each has lived.
        output = RUNNING_COUNTS if self._has_threads else ALL_COUNTS
        return _Slice(
            changes,
            Sampler(self.pid, Sampling(-(-self._pace.current.rate // 2), pauses=False), output, self._janitor),
        )

    @property
    def has_begun(self) -> bool:
        if not self._began_at and self._current.changes.has_begun:
            self._began_at = self._since = time.monotonic()
        return bool(self._began_at)

    @property
    def has_ended(self) -> bool:
        return self._current.changes.has_ended

    @property
    def log(self) -> str:
        return self._current.changes.log

    @property
    def seconds(self) -> float:
        """For how long there are tracks."""
        return (self._ending[0][1] if self._ending else self._since) - self._began_at

    @property
    def core_times(self) -> tuple[int, int]:
        """Of the time in which threads computed, the nanoseconds on a core, and in the queue for one."""
        histories = list(self._watcher.histories)
        return sum(each.on_core for each in histories), sum(each.queued for each in histories)

    def serve(self) -> bool:
        """Returns whether the tracks have grown."""
        if not self.has_begun:
            return False
        now = time.monotonic()
        if self._next and self._next.changes.has_begun:
            self._end_slice(now)
            self._current, self._next = self._next, None
        elif self._next and self._next.changes.has_ended:  # The one that works goes on.
            self._drop_next()
        elif not self._next and not self.has_ended:
            if self._pace.is_due(now):
                self._pace.measure(now, sum(sampler.cpu_seconds for sampler in self._current))
            fitting = self._pace.fitting(self._watcher.thread_count, now - self._watcher.worked_at)
            # A screen that is redrawn from all the samples takes longer as they grow.
            length = min(max(self.seconds / 10, 1), _LONGEST_SLICE) if self._is_live else _LONGEST_SLICE
            if self._pace.is_far_from(fitting) or now > self._since + length:
                self._pace.change_to(fitting)
                self._next = self._new_slice()
        self._watcher.is_paused = self._pace.current.pauses or (
            self._pace.wanted.pauses and bool(self._next or self._ending)
        )
        if self._ending and all(sampler.has_ended for sampler in self._ending[0][0]):
            self._take(*self._ending.popleft())
            return True
        return False

    def finish(self) -> None:
        self._end_slice(time.monotonic())
        self._watcher.close()
        self._drop_next()
        while self._ending:
            self._take(*self._ending.popleft())

    def _drop_next(self) -> None:
        for sampler in self._next or ():
            sampler.finish()
        self._next = None

    def _end_slice(self, now: float) -> None:
        for sampler in self._current:
            sampler.stop()
        start = self._since if self.has_begun else now
        self._ending.append((self._current, start, now))
        self._since = now

    def _take(self, ended: _Slice, start: float, end: float) -> None:
        trace, counts = ended.changes.finish(), read_counts(ended.counts.finish())
        if (taken := ended.changes.sample_count) is None:
            self.is_cut_short |= ended.changes.has_begun
            self._last_stacks.clear()
            return
        self.samples_taken += taken
        changes = {key: [(start, stack)] for key, stack in self._last_stacks.items()}
        # A change is seen only at the next sample, which half the time comes more than this much later.
        origin = ended.changes.origin - min(0.7 / self._pace.current.rate, 0.02)
        for label, seconds, stack in read_changes(trace, self._table):
            track = self.tracks.setdefault(key := (label.pid, label.id), ThreadTrack(label))
            track.label = label if label.name else track.label  # It has none until `threading` is imported.
            # A thread that was there from the start stood where its first sample finds it.
            is_first = key not in changes and start == self._began_at and self._was_there(label, start)
            changes.setdefault(key, []).append((start if is_first else max(origin + seconds, start), stack))
        histories = self._histories([self.tracks[key].label for key in changes])
        found, self._last_stacks = {}, {}
        for key, stacks in changes.items():
            lives = [each for each in histories[key] if each.born < end and each.ended > start]
            parts = [joined(stacks, h.changes, max(start, h.born), min(end, h.ended)) for h in lives]
            until = max((each.ended for each in histories[key]), default=None)
            if until is None:
                until = self._guessed_end(key, stacks, counts, start, end)
                parts = [joined(stacks, [], start, min(end, until))]
            if until >= end:
                self._last_stacks[key] = stacks[-1][1]
            if parts:
                found[key] = np.concatenate(parts)
        self._settle_states(found, histories, counts)
        for key, stretches in found.items():
            self.tracks[key].parts.append(stretches)

    def _was_there(self, label: ThreadLabel, start: float) -> bool:
        return label.pid == self.pid or any(
            h.pid == label.pid and h.born <= start for h in self._watcher.histories
        )

    def _histories(self, labels: Sequence[ThreadLabel]) -> dict[_Key, list[ThreadHistory]]:
        """Without pauses, py-spy knows a thread of Python 3.10 or older only by an address atop its stack."""
        found: dict[_Key, list[ThreadHistory]] = {(label.pid, label.id): [] for label in labels}
        addresses = sorted((int(id, 16), (pid, id)) for pid, id in found if id.startswith("0x"))
        for each in list(self._watcher.histories):
            found.get((each.pid, str(each.tid)), []).append(each)
            above = (key for top, key in addresses if 0 < top - each.stack_pointer < _LARGEST_STACK)
            if key := next((key for key in above if key[0] == each.pid), None):
                found[key].append(each)
        for _, key in addresses:  # The main thread's address is elsewhere.
            is_main = self.tracks[key].label.name in ("", "MainThread")
            if not found[key] and is_main:
                found[key] = [each for each in self._watcher.histories if each.tid == key[0]]
        return found

    def _guessed_end(
        self,
        key: _Key,
        stacks: list[tuple[float, int]],
        counts: Counter[tuple[int, str, str]],
        start: float,
        end: float,
    ) -> float:
        """Of a thread that the system did not list. py-spy does not say when one ends."""
        if self._has_threads:  # It was too brief to be seen, or has another id in its container.
            tids = {str(each.tid) for each in self._watcher.histories if each.pid == key[0]}
            is_foreign = tids and not any(id in tids for pid, id in self.tracks if pid == key[0])
            process_end = max((each.ended for each in self._watcher.histories if each.pid == key[0]), default=0)
            return process_end if is_foreign else stacks[-1][0] + 1 / self._pace.current.rate
        by_thread: Counter[_Key] = Counter()
        for (pid, id, _), count in counts.items():
            by_thread[pid, id] += count
        lived = by_thread[key] / max(by_thread.values(), default=1) * (end - start)
        return max(stacks[0][0] + lived, stacks[-1][0])

    def _settle_states(
        self,
        found: dict[_Key, Stretches],
        histories: dict[_Key, list[ThreadHistory]],
        counts: Counter[tuple[int, str, str]],
    ) -> None:
        leaves = self._table.leaves()
        lines: Interned[str] = Interned()
        line_of = np.array([lines[spelled(leaf) if leaf else ""] for leaf in leaves])
        # Without the system's id for a thread, py-spy does not know whether it runs.
        if known := [key for key in found if not key[1].startswith("0x")]:
            seen: Counter[int] = Counter()
            for (_, id, line), count in counts.items():
                seen[lines[line]] += 0 if id.startswith("0x") else count
            together = np.concatenate([found[key] for key in known])
            align_waits(together, line_of[together["stack"]])
            correct_states(together, line_of[together["stack"]], seen)
            edges = np.cumsum([len(found[key]) for key in known])[:-1]
            found.update(zip(known, np.split(together, edges), strict=True))
        python = {each for its in histories.values() for each in its}
        native = [each for each in self._watcher.histories if each not in python]
        for (pid, _), stretches in found.items():
            count_native_work(stretches, [each for each in native if each.pid == pid], leaves)
