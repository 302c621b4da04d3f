"""What all the browser's panes share: the runs on show, and how they are counted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import describe
from ...analysis.memory.moments import PEAK, Moment
from ...analysis.trace.periods import Period
from ...analysis.views.groups import KIND_GROUPS, MODULE_GROUPS
from ...analysis.views.lens import Lens
from ...analysis.views.query import SLEEPERS
from ...analysis.views.study import Query, Runs, Study, Transform
from ...analysis.views.view import STACKS
from ...model.frames import DEVICE, GROUP, OVERLAY, Frame
from ...model.window import Window
from ..session.feed import Feed

THRESHOLDS = (0.0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1)


class _Earlier(NamedTuple):
    """What `u` goes back to. Of the scope, only what is counted matters, and not the runs or the group."""

    query: Query
    threshold: float = 0.0
    restore_screen: Callable[[], object] = lambda: None


class State(Lens):
    """A lens that keys can change. A change that cannot be made raises NotAvailableError, and changes nothing."""

    def __init__(self, lens: Lens) -> None:
        super().__init__(lens.study, lens.query, lens.metric_name, lens.folded, lens.notices)
        self.threshold = 0.0
        self.is_growing = False  # True while runs from a followed log are being taken in
        self.feed: Feed | None = None  # set where the run is still being recorded
        self.matches: frozenset[Frame] = frozenset()  # of the last search
        self.message = ""  # shown until the next key
        self.trail: list[Callable[[], None]] = []  # what Esc undoes
        # Gives what puts the screen back as it is now. Whoever shows the state sets it.
        self.bookmark: Callable[[], Callable[[], object]] = lambda: lambda: None
        transforms = self.query.transforms
        self._undo = [
            _Earlier(replace(self.query, transforms=transforms[:n]))
            for n, each in enumerate(transforms)
            if each != SLEEPERS
        ]
        if self.query.period:
            self._undo.insert(0, _Earlier(replace(self.query, transforms=(), period=None)))

    @property
    def signature(self) -> tuple[Any, ...]:
        """Changes whenever the numbers on show do."""
        return self.view, self.metric, self.folded

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def look_at(self, query: Query) -> None:
        groups = self.study.groups(query.runs[-1])
        before = self.study.groups(self.query.runs[-1])
        if query.group not in groups or (groups != before and query.group == before[0]):
            query = replace(query, group=groups[0])
        if len(query.runs) == 1:
            self.study.open(query.runs[0])
        view = self.study.view(query)
        if not len(view.table):
            raise NotAvailableError("Nothing would be left")
        self.query, self.view = query, view

    def change(self, query: Query) -> None:
        """Look at another scope, so that `undo` comes back."""
        earlier = _Earlier(self.query, self.threshold, self.bookmark())
        self.look_at(query)
        self._undo.append(earlier)

    def show_period(self, period: Period | None) -> None:
        query, last = self.query, self._undo[-1] if self._undo else None
        wanted = replace(query, period=period)
        if wanted == query:
            return
        is_from_step_to_step = all(each and each.step is not None for each in (period, query.period))
        if last and last.query == wanted and last.threshold == self.threshold:
            self.undo()
        elif is_from_step_to_step:  # However many steps were passed, one `u` leaves them.
            self.look_at(wanted)
        else:
            self.change(wanted)

    def show_moment(self, moment: Moment) -> None:
        wanted, last = replace(self.query, moment=moment), self._undo[-1] if self._undo else None
        if last and last.query == wanted != self.query and last.threshold == self.threshold:
            self.undo()
        elif wanted != self.query:
            self.change(wanted)

    def show_step(self, index: int) -> None:
        """`index` is the step's place among those of the first recording."""
        self.show_period(Period(step=int(self.traces()[0].steps.number[index])))

    def narrow(self, window: Window) -> None:
        """`window` is on the clock of the first recording."""
        self.show_period(self.traces()[0].period(window))

    def show_group(self, group: str) -> None:
        if self.query.transforms and (group in MODULE_GROUPS) != (self.query.group in MODULE_GROUPS):
            raise NotAvailableError("Modules and functions do not share transforms: undo them first, with u")
        self.look_at(replace(self.query, group=group))

    def make_listed(self, frame: Frame) -> None:
        """Where operators and kernels are apart, turn to the kind that a function is of."""
        group = self.query.group
        if (
            group in KIND_GROUPS
            and frame not in self.view.table.frames
            and frame in self.unsplit_view.table.frames
        ):
            self.show_group("function" if frame.kind == OVERLAY else KIND_GROUPS[frame.kind == DEVICE])

    def show_runs(self, runs: Runs) -> None:
        query = self.query
        if query.period and runs != query.runs and not self._have_period(runs):
            self.look_at(
                replace(query, period=None, base_period=None, base=None if query.base_period else query.base)
            )
            self._undo = [earlier for earlier in self._undo if not earlier.query.period]
            self.message = f"All of the run is shown: it has no {query.period.label}"
        if query.moment != PEAK and runs != query.runs and not self._have_period(runs):
            self.look_at(replace(self.query, moment=PEAK))
            self._undo = [earlier for earlier in self._undo if earlier.query.moment == PEAK]
        try:
            self.look_at(replace(self.query, runs=runs, base=runs if self.query.base_period else self.query.base))
        except NotAvailableError as error:
            if not self.query.transforms:
                raise
            self.look_at(replace(self.query, runs=runs, transforms=()))
            self._undo.clear()
            self.message = f"The transforms do not apply here, and were removed. {error}"

    def _have_period(self, runs: Runs) -> bool:
        try:
            return len(self.study.view(replace(self.query, runs=runs, transforms=())).table) > 0
        except NotAvailableError:
            return False

    def next_run(self, by: int) -> None:
        count, runs = len(self.study.runs), self.query.runs
        if count == 1:
            raise NotAvailableError("There is only one run")
        if len(runs) == 1:
            self.show_runs(((runs[0] + by) % count,))
        else:
            self.show_runs(runs[:1] if by > 0 else runs[-1:])

    def all_runs(self) -> None:
        everything = range(len(self.study.runs))
        pool = self.study.pool(
            [run for run in everything if (run,) != self.query.base] or everything, self.query.runs[0]
        )
        if len(pool) < 2:
            raise NotAvailableError("There is no other run of this format")
        self.show_runs(pool)
        if len(pool) + bool(self.query.base) < len(everything):
            self.message = f"{len(pool)} of {len(everything)} runs: different formats are never pooled"

    def toggle_diff(self, base: Runs) -> None:
        study, count = self.study, len(self.study.runs)
        if self.query.base:
            self.look_at(replace(self.query, base=None, base_period=None))
            return
        if count == 1:
            raise NotAvailableError("A comparison needs two runs: profwalk --diff BEFORE AFTER")
        runs: Runs = ((base[0] + 1) % count,) if len(base) == 1 else base[:1]
        first = tuple(run for run in base if study.runs[run].source == study.runs[base[0]].source)
        if len(base) == 2:
            base, runs = base[:1], base[1:]
        elif len(first) < len(base):
            base, runs = first, tuple(run for run in base if run not in first)
        self.look_at(replace(self.query, base=base, runs=runs))
        self.message = "[ and ] choose the run to compare with the base; D stops comparing"

    def transform(self, verb: str, frame: Frame | None) -> None:
        transform = Transform(verb, group=self.query.group, label="recursion folded")
        if verb != "recursion":
            if frame is None or (frame.kind == GROUP and frame not in self.view.table.frames):
                raise NotAvailableError("Select a function first, or group by package or file (b)")
            transform = Transform(
                verb,
                frozenset([self.study.shared(frame, self.query)]),
                self.query.group,
                f"{verb} {describe(frame)}",
            )
        self.change(replace(self.query, transforms=(*self.query.transforms, transform)))
        if not self.view.has_true_stacks:
            self.message = str(self.view.profile.meta.get("note", "")).capitalize()

    def toggle(self, transform: Transform) -> None:
        """Add a transform that is about no one function, or take it off again."""
        others = tuple(each for each in self.query.transforms if each != transform)
        self.change(
            replace(self.query, transforms=others if others != self.query.transforms else (*others, transform))
        )

    def toggle_sleepers(self) -> None:
        if SLEEPERS not in self.query.transforms and not self.study.has_sleepers(self.query.runs):
            raise NotAvailableError("No thread here only sleeps")
        self.toggle(SLEEPERS)

    def toggle_pooling(self) -> None:
        if len(self.query.runs) == 1:
            self.all_runs()
        self.look_at(replace(self.query, pooling="median" if self.view.pooling == "sum" else "sum"))

    def change_threshold(self, by: int) -> None:
        index = THRESHOLDS.index(self.threshold) + by
        if 0 <= index < len(THRESHOLDS):
            self.change(self.query)
            self.threshold = THRESHOLDS[index]

    def undo(self) -> None:
        if not self._undo:
            raise NotAvailableError("Nothing to undo")
        earlier, self.threshold, restore_screen = self._undo.pop()
        query = replace(self.query, transforms=earlier.transforms, period=earlier.period, moment=earlier.moment)
        if earlier.base_period or query.base_period:
            base = query.runs if earlier.base_period else earlier.base
            query = replace(query, base=base, base_period=earlier.base_period)
        self.look_at(query)
        restore_screen()

    def next_metric(self) -> None:
        self.metric_name = _after(self.metric.name, [metric.name for metric in self.view.metrics], "metric")

    def next_group(self) -> None:
        groups = self.study.groups(self.query.runs[-1])
        if self.query.transforms:
            groups = [each for each in groups if (each in MODULE_GROUPS) == (self.query.group in MODULE_GROUPS)]
        group = self.query.group
        while (group := _after(group, groups, "grouping")) != self.query.group:
            if len(self.study.view(replace(self.query, group=group)).table):  # A range may hold no kernel.
                self.show_group(group)
                return

    def toggle_fold(self) -> None:
        if self.view.structure != STACKS:
            raise NotAvailableError("Folding needs call stacks, and this report has none")
        self.folded = not self.folded

    def toggle_pause(self) -> None:
        if not self.feed or self.feed.has_ended:
            raise NotAvailableError("Nothing is being recorded; `profwalk attach PID` watches a process")
        self.feed.is_paused = not self.feed.is_paused

    def add_runs(self, study: Study) -> None:
        """Take a study that has grown. A view of all runs takes in the new ones."""
        runs, known = self.query.runs, range(len(self.study.runs))
        if not self.query.base and runs == self.study.pool(known, runs[0]):
            runs = study.pool(range(len(study.runs)), runs[0])
        self.study = study
        self.show_runs(runs)


def _after(current: str, choices: Sequence[str], what: str) -> str:
    if len(choices) < 2:
        raise NotAvailableError(f"This profile has no other {what}")
    return choices[(choices.index(current) + 1) % len(choices) if current in choices else 0]
