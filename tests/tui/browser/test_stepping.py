"""Steps and ranges in the browser."""

from stepped import stepped_trace

SLOW_THIRD = stepped_trace(10, 10, 50, 10, 10)


def test_the_steps_are_listed_under_a_chart(check_screen):
    screen = check_screen(SLOW_THIRD, "5")
    assert screen.tab == "Steps" and "outlier +40 ms under save" in screen.cursor


def test_enter_opens_a_step_at_its_cause_and_escape_leaves_it(browse):
    listed, opened, back = browse(SLOW_THIRD, "5", "enter", "escape")
    assert "step 3 · 50 ms" in opened.lines[0] and "save" in opened.cursor
    assert back == listed


def test_a_step_drives_every_pane(browse):
    for screen in browse(SLOW_THIRD, "} 1 E", "2", "4", "6"):
        assert "step 1 · 10 ms" in screen.lines[0] and "work" in screen and "save" not in screen


def test_a_step_stacks_with_transforms_and_one_undo_leaves_many_steps(browse):
    dropped, stepped, whole = browse(SLOW_THIRD, "} } } 2 g d", "u", "u")
    assert "step 3 · 10 ms" in dropped.lines[0] and "drop save" in dropped
    assert "step 3 · 50 ms" in stepped.lines[0] and whole.lines[0].endswith("90 ms")


def test_a_step_is_compared_with_the_typical_one_and_then_with_another(browse):
    typical, another, other_way, over = browse(SLOW_THIRD, "5 D", "D", "{ {", "D")
    assert "typical step → step 3 · 10 ms → 50 ms" in typical.lines[0] and "+40 ms" in typical.cursor
    assert "step 3 → step 4 · 50 ms → 10 ms" in another.lines[0] and "step 3 → step 2" in other_way.lines[0]
    assert "→" not in over.lines[0]


def test_a_run_opens_into_its_steps(browse):
    runs, steps, back = browse([stepped_trace(10, 10), SLOW_THIRD], "5 j", "l", "h")
    assert (runs.tab, steps.tab, back.tab) == ("Runs", "Steps", "Runs") and "among 5 steps" not in runs
    assert "under save" in steps.cursor and "run 2" in back


def test_a_run_without_that_step_is_shown_whole(browse):
    screen = browse([SLOW_THIRD, stepped_trace(10, 10)], "] } } } ]")
    assert "run 2 of 2 · 20 ms" in screen.lines[0] and "it has no step 3" in screen


def test_a_profile_without_time_says_what_to_record(browse):
    assert "export_chrome_trace" in browse("main;f 1\n", "}")


def test_a_click_on_a_headline_goes_to_its_evidence(browse):
    assert "step 3 · 50 ms" in browse(SLOW_THIRD, (20, 2)).lines[0]


def test_help_starts_with_the_keys_of_the_pane_on_show(browse):
    assert "Zoom in" in browse(SLOW_THIRD, "7 ?").lines[3] and "Zoom in" not in browse(SLOW_THIRD, "?")
