"""The Callers pane."""

import pytest
from support import APP_STACKS, APP_STACKS_AFTER, CUDA_TABLE, FIXTURES, LARGE, SMALL


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x48"])
def test_callers_and_callees(check_screen, size):
    check_screen(APP_STACKS, "2 G / s t e p enter c j l", size=size)


def test_measured_edges(check_screen):
    check_screen(FIXTURES / "cprofile-recursion.prof", "2 c")


def test_flat_report(check_screen):
    check_screen(CUDA_TABLE, "c")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "c", options=["--diff"])


def test_callers_open_lazily_and_can_be_walked(browse):
    callers, opened_up, walked, back = browse(APP_STACKS, "2 c", "j l", "k c", "escape")
    assert "step" in callers.cursor and "train" in callers and "evaluate" in callers
    assert "main" not in callers and "main" in opened_up
    assert "train" in walked.cursor and "matmul" in walked and "step" in back.cursor


def test_callees_of_another_run_do_not_stay_on_a_flat_report(browse):
    with_stacks, flat = browse([APP_STACKS, CUDA_TABLE], "j c", "] i")
    assert "step" in with_stacks and "step" not in flat and "aten::addmm" in flat
