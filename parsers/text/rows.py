"""What the readers of simple printed tables share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

# Listed shares that add up to less than this cannot be a whole list even with rounding.
_WHOLE_PERCENT = 99.5


def unjoined(lines: Iterable[str], header: re.Pattern[str], starts: re.Pattern[str]) -> Iterator[str]:
    """The lines, with single spaces. Rows that were joined to their header are split off at each of `starts`."""
    for line in lines:
        line = " ".join(line.split())
        if not header.search(line):
            yield line
            continue
        cuts = [found.start() for found in starts.finditer(line)]
        pieces = (line[start:stop].rstrip() for start, stop in pairwise([0, *cuts, len(line)]))
        yield from filter(None, pieces)


def whole_cost(shares: Sequence[tuple[float, float]]) -> float:
    """From each row's cost and percentage: their sum, or more if the percentages show that the list was cut."""
    listed = sum(cost for cost, _ in shares)
    cost, percent = max(shares)  # The largest share is rounded least.
    if not percent or sum(percent for _, percent in shares) + 0.05 * len(shares) >= _WHOLE_PERCENT:
        return listed
    return max(listed, 100 * cost / percent)
