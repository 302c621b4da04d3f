"""Reads one of many large files so that it costs a summary, and reads its events again when needed."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...model import cancelling
from ...model.errors import ProfileError
from ...model.profile import Profile
from ...model.shelved import Shelved
from ..loading import read_input
from .workers import Report, Workers, processors

if TYPE_CHECKING:
    from ...model.events import Events

# From a profile with events to the one that is shown of it, and what else will be asked of those events.
Summariser = Callable[[Profile], tuple[Profile, object]]
_Stamp = tuple[int, int] | None


def _stamp(path: str) -> _Stamp:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def read_and_shelve(path: str, input_format: str | None, summariser: Summariser, report: Report) -> list[Profile]:
    """A file of several runs keeps their events, since it would be read whole again for each."""
    stamp = _stamp(path)
    profiles = read_input(path, input_format, report, keep_events=True)
    if len(profiles) > 1 or not profiles[0].events:
        return profiles
    profile, summary = summariser(profiles[0])
    shelved = Shelved(summary, partial(_read_again, path, input_format, stamp), _fetch)
    return [replace(profile, events=None, shelved=shelved)]


def _read_again(path: str, input_format: str | None, stamp: _Stamp, report: Report) -> "Events":
    """Another file's events must never stand beside the old file's numbers."""
    events = None
    if stamp == _stamp(path):
        events = read_input(path, input_format, report, keep_events=True)[0].events
    if events is None or stamp != _stamp(path):
        raise ProfileError(f"{path} has changed or gone since it was read; open it again")
    return events


def _fetch(wanted: Sequence[Shelved]) -> None:
    workers = Workers(processors() if len(wanted) > 1 else 0)
    try:
        jobs = [workers.submit(each.read) for each in wanted]
        workers.start(len(jobs))
        for each, job in zip(wanted, jobs, strict=True):
            while not job.ended.wait(0.02):
                cancelling.check()
            each.events = job.wait() or each.read(lambda _: cancelling.check())
    finally:
        workers.close()
