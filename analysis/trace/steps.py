"""The steps of a recording: which calls they are, how long each took, and which are odd."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.aggregate import NANOSECONDS
from ...model.arrays import Floats, Ints, Mask, appended, distinct
from ...model.batch import DECODE, Batch
from ...model.events import Events, Steps
from ...model.frames import Frame, Interned
from ...model.statistics import OUTLIER_SCORE, deviation
from ...model.steps import steps_of, with_cut_marked
from ...model.window import Window
from ..errors import NotAvailableError
from ..frames.names import Grouper
from ..memo import remembered
from .device.causes import earlier_work
from .device.verdict import Verdict, verdicts_during
from .inference import batches_of, intervals, turns
from .spans import Spans
from .step_causes import StepCause, StepComparison
from .windows import times_taken

_FEWEST_STEPS = 3
_MOST_ODD_STEPS = 5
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
    is_first = appended(True, steps.start[1:] > steps.end[:-1])
    start, end = steps.start[is_first], steps.end[np.roll(is_first, -1)]
    number, event, is_cut = np.arange(1, len(start) + 1), steps.event[is_first], steps.is_cut[is_first]
    return replace(steps, number=number, start=start, end=end, event=event, is_cut=is_cut)


def _likeness(batch: Batch | None) -> tuple[str | None, int]:
    """Steps are compared within their stage, and prompts with those of about their length."""
    if batch is None:
        return None, 0
    return batch.stage, 0 if batch.stage == DECODE else (batch.tokens or 0).bit_length()


class OddStep(NamedTuple):
    number: int
    duration: float
    usual: float  # the duration of the steps that are like it
    causes: list[StepCause]


class StepList:
    """What is known of each step, by its place in `steps`. Times are seconds. A cut step is never compared."""

    def __init__(self, events: Events, steps: Steps | None = None) -> None:
        self.events, self.steps = events, events.steps if steps is None else steps
        if not len(self.steps):
            raise NotAvailableError("This recording marks no steps: name the call that repeats, with --steps-by")
        self.start: Floats = (self.steps.start - self.steps.start[0]) / NANOSECONDS
        self.duration: Floats = (self.steps.end - self.steps.start) / NANOSECONDS
        self.whole: Ints = np.flatnonzero(~self.steps.is_cut)  # Only the last of several can be cut.
        self.batches = batches_of(events, self.steps)
        kinds: Interned[tuple[str | None, int]] = Interned()
        self._kind = np.array([kinds[_likeness(batch)] for batch in self.batches])
        # The steps that stand for the job are its decode steps, or else the commonest.
        commonest = int(np.bincount(self._kind[self.whole]).argmax())
        main = kinds[DECODE, 0] if kinds.get((DECODE, 0)) in self._kind[self.whole] else commonest
        self.main: Ints = self._alike(main)
        self.stage = list(kinds)[main][0]
        self.median = float(np.median(self.duration[self.main]))
        self._causes: dict[int, list[StepCause]] = {}

    def __len__(self) -> int:
        return len(self.steps)

    def _alike(self, kind: int) -> Ints:
        alike: Ints = self.whole[self._kind[self.whole] == kind]
        return alike

    @cached_property
    def usual(self) -> Floats:
        """For each step, the median of the whole steps that are like it."""
        usual = self.duration.copy()
        for kind in distinct(self._kind[self.whole]).tolist():
            usual[self._kind == kind] = np.median(self.duration[self._alike(kind)])
        return usual

    @cached_property
    def intervals(self) -> Floats | None:
        """Of an inference engine: the time from one step's result to the next one's."""
        return intervals(self.events, self.steps.start, self.steps.end) if any(self.batches) else None

    def index_of(self, number: int) -> int:
        """The place of the step that has this number."""
        found = np.flatnonzero(self.steps.number == number)
        if not len(found):
            first, last = self.steps.number.min(), self.steps.number.max()
            raise NotAvailableError(f"There is no step {number}: the steps go from {first} to {last}")
        return int(found[0])

    def window(self, index: int) -> Window:
        return self.steps.window(index)

    def cycle(self, index: int) -> Window:
        """An engine samples and schedules between its forward passes, so there a step reaches to the next one."""
        window = self.window(index)
        is_followed = self.intervals is not None and index + 1 < len(self)
        return window._replace(end=int(self.steps.start[index + 1])) if is_followed else window

    @property
    def main_times(self) -> Floats:
        """What each of the main steps adds to the job's time."""
        times: Floats = (self.duration if self.intervals is None else self.intervals)[self.main]
        return times

    @cached_property
    def is_outlier(self) -> Mask:
        """Far slower than the steps that are like it, and not from waiting for work from before the recording."""
        found = np.zeros(len(self), bool)
        own = self.duration - earlier_work(self.events).within(self.steps.start, self.steps.end) / NANOSECONDS
        for kind in distinct(self._kind).tolist():
            if len(alike := self._alike(kind)) >= _FEWEST_STEPS:
                duration, median = self.duration[alike], self.usual[alike[:1]]
                spread = deviation(duration[:, None], median)[0]
                found[alike] = own[alike] - median > max(OUTLIER_SCORE * spread, _SMALLEST_EXCESS * median[0])
        # A long pass of unknown stage is most likely a prefill.
        found &= np.array([batch is None or batch.stage is not None for batch in self.batches])
        return found

    @cached_property
    def outliers(self) -> list[int]:
        """The slowest first."""
        return sorted(np.flatnonzero(self.is_outlier).tolist(), key=lambda index: -self.duration[index])

    @cached_property
    def typical(self) -> int:
        """The main step that is closest to the median."""
        return int(self.main[np.argmin(np.abs(self.duration[self.main] - self.median))])

    def usual_times(self) -> "dict[tuple[str | None, int], Floats]":
        """What each whole step that is no outlier took, on the host or on the device.

        They go by stage and by the tokens of a prompt, which must be equal for two recordings to be compared.
        """
        times = self.intervals
        if times is None:
            times = times_taken(self.events, self.steps.start, self.steps.end)
        found: dict[tuple[str | None, int], list[float]] = {}
        for index in self.whole[~self.is_outlier[self.whole]].tolist():
            stage, tokens = (batch.stage, batch.tokens) if (batch := self.batches[index]) else (None, 0)
            found.setdefault((stage, 0 if stage == DECODE else tokens or 0), []).append(times[index])
        return {kind: np.array(seconds) for kind, seconds in found.items()}

    @cached_property
    def usual_verdict(self) -> tuple[Verdict, int]:
        """Of the main steps that are no outliers, together, and how many they are."""
        usual = self.main[~self.is_outlier[self.main]]
        if len(usual) >= _FEWEST_STEPS and usual[0] == 0:
            usual = usual[1:]  # The first one also holds whatever the device had to catch up on.
        begins, done = turns(self.events, self.steps.start, self.steps.end)
        return verdicts_during(self.events, Spans.covering(begins[usual], done[usual]))[0], len(usual)

    def sample(self, most: int) -> list[int]:
        """Up to `most` of the main steps, spread evenly over the recording."""
        return _spread_out(self.main, most)

    def odd_steps(self, is_wanted: Mask) -> list[OddStep]:
        """The slowest few outliers among some steps."""
        return [
            OddStep(int(self.steps.number[i]), float(self.duration[i]), float(self.usual[i]), self.causes(i))
            for i in [index for index in self.outliers if is_wanted[index]][:_MOST_ODD_STEPS]
        ]

    def causes(self, index: int) -> list[StepCause]:
        """What an outlier spent its excess on, the largest first. Other steps have no causes."""
        if not self.is_outlier[index]:
            return []
        if index not in self._causes:
            self._causes[index] = self._comparison(int(self._kind[index])).causes(index)
        return self._causes[index]

    @remembered
    def _comparison(self, kind: int) -> StepComparison:
        alike = self._alike(kind)
        return StepComparison(
            self.events, self.steps, _spread_out(alike[~self.is_outlier[alike]], _STEPS_COMPARED)
        )


def _spread_out(steps: Ints, most: int) -> list[int]:
    return [int(steps[round(place)]) for place in np.linspace(0, len(steps) - 1, min(most, len(steps)))]
