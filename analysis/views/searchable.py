"""A view's rows as a search should see them."""

import numpy as np

from ...model.arrays import Floats
from ...model.frames import THREAD, Frame, has_kind
from ..frames.plumbing import plumbing_mask
from .imports import namer
from .lens import Lens
from .view import STACKS, View


def as_searched(view: View, frames: list[Frame]) -> list[Frame]:
    """With their full names, except that an import is called `import torch`."""
    name_of = namer(view)
    return [frame._replace(name=name_of(frame)) if frame.name.startswith("<module") else frame for frame in frames]


def search_costs(lens: Lens, view: View) -> Floats:
    """What ranks the rows. Labels and folded plumbing come last, since they cost much and mean little."""
    frames, cost = view.table.frames, view.relevance(lens.metric)
    is_last = has_kind(frames, THREAD)
    if lens.folded and view.structure == STACKS:
        is_last |= plumbing_mask(frames, lens.study.fold_patterns)
    return np.where(is_last, cost - 2 * np.abs(cost).max(initial=0) - 1, cost)
