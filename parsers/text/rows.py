"""What the readers of simple printed tables share."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from ...model.meta import Meta, with_total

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


def cut_totals(shares: Mapping[str, Sequence[tuple[float, float]]]) -> Meta:
    """The total of each self key whose percentages show that rows are left out. A row is (cost, percentage)."""
    meta: Meta = {}
    for key, rows in shares.items():
        cost, percent = max(rows)  # The largest share is rounded least.
        is_cut = sum(percent for _, percent in rows) + 0.05 * len(rows) < _WHOLE_PERCENT
        if key.startswith("self") and percent and is_cut:
            meta = with_total(meta, key, max(sum(cost for cost, _ in rows), 100 * cost / percent))
    return meta
