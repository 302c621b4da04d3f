"""A run that has events, and the summary that stands in for them while they are shelved."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from ...model.arrays import Mask
from ...model.errors import ProfileError
from ...model.events import Events, Steps
from ...model.frames import Frame
from ...model.memory import MemoryHistory
from ...model.profile import Profile
from ...model.window import Window
from ..errors import NotAvailableError
from ..frames.names import grouper_of
from ..memory.traces import trace_histories
from ..metrics import amount
from .device.causes import captures
from .device.efficiency import Transfer, input_types, transfers
from .device.kernels import Launched, launches
from .device.modules import has_modules
from .device.verdict import Verdict, verdicts
from .inference import InferenceStage, stages
from .periods import Period
from .ranks.digest import Digest, digest
from .steps import OddStep, StepList, steps_by
from .windows import trace_window


@dataclass(frozen=True, eq=False)
class TraceSummary:
    """All that the whole of one run, or a view of many, asks. The last four are of the window `whole`.

    It is plain data, which the cache stores by its declared fields.
    """

    profile: Profile  # with what only events can tell, such as idle and waiting time
    odd_steps: list[OddStep]
    steps: Steps
    whole: Window
    is_sampled: bool
    has_device: bool
    is_inference: bool
    has_modules: bool
    input_types: dict[Frame, str]
    launches: dict[Frame, Launched]
    histories: list[MemoryHistory]
    verdicts: list[Verdict]
    digest: Digest | None
    transfers: list[Transfer]
    stages: list[InferenceStage]


class Trace:
    """A run that has events, with its steps. Times on the screen count from the start of `whole`.

    Shelved events are read again only for a question that their summary does not answer.
    """

    def __init__(self, run: int, profile: Profile, step_functions: Collection[Frame] = ()) -> None:
        self.run, self.grouper = run, grouper_of(profile)
        self._events, self._shelved = profile.events, profile.shelved
        self._summary: TraceSummary | None = (
            self._shelved.summary if self._shelved and not step_functions else None
        )
        self.steps: Steps
        self.whole: Window
        if summary := self._summary:
            self.steps, self.whole = summary.steps, summary.whole
            self.is_sampled, self.has_device = summary.is_sampled, summary.has_device
            self.is_inference = summary.is_inference
        else:
            events = self.events
            self.steps = steps_by(events, step_functions, self.grouper) if step_functions else events.steps
            self.whole = trace_window(events, self.steps)
            self.is_sampled, self.is_inference = events.is_sampled, len(events.details.batches) > 0
            # While a graph is captured, a device is in use and runs nothing.
            self.has_device = events.host_count < len(events) or len(captures(events)) > 0

    def summarised(self, profile: Profile) -> TraceSummary:
        """`profile` is that of all its events."""
        return TraceSummary(
            replace(profile, events=None),
            self.odd_steps(None),
            self.steps,
            self.whole,
            self.is_sampled,
            self.has_device,
            self.is_inference,
            self.has_modules,
            self.input_types,
            self.launches,
            self.histories,
            self.verdicts(self.whole),
            self.digest(self.whole),
            self.transfers(self.whole),
            self.stages(self.whole),
        )

    @property
    def summarised_profile(self) -> Profile | None:
        return self._summary.profile if self._summary else None

    def _summary_of(self, window: Window) -> TraceSummary | None:
        return self._summary if window == self.whole else None

    @property
    def has_modules(self) -> bool:
        return self._summary.has_modules if self._summary else has_modules(self.events)

    @property
    def input_types(self) -> dict[Frame, str]:
        return self._summary.input_types if self._summary else input_types(self.events)

    @property
    def launches(self) -> dict[Frame, Launched]:
        return self._summary.launches if self._summary else launches(self.events)

    @property
    def histories(self) -> list[MemoryHistory]:
        return self._summary.histories if self._summary else trace_histories(self.events)

    def verdicts(self, window: Window) -> list[Verdict]:
        return summary.verdicts if (summary := self._summary_of(window)) else verdicts(self.events, window)

    def stages(self, window: Window) -> list[InferenceStage]:
        return summary.stages if (summary := self._summary_of(window)) else stages(self.events, window)

    def digest(self, window: Window) -> Digest | None:
        return summary.digest if (summary := self._summary_of(window)) else digest(self.events, window)

    def transfers(self, window: Window) -> list[Transfer]:
        return summary.transfers if (summary := self._summary_of(window)) else transfers(self.events, window)

    @property
    def events(self) -> Events:
        """Raises NotAvailableError where they were shelved, and their file has changed."""
        Trace.fetch([self])
        events = self._shelved.events if self._shelved else self._events
        assert events
        return events

    @property
    def is_shelved(self) -> bool:
        return self._shelved is not None and self._shelved.events is None

    @staticmethod
    def fetch(traces: Iterable["Trace"]) -> None:
        """Read the events that are shelved. Together they are read side by side."""
        if wanted := [each._shelved for each in traces if each._shelved and each.is_shelved]:
            try:
                wanted[0].fetch(wanted)
            except ProfileError as error:
                raise NotAvailableError(str(error)) from None

    def shelve(self) -> None:
        if self._shelved:
            self._shelved.events = None
            vars(self).pop("step_list", None)

    @cached_property
    def step_list(self) -> StepList:
        """Raises NotAvailableError where there are no steps."""
        return StepList(self.events, self.steps)

    def odd_steps(self, window: Window | None) -> list[OddStep]:
        """The slowest few of those in a window."""
        if self._summary and not window:
            return self._summary.odd_steps
        return self.step_list.odd_steps(self.steps_in(window)) if len(self.steps) else []

    def window(self, period: Period) -> Window:
        """The typical step's is that of the step closest to the median."""
        if period.is_typical:
            return self.step_list.cycle(self.step_list.typical)
        if period.step is not None:
            return self.steps.window(self.step_list.index_of(period.step))
        origin, span = self.whole.start, self.events.span
        end = self.whole.end if period.end is None else min(origin + period.end, span.end)
        if origin + period.start >= end:
            length = amount((self.whole.end - origin) / 1e9, "seconds")
            raise NotAvailableError(f"That range holds nothing: the recording lasts {length}")
        return Window(max(origin + period.start, span.start), end)

    def steps_in(self, window: Window | None) -> Mask:
        """The steps that lie in a window, at least in part."""
        start, end, _ = window or self.events.span
        inside: Mask = (self.steps.start < end) & (self.steps.end > start)
        return inside

    def period(self, window: Window) -> Period:
        return Period(start=window.start - self.whole.start, end=window.end - self.whole.start)
