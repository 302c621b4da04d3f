"""Columns, zooming and ticks."""

from hypothesis import given
from hypothesis import strategies as st
from profwalk.analysis.trace.timeline.axis import SHORTEST, Axis

times = st.integers(-(10**14), 10**14)
axes = st.builds(Axis, times, st.integers(SHORTEST, 10**14), st.integers(1, 300))


@given(axes, times)
def test_an_instant_lies_between_the_edges_of_its_column(axis, time):
    column = axis.column(time)
    assert axis.time(column) <= time < axis.time(column + 1)


@given(st.integers(1, 90), st.integers(-500, 2500), st.integers(0, 900))
def test_a_stretch_covers_the_columns_whose_middles_it_holds(columns, start, length):
    axis = Axis(0, 2003, columns)
    held = [column for column in range(-99, 199) if start <= axis.middle(column) < start + length]
    assert list(axis.covered(start, start + length)) == (held or [axis.column(start)])
    assert bool(axis.visible(start, start + length)) == (start < 2003 and max(start + length - 1, start) >= 0)


@given(axes, st.floats(0, 0.99), st.sampled_from([0.5, 2]))
def test_zooming_keeps_the_anchor_in_its_column(axis, share, factor):
    anchor = axis.middle(int(share * axis.columns))
    assert axis.zoomed(factor, anchor).column(anchor) == axis.column(anchor)


def test_zooming_stops_at_a_microsecond():
    assert Axis(0, 1500, 80).zoomed(0.5, 0).length == 1000


@given(axes, times, st.integers(SHORTEST, 10**14))
def test_inside_shows_nothing_beyond(axis, start, length):
    inside = axis.inside(start, start + length)
    assert start <= inside.start and inside.end <= start + length and inside.length == min(axis.length, length)


@given(axes, times)
def test_ticks_are_round_on_the_screen_and_apart(axis, zero):
    ticks = axis.ticks(zero, 9)
    assert str(ticks.step).rstrip("0") in ("1", "2", "5") and 9 <= ticks.step * axis.columns / axis.length < 23
    assert all(tick % ticks.step == 0 and axis.start <= zero + tick < axis.end for tick in ticks)
    assert zero + ticks.start - ticks.step < axis.start
