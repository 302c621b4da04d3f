"""The steps of a recording: which calls they are, how long each took, and which are odd."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...model.aggregate import NANOSECONDS
from ...model.arrays import Floats, Ints, Mask
from ...model.events import Events, Steps
from ...model.frames import Frame
from ...model.statistics import OUTLIER_SCORE, deviation
from ...model.steps import steps_of, with_cut_marked
from ...model.window import Window
from ..errors import NotAvailableError
from ..frames.names import Grouper
from .step_causes import StepCause, StepComparison
from .windows import times_taken

_FEWEST_STEPS = 3
_SMALLEST_EXCESS = 0.25  # of the typical step. Where steps are nearly equal, harmless jitter gets a huge score.
_STEPS_COMPARED = 9


def steps_by(events: Events, functions: Collection[Frame], grouper: Grouper) -> Steps:
    """A step for each outermost call of `functions`, which are grouped by function."""
    is_wanted = np.array([grouper.group(frame, "function") in functions for frame in events.frames], bool)
    is_call = is_wanted[events.frame[: events.host_count]]
    is_call[events.pieces.event] = False
    calls = np.flatnonzero(is_call)
    if not len(calls):
        raise NotAvailableError("Steps need a function or annotation that runs on the host")
    if np.isin(events.steps.event, calls).all() and len(calls) == len(events.steps):
        return events.steps
    steps = steps_of(events, calls)
    if events.is_sampled:
        return _joined_where_touching(steps)
    # A small last call is whole too, unless the recording stopped inside it.
    if events.start[: events.host_count].max() < steps.end[-1]:
        return with_cut_marked(events, steps)
    return steps


def _joined_where_touching(steps: Steps) -> Steps:
    """A sampler begins a new event at each line of a function, which is still the same call."""
    is_first = np.append(True, steps.start[1:] > steps.end[:-1])
    start, end = steps.start[is_first], steps.end[np.roll(is_first, -1)]
    number, event, is_cut = np.arange(1, len(start) + 1), steps.event[is_first], steps.is_cut[is_first]
    return replace(steps, number=number, start=start, end=end, event=event, is_cut=is_cut)


class StepList:
    """What is known of each step, by its place in `steps`. Times are seconds. A cut step is never compared."""

    def __init__(self, events: Events, steps: Steps | None = None) -> None:
        self.events, self.steps = events, events.steps if steps is None else steps
        if not len(self.steps):
            raise NotAvailableError("This recording marks no steps: name the call that repeats, with --steps-by")
        self.start: Floats = (self.steps.start - self.steps.start[0]) / NANOSECONDS
        self.duration: Floats = (self.steps.end - self.steps.start) / NANOSECONDS
        self.whole: Ints = np.flatnonzero(~self.steps.is_cut)  # Only the last of several can be cut.
        self.median = float(np.median(self.duration[self.whole]))
        self._causes: dict[int, list[StepCause]] = {}

    def __len__(self) -> int:
        return len(self.steps)

    def index_of(self, number: int) -> int:
        """The place of the step that has this number."""
        found = np.flatnonzero(self.steps.number == number)
        if not len(found):
            first, last = self.steps.number.min(), self.steps.number.max()
            raise NotAvailableError(f"There is no step {number}: the steps go from {first} to {last}")
        return int(found[0])

    def window(self, index: int) -> Window:
        return self.steps.window(index)

    @cached_property
    def is_outlier(self) -> Mask:
        """Far slower than the median."""
        if len(self.whole) < _FEWEST_STEPS:
            return np.zeros(len(self), bool)
        spread = deviation(self.duration[self.whole, None], np.array([self.median]))[0]
        limit: float = max(OUTLIER_SCORE * spread, _SMALLEST_EXCESS * self.median)
        return (self.duration - self.median > limit) & ~self.steps.is_cut

    @cached_property
    def outliers(self) -> list[int]:
        """The slowest first."""
        return sorted(np.flatnonzero(self.is_outlier).tolist(), key=lambda index: -self.duration[index])

    @cached_property
    def typical(self) -> int:
        """The whole step that is closest to the median."""
        return int(self.whole[np.argmin(np.abs(self.duration[self.whole] - self.median))])

    def usual_times(self) -> Floats:
        """What each whole step that is no outlier took, on the host or on the device."""
        usual = self.whole[~self.is_outlier[self.whole]]
        return times_taken(self.events, self.steps.start, self.steps.end)[usual]

    def sample(self, most: int, with_outliers: bool = True) -> list[int]:
        """Up to `most` whole steps, spread evenly over the recording."""
        steps = self.whole if with_outliers else self.whole[~self.is_outlier[self.whole]]
        return [int(steps[round(place)]) for place in np.linspace(0, len(steps) - 1, min(most, len(steps)))]

    def causes(self, index: int) -> list[StepCause]:
        """What an outlier spent its excess on, the largest first. Other steps have no causes."""
        if not self.is_outlier[index]:
            return []
        if index not in self._causes:
            self._causes[index] = self._comparison.causes(index)
        return self._causes[index]

    @cached_property
    def _comparison(self) -> StepComparison:
        return StepComparison(self.events, self.steps, self.sample(_STEPS_COMPARED, with_outliers=False))
