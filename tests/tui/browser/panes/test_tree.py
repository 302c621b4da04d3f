"""The Tree pane."""

import pytest
from support import (
    APP_STACKS,
    APP_STACKS_AFTER,
    CUDA_TABLE,
    FIXTURES,
    GPU_EVENTS,
    LARGE,
    SMALL,
    TREE_REPORT,
    trace,
)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_first_screen(check_screen, size):
    check_screen(TREE_REPORT, size=size)


def test_hot_path_with_folded_plumbing(check_screen):
    check_screen(APP_STACKS, "H")


def test_zoomed_and_transformed(check_screen):
    check_screen(APP_STACKS, "2 j d 1 g j enter +")


def test_device_time(check_screen):
    check_screen(trace(GPU_EVENTS), "1 H", options=["--metric", "device"])


def test_a_tree_estimated_from_edges(check_screen):
    check_screen(FIXTURES / "cprofile-recursion.prof", "1")


def test_groups_of_a_flat_report(check_screen):
    check_screen(CUDA_TABLE, "1")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "1 H", options=["--diff"])


def test_the_first_screen_names_the_hotspot_and_shows_the_expensive_branches(browse):
    screen = browse(APP_STACKS)
    assert screen.lines[2] == "65 samples 65%  matmul, under step" and "hidden frames" in screen.lines[1]
    assert screen.text.index("train") < screen.text.index("› fill_weights") < screen.text.index("evaluate")
    assert "wrapper" not in screen and "? help" in screen.lines[-1]


def test_open_close_hot_path_zoom_and_back(browse):
    closed, hot, zoomed, back = browse(APP_STACKS, "C", "H", "h enter", "escape")
    assert "train" not in closed and "matmul" in hot.cursor and "main › train › step › matmul" in hot
    assert "evaluate" not in zoomed and "evaluate" in back


def test_threshold_gathers_small_children(browse):
    screen = browse("main;big 90\n" + "".join(f"main;small{n} 2\n" for n in range(5)), "+ + + + +")
    assert "5 more" in screen and "small" not in screen and "threshold 5.0%" in screen


def test_the_device_metric_answers_which_layer_launched_a_kernel(browse):
    screen = browse(trace(GPU_EVENTS), "1 H", options=["--metric", "device"])
    assert "device time" in screen.lines[0] and "layer › aten::mm › gemm" in screen
