"""Reads one file, or takes it from the cache. A summary can stand in for a trace's events."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ...model import cancelling
from ...model.errors import ProfileError
from ...model.profile import Profile
from ...model.shelved import Shelved
from ..cache.cached_file import CachedFile
from ..cache.folder import RUNS, SUMMARY, CacheFolder
from ..cache.stamps import Stamp, stamp_of
from ..loading import read_input
from ..streams.stream import Spread
from .workers import Report, Workers, processors


class Summariser(NamedTuple):
    summarise: Callable[[Profile], object]  # from a profile with events to what is most asked of them
    summary_class: Callable[[], type]  # A plain report starts sooner without its module.


@dataclass(frozen=True)
class InputFile:
    """A file as it was when it was named, and how it is to be read."""

    path: str
    input_format: str | None
    keep_events: bool
    stamp: Stamp | None
    cached: CachedFile | None

    @staticmethod
    def at(path: str, input_format: str | None, keep_events: bool, cache: CacheFolder | None) -> "InputFile":
        now, stamp, cached = time.time_ns(), stamp_of(path), None
        if cache and stamp and stamp.is_settled(now):
            cached = CachedFile(cache, os.path.realpath(path), (input_format, keep_events), stamp)
        return InputFile(path, input_format, keep_events, stamp, cached)

    def has_cached(self, part: str) -> bool:
        return self.cached is not None and self.cached.has(part)

    def is_unchanged(self) -> bool:
        return self.stamp == stamp_of(self.path)


class Reading(NamedTuple):
    file: InputFile
    profiles: list[Profile]
    seconds: float | None  # that it took to parse, or None if it comes from the cache or is there already

    def keep(self) -> None:
        """Store the runs."""
        if self.seconds is not None and self.file.cached and self.file.is_unchanged():
            self.file.cached.store(RUNS, self.profiles)

    def lacks_summary(self) -> bool:
        cached = self.file.cached
        is_trace = any(profile.events for profile in self.profiles)
        return bool(is_trace and cached and cached.has(RUNS) and cached.can_store())

    def keep_summary(self, summaries: list[object], summariser: Summariser) -> None:
        """One for each run, and None for a run without events."""
        if self.file.cached and self.file.is_unchanged():
            profiles = [replace(profile, events=None) for profile in self.profiles]
            self.file.cached.store(SUMMARY, (profiles, summaries), summariser.summary_class())


def read_file(file: InputFile, report: Report, spread: Spread | None = None) -> Reading:
    if file.cached and (profiles := file.cached.load(RUNS)):
        return Reading(file, profiles, None)
    started = time.monotonic()
    profiles = read_input(file.path, file.input_format, report, file.keep_events, spread)
    return Reading(file, profiles, time.monotonic() - started)


def cached_summaries(file: InputFile, summariser: Summariser) -> Reading | None:
    if (
        file.cached
        and file.cached.has(SUMMARY)
        and (found := file.cached.load(SUMMARY, summariser.summary_class()))
    ):
        return _shelved(file, *found)
    return None


def read_and_shelve(file: InputFile, summariser: Summariser, report: Report) -> Reading:
    """The events are let go at once, so they are stored at once.

    A file of several runs keeps their events, since it would be read whole again for each.
    """
    reading = read_file(file, report)
    if len(reading.profiles) > 1 or not reading.profiles[0].events:
        return reading
    summaries = [summariser.summarise(reading.profiles[0])]
    reading.keep()
    reading.keep_summary(summaries, summariser)
    return _shelved(file, reading.profiles, summaries)


def _shelved(file: InputFile, profiles: list[Profile], summaries: list[object]) -> Reading:
    shelves: list[Shelved | None] = []  # Each knows the others, which get their events with it.
    shelves += (Shelved(summary, (file, shelves), _fetch) if summary else None for summary in summaries)
    runs = zip(profiles, shelves, strict=True)
    return Reading(file, [replace(profile, events=None, shelved=shelf) for profile, shelf in runs], None)


def _read_again(file: InputFile, report: Report) -> list[Profile]:
    """Another file's events must never stand beside the old file's numbers."""
    if file.is_unchanged():
        reading = read_file(file, report)
        if file.is_unchanged():
            reading.keep()
            return reading.profiles
    raise ProfileError(f"{file.path} has changed or gone since it was read; open it again")


def _fetch(wanted: Sequence[Shelved]) -> None:
    """A file's runs get their events together: from the cache, or else from files that are read side by side."""

    def hand_out(shelves: list[Shelved | None], profiles: list[Profile]) -> None:
        for shelf, profile in zip(shelves, profiles, strict=True):
            if shelf and shelf.events is None:
                shelf.events = profile.events

    uncached = []
    for file, shelves in {id(each.origin[1]): each.origin for each in wanted}.values():
        if file.cached and (profiles := file.cached.load(RUNS)):
            hand_out(shelves, profiles)
        else:
            uncached.append((file, shelves))
    workers = Workers(processors() if len(uncached) > 1 else 0)
    try:
        jobs = [workers.submit(partial(_read_again, file)) for file, _ in uncached]
        workers.start(len(jobs))
        for (_, shelves), job in zip(uncached, jobs, strict=True):
            while not job.ended.wait(0.02):
                cancelling.check()
            hand_out(shelves, job.wait() or job.work(lambda _: cancelling.check()))
    finally:
        workers.close()
