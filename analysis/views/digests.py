"""What is worked out from a run's events before they are shelved: all that a view of many runs asks of each.

Whatever is missing here is still answered rightly, but only after the events were read again.
"""

from collections.abc import Hashable
from typing import Any

from ...model.profile import Profile
from ...model.shelved import Digest
from ..trace.periods import Trace, basics
from .stages import in_window
from .view import grouper_of


def digested(profile: Profile) -> tuple[Profile, Digest]:
    from ..memory.traces import trace_histories
    from ..trace.device.efficiency import input_types, throughputs, transfers
    from ..trace.device.modules import has_modules
    from ..trace.device.verdict import verdicts
    from ..trace.ranks.digest import digest

    trace = Trace(0, profile, (), grouper_of(profile))
    answers: dict[Hashable, Any] = {}
    for question in (basics, digest, has_modules, input_types, trace_histories):
        answers[(question,)] = trace.ask(question)
    for of_window in (verdicts, digest, throughputs, transfers):
        answers[of_window, trace.whole] = trace.ask(of_window, trace.whole)
    return in_window(profile, trace, None, ""), answers
