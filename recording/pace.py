"""How often py-spy may sample, and whether it may pause, so that the program keeps its speed."""

import os

from .sampler import Sampling

_MOST_PAUSED_THREADS = 4  # A pause lasts until every thread has been on a core, so more would slow the program.
_SECONDS_STILL = 0.7
_LARGEST_LOAD = min(0.1 * (os.cpu_count() or 1), 1.0)  # in cores
_LOWEST_RATE = 10
_STACKS_A_SECOND = 2000  # for each core of that load, until it has been measured
_SECONDS_TO_JUDGE = 0.2


class Pace:
    """A sample costs more with each thread and each frame, so the rate follows what the samplers use."""

    def __init__(self, wanted: Sampling) -> None:
        self.wanted = self.current = wanted
        self._measured: tuple[float, float] | None = None  # when, and the samplers' CPU seconds then
        self._loads: list[float] = []  # The last three. One alone may be py-spy's start on a new process.

    def is_due(self, now: float) -> bool:
        return self._measured is None or now > self._measured[0] + _SECONDS_TO_JUDGE

    def measure(self, now: float, cpu_seconds: float) -> None:
        if self._measured:
            self._loads = [*self._loads[-2:], (cpu_seconds - self._measured[1]) / (now - self._measured[0])]
        self._measured = now, cpu_seconds

    def fitting(self, threads: int, seconds_still: float) -> Sampling:
        """Stacks that stand still need no pause. Without one, the briefest move shows that a wait is no hang."""
        pauses = self.wanted.pauses and threads <= _MOST_PAUSED_THREADS and seconds_still < _SECONDS_STILL
        if len(self._loads) > 2:
            affordable = self.current.rate * _LARGEST_LOAD / max(sorted(self._loads)[1], 1e-3)
        elif self.current.pauses and threads > _MOST_PAUSED_THREADS:
            affordable = _STACKS_A_SECOND * _LARGEST_LOAD / threads
        else:
            affordable = self.current.rate
        return Sampling(min(self.wanted.rate, max(int(affordable), _LOWEST_RATE)), pauses)

    def is_far_from(self, fitting: Sampling) -> bool:
        """Whether a change is worth the start of new samplers."""
        return self.current.pauses > fitting.pauses or not 0.4 < fitting.rate / self.current.rate < 3

    def change_to(self, sampling: Sampling) -> None:
        self.current, self._measured, self._loads = sampling, None, []
