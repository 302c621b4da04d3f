"""What holds across the panes."""

from unicodedata import east_asian_width

import pytest
from driving import Driver
from support import APP_STACKS, APP_STACKS_AFTER, CUDA_TABLE, FIXTURES, event, torch_table, trace


def test_a_row_leads_to_its_heaviest_place_and_escape_returns(browse):
    tree, table, flame = browse(APP_STACKS, "2 enter", "escape", "j 4")
    assert "40.0" in tree.cursor and "matmul" in tree.cursor and "65.0" in table.cursor
    assert "main › load_model › fill_weights" in flame


def test_transforms_stack_and_undo(browse):
    dropped, focused, undone = browse(APP_STACKS, "2 j d", "g f", "u u")
    assert "70 samples" in dropped.lines[0] and "drop fill_weights  leaves 70.0% of the samples" in dropped
    assert "drop fill_weights › focus matmul" in focused and "100 samples" in undone.lines[0]


def test_flat_reports_say_what_their_tree_is(browse):
    tree, callers = browse(CUDA_TABLE, "1", "2 c")
    assert "not a call tree" in tree and "export_chrome_trace" in callers
    assert "Stacks are estimated" in browse(FIXTURES / "cprofile-recursion.prof", "1")


def test_a_diff_has_tree_search_and_callers(browse):
    table, tree, callers = browse(
        [APP_STACKS, APP_STACKS_AFTER], "", "1 H", "/ m a t enter c l", options=["--diff"]
    )
    assert "+50" in table.cursor and "new read_weights" in table and "gone fill_weights" in table
    assert "evaluate › step › matmul" in tree and "+50" in callers.cursor


def test_names_are_never_markup_or_escape_codes(browse):
    assert "[self] [/x.so] [31m" in browse(trace([event("[self] [/x.so] \x1b[31m", 0, 9)])).cursor


def cells(text):
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


WIDE_NAMES = f"main;{'計算' * 40} 50\nmain;読む 30\nmain;plain 20\n"


@pytest.mark.parametrize("keys", ["1 j", "2", "1 c", "/ 計"])
def test_a_wide_name_is_cut_at_the_edge(browse, keys):
    screen = browse(WIDE_NAMES, keys)
    assert "計算" in screen.cursor and "…" in screen.cursor and cells(screen.cursor) in (79, 80)
    assert max(map(cells, screen.lines)) == 80


def test_wide_names_keep_the_flame_charts_columns(browse):
    line = browse(WIDE_NAMES, "4", size=(100, 24)).line_with("plain")
    assert [cells(line[: line.index(name)]) - 1 for name in ("計算", "読む", "plain")] == [0, 50, 80]


def test_following_does_not_move_the_cursor(saved):
    log = saved(torch_table([("mm", 5, 5, 1), ("add", 1, 1, 1)]))
    driver = Driver(log, "--follow")
    assert driver.press("j").cursor.endswith("add")
    with open(log, "a") as file:
        file.write(torch_table([("add", 50, 50, 1), ("mm", 5, 5, 1)]) * 2)
    screen = driver.read_new_runs()
    assert screen.cursor.endswith("add") and "3 runs" in screen.lines[0]


@pytest.mark.slow
def test_five_thousand_deep_in_every_pane(saved):
    stack = ";".join(f"f{level % 1700}" for level in range(5000))
    driver = Driver(saved(f"{stack};leaf 9\n"))
    for keys in ("H", "4 G", "2 g", "c H", "6", "1 g E G", "r 2 g"):
        assert any("leaf" in line for line in driver.press(keys).lines[3:]), keys


def test_a_name_with_two_spaces_does_not_split_the_headline(browse):
    screen = browse("main;load  all;read 9\nmain;other 8\n")
    assert "<bold|read>" in screen.with_styles() and "under load  all" in screen
