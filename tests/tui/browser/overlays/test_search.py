"""The search."""

import pytest
from driving import Driver
from support import APP_STACKS, CUDA_TABLE, LARGE, SMALL, TREE_REPORT, many_names


def test_prompt(check_screen):
    check_screen(APP_STACKS, "/")


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_matches(check_screen, size):
    check_screen(TREE_REPORT, "/ c o down", size=size)


def test_match_in_another_run(check_screen):
    check_screen([APP_STACKS, CUDA_TABLE], "/ a d d m m")


def test_chosen_match(check_screen):
    check_screen(APP_STACKS, "/ m a t enter n")


def test_search_reaches_other_runs(browse):
    screen = browse([APP_STACKS, CUDA_TABLE], "/ a d d m m enter")
    assert "run 2 of 2" in screen and "aten::addmm" in screen.cursor


def test_the_letters_that_match_are_marked(browse):
    substring, initials = browse(APP_STACKS, "/ a t m", "ctrl+u f w")
    assert substring.styled("underline") == ["atm"] and initials.styled("underline") == ["f", "w"]


def test_a_result_is_revealed_and_marked_at_every_place_until_escape(browse):
    chosen, opened, forgotten = browse(APP_STACKS, "C / m a t m l enter", "E", "escape")
    assert "matmul" in chosen.cursor and "place 1 of 2" in chosen
    assert opened.styled("underline").count("matmul") == 2 and "matmul" not in forgotten.styled("underline")


def test_plumbing_is_unfolded_to_show_a_result(browse):
    screen = browse(APP_STACKS, "/ w r a p enter")
    assert "wrapper" in screen.cursor and "hidden" not in screen.lines[1]


def test_no_match(browse):
    typed, entered = browse(APP_STACKS, "/ q z x", "enter")
    assert "No match" in typed and entered == typed


@pytest.mark.parametrize(("key", "left"), [("backspace", "net st"), ("ctrl+w", "net "), ("ctrl+u", "")])
def test_deleting(browse, key, left):
    assert browse(APP_STACKS, f"/ n e t space s t e {key}").lines[-1].startswith(f"/{left}█")


@pytest.mark.parametrize("keys", ["/ backspace", "/ s t e escape"])
def test_cancelling_leaves_the_screen_as_it_was(browse, keys):
    before, after = browse(APP_STACKS, "j", keys)
    assert after == before


@pytest.mark.parametrize(("down", "up"), [("down", "up"), ("tab", "shift+tab"), ("ctrl+n", "ctrl+p")])
def test_choosing_among_results(browse, down, up):
    second, first, chosen = browse(APP_STACKS, f"/ m a {down}", up, f"{down} enter")
    assert "main" in first.cursor and "matmul" in second.cursor and "matmul" in chosen.cursor


@pytest.fixture
def typed_among_many(saved):
    """`/needle` has been typed, and no background work has run."""
    driver = Driver(saved(many_names("needle")))
    for key in "/needle":
        driver.send(key)
    return driver


def test_among_many_names_typing_does_not_wait_for_the_search(typed_among_many):
    waiting = typed_among_many.screen()
    assert waiting.lines[-1].startswith("/needle█") and not waiting.cursor
    typed_among_many.finish_jobs()
    assert "needle" in typed_among_many.screen().cursor


def test_a_late_answer_to_an_earlier_query_is_dropped(typed_among_many):
    typed_among_many.host.jobs.reverse()
    typed_among_many.finish_jobs()
    assert "1 match" in typed_among_many.screen()


def test_enter_does_not_wait_for_the_worker(typed_among_many):
    typed_among_many.send("enter")
    assert "main › needle" in typed_among_many.screen()
