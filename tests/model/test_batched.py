"""What is worked out a batch at a time is the same at any size of batch."""

import numpy as np
import pytest
from profwalk.model import arrays, intervals


@pytest.mark.parametrize("count", [0, 1, 200])
def test_pairs_are_numbered_in_order(monkeypatch, count):
    monkeypatch.setattr(arrays, "_BATCH", 7)
    pairs = np.random.default_rng(0).integers(0, 9, (count, 2)).astype(np.int32) * 200_000
    major, minor, place = arrays.numbered(*pairs.T)
    known = list(zip(major.tolist(), minor.tolist(), strict=True))
    assert known == sorted(set(map(tuple, pairs.tolist())))
    assert [list(known[n]) for n in place] == pairs.tolist()


@pytest.mark.parametrize("slack", [0, 1])
def test_nesting_does_not_depend_on_the_batch(monkeypatch, slack):
    rng = np.random.default_rng(0)
    start, thread = rng.integers(0, 900, 1000), np.zeros(1000, np.int32)
    end = start + rng.integers(0, 12, 1000)
    order, found = intervals.nesting_order(thread, start, end), []
    for batch in (5, 1000):
        monkeypatch.setattr(intervals, "_BATCH", batch)
        nested, crossed = intervals.nest(thread, start[order], end[order], slack)
        found.append([column.tolist() for column in (nested.parent, nested.end, crossed)])
    assert found[0] == found[1]
