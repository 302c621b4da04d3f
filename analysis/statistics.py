"""Robust statistics down the columns of a matrix that has a row for each run, and NaN for missing."""

import numpy as np

from ..parsers.model.arrays import Floats

OUTLIER_SCORE = 3.5  # Iglewicz and Hoaglin's limit for a score built on the median and the MAD
_MAD_TO_DEVIATION = 1.4826


def quantile(ordered: Floats, share: float) -> Floats:
    """Of columns that are already sorted. numpy's nanquantile loops over the columns in Python."""
    position = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0) * share
    columns = np.arange(ordered.shape[1])
    below, above = (
        ordered[np.floor(position).astype(int), columns],
        ordered[np.ceil(position).astype(int), columns],
    )
    result: Floats = below + (above - below) * (position % 1)
    return result


def median(matrix: Floats) -> Floats:
    return quantile(np.sort(matrix, axis=0), 0.5)


def deviation(matrix: Floats, centre: Floats) -> Floats:
    """The median absolute deviation, scaled to stand for a standard deviation."""
    return _MAD_TO_DEVIATION * median(np.abs(matrix - centre))
