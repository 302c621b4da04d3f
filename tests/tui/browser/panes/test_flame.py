"""The Flame pane."""

import pytest
from support import APP_STACKS, APP_STACKS_AFTER, LARGE, SMALL, TREE_REPORT


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_chart(check_screen, size):
    check_screen(TREE_REPORT, "4 j j", size=size)


def test_zoomed_with_a_match(check_screen):
    check_screen(APP_STACKS, "4 / m a t enter g j enter")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "4", options=["--diff"])


def test_a_frame_is_as_wide_as_its_cost(browse):
    line = browse(APP_STACKS, "4", size=(100, 24)).line_with("▏load_model")
    assert [line.index(name) - 1 for name in ("train", "load_model", "evaluate")] == [0, 45, 75]


def test_moving_and_clicking(browse):
    down, along, up, clicked = browse(APP_STACKS, "4 j j", "l", "k", (70, 6))
    assert "main › train › step" in down and "main › load_model › fill_weights" in along
    assert "main › load_model" in up.lines and "main › evaluate" in clicked.lines
