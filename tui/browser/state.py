"""What all the browser's views share: the runs on show, and how they are counted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...analysis.callers import places
from ...analysis.errors import NotAvailableError
from ...analysis.metrics import Metric
from ...analysis.names import describe
from ...analysis.study import Runs, Scope, Step, Study
from ...analysis.view import STACKS, View
from ...parsers.model.frames import GROUP, Frame

THRESHOLDS = (0.0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1)


class State:
    def __init__(self, study: Study, scope: Scope, metric: str | None = None, folded: bool = True) -> None:
        self.study, self.scope, self.folded = study, scope, folded
        self.view: View = study.view(scope)
        self.metric_name = metric
        self.threshold = 0.0
        self.is_growing = False  # True while runs from a followed log are being taken in
        self.matches: frozenset[Frame] = frozenset()  # of the last search
        self.message = ""  # shown until the next key
        self.trail: list[Callable[[], None]] = []  # what Esc undoes
        self.notices: list[str] = []  # files that could not be read
        self._undo: list[tuple[tuple[Step, ...], float]] = [
            (scope.steps[:n], 0.0) for n in range(len(scope.steps))
        ]

    @property
    def metric(self) -> Metric:
        metrics = self.view.metrics
        return next((metric for metric in metrics if metric.name == self.metric_name), metrics[0])

    @property
    def signature(self) -> tuple[Any, ...]:
        """Changes whenever the numbers on show do."""
        return self.view, self.metric, self.folded

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def can_fold_around(self, frame: Frame) -> bool:
        """Whether its callers can be shown folded. If it is plumbing itself, they cannot."""
        view = self.view
        return self.folded and view.structure == STACKS and len(places(view.tree(folded=True), frame)) > 0

    def whole_before_transforms(self) -> float | None:
        return self.study.view(replace(self.scope, steps=())).total(self.metric)

    def warnings(self) -> list[str]:
        runs = sorted({*self.scope.runs, *(self.scope.base or ())})
        name = "Run {}: " if len(self.study.runs) > 1 else ""
        found = [name.format(run + 1) + text for run in runs for text in self.study.runs[run].profile.warnings]
        return [*self.notices, *found]

    def look_at(self, scope: Scope) -> None:
        """Raises NotAvailableError, and changes nothing, if there would be nothing to see."""
        groups = self.study.groups(scope.runs[-1])
        if scope.group not in groups or groups != self.study.groups(self.scope.runs[-1]):
            scope = replace(scope, group=groups[0])
        view = self.study.view(scope)
        if not len(view.table):
            raise NotAvailableError("Nothing would be left")
        self.scope, self.view = scope, view

    def show_runs(self, runs: Runs) -> None:
        try:
            self.look_at(replace(self.scope, runs=runs))
        except NotAvailableError as error:
            if not self.scope.steps:
                raise
            self.look_at(replace(self.scope, runs=runs, steps=()))
            self._undo.clear()
            self.message = f"The transforms do not apply here, and were removed. {error}"

    def step_run(self, by: int) -> None:
        count, runs = len(self.study.runs), self.scope.runs
        if count == 1:
            raise NotAvailableError("There is only one run")
        self.show_runs(((runs[0] + by) % count if len(runs) == 1 else runs[0 if by > 0 else -1],))

    def all_runs(self) -> None:
        everything = range(len(self.study.runs))
        pool = self.study.pool(
            [run for run in everything if (run,) != self.scope.base] or everything, self.scope.runs[0]
        )
        if len(pool) < 2:
            raise NotAvailableError("There is no other run of this format")
        self.show_runs(pool)
        if len(pool) + bool(self.scope.base) < len(everything):
            self.message = f"{len(pool)} of {len(everything)} runs: different formats are never pooled"

    def toggle_diff(self, base: Runs) -> None:
        study, count = self.study, len(self.study.runs)
        if self.scope.base:
            self.look_at(replace(self.scope, base=None))
            return
        if count == 1:
            raise NotAvailableError("A comparison needs two runs: profwalk --diff BEFORE AFTER")
        runs: Runs = ((base[0] + 1) % count,) if len(base) == 1 else base[:1]
        first = tuple(run for run in base if study.runs[run].source == study.runs[base[0]].source)
        if len(base) == 2:
            base, runs = base[:1], base[1:]
        elif len(first) < len(base):
            base, runs = first, tuple(run for run in base if run not in first)
        self.look_at(replace(self.scope, base=base, runs=runs))
        self.message = "[ and ] choose the run to compare with the base; D stops comparing"

    def transform(self, verb: str, frame: Frame | None) -> None:
        step = Step(verb, group=self.scope.group, label="recursion folded")
        if verb != "recursion":
            if frame is None or (frame.kind == GROUP and frame not in self.view.table.frames):
                raise NotAvailableError("Select a function first, or group by package or file (b)")
            step = Step(
                verb,
                frozenset([self.study.shared(frame, self.scope)]),
                self.scope.group,
                f"{verb} {describe(frame)}",
            )
        before = self.scope.steps, self.threshold
        self.look_at(replace(self.scope, steps=(*self.scope.steps, step)))
        self._undo.append(before)
        if self.view.structure != STACKS:
            self.message = str(self.view.profile.meta.get("note", "")).capitalize()

    def change_threshold(self, by: int) -> None:
        index = THRESHOLDS.index(self.threshold) + by
        if 0 <= index < len(THRESHOLDS):
            self._undo.append((self.scope.steps, self.threshold))
            self.threshold = THRESHOLDS[index]

    def undo(self) -> None:
        if not self._undo:
            raise NotAvailableError("Nothing to undo")
        steps, self.threshold = self._undo.pop()
        self.look_at(replace(self.scope, steps=steps))

    def next_metric(self) -> None:
        self.metric_name = _after(self.metric.name, [metric.name for metric in self.view.metrics], "metric")

    def next_group(self) -> None:
        groups = self.study.groups(self.scope.runs[-1])
        self.look_at(replace(self.scope, group=_after(self.scope.group, groups, "grouping")))

    def toggle_fold(self) -> None:
        if self.view.structure != STACKS:
            raise NotAvailableError("Folding needs call stacks, and this report has none")
        self.folded = not self.folded

    def add_runs(self, study: Study) -> None:
        """Take a study that has grown. A view of all runs takes in the new ones."""
        runs, known = self.scope.runs, range(len(self.study.runs))
        if not self.scope.base and runs == self.study.pool(known, runs[0]):
            runs = study.pool(range(len(study.runs)), runs[0])
        self.study = study
        self.show_runs(runs)


def _after(current: str, choices: Sequence[str], what: str) -> str:
    if len(choices) < 2:
        raise NotAvailableError(f"This profile has no other {what}")
    return choices[(choices.index(current) + 1) % len(choices) if current in choices else 0]
