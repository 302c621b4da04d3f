"""The part of a recording that is looked at."""

from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from ...model.arrays import Mask
from ...model.errors import ProfileError
from ...model.frames import Frame
from ...model.profile import Profile
from ...model.window import Window
from ..errors import NotAvailableError
from ..frames.names import Grouper
from ..metrics import amount

if TYPE_CHECKING:
    from ...model.events import Events, Steps
    from .steps import StepList

Answer = TypeVar("Answer")
_NO_EVENTS = (
    "This profile has no order in time. Record it with torch's export_chrome_trace, viztracer, "
    "py-spy -f speedscope, pyinstrument -r pyisession or perf script; an export does not keep it"
)

_MOMENTS_ONLY = "A memory snapshot has moments, and no steps or ranges: choose one with --at, or on the timeline"


def no_events(profile: Profile) -> NotAvailableError:
    return NotAvailableError(_MOMENTS_ONLY if profile.memory else _NO_EVENTS)


class Period(NamedTuple):
    """A step, a range or the typical step, said so that it holds for each of several runs."""

    step: int | None = None  # its number
    start: int = 0  # of a range, in nanoseconds from the start of the recording's window
    end: int | None = None  # None: to the window's end
    is_typical: bool = False

    @property
    def label(self) -> str:
        if self.is_typical:
            return "typical step"
        if self.step is not None:
            return f"step {self.step}"
        if self.end is None:
            return f"from {amount(self.start / 1e9, 'seconds')}"
        # A start and a length, since two ends that are close would round to the same text.
        return f"{amount((self.end - self.start) / 1e9, 'seconds')} from {amount(self.start / 1e9, 'seconds')}"


TYPICAL = Period(is_typical=True)


class Basics(NamedTuple):
    steps: "Steps"
    whole: Window
    is_sampled: bool
    has_device: bool


def basics(events: "Events") -> Basics:
    from .windows import trace_window

    return Basics(events.steps, trace_window(events), events.is_sampled, events.host_count < len(events))


class Trace:
    """A run that has events, with its steps. Times on the screen count from the start of `whole`.

    Shelved events are read again when they are first used, which `ask` avoids where it can.
    """

    def __init__(self, run: int, profile: Profile, step_functions: Collection[Frame], grouper: Grouper) -> None:
        self.run, self.grouper = run, grouper
        self._events, self._shelved = profile.events, profile.shelved
        self.steps, self.whole, self.is_sampled, self.has_device = self.ask(basics)
        self.is_digested = bool(self._shelved) and not step_functions  # Its profile has all that events tell.
        if step_functions:
            from .steps import steps_by
            from .windows import trace_window

            self.steps = steps_by(self.events, step_functions, grouper)
            self.whole = trace_window(self.events, self.steps)

    @property
    def events(self) -> "Events":
        """Raises NotAvailableError where they were shelved, and their file has changed."""
        Trace.fetch([self])
        events = self._shelved.events if self._shelved else self._events
        assert events
        return events

    def ask(self, question: Callable[..., Answer], *rest: Hashable) -> Answer:
        """`question(events, *rest)`, from the digest if it is there."""
        if self._shelved and (key := (question, *rest)) in self._shelved.digest:
            return cast("Answer", self._shelved.digest[key])
        return question(self.events, *rest)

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
    def step_list(self) -> "StepList":
        """Raises NotAvailableError where there are no steps."""
        from .steps import StepList

        return StepList(self.events, self.steps)

    def window(self, period: Period) -> Window:
        """The typical step's is that of the step closest to the median."""
        if period.is_typical:
            return self.steps.window(self.step_list.typical)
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
