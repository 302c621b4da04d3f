"""What all the browser's panes share: the runs on show, and how they are counted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...analysis.errors import NotAvailableError
from ...analysis.frames.names import describe
from ...analysis.memory.moments import PEAK, Moment
from ...analysis.trace.periods import Period
from ...analysis.trees.jobs import has_alike_threads
from ...analysis.views.defaults import default_pooling
from ...analysis.views.groups import KIND_GROUPS, MODULE_GROUPS
from ...analysis.views.lens import Lens
from ...analysis.views.query import Query, Runs, Transform
from ...analysis.views.study import Study
from ...analysis.views.view import STACKS
from ...model.frames import DEVICE, GROUP, OVERLAY, Frame
from ...model.window import Window
from ..session.feed import Feed
from .cancel import CancelFlag

THRESHOLDS = (0.0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1)


class _Earlier(NamedTuple):
    """What `u` goes back to. Of the scope, only what is counted matters, and not the runs or the group."""

    query: Query
    threshold: float = 0.0
    restore_screen: Callable[[], object] = lambda: None


class State(Lens):
    """A lens that keys can change. A change that cannot be made, or is cancelled, raises and changes nothing."""

    def __init__(self, lens: Lens) -> None:
        super().__init__(lens.study, lens.query, lens.notices)
        self.cancel = CancelFlag()
        # Works out what a tab will draw of a lens; None is the tab on show. Whoever shows the state sets it.
        self.prepare: Callable[[Lens, str | None], None] = lambda *_: None
        self.threshold = 0.0
        self.is_growing = False  # True while runs from a followed log are being taken in
        self.feed: Feed | None = None  # set where the run is still being recorded
        self.matches: frozenset[Frame] = frozenset()  # of the last search
        self.message = ""  # shown until the next key
        self.trail: list[Callable[[], None]] = []  # what Esc undoes
        # Gives what puts the screen back as it is now. Whoever shows the state sets it.
        self.bookmark: Callable[[], Callable[[], object]] = lambda: lambda: None
        transforms = self.query.transforms
        self._undo = [_Earlier(replace(self.query, transforms=transforms[:n])) for n in range(len(transforms))]
        if self.query.period:
            self._undo.insert(0, _Earlier(replace(self.query, transforms=(), period=None)))

    @property
    def signature(self) -> tuple[Any, ...]:
        """Changes whenever the numbers on show do."""
        return self.view, self.metric, self.folded

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def look_at(self, query: Query, tab: str | None = None, study: Study | None = None) -> None:
        """Builds the new view aside, with all that the tab will draw of it, and only then takes it."""
        study = study or self.study
        with self.cancel.aside():
            groups, before = study.groups(query.runs[-1]), self.study.groups(self.query.runs[-1])
            if query.group not in groups or (groups != before and query.group == before[0]):
                query = replace(query, group=groups[0])
            if len(query.runs) == 1:
                study.open(query.runs[0])
            lens = Lens(study, query, self.notices)
            if not len(lens.view.table):
                raise NotAvailableError("Nothing would be left")
            self.prepare(lens, tab)
        self.cancel.note_change()
        self.study, self.query, self.view = study, query, lens.view

    def change(self, query: Query, tab: str | None = None) -> None:
        """Look at another query, so that `undo` comes back."""
        earlier = _Earlier(self.query, self.threshold, self.bookmark())
        self.look_at(query, tab)
        self._undo.append(earlier)

    def move_to(self, wanted: Query, tab: str | None = None) -> None:
        """Look at other runs, another time or another grouping. `undo` comes back only from another time."""
        query, last = self.query, self._undo[-1] if self._undo else None
        if query.transforms and (wanted.group in MODULE_GROUPS) != (query.group in MODULE_GROUPS):
            raise NotAvailableError("Modules and functions do not share transforms: undo them first, with u")
        is_from_step_to_step = all(each and each.step is not None for each in (wanted.period, query.period))
        if _undoable(wanted) == _undoable(query):
            self._show_runs(wanted, tab)
        elif last and _undoable(last.query) == _undoable(wanted) and last.threshold == self.threshold:
            self.look_at(wanted, tab)
            self._undo.pop().restore_screen()
        elif (
            is_from_step_to_step and wanted.moment == query.moment
        ):  # However many were passed, one `u` leaves them.
            self.look_at(wanted, tab)
        else:
            self.change(wanted, tab)

    def show_period(self, period: Period | None) -> None:
        self.move_to(replace(self.query, period=period))

    def show_moment(self, moment: Moment) -> None:
        self.move_to(replace(self.query, moment=moment))

    def show_step(self, index: int) -> None:
        """`index` is the step's place among those of the first trace."""
        self.show_period(Period(step=int(self.traces()[0].steps.number[index])))

    def narrow(self, window: Window) -> None:
        """`window` is on the clock of the first trace."""
        self.show_period(self.traces()[0].period(window))

    def listing(self, query: Query, frame: Frame) -> Query:
        """Where operators and kernels are apart, the query that lists a function's kind."""
        if query.group not in KIND_GROUPS or frame in self.study.view(query).table.frames:
            return query
        if frame not in self.study.view(replace(query, group="function")).table.frames:
            return query
        return replace(query, group="function" if frame.kind == OVERLAY else KIND_GROUPS[frame.kind == DEVICE])

    def with_runs(self, runs: Runs) -> Query:
        query = replace(self.query, runs=runs, base=runs if self.query.base_period else self.query.base)
        formats = {self.study.runs[each[0]].profile.format for each in (runs, self.query.runs)}
        return replace(query, pooling=default_pooling(self.study, Query(runs))) if len(formats) > 1 else query

    def show_runs(self, runs: Runs) -> None:
        self._show_runs(self.with_runs(runs))

    def _show_runs(self, wanted: Query, tab: str | None = None, study: Study | None = None) -> None:
        """Other runs may lack the time or the stacks that are on show. They are then shown without."""
        refusals = []
        for query in wanted.or_plainer() if wanted.runs != self.query.runs or study else [wanted]:
            try:
                self.look_at(query, tab, study)
                break
            except NotAvailableError as refusal:
                refusals.append(refusal)
        else:
            raise refusals[0]
        if query.transforms != wanted.transforms:
            self._undo.clear()
            self.message = f"The transforms do not apply here, and were removed. {refusals[-1]}"
        elif query != wanted:
            self._undo = [each for each in self._undo if not each.query.period and each.query.moment == PEAK]
            self.message = f"All of the run is shown: it has no {wanted.period.label}" if wanted.period else ""

    def next_run(self, by: int) -> None:
        count, runs = len(self.study.runs), self.query.runs
        if count == 1:
            raise NotAvailableError("There is only one run")
        if len(runs) == 1:
            self.show_runs(((runs[0] + by) % count,))
        else:
            self.show_runs(runs[:1] if by > 0 else runs[-1:])

    def _pool(self) -> Runs:
        everything = range(len(self.study.runs))
        others = [run for run in everything if (run,) != self.query.base]
        if len(pool := self.study.pool(others or everything, self.query.runs[0])) < 2:
            raise NotAvailableError("There is no other run of this format")
        return pool

    def all_runs(self) -> None:
        self.show_runs(pool := self._pool())
        if len(pool) + bool(self.query.base) < len(self.study.runs):
            self.message = f"{len(pool)} of {len(self.study.runs)} runs: different formats are never pooled"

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
        transform = Transform(verb, group=self.query.group, label="recursion merged")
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
        if not self.study.has_sleepers(self.query.all_runs):
            raise NotAvailableError("No thread here only sleeps")
        self.change(replace(self.query, sleepers=not self.query.sleepers))

    def toggle_merging(self) -> None:
        query = self.query
        if len(query.all_runs) > 1 or not has_alike_threads(self.study.runs[query.runs[0]].profile):
            raise NotAvailableError("No threads or processes here do the same job")
        self.change(replace(query, merged=not query.merged))

    def toggle_pooling(self) -> None:
        query = self.query if len(self.query.runs) > 1 else self.with_runs(self._pool())
        self._show_runs(replace(query, pooling="median" if query.pooling == "sum" else "sum"))

    def change_threshold(self, by: int) -> None:
        index = THRESHOLDS.index(self.threshold) + by
        if 0 <= index < len(THRESHOLDS):
            self.change(self.query)
            self.threshold = THRESHOLDS[index]

    def undo(self) -> None:
        if not self._undo:
            raise NotAvailableError("Nothing to undo")
        earlier, threshold, restore_screen = self._undo[-1]
        query = replace(
            self.query,
            transforms=earlier.transforms,
            period=earlier.period,
            moment=earlier.moment,
            sleepers=earlier.sleepers,
            merged=earlier.merged,
        )
        if earlier.base_period or query.base_period:
            base = query.runs if earlier.base_period else earlier.base
            query = replace(query, base=base, base_period=earlier.base_period)
        self.look_at(query)
        self._undo.pop()
        self.threshold = threshold
        restore_screen()

    def next_metric(self) -> None:
        name = _after(self.metric.name, [metric.name for metric in self.view.metrics], "metric")
        self.look_at(replace(self.query, metric=name))

    def next_group(self) -> None:
        groups = self.study.groups(self.query.runs[-1])
        if self.query.transforms:
            groups = [each for each in groups if (each in MODULE_GROUPS) == (self.query.group in MODULE_GROUPS)]
        group = self.query.group
        with self.cancel.aside():
            while (group := _after(group, groups, "grouping")) != self.query.group:
                if len(self.study.view(replace(self.query, group=group)).table):  # A range may hold no kernel.
                    break
        self.look_at(replace(self.query, group=group))

    def toggle_fold(self) -> None:
        if self.view.structure != STACKS:
            raise NotAvailableError("This report has no call stacks, so no frames are hidden")
        self.look_at(replace(self.query, folded=not self.folded))

    def unfold_to_show(self) -> None:
        self.cancel.note_change()  # A pane calls this halfway through its key.
        self.look_at(replace(self.query, folded=False))
        self.message = "It is a hidden frame, so those are now shown; z hides them again"

    def toggle_pause(self) -> None:
        if not self.feed or self.feed.has_ended:
            raise NotAvailableError("Nothing is being recorded; `profwalk attach PID` watches a process")
        self.feed.is_paused = not self.feed.is_paused

    def add_runs(self, study: Study) -> None:
        """Take a study that has grown. A view of all runs takes in the new ones."""
        runs, known = self.query.runs, range(len(self.study.runs))
        if not self.query.base and runs == self.study.pool(known, runs[0]):
            runs = study.pool(range(len(study.runs)), runs[0])
        self._show_runs(self.with_runs(runs), study=study)


def _undoable(query: Query) -> tuple[object, ...]:
    """The part of a query that `undo` puts back."""
    return query.transforms, query.period, query.base_period, query.moment, query.sleepers, query.merged


def _after(current: str, choices: Sequence[str], what: str) -> str:
    if len(choices) < 2:
        raise NotAvailableError(f"This profile has no other {what}")
    return choices[(choices.index(current) + 1) % len(choices) if current in choices else 0]
