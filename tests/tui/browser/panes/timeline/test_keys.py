"""What each key does on the timeline. At 80 columns, a column of `training` is 5 ms."""

import pytest
from profwalk.tui.browser.panes.timeline.pane import TimelinePane
from support import trace
from timelines import TWO_DEVICES, call, lanes, ranks, ruler, selected, training

TRAINING = training()
ALL = "7 0 E home"  # the whole recording with every level and stream, from the first step
OWN_KEYS = [key for action in TimelinePane.actions for key in action.keys.split()]
TEST_OF = {}


def effect_of(*keys):
    def mark(test):
        TEST_OF.update(dict.fromkeys(keys, test))
        return pytest.mark.parametrize("key", keys)(test)

    return mark


def test_every_key_of_the_timeline_has_a_test():
    assert set(OWN_KEYS) <= set(TEST_OF)


def test_a_keys_test_fails_for_a_key_that_does_nothing(browse):
    for test in set(TEST_OF.values()):
        with pytest.raises(AssertionError):
            test(browse, "f24")


@effect_of("+", "W")
def test_zoom_in_down_to_a_microsecond(browse, key):
    half, least = browse(TRAINING, f"{ALL} {key}", f"{key} " * 25)
    assert ruler(half).startswith("165 ms wide") and ruler(least).startswith("1 us wide")
    assert (
        selected(least).startswith("ProfilerStep#1") and "▸ProfilerStep#1" in least and "+200 ns" in ruler(least)
    )


@effect_of("-", "S")
def test_zoom_out_up_to_the_whole(browse, key):
    whole, out, further = browse(TRAINING, ALL, f"+ + {key}", f"{key} {key} {key}")
    assert ruler(out).startswith("165 ms wide") and further == whole


@effect_of(">", "shift+right")
def test_pan_right_takes_the_selection_along(browse, key):
    before, after, end = browse(TRAINING, f"{ALL} + +", key, f"{key} " * 20)
    assert ruler(before).index("┬60 ms") - ruler(after).index("┬60 ms") == 16
    assert selected(after).startswith("ProfilerStep#1") and selected(end).startswith("ProfilerStep#3")


@effect_of("<", "A", "shift+left")
def test_pan_left(browse, key):
    before, after = browse(TRAINING, f"{ALL} l + +", key)
    assert ruler(after).index("┬160 ms") - ruler(before).index("┬160 ms") == 16


@effect_of("F")
def test_fit(browse, key):
    assert ruler(browse(TRAINING, f"{ALL} j {key}")).startswith("44.4 ms wide")


@effect_of("0")
def test_whole(browse, key):
    assert ruler(browse(TRAINING, f"{ALL} + + {key}")).startswith("330 ms wide")


@effect_of("l", "right")
def test_right_goes_by_what_is_drawn(browse, key):
    step, wide, crowded, next_column = browse(TRAINING, f"{ALL} {key}", "h j j", key, key)
    assert selected(step) == "ProfilerStep#2  110 ms at 110 ms" and selected(wide) == "aten::mm  10 ms at 32 ms"
    assert (selected(crowded), selected(next_column)) == (
        "aten::add  250 us at 55 ms",
        "aten::add  250 us at 60 ms",
    )


@effect_of("h", "left")
def test_left_pans_to_what_is_off_the_screen(browse, key):
    screen = browse(TRAINING, f"{ALL} l j F {key}")
    assert selected(screen) == "forward  40 ms at 30 ms" and "▸forward" in screen


@effect_of(".")
def test_next_event(browse, key):
    assert selected(browse(TRAINING, f"{ALL} j j {key} {key}")) == "aten::add  250 us at 55.5 ms"


@effect_of(",")
def test_previous_event(browse, key):
    assert selected(browse(TRAINING, f"{ALL} l j l j {key}")) == "aten::add  250 us at 64.5 ms"


@effect_of("end")
def test_last_event(browse, key):
    last, first = browse(TRAINING, f"{ALL} {key}", "home")
    assert selected(last).startswith("ProfilerStep#3") and selected(first).startswith("ProfilerStep#1")


@effect_of("j", "down")
def test_down_goes_to_the_longest_child_and_then_the_next_lane(browse, key):
    names = [selected(screen).split("  ")[0] for screen in browse(TRAINING, f"{ALL} {key}", *[key] * 4)]
    assert names == ["forward", "aten::mm", "cudaLaunchKernel", "autograd: MmBackward0", "GPU 0 idle"]


@effect_of("k", "up")
def test_up_goes_to_the_parent_and_down_comes_back(browse, key):
    child, parent, back = browse(TRAINING, f"{ALL} j h", key, "j")
    assert selected(parent).startswith("ProfilerStep#1") and back == child


@effect_of("H")
def test_hot_path(browse, key):
    assert selected(browse(TRAINING, f"{ALL} {key}")).startswith("cudaLaunchKernel")


@effect_of("J")
def test_next_lane(browse, key):
    assert selected(browse(TRAINING, f"{ALL} l {key}")) == "autograd: MmBackward0  15 ms at 201 ms"


@effect_of("K")
def test_previous_lane(browse, key):
    assert selected(browse(TRAINING, f"{ALL} l J J J {key}")).startswith("GPU 0 idle")


@effect_of("pagedown")
def test_paging_scrolls_many_lanes(browse, key):
    threads = trace([call(f"work{tid}", 0, 100 - tid, tid=tid) for tid in range(40)])
    first, paged = browse(threads, "7", key)
    assert "↓ 23 lanes" in first and selected(paged).startswith("work17") and "↑ 1 lane" in paged


@effect_of("L")
def test_from_a_launch_to_its_kernel_and_back(browse, key):
    kernel, launch = browse(TRAINING, f"{ALL} l j l j {key}", key)
    assert selected(kernel) == "gemm  55 ms at 165 ms" and "launched 2 ms earlier by aten::mm  [[32, 64]" in kernel
    assert selected(launch) == "cudaLaunchKernel  4 ms at 163 ms"
    assert selected(browse(TRAINING, f"{ALL} g {key}")) == "DataLoader.__next__  50 ms at 110 ms"


@effect_of("g")
def test_gaps_come_longest_first_with_their_cause(browse, key):
    screens = browse(TRAINING, f"{ALL} {key}", key, key, key)
    gaps = ["55 ms at 110 ms", "35 ms at 0", "25 ms at 220 ms", "25 ms at 220 ms"]
    assert [selected(screen) for screen in screens] == [f"GPU 0 idle  {gap}" for gap in gaps]
    assert "gap 2 of 3" in screens[1] and all("DataLoader" in screen.line_with("host in") for screen in screens)


@effect_of("G")
def test_previous_gap(browse, key):
    assert selected(browse(TRAINING, f"{ALL} g g {key}")) == "GPU 0 idle  55 ms at 110 ms"


@effect_of("enter")
def test_enter_counts_only_the_selection(browse, key):
    tree, undone = browse(TRAINING, f"{ALL} l j l {key} 1", "u")
    assert "40 ms from 160 ms" in tree.lines[0] and "DataLoader" not in tree
    assert "from" not in undone.lines[0] and "DataLoader" in undone
    assert "step 2" in browse(TRAINING, f"{ALL} l {key}").lines[0]


@effect_of("V")
def test_a_range_from_one_event_to_another(browse, key):
    choosing, chosen = browse(TRAINING, f"{ALL} j {key} l", "enter")
    assert "range of 130 ms at 30 ms" in choosing and ruler(choosing).count("═") > 10
    assert "130 ms from 30 ms" in chosen.lines[0] and "Esc" not in chosen.lines[-1]
    plain, escaped, toggled = browse(TRAINING, f"{ALL} j l", f"h {key} l escape", f"h {key} l {key}")
    assert plain == escaped == toggled


@effect_of("R")
def test_a_range_of_the_screen(browse, key):
    screen = browse(TRAINING, f"{ALL} + {key}")
    assert "165 ms from 0" in screen.lines[0] and ruler(screen).startswith("165 ms wide")


@effect_of("space")
def test_closing_a_lane_takes_the_selection_up(browse, key):
    closed, opened = browse(TRAINING, f"{ALL} j j {key}", key)
    assert "forward" not in closed and selected(closed).startswith("ProfilerStep#1") and "forward" in opened
    assert "stream 7" not in browse(TRAINING, f"{ALL} J J J {key}")


@effect_of("C")
def test_close_all(browse, key):
    first, closed, opened = browse(TRAINING, ALL, key, "E")
    assert (
        lanes(closed) == ["▸ main", "autograd", "▸ GPU 0", "matmul", "idle: data", "idle: host"]
        and opened == first
    )


@effect_of("*")
def test_one_lane_alone(browse, key):
    assert lanes(browse(TRAINING, f"{ALL} {key}")) == [
        "▾ main",
        "autograd",
        "▸ GPU 0",
        "matmul",
        "idle: data",
        "idle: host",
    ]


@effect_of("z")
def test_plumbing_folds(browse, key):
    folded, unfolded = browse(TRAINING, f"{ALL} j F", f"{key} j")
    assert "wrapper" not in folded and selected(unfolded).startswith("wrapper")
    assert selected(browse(TRAINING, f"{ALL} {key} j j {key}")).startswith("forward")


@effect_of("t")
def test_from_a_row_to_its_slowest_call_and_back(browse, key):
    row, there, back = browse(TRAINING, "2 / a t e n : : m m enter", key, "escape")
    assert selected(there) == "aten::mm  20 ms at 242 ms" and ruler(there).startswith("50 ms wide")
    assert back.cursor == row.cursor


@effect_of("n")
def test_walking_a_functions_calls(browse, key):
    screens = browse(TRAINING, f"{ALL} / a t e n : : m m enter", key, key, "N")
    assert [selected(screen).split("  ")[1][:5] for screen in screens] == ["20 ms", "15 ms", "10 ms", "15 ms"]


@effect_of("}")
def test_the_view_follows_the_step(browse, key):
    second, whole = browse(TRAINING, f"{ALL} {key} {key}", "=")
    assert selected(second).startswith("ProfilerStep#2") and ruler(second).startswith("122.2 ms wide")
    assert ruler(whole).startswith("330 ms wide") and "═" not in whole


@effect_of("d")
def test_what_is_not_counted_turns_grey(browse, key):
    assert browse(TRAINING, f"{ALL} j").styled("bright_black") == []
    assert "▏forward" in "".join(browse(TRAINING, f"{ALL} j {key}").styled("bright_black"))


@effect_of("]")
def test_the_next_run_is_shown_at_the_same_time(browse, key):
    first, second = browse(ranks(), "7 ] l + +", key)
    assert ruler(first) == ruler(second) and first.lines[0] != second.lines[0]


def test_clicks(browse):
    step, closed = browse(TRAINING, ALL, (45, 5), (1, 5))[1:]
    assert selected(step).startswith("ProfilerStep#2") and lanes(closed)[0] == "▸ main"
    assert "┬300 ms" in ruler(browse(TRAINING, f"{ALL} + +", (75, 2))[1])


def test_each_device_has_its_own_gaps(browse):
    first, second = browse(TWO_DEVICES, "7 g", "J J J J g")
    assert (selected(first), selected(second)) == ("GPU 0 idle  30 ms at 70 ms", "GPU 1 idle  75 ms at 0")


def test_without_a_device_the_gaps_are_the_threads(browse):
    screen = browse(trace([call("a", 0, 10), call("b", 15, 10), call("c", 50, 10)]), "7 g")
    assert selected(screen).startswith("c  ") and "gap 1 of 2: idle for 25 ms" in screen
