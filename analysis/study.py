"""The loaded runs, and the views of them.

The order is fixed: runs, then transforms, then grouping, then folding.
"""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..parsers.model.frames import Frame
from ..parsers.model.meta import without
from ..parsers.model.profile import Profile, Run, tabulate
from . import flat
from .combined import Compared, Pooled
from .matching import shared_frames
from .metrics import metrics_of
from .names import COARSE_GROUPS
from .transforms import drop, focus, fold_recursion, merge
from .view import RunView, View, grouper_of

Runs = tuple[int, ...]
Value = TypeVar("Value")
_CACHED_SCOPES = 4


class Transform(NamedTuple):
    """A change to what is counted."""

    verb: str  # focus, merge, drop or recursion
    targets: frozenset[Frame] = frozenset()
    group: str = "function"  # what the targets are
    label: str = ""


@dataclass(frozen=True)
class Scope:
    """Which runs are looked at, and how."""

    runs: Runs
    group: str
    transforms: tuple[Transform, ...] = ()
    base: Runs | None = None  # the runs to compare against


class _Transformed(NamedTuple):
    profile: Profile
    dropped_kinds: frozenset[str] = frozenset()  # of the rows with device time that a table has lost


class Study:
    """All the loaded runs. It never changes, and it keeps the views that were last asked for."""

    def __init__(self, runs: Sequence[Run], fold_patterns: Sequence[str] = ()) -> None:
        self.originals = list(runs)
        self.runs = [run._replace(profile=flat.with_edge_costs(run.profile)) for run in runs]
        self.fold_patterns = fold_patterns
        self._groups: dict[int, list[str]] = {}
        self._cache: dict[Hashable, Any] = {}

    def extended(self, runs: Sequence[Run]) -> "Study":
        return Study([*self.originals, *runs], self.fold_patterns)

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
        sources = [run.source for run in self.runs]
        names = [os.path.basename(source) for source in sources]
        parts = [names if len(set(names)) == len(set(sources)) else sources]
        for key in ("rank", "step"):
            parts.append(
                [f"{key} {run.profile.meta[key]}" if key in run.profile.meta else "" for run in self.runs]
            )
        telling = [part for part in parts if len(set(part)) > 1]
        lines = [f"line {run.profile.meta.get('line', 1)}" for run in self.runs]
        if len(self.runs) == 1:
            return parts[0]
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
        if run not in self._groups:
            self._groups[run] = _groups_of(self.runs[run].profile)
        return self._groups[run]

    @cached_property
    def _aliases(self) -> list[dict[Frame, Frame]]:
        if len(self.runs) == 1:
            return [{}]
        profiles = [run.profile for run in self.runs]
        frames = [[*p.rows.frames, *(p.by_shape.rows.frames if p.by_shape else ())] for p in profiles]
        return shared_frames(frames, any(profile.meta.get("running_lines") for profile in profiles))

    def shared(self, frame: Frame, scope: Scope) -> Frame:
        """A frame of the scope's view, as all runs together spell it."""
        if len(scope.runs) > 1 or scope.base:
            return frame
        return self._grouped_aliases(scope).get(frame, frame)

    def local(self, frame: Frame, scope: Scope) -> Frame:
        """The reverse of `shared`."""
        if len(scope.runs) > 1 or scope.base:
            return frame
        return next((own for own, shared in self._grouped_aliases(scope).items() if shared == frame), frame)

    def _grouped_aliases(self, scope: Scope) -> dict[Frame, Frame]:
        group = grouper_of(self.runs[scope.runs[0]].profile).group
        return {group(a, scope.group): group(b, scope.group) for a, b in self._aliases[scope.runs[0]].items()}

    def view(self, scope: Scope) -> View:
        return self._cached(scope, lambda: self._make_view(scope))

    def _cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value: Value = self._cache.pop(key) if key in self._cache else make()
        self._cache[key] = value
        while len(self._cache) > _CACHED_SCOPES * (len(self.runs) + 1):
            del self._cache[next(iter(self._cache))]
        return value

    def _make_view(self, scope: Scope) -> View:
        def side(runs: Runs) -> View:
            views = []
            for run in runs:
                profile = self._transformed(run, scope.group == "shape", scope.transforms).profile
                aliases = self._aliases[run] if len(runs) > 1 or scope.base else {}
                views.append(RunView(profile, scope.group, self.fold_patterns, aliases))
            return Pooled(views) if len(views) > 1 else views[0]

        return Compared(side(scope.base), side(scope.runs)) if scope.base else side(scope.runs)

    def _transformed(self, run: int, by_shape: bool, transforms: tuple[Transform, ...]) -> _Transformed:
        profile = self.runs[run].profile
        if not transforms:
            return _Transformed(profile.by_shape if by_shape and profile.by_shape else profile)
        by_shape = by_shape or any(transform.group == "shape" for transform in transforms)
        return self._cached(
            (run, by_shape, transforms),
            lambda: _apply(self._transformed(run, by_shape, transforms[:-1]), transforms[-1], self._aliases[run]),
        )


def _groups_of(profile: Profile) -> list[str]:
    groups = ["function"]
    if profile.meta.get("running_lines") and any(frame.line for frame in profile.rows.frames):
        groups.insert(profile.tree is not None, "line")
    elif profile.by_shape or any(frame.detail for frame in profile.rows.frames):
        groups.insert(profile.tree is not None, "shape")
    has_own_cost = any(flat.is_self_sum(key) for key in profile.rows.values)
    return groups + list(COARSE_GROUPS if has_own_cost else ())


def _apply(before: _Transformed, transform: Transform, aliases: dict[Frame, Frame]) -> _Transformed:
    (profile, dropped_kinds), (verb, targets, by, _) = before, transform
    group, tree = grouper_of(profile).group, profile.tree
    frames = profile.rows.frames if tree is None else tree.frames
    chosen = np.array([group(aliases.get(frame, frame), by) in targets for frame in frames], bool)
    if tree is None:
        if verb == "drop":
            dropped_kinds |= flat.kinds_with_device_time(profile.rows, chosen)
        return _Transformed(flat.transform_flat(profile, verb, chosen, dropped_kinds), dropped_kinds)
    if verb == "recursion":
        if profile.meta.get("running_lines") and by != "line":
            tree = RunView(profile, "function", (), {}).tree(folded=False)
        tree = fold_recursion(tree)
    else:
        tree = {"focus": focus, "merge": merge, "drop": drop}[verb](tree, chosen)
    meta = without(profile.meta, "self_total", "device_time") if verb in ("focus", "drop") else profile.meta
    return _Transformed(replace(profile, rows=tabulate(tree), tree=tree, meta=meta, by_shape=None))
