"""The part of a recording that is looked at."""

from typing import NamedTuple

from ...model.profile import Profile
from ..errors import NotAvailableError
from ..metrics import amount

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
