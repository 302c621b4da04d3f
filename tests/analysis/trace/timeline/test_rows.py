"""A row's columns and neighbours, against a count of every nanosecond."""

import math
import random

import numpy as np
import pytest
from profwalk.analysis.trace.timeline.axis import Axis
from profwalk.analysis.trace.timeline.rows import Row


def random_case(seed):
    """A row that holds some of the intervals, which overlap for odd seeds, and an axis that may go beyond them."""
    rng, intervals, clock = random.Random(seed), [], 0
    for _ in range(rng.choice([1, 5, 70, 200])):
        clock += rng.choice([0, 0, 1, 7, 150])
        intervals.append((clock, clock + rng.choice([0, 1, 3, 20, 90, 400])))
        clock = rng.randint(*intervals[-1]) if seed % 2 else intervals[-1][1]
    items = [item for item in range(len(intervals)) if rng.random() < 0.7] or [0]
    row = Row(*np.array(intervals).T.copy(), np.array(items, np.int32))
    axis = Axis(rng.randint(-300, clock), rng.choice([1000, 1777, 9000]), rng.choice([7, 40, 69]))
    return row, {item: intervals[item] for item in items}, axis


def touches(interval, start, end):
    return interval[0] < end and (interval[1] > start or interval[0] >= start)


def columns_of(axis):
    return [(axis.time(column), axis.time(column + 1)) for column in range(axis.columns)]


@pytest.mark.parametrize("seed", range(60))
def test_shares_are_the_covered_nanoseconds(seed):
    row, intervals, axis = random_case(seed)
    busy = {time for interval in intervals.values() for time in range(*interval)}
    expected = [len(busy.intersection(range(start, end))) / (end - start) for start, end in columns_of(axis)]
    assert row.shares(axis).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(60))
def test_a_busy_column_is_never_empty_and_an_idle_one_always_is(seed):
    row, intervals, axis = random_case(seed)
    bars, density = row.cells(axis)
    owners = {column: item for item, columns in bars for column in columns}
    for column, (start, end) in enumerate(columns_of(axis)):
        here = [item for item, interval in intervals.items() if touches(interval, start, end)]
        is_drawn = column in owners or not math.isnan(density[column])
        if not here:
            assert not is_drawn
        elif any(intervals[item][0] <= axis.middle(column) < intervals[item][1] for item in here):
            assert is_drawn
        if not seed % 2 and set(here) - set(owners.values()):
            assert is_drawn


@pytest.mark.parametrize("seed", range(0, 60, 2))
def test_bars_are_the_items_of_two_columns_or_more(seed):
    row, intervals, axis = random_case(seed)
    expected = {
        item: [column for column in range(axis.columns) if start <= axis.middle(column) < end]
        for item, (start, end) in intervals.items()
        if (end - start) * axis.columns >= 2 * axis.length
    }
    assert {item: list(columns) for item, columns in row.bars(axis)} == {i: c for i, c in expected.items() if c}


@pytest.mark.parametrize("seed", range(60))
def test_the_longest_and_the_nearest(seed):
    row, intervals, axis = random_case(seed)
    for start, end in columns_of(axis):
        parts = {i: min(b, end) - max(a, start) for i, (a, b) in intervals.items() if touches((a, b), start, end)}
        assert row.longest(start, end) == max(parts, key=parts.get, default=None)
        distance = {item: max(a - start, start + 1 - b, 0) for item, (a, b) in intervals.items()}
        assert distance[row.nearest(start)] == min(distance.values())
        if any(touches(interval, axis.start, axis.end) for interval in intervals.values()):
            assert touches(intervals[row.at(axis, start)], axis.start, axis.end)


@pytest.mark.parametrize("by", [1, -1])
@pytest.mark.parametrize("seed", range(0, 40, 2))
def test_walking_what_is_drawn_meets_every_bar_and_ends_at_the_rows_end(seed, by):
    row, intervals, axis = random_case(seed)
    order = list(intervals)[::by]
    walk = [order[0]]
    while (beside := row.drawn_beside(walk[-1], axis, by)) != walk[-1]:
        assert by * beside > by * walk[-1]
        walk.append(beside)
    assert walk[-1] == order[-1] and {bar.item for bar in row.bars(axis)} <= set(walk)
    assert [row.neighbour(item, by) for item in order] == [*order[1:], order[-1]]


def test_a_crowded_column_takes_one_step_and_gives_its_longest():
    start = np.arange(0, 1000, 10)
    end = start + np.where(np.arange(100) % 10 == 4, 8, 2)
    row, axis = Row(start, end, np.arange(100, dtype=np.int32)), Axis(0, 1000, 10)
    assert [row.drawn_beside(31, axis, by) for by in (-1, 1)] == [24, 44]
