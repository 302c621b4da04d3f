"""The loaded runs, and the views of them.

The order is fixed: runs, the window of time, sleeping threads, transforms, grouping, folding.
"""

import os
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from ...model import cancelling
from ...model.frames import Frame
from ...model.profile import Profile, Run
from ...model.window import Window
from ..frames.names import grouper_of
from ..memo import remembered
from ..memory.moments import PEAK, Moment
from ..metrics import metrics_of
from ..trace.periods import TYPICAL, Period, no_events
from ..trees import flat
from ..trees.jobs import with_jobs_merged
from ..trees.sleepers import has_sleepers, without_sleepers
from .combined import Pooled, Summed, TypicalStep
from .compared import Compared
from .groups import MODULE_GROUPS, frame_grouping, groups_of
from .matching import shared_names
from .query import Query, Runs
from .run_view import RunView
from .stages import Transformed, apply, at_moment, in_window
from .view import View

if TYPE_CHECKING:
    from ..trace.trace import Trace, TraceSummary


Value = TypeVar("Value")
_CACHED_SCOPES = 4
_OPEN_RUNS = 4
_POOLED_STEPS = 48  # spread over the recording; more would hardly move a median


class Study:
    """All the loaded runs. It never changes, and it keeps the views that were last asked for."""

    def __init__(
        self,
        runs: Sequence[Run],
        fold_patterns: Sequence[str] = (),
        step_functions: Mapping[int, Collection[Frame]] | None = None,
    ) -> None:
        """`step_functions` gives, by run, the functions whose calls are to be its steps."""
        self.originals = list(runs)
        self.runs = [run._replace(profile=flat.with_edge_costs(run.profile)) for run in runs]
        self.fold_patterns, self._step_functions = fold_patterns, step_functions or {}
        self._traces: dict[int, Trace] = {}
        self._opened: list[Trace] = []
        self._cache: dict[Hashable, Any] = {}
        self._run_views: WeakValueDictionary[Hashable, RunView] = WeakValueDictionary()  # while a view holds them

    def extended(self, runs: Sequence[Run]) -> "Study":
        """What is known of the earlier runs is not worked out again."""
        added, study = Study(runs), Study([], self.fold_patterns, self._step_functions)
        study.originals, study.runs = self.originals + added.originals, self.runs + added.runs
        study._traces = self._traces.copy()
        study._pools, study._run_views = self._pools + added._pools, self._run_views
        return study

    def with_steps_by(self, step_functions: Mapping[int, Collection[Frame]]) -> "Study":
        return Study(self.originals, self.fold_patterns, step_functions)

    def trace(self, run: int) -> "Trace | None":
        profile = self.runs[run].profile
        if (profile.events or profile.shelved) and run not in self._traces:
            from ..trace.trace import Trace  # A plain report starts sooner without it.

            self._traces[run] = Trace(run, profile, self._step_functions.get(run, ()))
        return self._traces.get(run)

    def open(self, run: int) -> None:
        """Have a run's events at hand. Of the shelved runs that were opened so, only the last few keep theirs."""
        if (trace := self.trace(run)) and trace.is_shelved:
            trace.fetch([trace])
            self._opened.append(trace)
            while len(self._opened) > _OPEN_RUNS:
                self._opened.pop(0).shelve()

    def summarised(self, run: int) -> "TraceSummary | None":
        """As `stages.summarised`, with what has been worked out so far."""
        return trace.summarised(self._in_window(run, None, "", PEAK)) if (trace := self.trace(run)) else None

    @remembered
    def has_sleepers(self, runs: Runs) -> bool:
        return any(has_sleepers(self.runs[run].profile) for run in runs)

    def has_steps(self, runs: Sequence[int]) -> bool:
        return all((trace := self.trace(run)) and len(trace.steps) for run in runs)

    @cached_property
    def _pools(self) -> list[tuple[str, str]]:
        return [(run.profile.format, metrics_of(run.profile)[0].unit) for run in self.runs]

    def pool(self, among: Sequence[int], like: int | None = None) -> Runs:
        """The runs that can be taken together: of one format and unit, the commonest unless `like` is given."""
        kind = (
            Counter(self._pools[run] for run in among).most_common(1)[0][0] if like is None else self._pools[like]
        )
        return tuple(run for run in among if self._pools[run] == kind)

    @cached_property
    def labels(self) -> list[str]:
        """What tells each run from the others: its file, rank and step, where those differ."""
        metas = [run.profile.meta for run in self.runs]
        parts = [
            _telling_ends([run.source for run in self.runs]),
            _telling_ends([m.get("member", "") for m in metas]),
        ]
        if len(self.runs) == 1:
            return parts[0]
        parts.append([f"rank {meta['rank']}" if "rank" in meta else "" for meta in metas])
        parts.append([meta.get("device", "") if "memory" in meta else "" for meta in metas])
        parts.append([meta.get("label", "") for meta in metas])
        parts.append([f"step {meta['step']}" if "step" in meta else "" for meta in metas])
        lines = [f"line {meta['line']}" if "line" in meta else "" for meta in metas]
        telling = [part for part in parts if len(set(part)) > 1]
        if not telling:
            return lines if len(set(lines)) > 1 else [""] * len(lines)
        return [" ".join(filter(None, label)) for label in zip(*telling, strict=True)]

    def run_names(self, runs: Runs) -> list[str]:
        """For sentences: the number, and the label where it says more than a place in the file."""
        labels = ("" if self.labels[run].startswith("line ") else self.labels[run] for run in runs)
        return [
            f"run {run + 1}" + (f" ({label})" if label else "") for run, label in zip(runs, labels, strict=True)
        ]

    def groups(self, run: int) -> list[str]:
        """The groupings that mean something for a run, its default first."""
        trace = self.trace(run)
        return groups_of(self.runs[run].profile, trace is not None and trace.has_modules)

    @cached_property
    def _aliases(self) -> list[dict[Frame, Frame]]:
        if len(self.runs) == 1:
            return [{}]
        return shared_names([run.profile for run in self.runs])

    def shared(self, frame: Frame, query: Query) -> Frame:
        """A frame of the scope's view, as all runs together spell it."""
        if len(query.runs) > 1 or query.base:
            return frame
        return self._grouped_aliases(query).get(frame, frame)

    def local(self, frame: Frame, query: Query) -> Frame:
        """The reverse of `shared`."""
        if len(query.runs) > 1 or query.base:
            return frame
        return next((own for own, shared in self._grouped_aliases(query).items() if shared == frame), frame)

    def _grouped_aliases(self, query: Query) -> dict[Frame, Frame]:
        group = grouper_of(self.runs[query.runs[0]].profile).group
        by = frame_grouping(query.group)
        return {group(a, by): group(b, by) for a, b in self._aliases[query.runs[0]].items()}

    def view(self, query: Query) -> View:
        return self._cached(query.counted, lambda: self._make_view(query))

    def _cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        cancelling.check()
        value: Value = self._cache.pop(key) if key in self._cache else make()
        self._cache[key] = value
        while len(self._cache) > _CACHED_SCOPES * (len(self.runs) + len(self._traces) + 1):
            del self._cache[next(iter(self._cache))]
        return value

    def _make_view(self, query: Query) -> View:
        if not query.base:
            return self._side(query, query.runs, query.period)
        period = query.period
        if period is None and self.has_steps([*query.base, *query.runs]):
            period = TYPICAL
        return Compared(
            self._side(query, query.base, query.base_period or period), self._side(query, query.runs, period)
        )

    def _side(self, query: Query, runs: Runs, period: Period | None) -> View:
        traces = [trace for run in runs if (trace := self.trace(run))]
        if period and len(traces) < len(runs):
            raise no_events(self.runs[runs[0]].profile)
        if traces and (period or query.group in MODULE_GROUPS or query.moment != PEAK):
            traces[0].fetch(traces)
        if period and period.is_typical:
            most = max(_POOLED_STEPS // len(runs), 3)
            steps = [(each.run, each.step_list.cycle(i)) for each in traces for i in each.step_list.sample(most)]
            durations = [each.step_list.main_times for each in traces]
            return TypicalStep([self._run_view(query, *step) for step in steps], np.concatenate(durations))
        windows = {each.run: each.window(period) for each in traces if period}
        views = [self._run_view(query, run, windows.get(run)) for run in runs]
        if len(views) == 1:
            return views[0]
        return Summed(views) if query.pooling == "sum" else Pooled(views)

    def _run_view(self, query: Query, run: int, window: Window | None) -> RunView:
        if len(query.runs) == 1 and not query.base:
            return self._new_run_view(query, run, window, {})
        aliases = self._aliases[run]
        key = self.runs[run].profile, run, window, query.group, query.transforms, query.moment, query.sleepers
        view = self._run_views.get(key)
        if view is None or view.aliases != aliases:
            view = self._run_views[key] = self._new_run_view(query, run, window, aliases)
        return view

    def _new_run_view(self, query: Query, run: int, window: Window | None, aliases: dict[Frame, Frame]) -> RunView:
        source = query.group if query.group in MODULE_GROUPS else ""
        if "shape" in (query.group, *(transform.group for transform in query.transforms)):
            source = "shape"
        profile = self._transformed(run, window, source, query).profile
        return RunView(profile, query.group, self.fold_patterns, aliases, self.trace(run), window)

    def _transformed(self, run: int, window: Window | None, source: str, query: Query) -> Transformed:
        """`source` is the group that has a profile of its own, or empty."""
        if not query.transforms:
            profile = self._in_window(run, window, source if source in MODULE_GROUPS else "", query.moment)
            profile = profile if query.sleepers else without_sleepers(profile)
            profile = with_jobs_merged(profile) if query.merges_jobs else profile
            return Transformed(profile.by_shape if source == "shape" and profile.by_shape else profile)
        *earlier, last = query.transforms
        before = replace(query, transforms=tuple(earlier))
        return self._cached(
            (run, window, source, query.transforms, query.moment, query.sleepers, query.merges_jobs),
            lambda: apply(self._transformed(run, window, source, before), last, self._aliases[run]),
        )

    def _in_window(self, run: int, window: Window | None, modules: str, moment: Moment) -> Profile:
        profile, trace = self.runs[run].profile, self.trace(run)
        if trace is None:
            return at_moment(profile, moment)
        key = run, window, modules, moment
        return self._cached(key, lambda: in_window(profile, trace, window, modules, moment))


def _telling_ends(paths: list[str]) -> list[str]:
    """The files' names, if they differ wherever the paths do."""
    names = [os.path.basename(path) for path in paths]
    return names if len(set(names)) == len(set(paths)) else paths
