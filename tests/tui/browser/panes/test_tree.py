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
    check_screen(trace(GPU_EVENTS), "x H")


def test_measured_edges(check_screen):
    check_screen(FIXTURES / "cprofile-recursion.prof", "1")


def test_groups_of_a_flat_report(check_screen):
    check_screen(CUDA_TABLE, "1")


def test_comparison(check_screen):
    check_screen([APP_STACKS, APP_STACKS_AFTER], "1 H", options=["--diff"])
