"""The Table pane."""

import pytest
from support import (
    APP_STACKS,
    APP_STACKS_AFTER,
    CUDA_TABLE,
    FIVE_RUNS,
    FIXTURES,
    LARGE,
    SMALL,
    TREE_REPORT,
)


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
    check_screen(TREE_REPORT, "2 b b b")
