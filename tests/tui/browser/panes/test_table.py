"""The Table pane."""

import pytest
from support import APP_STACKS, APP_STACKS_AFTER, CUDA_TABLE, FIVE_RUNS, FIXTURES, LARGE, SMALL, TREE_REPORT


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_host_and_device_columns(check_screen, size):
    check_screen(CUDA_TABLE, size=size)


def test_functions_sorted_by_the_next_column(check_screen):
    check_screen(FIXTURES / "cprofile-recursion.prof", "2 s j")


def test_pooled_runs(check_screen):
    check_screen(FIVE_RUNS)


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "", options=["--diff"])


def test_packages(check_screen):
    assert "by package" in check_screen(TREE_REPORT, "2 b b")


def test_sorting_by_key_and_by_click(browse):
    by_total, reverse, clicked = browse(
        CUDA_TABLE, "s", "S", (5, 4), options=["--metric", "host", "--group", "function"]
    )
    assert "aten::linear" in by_total.cursor and "gemm" in reverse.cursor and "aten::addmm" in clicked.cursor


def test_a_narrow_table_keeps_the_name_and_the_sort_column_and_scrolls_to_the_rest(browse):
    screens = browse(CUDA_TABLE, *["l"] * 8, size=(44, 12))
    assert all("↓self" in screen and "aten::addmm" in screen.cursor for screen in screens)
    assert all(any(label in screen.lines[3] for screen in screens) for label in ("calls", "self dev", "total dev"))


def test_grouping_by_input_shape(browse):
    screen = browse(FIXTURES / "torch-trace-shapes-memory.json", "2 b", size=(140, 30))
    assert "[[16, 32], [64, 32], [64]]" in screen
