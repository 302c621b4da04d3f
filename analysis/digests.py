"""What is worked out from a run's events before they are shelved: all that a view of many runs asks of each.

Whatever is missing here is still answered rightly, but only after the events were read again.
"""

from collections.abc import Hashable
from typing import Any

from ..parsers.model.profile import Profile
from ..parsers.model.shelved import Digest
from .periods import Recording, basics
from .stages import in_window
from .view import grouper_of


def digested(profile: Profile) -> tuple[Profile, Digest]:
    from .device.digest import digest
    from .device.efficiency import input_types, throughputs, transfers
    from .device.modules import has_modules
    from .device.verdict import verdicts
    from .memory.traces import trace_histories

    recording = Recording(0, profile, (), grouper_of(profile))
    answers: dict[Hashable, Any] = {}
    for question in (basics, digest, has_modules, input_types, trace_histories):
        answers[(question,)] = recording.ask(question)
    for of_window in (verdicts, digest, throughputs, transfers):
        answers[of_window, recording.whole] = recording.ask(of_window, recording.whole)
    return in_window(profile, recording, None, ""), answers
