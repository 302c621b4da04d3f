"""Robust statistics down the columns of a matrix that has a row for each run, and NaN for missing."""

import numpy as np

from .arrays import Floats, Ints

OUTLIER_SCORE = 3.5  # Iglewicz and Hoaglin's limit for a score built on the median and the MAD
_MAD_TO_DEVIATION = 1.4826


class Samples:
    """The known values of each column, and with them `repeats` more of the value `repeated`.

    numpy's nanquantile loops over the columns in Python, and would need the repeats written out.
    """

    def __init__(self, matrix: Floats, repeats: Ints | None = None, repeated: Floats | float = 0.0) -> None:
        self._ordered, self._repeats, self._repeated = np.sort(matrix, axis=0), repeats, repeated
        self._count = np.count_nonzero(~np.isnan(matrix), axis=0)
        if repeats is not None:
            self._repeats = np.where(self._count > 0, repeats, 0)  # What was never measured stays unknown.
            self._count = self._count + self._repeats
            self._first_repeat = np.count_nonzero(matrix < repeated, axis=0)

    def _at(self, rank: Ints) -> Floats:
        columns = np.arange(len(rank))
        if self._repeats is None:
            return self._ordered[rank, columns]
        is_before, is_after = rank < self._first_repeat, rank >= self._first_repeat + self._repeats
        row = np.where(is_before, rank, np.maximum(rank - self._repeats, 0))
        return np.where(is_before | is_after, self._ordered[row, columns], self._repeated)

    def quantile(self, share: float) -> Floats:
        position = np.maximum(self._count - 1, 0) * share
        below, above = self._at(np.floor(position).astype(int)), self._at(np.ceil(position).astype(int))
        result: Floats = below + (above - below) * (position % 1)
        return result

    def deviation(self, centre: Floats) -> Floats:
        """The median absolute deviation, scaled to stand for a standard deviation."""
        distances = Samples(np.abs(self._ordered - centre), self._repeats, np.abs(self._repeated - centre))
        return _MAD_TO_DEVIATION * distances.quantile(0.5)


def median(matrix: Floats) -> Floats:
    return Samples(matrix).quantile(0.5)


def deviation(matrix: Floats, centre: Floats) -> Floats:
    return Samples(matrix).deviation(centre)
