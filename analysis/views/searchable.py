"""A view's rows as a search should see them."""

import numpy as np

from ...model.arrays import Floats, Ints
from ...model.frames import THREAD, Frame, has_kind
from ..frames.plumbing import plumbing_mask
from ..metrics import Metric
from .imports import namer
from .lens import Lens
from .view import STACKS, View

_STEP_DOWN = 1e-12  # from one metric to the next: less than any share that a profile can measure


def as_searched(view: View, frames: list[Frame]) -> list[Frame]:
    """With their full names, except that an import is called `import torch`."""
    name_of = namer(view)
    return [frame._replace(name=name_of(frame)) if frame.name.startswith("<module") else frame for frame in frames]


class SearchCosts:
    """A row is ranked and shown by the first metric in which it costs something, beginning with the chosen one."""

    def __init__(self, lens: Lens) -> None:
        view = lens.view
        self._metrics = [
            lens.metric,
            *(each for each in view.metrics if each != lens.metric and each.name != "calls"),
        ]
        self._metric_of: Ints = np.zeros(len(view.table), np.int8)
        self.ranks: Floats = view.relevance(lens.metric).copy()
        scale = np.abs(self.ranks).max(initial=0) or 1.0
        for place, metric in enumerate(self._metrics[1:], 1):
            cost, scale = np.abs(view.relevance(metric)), scale * _STEP_DOWN
            rows = (self.ranks == 0) & (cost > 0)
            self.ranks[rows], self._metric_of[rows] = scale * cost[rows] / cost.max(initial=0), place
        # Labels and folded plumbing come last, since they cost much and mean little.
        is_last = has_kind(view.table.frames, THREAD)
        if lens.folded and view.structure == STACKS:
            is_last |= plumbing_mask(view.table.frames, lens.study.fold_patterns)
        self.ranks[is_last] -= 2 * np.abs(self.ranks).max(initial=0) + 1

    def metric_of(self, row: int) -> Metric:
        return self._metrics[int(self._metric_of[row])]
