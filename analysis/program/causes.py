"""Sorts the time that decides the wall clock by its kind and by the user's function, and picks the verdict."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from ...model.arrays import Floats, Ints, Mask, add_up
from ...model.frames import Frame
from ...model.thread_samples import ThreadSamples
from ...model.thread_states import ThreadState
from ...model.window import Window
from ..frames.entries import EntryKind
from ..memo import remembered
from .critical import critical_path, gil_holders, runs_of
from .roles import roles_of
from .slowdown import Limit, Slowdown
from .stuck import stuck

Key = TypeVar("Key", bound=Hashable)
Split = Mapping[str, float]

_LEAST_SECONDS = 0.05  # Five samples. Fewer could show anything.
_LONG_CALLBACK = 0.05  # seconds of computing, beyond which other tasks feel it; asyncio's own warning is at 0.1
_OWN_ENOUGH = 0.2  # With this share in the user's code, a test runner's or launcher's own time is not the story.
_IDLE = 0.9  # of the main thread's time, in a server that got no request
_WORTH_NAMING = 0.1  # of the whole, for a further cause
_WORTH_LISTING = 0.01  # for an endpoint or a test
_MOST = 0.5
_CAUSES = 4


class _Rule(NamedTuple):
    bound: str
    holds: Callable[[Split], bool]  # given each bound's share


# The first that holds is the verdict.
_RULES = [
    # A block delays every other task as well, so it costs far more than its own share.
    _Rule(Limit.EVENT_LOOP, lambda share: share[Limit.EVENT_LOOP] >= 0.2),
    # Two threads that compute each wait for half their time. A quarter leaves room for a second that often rests.
    _Rule(Limit.GIL, lambda s: s[Limit.GIL] >= 0.25 and s[Limit.GIL] + s[Limit.CPU] >= s[Limit.WAITING]),
    # The others exclude each other, so the largest is the one to cure first.
    _Rule(Limit.IMPORTS, lambda s: s[Limit.IMPORTS] > max(s[Limit.CPU], s[Limit.WAITING])),
    _Rule(Limit.WAITING, lambda share: share[Limit.WAITING] > share[Limit.CPU]),
    _Rule(Limit.CPU, lambda share: share[Limit.CPU] > 0),
]


class EntryCost(NamedTuple):
    """Of an endpoint, a test or a fixture."""

    kind: EntryKind
    function: Frame
    seconds: float


class Diagnosis(NamedTuple):
    verdict: Slowdown
    further: list[Slowdown]
    entries: list[EntryCost]  # the costliest first


@remembered
def diagnosis(samples: ThreadSamples, window: Window | None) -> Diagnosis | None:
    """None where the states are not known, or too little was sampled."""
    if not samples.has_states:
        return None
    if not window and (found := stuck(samples)):
        return Diagnosis(found, [], [])
    return _Judge(samples, window).diagnosis()


def _sums(nodes: Ints, seconds: Floats, key: Callable[[int], Key]) -> list[tuple[Key, float]]:
    """The largest first. ThreadSamples whose node is -1 are left out."""
    by_node, sums = add_up(nodes + 1, seconds, 1)[1:], Counter[Key]()
    for node in np.flatnonzero(by_node).tolist():
        sums[key(node)] += by_node[node]
    return list(sums.most_common())


def _function(frame: Frame) -> Frame:
    return frame._replace(line=None)


class _Judge:
    def __init__(self, samples: ThreadSamples, window: Window | None) -> None:
        self.samples, self.window, self.roles = samples, window, roles_of(samples)
        self.path = critical_path(samples, window)
        self.seconds = self.path.seconds * (samples.state != ThreadState.UNKNOWN)
        # A worker that runs only a library's code works for the user's line that waits for it.
        is_sent = (self.roles.owner < 0) & ~self.roles.is_import
        shown = np.where(is_sent, self.path.waiter, np.arange(len(is_sent)))
        owner, self.call = self.roles.owner[shown], self.roles.call[shown]
        self.whole, is_own = float(self.seconds.sum()), owner >= 0
        self.has_own = self.seconds[is_own].sum() >= _OWN_ENOUGH * self.whole
        self.place = np.where(is_own, owner, -1 if self.has_own else self.roles.innermost)
        first, last = runs_of(samples, is_blocking := self._may_block_a_loop())
        self.block = (samples.end[last] - samples.start[first]) / 1e9 * is_blocking

    def _may_block_a_loop(self) -> Mask:
        """A loop that has only ever had one task of the user's has no other to hold up."""
        tasks = np.array([thread.tasks for thread in self.samples.threads])[self.samples.thread]
        has_others = (tasks > 1) | self.path.is_server | ((tasks == 0) & (self.samples.state > ThreadState.GIL))
        blocks: Mask = self.roles.is_in_loop & (self.samples.state < ThreadState.AWAIT) & has_others
        return blocks

    def _by_bound(self) -> dict[str, Floats]:
        state = self.samples.state
        cases = {
            Limit.IMPORTS: self.roles.is_import,
            Limit.GIL: state == ThreadState.GIL,
            Limit.EVENT_LOOP: (self.block > 0) & ((state > ThreadState.GIL) | (self.block >= _LONG_CALLBACK)),
            Limit.WAITING: state > ThreadState.GIL,
            Limit.CPU: state == ThreadState.COMPUTING,
        }
        first = np.select(list(cases.values()), range(len(cases)), -1)
        return {bound: self.seconds * (first == number) for number, bound in enumerate(cases)}

    def diagnosis(self) -> Diagnosis | None:
        is_main = np.array([thread.is_main for thread in self.samples.threads])[self.samples.thread]
        lived = self.samples.seconds(self.window) * (is_main & ~self.roles.is_import)
        idle, worked = lived[self.path.is_idle].sum(), self.seconds[~self.roles.is_import].sum()
        if not self.path.is_server and idle > _LEAST_SECONDS and idle >= _IDLE * (idle + worked):
            return Diagnosis(Slowdown(Limit.WAITING, None, 0.0, self.whole + idle, is_in_server=True), [], [])
        by_bound = self._by_bound()
        judged = {bound: seconds[self.place >= 0].sum() for bound, seconds in by_bound.items()}
        if (total := sum(judged.values())) < _LEAST_SECONDS:
            return None
        shares = {bound: seconds / total for bound, seconds in judged.items()}
        bound = next((rule.bound for rule in _RULES if rule.holds(shares)), max(shares, key=shares.__getitem__))
        causes = [cause for each in by_bound.items() for cause in self._causes(*each)]
        if not (verdict := next((cause for cause in causes if cause.bound == bound), None)):
            return None
        split = sorted(((bound, float(s.sum())) for bound, s in by_bound.items()), key=lambda part: -part[1])
        further = [
            each for each in causes if each.line != verdict.line and each.cost >= _WORTH_NAMING * self.whole
        ]
        further.sort(key=lambda cause: -cause.cost)
        return Diagnosis(replace(verdict, split=dict(split)), further[:_CAUSES], self._entries())

    def _entries(self) -> list[EntryCost]:
        found = _sums(self.roles.entry, self.seconds, self._entry)
        return [EntryCost(*entry, seconds) for entry, seconds in found if seconds >= _WORTH_LISTING * self.whole]

    def _entry(self, node: int) -> tuple[EntryKind, Frame]:
        return self.roles.kind_of_entry(node), _function(self.roles.line(node))

    def _causes(self, bound: str, seconds: Floats) -> list[Slowdown]:
        """The costliest functions. Each import is a cause by itself, though one module holds them all."""
        line, waiting = self.roles.line, None
        if bound == Limit.GIL:
            waiting, seconds = self._most(self.place, seconds, line, 0), gil_holders(self.samples, seconds)
        place = self.place if (self.place[seconds > 0] >= 0).any() or bound != Limit.GIL else self.roles.innermost

        def key(node: int) -> Frame:
            return line(node) if bound == Limit.IMPORTS else _function(line(node))

        causes, nodes = [], np.unique(place[(seconds > 0) & (place >= 0)]).tolist()
        for function, _ in _sums(place, seconds, key)[:_CAUSES]:
            its = seconds * np.isin(place, [node for node in nodes if key(node) == function])
            cause = self._cause(bound, place, its)
            causes.append(replace(cause, held_up=waiting) if waiting else cause)
        return causes

    @staticmethod
    def _most(nodes: Ints, seconds: Floats, key: Callable[[int], Key], share: float = _MOST) -> Key | None:
        found = _sums(nodes, seconds, key)
        return found[0][0] if found and found[0][1] >= share * seconds.sum() else None

    def _cause(self, bound: str, place: Ints, seconds: Floats) -> Slowdown:
        roles, samples, tree = self.roles, self.samples, self.roles.tree
        line = self._most(place, seconds, roles.line, 0)
        lines = [node for node in np.unique(place[seconds > 0]).tolist() if roles.line(node) == line]
        on_line = seconds * np.isin(place, lines)
        heaviest = int(np.argmax(add_up(samples.node, on_line, 1)))
        below = [tree.frame_at(node) for node in tree.path(heaviest) if node > place[samples.node == heaviest][0]]
        if bound == Limit.IMPORTS:
            call = next((frame for frame in below if frame.name == "<module>"), None)
        else:
            call = self._most(self.call, on_line, lambda node: _function(tree.frame_at(node)))
        callers = np.full(len(tree) + 1, -1)
        for node in np.unique(place[seconds > 0]).tolist():
            callers[node] = roles.caller(node)
        caller = self._most(callers[place], seconds, lambda node: _function(tree.frame_at(node)))
        for_child = roles.waits_for_a_child(samples.state)
        order = np.argsort(self.block)
        typical = order[np.searchsorted(np.cumsum(seconds[order]), seconds.sum() / 2)]
        is_main = np.array([thread.is_main for thread in samples.threads])[samples.thread]
        return Slowdown(
            bound,
            line,
            float(seconds.sum()),
            self.whole,
            int(np.argmax(add_up(np.where(for_child, ThreadState.CHILD, samples.state), on_line, 1))),
            call,
            below,
            None if caller is None or caller.name == "<module>" else caller,
            self._most(roles.entry, seconds, self._entry),
            self.path.is_server,
            self.path.workers if seconds[~is_main].sum() > _MOST * seconds.sum() else 0.0,
            self._queued_for_a_lock(float(seconds.sum())),
            float(self.block[typical]) if bound == Limit.EVENT_LOOP else 0.0,
        )

    def _queued_for_a_lock(self, seconds: float) -> Frame | None:
        """A `with lock:` has no frame of its own. Threads that wait on such a line are taking turns."""
        roles = self.roles
        is_queued = (self.samples.state == ThreadState.LOCK) & (roles.owner >= 0) & (roles.call < 0)
        found = _sums(roles.owner, self.samples.seconds(self.window) * is_queued, roles.line)
        return found[0][0] if found and found[0][1] >= _MOST * seconds else None
