"""What each key does. A key that is added to the key table needs a test here."""

import pytest
from driving import KEY_NAMES
from stepped import stepped_trace
from support import APP_STACKS, CUDA_TABLE, FIVE_RUNS, FIXTURES, TREE_REPORT, WORKLOAD

TEST_OF = {}
LONG_LIST = "".join(f"main;row{n:02} {100 - n}\n" for n in range(100))


def effect_of(*keys):
    """Marks a test of (browse, key) as the one for these keys."""

    def mark(test):
        TEST_OF.update(dict.fromkeys(keys, test))
        return pytest.mark.parametrize("key", keys)(test)

    return mark


def test_every_key_has_a_test():
    assert set(TEST_OF) == set(KEY_NAMES)


@pytest.mark.parametrize("key", KEY_NAMES)
def test_a_keys_test_fails_for_a_key_that_does_nothing(browse, key):
    with pytest.raises(AssertionError):
        TEST_OF[key](browse, "f24")


@effect_of("H")
def test_hot_path(browse, key):
    screen = browse(APP_STACKS, f"C {key}")
    assert "matmul" in screen.cursor and "main › train › step › matmul" in screen


@effect_of("enter")
def test_enter_goes_to_the_heaviest_place_and_then_zooms(browse, key):
    place, zoomed = browse(APP_STACKS, f"2 {key}", f"k {key}")
    assert place.tab == "Tree" and "main › train › step › matmul" in place
    assert "evaluate" in place and "evaluate" not in zoomed


@effect_of("escape")
def test_back(browse, key):
    before, away, back = browse(APP_STACKS, "2 j", "c", key)
    assert away != before and back == before


@effect_of("c")
def test_callers(browse, key):
    screen = browse(APP_STACKS, f"2 {key}")
    assert screen.tab == "Callers" and "step" in screen.cursor


@effect_of("/")
def test_search(browse, key):
    assert "evaluate" in browse(APP_STACKS, f"{key} e v a l enter").cursor


THREE_PLACES = "main;a;leaf 5\nmain;b;leaf 3\nmain;c;leaf 2\n"


@effect_of("n")
def test_next_place(browse, key):
    screen = browse(THREE_PLACES, f"/ l e a f enter {key}")
    assert "main › b › leaf" in screen and "place 2 of 3" in screen


@effect_of("N")
def test_previous_place(browse, key):
    screen = browse(THREE_PLACES, f"/ l e a f enter {key}")
    assert "main › c › leaf" in screen and "place 3 of 3" in screen


@effect_of("d")
def test_drop(browse, key):
    screen = browse(APP_STACKS, f"2 {key}")
    assert "35 samples" in screen.lines[0] and "fill_weights" in screen.cursor


@effect_of("f")
def test_focus(browse, key):
    screen = browse(APP_STACKS, f"H k {key}")
    assert "70 samples" in screen.lines[0] and "train" not in screen and "matmul" in screen


@effect_of("m")
def test_merge_gives_the_cost_to_the_callers(browse, key):
    screen = browse(APP_STACKS, f"2 {key} g")
    assert "100 samples" in screen.lines[0] and "step" in screen.cursor and screen.cursor.split()[0] == "70"


@effect_of("r")
def test_fold_recursion(browse, key):
    before, after = browse("main;walk;walk;walk;leaf 9\n", "H", f"{key} H")
    assert "main › walk › walk › walk › leaf" in before and "main › walk › leaf" in after


SMALL_CHILDREN = "main;big 9990\n" + "".join(f"main;small{n} 2\n" for n in range(5))


@effect_of("+")
def test_raise_the_threshold(browse, key):
    screen = browse(SMALL_CHILDREN, f"E {key}")
    assert "threshold 0.1%" in screen and "5 more" in screen and "small" not in screen


@effect_of("-")
def test_lower_the_threshold(browse, key):
    raised, lowered = browse("main;big 990\n" + "".join(f"main;small{n} 2\n" for n in range(5)), "E + +", key)
    assert "small" not in raised and "threshold 0.1%" in lowered and "small" in lowered


@effect_of("u")
def test_undo_takes_back_the_last_change(browse, key):
    screens = browse(APP_STACKS, "2 d", "g d", key, key)
    assert [screen.lines[0].split()[-2] for screen in screens] == ["35", "5", "35", "100"]


@effect_of("z")
def test_fold(browse, key):
    unfolded, folded = browse(APP_STACKS, f"{key} H", key)
    assert "train › wrapper › step" in unfolded and "wrapper" not in folded


@effect_of("}")
def test_next_step(browse, key):
    assert "step 2 · 30 ms" in browse(stepped_trace(10, 30, 20), f"{key} {key}").lines[0]


@effect_of("{")
def test_previous_step(browse, key):
    last, whole = browse(stepped_trace(10, 30, 20), key, "=")
    assert "step 3 · 20 ms" in last.lines[0] and whole.lines[0].endswith("profile0 · 60 ms")


@effect_of("t")
def test_slowest_call(browse, key):
    screen = browse(stepped_trace(20, 70, 30), f"2 {key}")
    assert (
        screen.tab == "Timeline" and "save" in screen.lines[-3] and "60 ms" in screen.lines[-3] + screen.lines[-2]
    )


@effect_of("M")
def test_my_code(browse, key):
    mine, back = browse("main (a.py:1);dumps (json/a.py:1);encode (json/b.py:1) 9\n", f"2 {key}", key)
    assert "dumps" in mine and "encode" not in mine and "encode" in back


@effect_of("Z")
def test_sleeping_threads_are_set_aside_until_asked_for(browse, key):
    aside, back = browse("main (a.py:1) 40\nrun (threading.py:3);wait (threading.py:4) 60\n", "", key)
    assert "wait" not in aside and "40 samples" in aside.lines[0] and "wait" in back


@effect_of("T")
def test_threads_that_do_the_same_job_are_merged_until_split(browse, key):
    stacks = "".join(f"thread ({n}): Thread-{n} (work);work (a.py:1) 5\n" for n in (11, 12))
    merged, split = browse(f"{stacks}thread (10): MainThread;main (a.py:9) 5\n", "", key)
    assert "2 threads: Thread (work)" in merged and "Thread-11" not in merged and "Thread-11" in split


@effect_of("a")
def test_add_up(browse, key):
    added, again = browse(["main;f 2\n", "main;f 4\n"], key, key)
    assert "sum 6 samples" in added.lines[0] and "median 3 samples" in again.lines[0]


@effect_of("7")
def test_timeline(browse, key):
    assert browse(stepped_trace(10, 20), key).tab == "Timeline"


@effect_of("x")
def test_metric(browse, key):
    screen = browse(CUDA_TABLE, key, options=["--metric", "host", "--group", "function"])
    assert screen.lines[0].endswith("10 ms device time")


@effect_of("b")
def test_group(browse, key):
    profile = "f (app/a.py:1);g (torch/b.py:1) 9\nf (app/a.py:1);h (torch/c.py:1) 8\n"
    *_, by_file, by_package = browse(profile, "2", key, key, key)
    assert "by file" in by_file.lines[1] and "torch/b.py" in by_file
    assert "by package" in by_package.lines[1] and by_package.lines[2].startswith("17 samples 100%  torch")


@effect_of("s")
def test_sort(browse, key):
    screen = browse(CUDA_TABLE, key)
    assert "↓total" in screen and "aten::linear" in screen.cursor


@effect_of("S")
def test_reverse(browse, key):
    screen = browse(LONG_LIST, f"2 {key} G")
    assert "↑self" in screen and "row00" in screen.cursor


PANE_OF = {"1": "Tree", "2": "Table", "3": "Callers", "4": "Flame", "5": "Runs", "6": "Summary"}


@effect_of(*PANE_OF)
def test_a_digit_shows_its_pane(browse, key):
    assert {browse(APP_STACKS, f"{start} {key}").tab for start in "12"} == {PANE_OF.get(key)}


@effect_of("tab")
def test_next_pane(browse, key):
    assert [screen.tab for screen in browse(APP_STACKS, *[key] * 3)] == ["Table", "Callers", "Flame"]


@effect_of("shift+tab")
def test_previous_pane(browse, key):
    screens = browse(APP_STACKS, f"3 {key}", key, f"{key} tab")
    assert [screen.tab for screen in screens] == ["Table", "Tree", "Tree"]


def row_of(screen):
    """The cursor's row in LONG_LIST."""
    return int(screen.cursor.rpartition("row")[2])


def rows_on(screen):
    return sum("  row" in line for line in screen.lines)


@effect_of("j", "down")
def test_down(browse, key):
    assert row_of(browse(LONG_LIST, f"2 {key} {key}")) == 2


@effect_of("k", "up")
def test_up(browse, key):
    assert row_of(browse(LONG_LIST, f"2 j j j {key}")) == 2


@effect_of("pagedown")
def test_page_down(browse, key):
    screen = browse(LONG_LIST, f"2 {key}")
    assert rows_on(screen) - 1 <= row_of(screen) <= rows_on(screen)


@effect_of("pageup")
def test_page_up(browse, key):
    one_down, back = browse(LONG_LIST, "2 pagedown", f"pagedown {key}")
    assert row_of(back) == row_of(one_down) > 0


@effect_of("ctrl+d")
def test_half_a_page_down(browse, key):
    screen = browse(LONG_LIST, f"2 {key}")
    assert abs(row_of(screen) - rows_on(screen) / 2) <= 1


@effect_of("ctrl+u")
def test_half_a_page_up(browse, key):
    half_down, back = browse(LONG_LIST, "2 ctrl+d", f"ctrl+d {key}")
    assert row_of(back) == row_of(half_down) > 0


@effect_of("g", "home")
def test_first(browse, key):
    assert row_of(browse(LONG_LIST, f"2 pagedown pagedown {key}")) == 0


@effect_of("G", "end")
def test_last(browse, key):
    assert row_of(browse(LONG_LIST, f"2 {key} k")) == 99


@effect_of("l", "right")
def test_right_opens_and_then_descends(browse, key):
    opened, descended = browse(APP_STACKS, f"C {key}", key)
    assert "train" in opened and "main" in opened.cursor and "train" in descended.cursor


@effect_of("h", "left")
def test_left_closes_and_then_ascends(browse, key):
    closed, ascended = browse(APP_STACKS, f"E G k k {key}", key)
    assert "▸ evaluate" in closed.cursor and "main" in ascended.cursor


@effect_of("space")
def test_toggle(browse, key):
    closed, opened = browse(APP_STACKS, key, key)
    assert "train" not in closed and "train" in opened


TWO_BRANCHES = "".join(f"main;{name};{name}_leaf 2\nmain;{name};{name}_other 1\n" for name in ("first", "second"))


@effect_of("*")
def test_open_everything_below_the_cursor(browse, key):
    screen = browse(TWO_BRANCHES, f"C l j {key}")
    assert "first_other" in screen and "second_other" not in screen


@effect_of("E")
def test_open_all(browse, key):
    screen = browse(TWO_BRANCHES, f"C l j {key}")
    assert "first_other" in screen and "second_other" in screen


@effect_of("C")
def test_close_all(browse, key):
    closed, top_opened = browse(TWO_BRANCHES, f"E {key}", "l")
    assert "▸ second" not in closed and "▸ second" in top_opened and "_other" not in top_opened


@effect_of("]")
def test_next_run(browse, key):
    first, second = browse(FIVE_RUNS, key, key)
    assert "run 1 of 5" in first and "90 ms" in first.cursor
    assert "run 2 of 5" in second and "10 ms" in second.cursor


@effect_of("[")
def test_previous_run(browse, key):
    last, before_it = browse(FIVE_RUNS, key, key)
    assert "run 5 of 5" in last and "11 ms" in last.cursor
    assert "run 4 of 5" in before_it and "12 ms" in before_it.cursor


@effect_of("=")
def test_all_runs(browse, key):
    screen = browse(FIVE_RUNS, key, options=["--run", 1])
    assert "5 runs" in screen.lines[0] and screen.cursor.split()[:2] == ["11", "ms"]


@effect_of("D")
def test_diff_starts_and_stops(browse, key):
    compared, stopped = browse(FIVE_RUNS, key, key, options=["--run", 1])
    assert "-80 ms" in compared.cursor and "run 2 of 5" in stopped and "-80 ms" not in stopped


@effect_of("p")
def test_pause_needs_a_live_process(browse, key):
    assert "profwalk attach PID" in browse(APP_STACKS, key)


WITH_SOURCE = ["--source-root", FIXTURES]


@effect_of("v")
def test_source(browse, key):
    assert "def checksum(size)" in browse(TREE_REPORT, f"2 {key}", options=WITH_SOURCE).cursor


@effect_of("o")
def test_edit(browse, key):
    assert browse(TREE_REPORT, f"2 {key}", options=WITH_SOURCE).requests == [("edit", str(WORKLOAD), 8)]


@effect_of("y")
def test_copy(browse, key):
    copied = [text for _, text in browse(APP_STACKS, f"2 {key} 1 g H {key}").requests]
    assert [[line.split()[0] for line in text.splitlines()] for text in copied] == [
        ["matmul"],
        ["main", "train", "step", "matmul"],
    ]
    assert "65 samples" in copied[0] and "40 samples" in copied[1]


@effect_of("i")
def test_details(browse, key):
    screen = browse(CUDA_TABLE, key)
    assert "Details" in screen.lines and screen.line_with("total dev avg").endswith("2 ms")


@effect_of("w")
def test_warnings(browse, key):
    assert "ends without its footer" in browse(CUDA_TABLE[:1000], key)


@effect_of(":", "ctrl+p")
def test_palette(browse, key):
    assert "Flame chart" in browse(APP_STACKS, f"{key} c h a r t").cursor


@effect_of("?")
def test_help(browse, key):
    before, helped, closed = browse(APP_STACKS, "", key, key)
    assert "Keys for this view" in helped and closed == before


@effect_of("ctrl+z")
def test_suspend_even_while_typing(browse, key):
    assert browse(APP_STACKS, f"{key} / {key}").requests == [("pause",)] * 2


@effect_of("q", "ctrl+c")
def test_quit_even_from_a_page(browse, key):
    assert browse(APP_STACKS, f"{key} ? {key}").requests == [("leave",)] * 2


def test_while_typing_q_is_a_letter_and_ctrl_c_quits(browse):
    typed, interrupted = browse(APP_STACKS, "/ q", "ctrl+c")
    assert typed.requests == [] and interrupted.requests == [("leave",)]
