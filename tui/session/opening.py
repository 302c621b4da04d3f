"""From the command line's arguments to the runs and the scope that they ask for."""

import os
import re
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...analysis.metrics import amount
from ...analysis.views.groups import MODULE_GROUPS
from ...model.profile import Profile, Run
from ...model.text import printable
from ...parsers import ProfileError
from ...parsers.cache.folder import CacheFolder, user_cache
from ...parsers.sources.inputs import STDIN, Loader
from ...parsers.sources.shelf import Summariser
from ..errors import UsageError
from ..text.lines import bar
from .feed import Feed

# The views are imported only once the files are being read, which then goes on beside that.
if TYPE_CHECKING:
    from ...analysis.views.lens import Lens
    from ...analysis.views.query import Runs
    from ...analysis.views.study import Study

_DEMO = os.path.join(os.path.dirname(os.path.dirname(__file__)), "demo")


def demo_files() -> list[str]:
    return [os.path.join(_DEMO, name) for name in ("train-tree.txt.gz", "train-steps.txt", "train-traced.json.gz")]


def _summarised(profile: Profile) -> object:
    from ...analysis.views.stages import summarised

    return summarised(profile)


def _summary_class() -> type:
    from ...analysis.trace.trace import TraceSummary

    return TraceSummary


SUMMARISER = Summariser(_summarised, _summary_class)


def _summaries_will_do(options: Namespace) -> bool:
    """For the first answer. Otherwise shelved events would be read a second time at once."""
    is_timed = options.step is not None or options.range or options.steps_by or options.at
    return not (
        is_timed or options.group in MODULE_GROUPS or options.diff or options.command in ("steps", "export")
    )


def _cache(options: Namespace) -> CacheFolder | None:
    try:
        return None if options.no_cache else user_cache()
    except ValueError as error:
        raise UsageError(str(error)) from None


class Opening:
    """Starts loading at once; `lens` waits for it."""

    feed: Feed | None = None

    def __init__(self, options: Namespace, stdin: int = 0, is_for_browser: bool = False) -> None:
        self._options, self._is_for_browser = options, is_for_browser
        self._study: Study | None = None
        self.source_roots: Sequence[str] = [*options.source_root, _DEMO] if options.demo else options.source_root
        self.is_following: bool = options.follow
        files = demo_files() if options.demo else options.files
        named = [_split_run(path) if options.diff else (path, None) for path in files]
        self._paths, self._picked = [path for path, _ in named], [run for _, run in named]
        self._is_one_file = options.diff and self._paths[0] == self._paths[1]
        self.title = printable(", ".join("standard input" if path == STDIN else path for path in self._paths))
        self._started = time.monotonic()
        self._loader: Loader | None = None
        self._followers = []
        if self.is_following:
            from ...parsers.sources.follow import Follower

            self._followers = [Follower(path, options.input_format, stdin) for path in self._paths]
        else:
            self._loader = Loader(
                self._paths[:1] if self._is_one_file else self._paths,
                options.input_format,
                stdin,
                is_busy=is_for_browser,
                keep_events=True,
                summariser=SUMMARISER if _summaries_will_do(options) else None,
                cache=_cache(options),
            )

    def wait(self, seconds: float) -> bool:
        return self._loader is not None and self._loader.finished.wait(seconds)

    def wait_for_first_bytes(self) -> None:
        """In `ssh HOST cat FILE | profwalk`, ssh may need the terminal for a password until then."""
        while self._loader and not self._loader.progress()[0] and not self.wait(0.02):
            pass

    @property
    def is_ready(self) -> bool:
        return self.wait(0)

    @property
    def is_slow(self) -> bool:
        """Known to take longer than the browser's start."""
        return self._loader is None or self._loader.is_long

    def after_answer(self) -> None:
        """Keep in the cache what was slow to read. A browser then gets the events that a first open would hold."""
        loader, study = self._loader, self._study
        if not loader or not loader.finished.is_set():
            return
        if study and self._is_for_browser:  # This is another thread, and a study's views are for one.
            study = study.with_steps_by({})
        with suppress(Exception):  # The answer stands, and a key that needs what failed here will say so.
            # The browser has the time, and `summary` has already worked out nearly all of a trace's summary.
            at_any_cost = self._is_for_browser or self._options.command == "summary"
            loader.keep(study.summarised if study else None, at_any_cost)
            shelved = [run.profile.shelved for run in loader.runs if run.profile.shelved]
            if shelved and self._is_for_browser and not loader.shelves:
                shelved[0].fetch([each for each in shelved if each.events is None])

    def on_screen(self) -> None:
        if self._loader:
            self._loader.may_go_on.set()

    def close(self) -> None:
        if self._loader:
            self._loader.cancel()

    def progress(self) -> str:
        if self._loader is None:
            return "Waiting for the first whole report"
        done, whole = self._loader.progress()
        if not whole:
            return f"Reading {amount(done, 'bytes')}"
        if done >= whole:  # What is left has no measure, so the clock shows that it goes on.
            seconds = time.monotonic() - self._started
            return f"Building the profile of {amount(whole, 'bytes')}: {seconds:.0f} s so far"
        return f"Reading │{bar(done / whole, 20)}│ {100 * done // whole}% of {amount(whole, 'bytes')}"

    def new_runs(self) -> list[Run]:
        runs = [run for follower in self._followers for run in follower.poll()]
        while any(follower.is_behind for follower in self._followers):
            runs += [run for follower in self._followers for run in follower.poll()]
        return runs

    @property
    def has_ended(self) -> bool:
        return all(follower.ended for follower in self._followers)

    def runs(self) -> list[Run]:
        if self._loader is None:
            while not (runs := self.new_runs()):
                if self.has_ended:
                    raise ProfileError(f"{self.title}: no profile found before it ended")
                time.sleep(0.1)
            return runs
        self._loader.finished.wait()
        sides = set(self._loader.argument_of_run)
        if not sides or (self._options.diff and not self._is_one_file and len(sides) < 2):
            raise ProfileError("\n".join(self._loader.errors))
        return self._loader.runs

    @property
    def errors(self) -> list[str]:
        notices = vars(self._options).get("notices", [])
        return [*notices, *self._loader.errors] if self._loader else []

    def lens(self) -> "Lens":
        from ...analysis.views.study import Study
        from .choices import chosen_lens

        options = self._options
        study = self._study = Study(self.runs(), options.fold)
        if options.diff:
            base, runs = (self._side(study, argument) for argument in (0, 1))
        else:
            everything = list(range(len(study.runs)))
            base, runs = None, _choose(study, everything, options.run or (1 if options.demo else None), self.title)
        return chosen_lens(study, runs, base, options, self.errors)

    def _side(self, study: "Study", argument: int) -> "Runs":
        assert self._loader
        wanted = 0 if self._is_one_file else argument
        among = [run for run, given in enumerate(self._loader.argument_of_run) if given == wanted]
        return _choose(study, among, self._picked[argument] or self._options.run, self._paths[argument])


class LiveOpening(Opening):
    """Opens a feed in place of files."""

    feed: Feed

    def __init__(self, options: Namespace, feed: Feed) -> None:
        super().__init__(Namespace(**(vars(options) | {"follow": True})), is_for_browser=True)
        self.feed, self.title = feed, feed.title

    def progress(self) -> str:
        return "Taking the first samples"

    def new_runs(self) -> list[Run]:
        return self.feed.poll()

    @property
    def has_ended(self) -> bool:
        return self.feed.has_ended


def _split_run(path: str) -> tuple[str, int | None]:
    """FILE@K names one run, unless a file has that very name."""
    found = re.fullmatch(r"(.+)@(\d+)", path)
    if found and not os.path.exists(path) and not int(found[2]):
        raise UsageError(f"{path}: runs count from 1")
    return (found[1], int(found[2])) if found and not os.path.exists(path) else (path, None)


def _choose(study: "Study", among: list[int], number: int | None, where: str) -> "Runs":
    if number is None:
        return study.pool(among)
    if number > len(among):
        raise UsageError(f"there is no run {number}: {where} has {len(among)}")
    return (among[number - 1],)
